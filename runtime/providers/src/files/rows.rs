//! The facts of one class as a JSON, JSON Lines or CSV document.

use super::sheet;
use crate::facts::Facts;
use foldhash::HashSet;
use serde_json::Value as Json;
use std::cmp::Ordering;
use std::fmt::Display;
use whip_core::document::{Layout, Row};
use whip_core::ir::{Field, Program, Type};
use whip_core::keys::content_key;
use whip_core::value::Value;
use whip_core::{Text, decode, document};

/// How many skipped rows a warning names.
const NAMED: usize = 20;

pub(super) struct Table<'a> {
    pub program: &'a Program,
    pub class: &'a Text,
    pub fields: &'a [Field],
    format: &'a str,
}

impl<'a> Table<'a> {
    pub fn new(program: &'a Program, class: &str, format: &'a str) -> Result<Self, String> {
        let (class, declared) =
            program.classes.get_key_value(class).ok_or("the class is not declared")?;
        Ok(Self { program, class, fields: &declared.fields, format })
    }

    pub fn read(&self, text: &str) -> Result<Import, String> {
        let mut import = Import { facts: Facts::new(self.class, self.fields), ..Import::default() };
        // A fault of the format is told first, wherever it is, since it may be the cause of a misfit.
        let mut misfit = None;
        let mut each = |place: &dyn Display, row: Row| {
            if misfit.is_none() {
                misfit = import.add(self, place, row).err().map(|why| format!("{place}: {why}"));
            }
        };
        let mut json = |layout| {
            document::check_sizes(text, layout)?;
            document::rows(text, layout, self.fields, &mut |at, row| each(&at, row))
        };
        match self.format {
            "json" => json(Layout::Array),
            "jsonl" => check_is_no_array(text).and_then(|()| json(Layout::Lines)),
            _ => sheet::read(self, text, &mut each),
        }?;
        misfit.map_or(Ok(import), Err)
    }

    fn key<'v>(&self, row: &'v Value) -> impl Iterator<Item = &'v Value> {
        self.fields.iter().filter(|field| field.key).map(|field| row.field(&field.name))
    }

    pub fn write(&self, facts: &[Value]) -> String {
        let rows = self.ordered(facts);
        match self.format {
            "json" => format!("{}\n", Json::Array(rows)),
            "jsonl" => rows.iter().map(|row| format!("{row}\n")).collect(),
            _ => sheet::write(self, &rows),
        }
    }

    /// The mode and text that add `facts` to a document, and leave it one document.
    pub fn extend(&self, old: &str, facts: &[Value]) -> Result<(&'static str, String), String> {
        if old.trim().is_empty() {
            return Ok(("replace", self.write(facts)));
        }
        let rows = self.ordered(facts);
        Ok(match self.format {
            "json" => ("replace", extended_array(old, &rows)?),
            "jsonl" => {
                check_is_no_array(old)?;
                let lines = rows.iter().map(Json::to_string);
                ("append", document::lines_after(old, document::line_end(old), lines))
            }
            _ => ("append", sheet::continuation(self, old, &rows)?),
        })
    }

    /// By key, and otherwise as given.
    fn ordered(&self, facts: &[Value]) -> Vec<Json> {
        let mut facts: Vec<&Value> = facts.iter().collect();
        facts.sort_by(|left, right| {
            let pairs = self.key(left).zip(self.key(right));
            pairs.fold(Ordering::Equal, |order, (left, right)| order.then(compare(left, right)))
        });
        facts.into_iter().map(Value::to_plain).collect()
    }
}

