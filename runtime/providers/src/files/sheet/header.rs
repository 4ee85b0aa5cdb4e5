//! Finds a sheet's separator and header, by the names of a class's fields.

use super::cells::Column;
use super::records::{Record, Records};
use crate::files::rows::Table;
use std::cmp::Reverse;
use std::collections::HashMap;

/// In the order of preference.
const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

/// How many rows may stand above the header.
const TITLE_ROWS: usize = 100;

/// Ways to compare a column's name with a field's, from the strictest.
const SPELLINGS: [fn(&str) -> String; 3] = [str::to_string, str::to_lowercase, without_gaps];

pub(super) struct Header<'a> {
    pub record: Record<'a>,
    pub columns: Vec<Column<'a>>,
    /// The row right above it, unless that is blank or gives the separator.
    pub above: Option<Record<'a>>,
    pub below: Records<'a>,
    /// A field that two columns could stand for.
    repeated: Option<&'a str>,
}

impl<'a> Header<'a> {
    /// The first of the rows that name the most fields.
    pub fn find(table: &Table<'a>, text: &'a str) -> Result<Self, String> {
        let declared = declared_separator(text);
        let separators = declared.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref);
        let (mut best, mut broken) = (None::<(_, Self)>, None);
        for separator in separators {
            let (mut below, mut above) = (Records::new(text, *separator), None);
            if declared.is_some() {
                below.next();
            }
            for position in 0..=TITLE_ROWS {
                let record = match below.next() {
                    Some(Ok(record)) if record.filled().next().is_some() => record,
                    Some(other) => {
                        broken = broken.or(other.err().filter(|_| position == 0));
                        above = None;
                        continue;
                    }
                    None => break,
                };
                let (columns, repeated) = columns(table, &record);
                // A title is one cell, which a spreadsheet pads to the width of the table.
                let is_title = record.cells.len() > 1 && record.filled().count() == 1;
                let rank = (columns.len(), !is_title, Reverse(position));
                let above = above.replace(record.clone());
                if best.as_ref().is_none_or(|(best, _)| rank > *best) {
                    let below = below.clone();
                    best = Some((rank, Self { record, columns, above, below, repeated }));
                }
            }
        }
        match (best, broken) {
            (Some((_, mut header)), broken) if broken.is_none() || !header.columns.is_empty() => {
                if declared.is_none() && header.has_commas_in_its_one_number() {
                    // No number holds a tab, and it suggests no decimal mark.
                    header.below.separator = '\t';
                }
                header.checked(table)
            }
            (_, broken) => Err(broken.unwrap_or("it is empty; a row must name the columns".into())),
        }
    }

    /// A file of one column needs no separator, so a spreadsheet leaves `1,5` unquoted.
    fn has_commas_in_its_one_number(&self) -> bool {
        self.record.cells.len() == 1
            && self.columns.iter().all(Column::holds_numbers)
            && self.below.clone().flatten().any(|record| record.filled().count() > 1)
    }

    fn checked(self, table: &Table<'a>) -> Result<Self, String> {
        let place = self.record.place;
        if let Some(name) = self.repeated {
            return Err(format!("the header in {place} has the column `{name}` twice"));
        }
        let absent = table.fields.iter().filter(|field| !self.has(&field.name));
        let missing: Vec<_> = absent
            .filter(|field| self.columns.is_empty() || !Column::may_be_absent(table, field))
            .map(|field| format!("`{}`", field.name))
            .collect();
        if missing.is_empty() && !self.columns.is_empty() {
            return Ok(self);
        }
        let names: Vec<_> = self.record.cells.iter().map(|cell| &*cell.text).collect();
        let (shown, missing) = (names.join(&self.below.separator.to_string()), missing.join(", "));
        Err(format!(
            "the header `{shown:.200}` in {place} has no column for {missing}; name each column \
             as its field"
        ))
    }

    pub fn has(&self, field: &str) -> bool {
        self.columns.iter().any(|column| *column.field.name == *field)
    }

    /// Up to the last column that has a name.
    pub fn named_width(&self) -> usize {
        self.record.cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |at| at + 1)
    }
}

/// From a first line such as `sep=;`, which Excel obeys.
fn declared_separator(text: &str) -> Option<char> {
    let line = text.split(['\r', '\n']).next()?.trim_matches([' ', '"']);
    let mut rest =
        line.get(..4).filter(|it| it.eq_ignore_ascii_case("sep=")).map(|_| line[4..].chars())?;
    rest.next()
        .filter(|separator| separator.is_ascii() && rest.all(|padding| padding == *separator))
}

/// Each field that has a column, and the first that has two.
fn columns<'a>(table: &Table<'a>, header: &Record) -> (Vec<Column<'a>>, Option<&'a str>) {
    let (mut found, mut repeated) = (vec![], None);
    let mut unplaced: Vec<_> = table.fields.iter().collect();
    let mut free: Vec<_> = header.cells.iter().map(|cell| Some(cell.text.trim())).collect();
    for spell in SPELLINGS {
        let mut named = HashMap::<String, Vec<usize>>::new();
        for (at, name) in free.iter().enumerate() {
            if let Some(name) = name.filter(|name| !name.is_empty()) {
                named.entry(spell(name)).or_default().push(at);
            }
        }
        unplaced.retain(|field| {
            let Some(positions) = named.remove(&spell(&field.name)) else { return true };
            repeated = repeated.or((positions.len() > 1).then_some(&*field.name));
            free[positions[0]] = None;
            found.push(Column::new(table, field, positions[0]));
            false
        });
    }
    found.sort_by_key(|column| column.at);
    (found, repeated)
}

/// The same for `Due Date`, `due-date` and `dueDate` as for `due_date`.
fn without_gaps(name: &str) -> String {
    name.replace(|it: char| it.is_whitespace() || ['_', '-', '.'].contains(&it), "").to_lowercase()
}
