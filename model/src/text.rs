//! Wording shared by everything that people read.

use std::fmt::Display;

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// `1 node`, `3 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Makes text from another system safe for a terminal or a log: one line, with no control or
/// direction-changing characters.
pub fn printable(text: &str) -> String {
    let is_gap = |c: char| {
        c.is_whitespace() || c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut line = String::with_capacity(text.len());
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    line
}

/// Another system's words as evidence: printable, and short enough for a condition or an Event.
pub fn quoted(text: &str) -> String {
    const CHARS_MAX: usize = 600;
    let mut line = printable(text);
    if let Some((end, _)) = line.char_indices().nth(CHARS_MAX) {
        line.truncate(end);
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_move_the_cursor_or_start_a_line() {
        assert_eq!(printable("a\x1b[2J\r\n  b\u{202e}c"), "a [2J b c");
    }

    #[test]
    fn long_evidence_is_cut_between_characters() {
        assert_eq!(quoted(&"é".repeat(1000)).chars().count(), 601);
    }
}
