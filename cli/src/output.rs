//! Printing: one JSON value or text on stdout, and warnings and errors on stderr.

use crate::failure::{Exit, Failure, Kind};
use crate::terminal::{Inert, inert, steers};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Value as Json;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use tabwriter::TabWriter;

pub struct Output<'a> {
    stdout: Inert<'a>,
    stderr: Inert<'a>,
    pub json: bool,
    /// Whether stderr may be colored.
    color: bool,
    printed: bool,
}

impl<'a> Output<'a> {
    pub fn new(
        stdout: &'a mut (dyn Write + Send),
        stderr: &'a mut (dyn Write + Send),
        json: bool,
        color: bool,
    ) -> Self {
        Self { stdout: Inert(stdout), stderr: Inert(stderr), json, color, printed: false }
    }

    pub fn stdout(&mut self) -> &mut dyn Write {
        self.printed = true;
        &mut self.stdout
    }

    /// Prints `value` with `--json`, and otherwise the text.
    pub fn report(
        &mut self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> io::Result<()> {
        if self.json {
            serde_json::to_writer_pretty(self.stdout(), value)?;
            writeln!(self.stdout)
        } else {
            self.stdout().write_all(text().as_bytes())
        }
    }

    /// Prints a text that may be saved as a file. Only a terminal gets it with escapes.
    pub fn document(&mut self, text: &str) -> io::Result<()> {
        self.printed = true;
        match io::stdout().is_terminal() {
            true => self.stdout.write_all(text.as_bytes()),
            false => self.stdout.0.write_all(text.as_bytes()),
        }
    }

    /// Writes a line to stderr, after all that was printed before it.
    pub fn warn(&mut self, line: impl Display) {
        // A failed flush shows again at the end, and a broken stderr leaves no one to tell.
        self.stdout.flush().ok();
        writeln!(self.stderr, "{line}").ok();
    }

    /// Writes diagnostics to stderr. `render` is told whether to color them.
    pub fn diagnostics(&mut self, render: impl Fn(bool) -> String) {
        let plain = render(false);
        // Only then is every escape code of the colored text our own.
        if !self.color || inert(&plain) != plain {
            return self.warn(format_args!("{}\n", plain.trim_end()));
        }
        self.stdout.flush().ok();
        writeln!(self.stderr.0, "{}\n", render(true).trim_end()).ok();
    }

    pub fn warnings(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            self.warn(format_args!("warning: {}", printable(&warning)));
        }
    }

    /// [`Self::report`], as the end of a command that has done its job.
    pub fn succeed(
        &mut self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<Exit, Failure> {
        Ok(self.report(value, text).map(|()| Exit::Success)?)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }

    /// Reports why the command could not do its job.
    pub fn fail(&mut self, failure: &Failure) -> Exit {
        if self.json && !self.printed {
            let error = serde_json::json!({"status": "error", "error": failure});
            self.report(&error, String::new).ok();
        }
        if failure.kind != Kind::ClosedPipe {
            self.warn(format_args!("error: {}", failure.message));
        }
        failure.exit()
    }
}

/// A bar that counts cases. It draws on stderr, and only if that is a terminal.
pub fn progress_bar(cases: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} cases, {eta} left {msg}");
    (ProgressBar::new(cases))
        .with_style(style.expect("the template is well formed"))
        .with_finish(ProgressFinish::AndClear)
}

/// Lines up the cells of each row in columns.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut aligned = TabWriter::new(vec![]);
    for row in rows {
        writeln!(aligned, "{}", row.map(|cell| printable(&cell)).join("\t"))
            .expect("it is in memory");
    }
    let aligned = String::from_utf8(aligned.into_inner().expect("it is in memory"));
    aligned.expect("it was text").lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// A row for each line of each text, with the label on its first. An empty text has none.
pub fn labelled<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<[String; 2]> {
    let rows = fields.into_iter().flat_map(|(label, text)| {
        [label].into_iter().chain(std::iter::repeat("")).zip(text.lines())
    });
    rows.map(|(label, line)| [label.into(), line.into()]).collect()
}

/// A JSON value as a cell shows it: a string bare, a list with commas, and nothing for nothing.
pub fn word(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::Object(fields) if fields.is_empty() => String::new(),
        Json::String(text) => text.clone(),
        Json::Array(items) => items.iter().map(word).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// Columns under a heading, or a sentence if there is nothing to list.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    let mut rows = rows.into_iter().peekable();
    match rows.peek() {
        Some(_) => columns([heading.map(String::from)].into_iter().chain(rows)),
        None => format!("{if_empty}\n"),
    }
}

/// Users' text stays on its line, and cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if steers(character) {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown
}

/// The start of a long text. `--json` always has all of it.
pub fn abridged(text: impl ToString) -> String {
    const SHOWN: usize = 100;
    let text = text.to_string();
    if text.chars().nth(SHOWN).is_some() { format!("{text:.SHOWN$}…") } else { text }
}

/// `1 fact`, `2 facts`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
