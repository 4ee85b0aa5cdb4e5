//! CSV, as spreadsheets save it and as they open it.

use super::rows::Table;
use crate::document::{self, Row};
use csv::{ReaderBuilder, StringRecord};
use serde_json::{Map, Value as Json};
use std::borrow::Cow;
use whip_core::decode;
use whip_core::ir::{Field, Type};

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Each row as an object. Rows are numbered as a spreadsheet shows them.
pub(super) fn read(table: &Table, text: &str) -> Result<Vec<Row>, String> {
    // Indentation after the last line break, as a `"""` string leaves it, is not a row.
    let whole_lines = Some(text.trim_end_matches([' ', '\t'])).filter(|rest| rest.ends_with('\n'));
    let text = with_plain_line_ends(whole_lines.unwrap_or(text));
    let mut reader =
        ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    let records: Result<Vec<StringRecord>, _> = reader.records().collect();
    let records = records.map_err(|error| error.to_string())?;
    check_quotes_close(&text, &records)?;
    // In a sheet of one column, `""` is how an empty text is written.
    let is_wide = records.iter().any(|row| row.len() > 1);
    let is_blank = |row: &StringRecord| is_wide && row.iter().all(|cell| cell.trim().is_empty());
    let mut rows = (1..).zip(&records).filter(|(_, record)| !is_blank(record));
    let (_, header) = rows.next().ok_or("it is empty; the first row must name the columns")?;
    let columns = columns(table, header)?;
    let object = |(number, record): (u64, &StringRecord)| {
        if record.iter().skip(header.len()).any(|cell| !cell.trim().is_empty()) {
            let advice = "put quotes around a cell that holds a comma";
            return Err(format!("row {number} has more cells than the header; {advice}"));
        }
        let mut object = Map::new();
        for (field, at) in &columns {
            let value = cell(table, field, record.get(*at).unwrap_or_default());
            let value =
                value.map_err(|why| format!("row {number}, column `{}`: {why}", field.name));
            object.insert(field.name.to_string(), value?);
        }
        Ok((format!("row {number}"), Json::Object(object)))
    };
    rows.map(object).collect()
}

/// A file whose lines end in CRLF or CR has those inside its cells too. One in LF is left alone.
fn with_plain_line_ends(text: &str) -> Cow<'_, str> {
    match text.chars().find(|next| ['\r', '\n'].contains(next)) {
        Some('\r') => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        _ => text.into(),
    }
}

/// The reader lets an open quote swallow all the rows after it.
fn check_quotes_close(text: &str, records: &[StringRecord]) -> Result<(), String> {
    let start = records.last().and_then(StringRecord::position).map_or(0, |at| at.byte() as usize);
    let probe = format!("{}\nend", &text[start..]);
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).from_reader(probe.as_bytes());
    match records.is_empty() || reader.into_records().count() > 1 {
        true => Ok(()),
        false => Err(format!("row {} has a quote that is never closed", records.len())),
    }
}

/// Each field that has a column, with the column's position.
fn columns<'a>(
    table: &Table<'a>,
    header: &StringRecord,
) -> Result<Vec<(&'a Field, usize)>, String> {
    let (mut found, mut missing) = (vec![], vec![]);
    for field in table.fields {
        let positions = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..header.len()).filter(|at| same(header[*at].trim(), &field.name)).collect()
        };
        let exact = Some(positions(|left, right| left == right)).filter(|at| !at.is_empty());
        match exact.unwrap_or_else(|| positions(str::eq_ignore_ascii_case))[..] {
            [at] => found.push((field, at)),
            [] if may_be_absent(table, field) => {}
            [] => missing.push(format!("`{}`", field.name)),
            _ => return Err(format!("the header has the column `{}` twice", field.name)),
        }
    }
    if missing.is_empty() && !found.is_empty() {
        return Ok(found);
    }
    let shown = header.iter().collect::<Vec<_>>().join(",");
    let advice = match header.len() == 1 && shown.contains([';', '\t', '|']) {
        true => "its cells are not separated by commas; save it as comma-separated",
        false => "the first row must name the columns, with no title above it",
    };
    let missing = if missing.is_empty() { "any field".into() } else { missing.join(", ") };
    Err(format!("the header `{shown:.200}` has no column for {missing}: {advice}"))
}

fn may_be_absent(table: &Table, field: &Field) -> bool {
    field.when.is_some() || decode::typed(table.program, &field.ty, &Json::Null).is_ok()
}

/// The first reading of a cell that fits the field's type.
fn cell(table: &Table, field: &Field, text: &str) -> Result<Json, String> {
    let trimmed = text.trim();
    let holds_text = decode::typed(table.program, &field.ty, &text.into()).is_ok();
    if (text.is_empty() || trimmed.is_empty() && !holds_text) && may_be_absent(table, field) {
        return Ok(Json::Null);
    }
    let unguarded = text.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(text);
    // A column with a gap in it often comes out as `12.0`.
    let whole = trimmed.strip_suffix(".0").unwrap_or(trimmed);
    let readings: [&dyn Fn() -> Option<Json>; 5] = [
        &|| Some(unguarded.into()),
        &|| Some(trimmed.into()),
        &|| whole.parse::<i64>().ok().map(Json::from),
        &|| trimmed.to_ascii_lowercase().parse::<bool>().ok().map(Json::from),
        &|| document::value(trimmed).ok(),
    ];
    let mut readings = readings.iter().filter_map(|read| read());
    readings.find(|json| decode::typed(table.program, &field.ty, json).is_ok()).ok_or_else(|| {
        let example = match field.ty {
            Type::Int => ", such as 1234",
            Type::Float => ", such as 1234.5",
            Type::Time => " with its zone, such as 2030-01-01T09:00:00Z",
            _ => "",
        };
        format!("expected {}{example}, found `{text:.60}`", field.ty)
    })
}

/// Leading apostrophes do not count, so that a text which looks guarded comes back as it was.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(FORMULA_STARTS)
}

pub(super) fn header(table: &Table) -> String {
    lines([table.fields.iter().map(|field| field.name.to_string()).collect()])
}

pub(super) fn body(table: &Table, rows: &[Json]) -> String {
    let cell = |value: &Json| match value {
        Json::Null => String::new(),
        Json::String(text) if looks_like_formula(text) => format!("'{text}"),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    };
    lines(rows.iter().map(|row| table.fields.iter().map(|f| cell(&row[&*f.name])).collect()))
}

fn lines(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(vec![]);
    rows.into_iter().try_for_each(|row| writer.write_record(row)).expect("rows are of one length");
    String::from_utf8(writer.into_inner().expect("memory takes it all")).expect("cells are text")
}
