//! JSON and JSON Lines from a file or a command.

use crate::ir::Field;
use crate::json::{self, DistinctKeys, Reader, Reading};
use crate::limits::{NESTED_VALUES, VALUE_BYTES};
use foldhash::HashMap;
use serde::de::{MapAccess, SeqAccess};
use serde_json::{Map, Value as Json};
use std::borrow::Cow;
use std::fmt;

/// The text, without a byte-order mark.
pub fn text(bytes: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        format!("line {line} is not UTF-8; save it with the UTF-8 encoding")
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// One value. A repeated key is refused, since reading on would lose one of its values.
pub fn value(text: &str) -> Result<Json, String> {
    Tally::default().add(text).map_err(|why| format!("it {why}"))?;
    json::read(text).map(|DistinctKeys(json)| json).map_err(|error| not_json(text, &error))
}

/// Counts the values in some JSON before it is read, since a tree is far larger than its text.
#[derive(Default)]
pub struct Tally {
    nested: usize,
    commas: usize,
}

impl Tally {
    pub fn add(&mut self, text: &str) -> Result<(), String> {
        json::outside_strings(text).try_for_each(|(_, byte)| self.count(byte))
    }

    #[inline]
    fn count(&mut self, byte: u8) -> Result<(), String> {
        match byte {
            b'[' | b'{' => self.nested += 1,
            b',' => self.commas += 1,
            _ => return Ok(()),
        }
        if self.nested > NESTED_VALUES {
            Err(format!("is past the limit of {NESTED_VALUES} arrays and objects"))
        } else if self.commas > VALUE_BYTES / 8 {
            Err(format!("is past the limit of {} MiB", VALUE_BYTES >> 20))
        } else {
            Ok(())
        }
    }
}

/// Refuses a document in which one row is too large for [`rows`] to be given it.
pub fn check_sizes(text: &str, layout: Layout) -> Result<(), String> {
    if let Layout::Lines = layout {
        let mut long = (1..).zip(split_lines(text)).filter(|(_, line)| line.len() > NESTED_VALUES);
        return long.try_for_each(|(number, line)| {
            Tally::default().add(line).map_err(|why| format!("line {number} {why}"))
        });
    }
    let Some(items) = text.trim_start().strip_prefix('[') else {
        return Tally::default().add(text).map_err(|why| format!("it {why}"));
    };
    let (mut tally, mut depth, mut number) = (Tally::default(), 0usize, 1);
    for (_, byte) in json::outside_strings(items) {
        tally.count(byte).map_err(|why| format!("item {number} {why}"))?;
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => (tally, number) = (Tally::default(), number + 1),
            _ => {}
        }
    }
    Ok(())
}

fn not_json(text: &str, error: &serde_json::Error) -> String {
    format!("it is not JSON: {error}{}", pasted(text, error))
}

/// Names what is at the place of an error, if it is something that comes with pasted JSON.
fn pasted(text: &str, error: &serde_json::Error) -> &'static str {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    match line.as_bytes().get(error.column().saturating_sub(1)..).unwrap_or_default() {
        [b'`', b'`', b'`', ..] => ", where there is a Markdown code fence",
        [b'/', b'/' | b'*', ..] => ", where there is a comment",
        _ => "",
    }
}

/// How a document holds its rows.
#[derive(Clone, Copy)]
pub enum Layout {
    Array,
    Lines,
}

/// Where a row is, such as `line 3`.
#[derive(Clone, Copy)]
pub struct Place(&'static str, u64);

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.0, self.1)
    }
}

/// A part of a document, as it was given.
pub enum Row<'a> {
    /// What an object has for each field that was asked for, and its other entries.
    Object(&'a [Option<Json>], Map<String, Json>),
    Other(Json),
}

/// Hands over each row as soon as it is read, so that no tree of the whole document is built.
pub fn rows(
    text: &str,
    layout: Layout,
    fields: &[Field],
    each: &mut dyn FnMut(Place, Row),
) -> Result<(), String> {
    let positions = fields.iter().map(|field| &*field.name).zip(0..).collect();
    let given = vec![None; fields.len()];
    let rows = &mut Rows { fields, positions, given, each };
    if let Layout::Array = layout {
        let read = json::read_with(text, Reading(Items(rows)));
        let is_array = read.map_err(|error| not_json(text, &error))?;
        return if is_array { Ok(()) } else { Err("it is not a JSON array".into()) };
    }
    for (number, line) in (1..).zip(split_lines(text)).filter(|it| !it.1.trim().is_empty()) {
        json::read_with(line, Reading(One(rows, Place("line", number)))).map_err(|error| {
            format!("line {number}: {}", not_json(line, &error).replace("at line 1 ", "at "))
        })?;
    }
    Ok(())
}

struct Rows<'a> {
    fields: &'a [Field],
    positions: HashMap<&'a str, usize>,
    /// All `None` between rows.
    given: Vec<Option<Json>>,
    each: &'a mut dyn FnMut(Place, Row),
}

/// Reads the rows of an array, and says whether it was one.
struct Items<'r, 'a>(&'r mut Rows<'a>);

impl Reader for Items<'_, '_> {
    type Value = bool;

    fn tree(self, _: Json) -> bool {
        false
    }

    fn array<'de, A: SeqAccess<'de>>(self, mut source: A) -> Result<bool, A::Error> {
        let mut number = 1;
        while source.next_element_seed(Reading(One(self.0, Place("item", number))))?.is_some() {
            number += 1;
        }
        Ok(true)
    }
}

/// Reads one row.
struct One<'r, 'a>(&'r mut Rows<'a>, Place);

impl Reader for One<'_, '_> {
    type Value = ();

    fn tree(self, json: Json) {
        (self.0.each)(self.1, Row::Other(json))
    }

    fn object<'de, A: MapAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        /// Borrowed from the document, unless it has an escape.
        #[derive(serde::Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        let Rows { fields, positions, given, each } = self.0;
        let (mut others, mut next) = (Map::new(), 0);
        while let Some((Key(key), DistinctKeys(value))) = source.next_entry()? {
            // Most files give the fields in the order of the class.
            let guess = fields.get(next).filter(|field| *field.name == *key).map(|_| next);
            let earlier = match guess.or_else(|| positions.get(&*key).copied()) {
                Some(at) => {
                    next = at + 1;
                    given[at].replace(value)
                }
                None => others.insert(key.to_string(), value),
            };
            if earlier.is_some() {
                return Err(json::repeated(&key));
            }
        }
        each(self.1, Row::Object(given, others));
        given.fill(None);
        Ok(())
    }
}

/// At each LF, CRLF or CR.
pub fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}

/// How the first line ends, which is how lines that are added should.
pub fn line_end(text: &str) -> &'static str {
    let rest = text.trim_start_matches(|it| it != '\r' && it != '\n');
    ["\r\n", "\r"].into_iter().find(|end| rest.starts_with(end)).unwrap_or("\n")
}

/// What to put after `old`, so that each of `lines` is a line of its own.
pub fn lines_after(old: &str, end: &str, lines: impl Iterator<Item = String>) -> String {
    let first = if old.ends_with(['\r', '\n']) { "" } else { end };
    lines.fold(first.into(), |text, line| text + &line + end)
}
