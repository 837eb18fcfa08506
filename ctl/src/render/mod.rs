//! Turns values into text for people. Nothing here does I/O or reads the clock.

pub mod agent;
pub mod cluster;
mod page;
pub mod plan;
#[cfg(test)]
mod tests;

use std::time::Duration;

use ballast_model::Time;
pub use page::{Page, Tone};

/// The first line is the cause, and the rest say what to do.
pub fn error(error: &anyhow::Error) -> Page {
    let text = format!("{error:#}");
    let mut lines = text.lines();
    let mut page = Page::default();
    page.item(Tone::Danger, "error: ", lines.next().unwrap_or_default());
    for line in lines {
        page.item(Tone::Plain, "  ", line);
    }
    page
}

/// In its two largest units: `45s`, `3m20s`, `2d4h`.
pub fn span(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (large, large_unit, small, small_unit) = match seconds {
        0..60 => return format!("{seconds}s"),
        60..3600 => (seconds / 60, 'm', seconds % 60, 's'),
        3600..86400 => (seconds / 3600, 'h', seconds % 3600 / 60, 'm'),
        _ => (seconds / 86400, 'd', seconds % 86400 / 3600, 'h'),
    };
    if small == 0 {
        format!("{large}{large_unit}")
    } else {
        format!("{large}{large_unit}{small}{small_unit}")
    }
}

fn ago(then: Time, now: Time) -> String {
    format!("{} ago", span(now.since(then)))
}

fn yes_no(fact: bool) -> String {
    if fact { "yes" } else { "no" }.into()
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).filter(|text| !text.is_empty()).unwrap_or_else(|| "-".into())
}
