//! Where results, progress and questions go.

use std::{
    env,
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use anyhow::Result;
use serde::Serialize;

use crate::render::{Page, Tone};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
}

#[derive(Clone, Copy)]
pub struct Output {
    pub format: Format,
    pub quiet: bool,
}

impl Output {
    /// Prints a command's result, as its `ids`, as `data` or as `text`.
    pub fn result(
        self,
        ids: impl IntoIterator<Item = impl Display>,
        data: &impl Serialize,
        text: Page,
    ) -> Result<()> {
        if !self.quiet {
            return self.format.print(data, &text);
        }
        let mut page = Page::default();
        for id in ids {
            page.line(Tone::Plain, id);
        }
        Ok(show(io::stdout(), &page)?)
    }

    /// With JSON or YAML progress goes to standard error, so that standard output holds one document.
    pub fn progress(self, page: &Page) -> io::Result<()> {
        match self.format {
            _ if self.quiet => Ok(()),
            Format::Text => show(io::stdout(), page),
            Format::Json | Format::Yaml => remark(page),
        }
    }
}

impl Format {
    pub fn print(self, data: &impl Serialize, text: &Page) -> Result<()> {
        match self {
            Self::Text => show(io::stdout(), text)?,
            Self::Json => writeln!(io::stdout(), "{}", serde_json::to_string_pretty(data)?)?,
            Self::Yaml => write!(io::stdout(), "{}", serde_saphyr::to_string(data)?)?,
        }
        Ok(())
    }
}

/// Writes to standard error.
pub fn remark(page: &Page) -> io::Result<()> {
    show(io::stderr(), page)
}

/// Whether somebody is there to read a question and answer it.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks, and takes only `yes` for one.
pub fn confirm(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "\n{question} Type yes to go on: ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim() == "yes")
}

fn show(mut stream: impl Write + IsTerminal, page: &Page) -> io::Result<()> {
    let colour = stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    stream.write_all(page.to_text(colour).as_bytes())
}
