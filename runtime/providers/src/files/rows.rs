//! The facts of one class as a JSON, JSON Lines or CSV document.

use super::sheet;
use serde_json::Value as Json;
use std::cmp::Ordering;
use std::collections::HashSet;
use whip_core::document::Row;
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

    /// The rows to admit, and a description of each row that repeats an earlier one's key.
    pub fn read(&self, text: &str) -> Result<(Vec<Value>, Vec<String>), String> {
        let rows = match self.format {
            "json" => document::array(text),
            "jsonl" => check_is_no_array(text).and_then(|()| document::lines(text)),
            _ => sheet::read(self, text),
        };
        let (mut kept, mut skipped, mut keys) = (vec![], vec![], HashSet::new());
        for row in rows? {
            let (place, value) = self.typed(row)?;
            let key: Vec<Value> = self.key(&value).cloned().collect();
            if key.is_empty() || keys.insert(content_key("", &Value::Array(key.clone().into()))) {
                kept.push(value);
            } else {
                let key: Vec<_> = key.iter().map(|part| part.to_plain().to_string()).collect();
                skipped.push(format!("{place} ({:.60})", key.join(", ")));
            }
        }
        Ok((kept, skipped))
    }

    fn typed(&self, (place, mut row): Row) -> Result<(String, Value), String> {
        if let Json::Object(given) = &mut row {
            given.retain(|name, _| self.fields.iter().any(|field| *field.name == **name));
        }
        match decode::typed(self.program, &Type::Class(self.class.clone()), &row) {
            Ok(value) => Ok((place, value)),
            Err(misfit) => Err(format!("{place}: {misfit}")),
        }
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
    let mut is_first = document::array(old)?.is_empty();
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

pub(super) fn skipped_warning(path: &str, skipped: &[String]) -> Option<String> {
    let named = skipped[..skipped.len().min(NAMED)].join(", ");
    let rest = match skipped.len().saturating_sub(NAMED) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!skipped.is_empty()).then(|| format!("in `{path}`, skipped for a repeated key: {named}{rest}"))
}