/// The old items keep their very text, which parsing them could round. The new ones are set off as
/// the first is.
fn extended_array(old: &str, rows: &[Json]) -> Result<String, String> {
    let mut is_first = true;
    document::check_sizes(old, Layout::Array)?;
    document::rows(old, Layout::Array, &[], &mut |_, _| is_first = false)?;
    let inside = &old.trim_start()[1..];
    let gap = &inside[..inside.len() - inside.trim_start().len()];
    let (items, end) = old.split_at(old[..old.trim_end().len() - 1].trim_end().len());
    let mut text = items.to_string();
    for row in rows {
        text += &format!("{}{gap}{row}", if std::mem::take(&mut is_first) { "" } else { "," });
    }
    Ok(text + end)
}

fn check_is_no_array(lines: &str) -> Result<(), String> {
    match lines.trim_start().starts_with('[') {
        true => Err("it is a JSON array, so its format is `json` and not `jsonl`".into()),
        false => Ok(()),
    }
}

/// A total order, which is the natural one between two values of a kind.
fn compare(left: &Value, right: &Value) -> Ordering {
    let rank = |value: &Value| match value {
        Value::Int(int) => (0, *int as f64, i128::from(*int), String::new()),
        Value::Float(float) => (0, *float, *float as i128, String::new()),
        Value::Time(time) => (1, 0.0, time.nanos(), String::new()),
        Value::Duration(duration) => (2, 0.0, duration.nanos(), String::new()),
        Value::String(text) => (3, 0.0, 0, text.to_string()),
        other => (4, 0.0, 0, other.to_plain().to_string()),
    };
    rank(left).partial_cmp(&rank(right)).expect("floats are finite")
}

/// The rows of a document, but for each that repeats an earlier one's key.
#[derive(Default)]
pub(super) struct Import {
    pub facts: Facts,
    pub skipped: usize,
    /// The first of those that were skipped.
    named: Vec<String>,
    keys: Keys,
    /// The values of the row that is being read.
    cells: Vec<Value>,
}

/// The usual keys are held as they are, and any other as the hash of its content.
#[derive(Default)]
struct Keys {
    ints: HashSet<i64>,
    texts: HashSet<Text>,
    others: HashSet<Text>,
}

impl Keys {
    /// Says whether it is new. Equal content is one key, however it is spelled.
    fn insert(&mut self, key: impl Iterator<Item = Value> + Clone) -> bool {
        let mut parts = key.clone();
        match (parts.next(), parts.next()) {
            (None, _) => true,
            (Some(Value::Int(int)), None) => self.ints.insert(int),
            (Some(Value::Float(float)), None)
                if float as i128 as f64 == float && i64::try_from(float as i128).is_ok() =>
            {
                self.ints.insert(float as i64)
            }
            (Some(Value::String(text)), None) => self.texts.insert(text),
            _ => self.others.insert(content_key("", &Value::Array(key.collect()))),
        }
    }
}

impl Import {
    /// The entries that the class does not declare are left out.
    fn add(&mut self, table: &Table, place: &dyn Display, row: Row) -> Result<(), String> {
        let Table { program, class, fields, .. } = *table;
        self.cells.clear();
        let read = match row {
            Row::Object(given, _) => decode::row(program, fields, given, &mut self.cells),
            Row::Other(json) => Err(decode::typed(program, &Type::Class(class.clone()), &json)
                .expect_err("only an object fits a class")),
        };
        read.map_err(|misfit| misfit.to_string())?;
        let key = fields.iter().zip(&self.cells).filter(|(it, _)| it.key).map(|(_, cell)| cell);
        if self.keys.insert(key.clone().cloned()) {
            return self.facts.push_cells(&self.cells);
        }
        if self.named.len() < NAMED {
            let key: Vec<_> = key.map(|part| part.to_plain().to_string()).collect();
            self.named.push(format!("{place} ({:.60})", key.join(", ")));
        }
        self.skipped += 1;
        Ok(())
    }

    pub fn warning(&self, path: &str) -> Option<String> {
        let named = self.named.join(", ");
        let rest = match self.skipped - self.named.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        (self.skipped > 0)
            .then(|| format!("in `{path}`, skipped for a repeated key: {named}{rest}"))
    }
}
