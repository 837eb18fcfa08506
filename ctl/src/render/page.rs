//! Lines of text. All text enters through `printable`, so nothing from a cluster can drive the terminal.

use std::fmt::Display;

use ballast_model::text::printable;
use comfy_table::{Table, presets};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Good,
    Warning,
    Danger,
}

#[derive(Debug, Default)]
pub struct Page {
    lines: Vec<(Tone, String)>,
}

impl Page {
    pub fn of(tone: Tone, text: impl Display) -> Self {
        let mut page = Self::default();
        page.line(tone, text);
        page
    }

    pub fn line(&mut self, tone: Tone, text: impl Display) {
        self.item(tone, "", text);
    }

    /// `lead` is printed as it is, so it must be our own: an indent, a mark or a label.
    pub fn item(&mut self, tone: Tone, lead: &str, text: impl Display) {
        self.lines.push((tone, format!("{lead}{}", printable(&text.to_string()))));
    }

    /// An indented label and its value, unless that is empty.
    pub fn field(&mut self, tone: Tone, label: &'static str, value: impl Display) {
        let value = value.to_string();
        if !value.is_empty() {
            self.item(tone, &format!("  {label:<11}"), value);
        }
    }

    pub fn gap(&mut self) {
        self.lines.push((Tone::Plain, String::new()));
    }

    /// Starts a section if there are any `items`, and has `add` write each.
    pub fn section<T>(
        &mut self,
        title: &str,
        items: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index == 0 {
                self.gap();
                self.line(Tone::Heading, title);
            }
            add(self, item);
        }
    }

    pub fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl IntoIterator<Item = (Tone, [String; N])>,
    ) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(header);
        let mut tones = vec![Tone::Heading];
        for (tone, cells) in rows {
            tones.push(tone);
            table.add_row(cells.map(|cell| printable(&cell)));
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        self.lines.extend(tones.into_iter().zip(table.lines().map(|line| line.trim_end().to_owned())));
    }

    pub fn to_text(&self, colour: bool) -> String {
        let line = |(tone, text): &(Tone, String)| match tone.ansi().filter(|_| colour) {
            Some(code) => format!("\x1b[{code}m{text}\x1b[0m\n"),
            None => format!("{text}\n"),
        };
        self.lines.iter().map(line).collect()
    }
}

impl Tone {
    fn ansi(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Heading => Some("1"),
            Self::Good => Some("32"),
            Self::Warning => Some("33"),
            Self::Danger => Some("1;31"),
        }
    }
}
