//! Splits CSV text into records, and joins cells into one.
//!
//! The `csv` crate reads on past a stray quote and takes a quote after a space for text. Both move
//! values to another row or column without a word, so this reader is strict.

use super::after;
use std::borrow::Cow;
use std::fmt;
use whip_core::limits::CELLS;

#[derive(Clone)]
pub(super) struct Record<'t> {
    pub place: Place,
    pub cells: Vec<Cell<'t>>,
    /// Empty on a last line that has none.
    pub line_end: &'t str,
}

#[derive(Clone)]
pub(super) struct Cell<'t> {
    /// Without its quotes or, if it has none, without the spaces around it.
    pub text: Cow<'t, str>,
    is_quoted: bool,
}

/// Blank rows count. A line break within quotes begins a line, and no row.
#[derive(Clone, Copy)]
pub(super) struct Place {
    row: usize,
    line: usize,
}

/// After an error it goes on with the next line.
#[derive(Clone)]
pub(super) struct Records<'t> {
    rest: &'t str,
    /// In ASCII.
    pub separator: char,
    place: Place,
    /// That of the last record, which the next one is likely to have too.
    width: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self { row, line } if row == line => write!(out, "row {row}"),
            Self { row, line } => write!(out, "row {row} (line {line})"),
        }
    }
}

impl Record<'_> {
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.text.trim()).filter(|text| !text.is_empty())
    }

    /// As where two files were joined, and the second may have a byte-order mark. Other quotes
    /// than the header's mark a row of data.
    pub fn repeats(&self, header: &Record) -> bool {
        let (first, name) = (&self.cells[0], &header.cells[0]);
        let is_alike = match first.text.strip_prefix('\u{feff}') {
            Some(text) => text.trim_matches('"') == name.text,
            None => first.text == name.text && first.is_quoted == name.is_quoted,
        };
        is_alike && self.filled().skip(1).eq(header.filled().skip(1)) && self.filled().count() > 0
    }

    /// Quotes around the first cell alone mark a row whose values are all empty.
    pub fn is_blank(&self) -> bool {
        let is_marked = self.cells[0].is_quoted && !self.cells[1..].iter().any(|it| it.is_quoted);
        !is_marked && self.cells.iter().all(|cell| cell.text.is_empty())
    }
}

impl<'t> Records<'t> {
    pub fn new(text: &'t str, separator: char) -> Self {
        Self { rest: text, separator, place: Place { row: 1, line: 1 }, width: 0 }
    }

    fn cells(&mut self) -> Result<Vec<Cell<'t>>, String> {
        let mut cells = Vec::with_capacity(self.width);
        loop {
            self.skip_spaces();
            if cells.len() == CELLS {
                return Err(format!("is past the limit of {CELLS} cells"));
            }
            cells.push(match after(b'"', self.rest) {
                Some(inside) => self.quoted(inside)?,
                None => self.bare(),
            });
            match self.rest.bytes().next() {
                Some(next) if next == self.separator as u8 => self.rest = &self.rest[1..],
                None | Some(b'\r' | b'\n') => {
                    self.width = cells.len();
                    return Ok(cells);
                }
                Some(_) => return Err(misquoted("a stray quote")),
            }
        }
    }

    fn skip_spaces(&mut self) {
        if self.rest.as_bytes().first().is_some_and(u8::is_ascii_graphic) {
            return;
        }
        let ends = [self.separator, '\r', '\n'];
        self.rest =
            self.rest.trim_start_matches(|it: char| it.is_whitespace() && !ends.contains(&it));
    }

    fn bare(&mut self) -> Cell<'t> {
        let ends = |byte| byte == self.separator as u8 || byte == b'\r' || byte == b'\n';
        let end = self.rest.bytes().position(ends).unwrap_or(self.rest.len());
        let text;
        (text, self.rest) = self.rest.split_at(end);
        Cell { text: text.trim_end().into(), is_quoted: false }
    }

    fn quoted(&mut self, inside: &'t str) -> Result<Cell<'t>, String> {
        let mut end = 0;
        loop {
            end +=
                inside[end..].find('"').ok_or_else(|| misquoted("a quote that is never closed"))?;
            if !inside[end + 1..].starts_with('"') {
                break;
            }
            end += 2;
        }
        let text = &inside[..end];
        self.place.line += line_breaks(text);
        self.rest = &inside[end + 1..];
        self.skip_spaces();
        let text = if text.contains('"') { text.replace("\"\"", "\"").into() } else { text.into() };
        Ok(Cell { text, is_quoted: true })
    }

    fn end_line(&mut self) -> &'t str {
        let rest = self.rest.trim_start_matches(|it| it != '\r' && it != '\n');
        let line_end;
        (line_end, self.rest) =
            rest.split_at(if rest.starts_with("\r\n") { 2 } else { rest.len().min(1) });
        self.place = Place { row: self.place.row + 1, line: self.place.line + 1 };
        line_end
    }
}

impl<'t> Iterator for Records<'t> {
    type Item = Result<Record<'t>, String>;

    fn next(&mut self) -> Option<Self::Item> {
        let (start, place) = (Some(self.rest).filter(|rest| !rest.is_empty())?, self.place);
        Some(match self.cells() {
            Ok(cells) => Ok(Record { place, cells, line_end: self.end_line() }),
            Err(fault) => {
                (self.rest, self.place) = (start, place);
                self.end_line();
                Err(format!("{place} {fault}"))
            }
        })
    }
}

fn misquoted(fault: &str) -> String {
    let advice =
        "a cell that starts with a quote must end with one, and double each quote inside it";
    format!("has {fault}; {advice}")
}

fn line_breaks(text: &str) -> usize {
    let mut previous = 0;
    let breaks = |byte: &u8| match (std::mem::replace(&mut previous, *byte), byte) {
        (b'\r', b'\n') => false,
        (_, byte) => b"\r\n".contains(byte),
    };
    text.bytes().filter(breaks).count()
}

/// A record that reads back as these texts, without its line end.
pub(super) fn join(texts: &[String], separator: char, header: Option<&Record>) -> String {
    let record = joined(texts, separator, texts.iter().all(String::is_empty));
    let repeats = |header: &&Record| {
        header.cells[0].text == texts[0]
            && Records::new(&record, separator).flatten().any(|it| it.repeats(header))
    };
    header.filter(repeats).map_or(record, |_| joined(texts, separator, true))
}

fn joined(texts: &[String], separator: char, quotes_the_first: bool) -> String {
    let mut record = String::new();
    for (at, text) in texts.iter().enumerate() {
        record.extend((at > 0).then_some(separator));
        let needs_quotes = text.contains([separator, '"', '\r', '\n']) || text.trim() != text;
        match needs_quotes || quotes_the_first && at == 0 {
            true => record.extend(["\"", &text.replace('"', "\"\""), "\""]),
            false => record.push_str(text),
        }
    }
    record
}
