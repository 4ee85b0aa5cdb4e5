//! CSV, as spreadsheets save it and as they open it.

mod cells;
mod header;
mod numbers;
mod records;

use super::rows::Table;
use cells::{Column, Convention};
use header::Header;
use numbers::{Clue, Mark, Number};
use records::Record;
use serde_json::{Map, Value as Json};
use std::cell::OnceCell;
use std::fmt::Display;
use whip_core::document;
use whip_core::document::{Row, Tally};

/// Hands over each row as soon as it is read. A later one may still show a fault of the whole.
pub(super) fn read(
    table: &Table,
    text: &str,
    each: &mut dyn FnMut(&dyn Display, Row),
) -> Result<(), String> {
    let sheet = Sheet::open(table, text)?;
    let (mut given, mut previous, mut has_label) = (vec![None; table.fields.len()], None, false);
    sheet.check_above(&mut given)?;
    for record in sheet.records() {
        let record = record?;
        sheet.check_width(&record, previous.as_ref())?;
        if record.repeats(&sheet.header.record) {
            return Err(format!(
                "{} repeats the header; remove it, or if it is data, quote it otherwise",
                record.place
            ));
        }
        has_label |= total_label(&record).is_some();
        sheet.read_cells(&record, &mut given)?;
        each(&record.place, Row::Object(&given, Map::new()));
        previous = Some(record);
    }
    if has_label { sheet.check_has_no_totals() } else { Ok(()) }
}

pub(super) fn write(table: &Table, rows: &[Json]) -> String {
    let names: Vec<_> = table.fields.iter().map(|field| field.name.to_string()).collect();
    let first = records::join(&names, ',', None) + "\n";
    let header = records::Records::new(&first, ',').flatten().next();
    let line = |row: &Json| {
        let texts: Vec<_> = names.iter().map(|it| cells::text_of(&row[it], Mark::Point)).collect();
        records::join(&texts, ',', header.as_ref()) + "\n"
    };
    [first.clone()].into_iter().chain(rows.iter().map(line)).collect()
}

/// What to put after `old`, with its separator, columns, decimal mark and line ends.
pub(super) fn continuation(table: &Table, old: &str, rows: &[Json]) -> Result<String, String> {
    let sheet = Sheet::open(table, old)?;
    let Header { record: header, columns, below, .. } = &sheet.header;
    for field in table.fields.iter().filter(|field| !sheet.header.has(&field.name)) {
        if rows.iter().any(|row| !row[&*field.name].is_null()) {
            return Err(format!(
                "its header has no column for `{}`, which has a value",
                field.name
            ));
        }
    }
    let mut previous = None;
    for record in sheet.records() {
        let record = record?;
        // No import could read the new rows, and a row that was cut off would be buried.
        sheet.check_width(&record, previous.as_ref())?;
        // A new number would decide how a doubtful one is read.
        for (column, text) in sheet.numbers(&record) {
            column.number(text, || sheet.convention()).map_err(|why| at(&record, column, why))?;
        }
        previous = Some(record);
    }
    let width = previous.map_or(0, |last| last.cells.len()).max(header.cells.len());
    let mark = sheet.convention().decimal.unwrap_or(Mark::usual_with(below.separator));
    let line = |row: &Json| {
        let mut texts = vec![String::new(); width];
        for column in columns {
            texts[column.at] = cells::text_of(&row[&*column.field.name], mark);
        }
        records::join(&texts, below.separator, Some(header))
    };
    let line_end = Some(header.line_end).filter(|it| !it.is_empty());
    let line_end = line_end.unwrap_or_else(|| document::line_end(old));
    Ok(document::lines_after(old, line_end, rows.iter().map(line)))
}

struct Sheet<'a> {
    header: Header<'a>,
    convention: OnceCell<Convention>,
}

impl<'a> Sheet<'a> {
    fn open(table: &Table<'a>, text: &'a str) -> Result<Self, String> {
        Ok(Self { header: Header::find(table, text)?, convention: OnceCell::new() })
    }

    fn records(&self) -> impl Iterator<Item = Result<Record<'a>, String>> {
        self.header.below.clone().filter(|record| !record.as_ref().is_ok_and(Record::is_blank))
    }

    /// The cells of the columns that hold numbers.
    fn numbers<'r>(&self, record: &'r Record) -> impl Iterator<Item = (&Column<'a>, &'r str)> {
        let columns = self.header.columns.iter().filter(|column| column.holds_numbers());
        columns.filter_map(|column| Some((column, record.cells.get(column.at)?.text.trim())))
    }

    /// The marks that show in the columns which the class lacks, and which hold only numbers.
    fn marks_elsewhere(&self) -> Vec<Mark> {
        let mut columns = vec![Some(vec![]); self.header.record.cells.len()];
        self.header.columns.iter().for_each(|column| columns[column.at] = None);
        for record in self.records().map_while(Result::ok) {
            for (column, cell) in columns.iter_mut().zip(&record.cells) {
                let Some(marks) = column else { continue };
                match Number::parse(cell.text.trim()).map(|number| number.clue) {
                    Some(Clue::Shows(mark)) if !marks.contains(&mark) => marks.push(mark),
                    // A dash or `n/a` stands for no number.
                    None if cell.text.contains(char::is_numeric) => *column = None,
                    _ => {}
                }
            }
        }
        columns.into_iter().flatten().flatten().collect()
    }

    /// The mark that the numbers show, or else the one that is usual with the separator.
    fn convention(&self) -> Convention {
        *self.convention.get_or_init(|| {
            let mut shown = vec![];
            for record in self.records().map_while(Result::ok) {
                let texts = self.numbers(&record).map(|(_, text)| text);
                // Once the point has shown, one more number with one point tells nothing.
                let can_tell = |text: &&str| match text.bytes().filter(|it| *it == b'.').count() {
                    _ if text.contains(',') => true,
                    points => points > usize::from(shown.contains(&Mark::Point)),
                };
                for number in texts.filter(can_tell).filter_map(Number::parse).collect::<Vec<_>>() {
                    match number.clue {
                        Clue::Shows(mark) if !shown.contains(&mark) => shown.push(mark),
                        _ => {}
                    }
                }
            }
            let separator = self.header.below.separator;
            if shown.is_empty() {
                // Those may be versions or lists, so they cannot outweigh a comma or a semicolon.
                shown = self.marks_elsewhere();
                if !shown.is_empty() && [',', ';'].contains(&separator) {
                    shown.push(Mark::usual_with(separator));
                }
                shown.dedup();
            }
            let (decimal, thousands) = match shown[..] {
                [mark] => (Some(mark), Some(mark.other())),
                [] if separator == ',' => (Some(Mark::Point), Some(Mark::Comma)),
                [] => (Some(Mark::usual_with(separator)), None),
                _ => (None, None),
            };
            Convention { decimal, thousands }
        })
    }

    /// Fills the place of each field that has a column.
    fn read_cells(&self, record: &Record, given: &mut [Option<Json>]) -> Result<(), String> {
        let mut tally = Tally::default();
        for column in &self.header.columns {
            let text = record.cells.get(column.at).map_or("", |cell| &cell.text);
            if column.may_read_a_tree(text) {
                tally.add(text).map_err(|why| format!("{} {why}", record.place))?;
            }
            let value = column.read(text, || self.convention());
            given[column.position] = Some(value.map_err(|why| at(record, column, why))?);
        }
        Ok(())
    }

    /// Empty cells past the header are padding only if every row has them. In one row alone, they
    /// are what a separator in a text has pushed out.
    fn check_width(&self, record: &Record, previous: Option<&Record>) -> Result<(), String> {
        let (has, named) = (record.cells.len(), self.header.named_width());
        if has < named {
            return Err(format!(
                "{} has {has} of the header's {named} cells; if the file is whole, give the row \
                 its empty cells too",
                record.place
            ));
        }
        let header = self.header.record.cells.len();
        let is_spilt = record.cells.iter().skip(named).any(|cell| !cell.text.is_empty());
        let wide = match previous {
            _ if is_spilt => record,
            Some(previous) if previous.cells.len() > has.max(header) => previous,
            Some(previous) if has > previous.cells.len().max(header) => record,
            _ => return Ok(()),
        };
        Err(format!(
            "{} has more cells than the header names; name each column, and put quotes around a \
             cell that holds {:?}",
            wide.place, self.header.below.separator
        ))
    }

    /// Sorting a file moves its header down, and the rows above it are then no title.
    fn check_above(&self, given: &mut [Option<Json>]) -> Result<(), String> {
        let Header { above: Some(above), record: header, .. } = &self.header else { return Ok(()) };
        let is_row = above.filled().count() >= header.filled().count().min(2)
            && self.check_width(above, None).is_ok()
            && self.read_cells(above, given).is_ok();
        match is_row {
            true => Err(format!(
                "{} reads as data, but the header is in {}; move the header up, or put a blank \
                 row under the title",
                above.place, header.place
            )),
            false => Ok(()),
        }
    }

    /// A row of totals fits most classes, and would count everything twice.
    fn check_has_no_totals(&self) -> Result<(), String> {
        let mark = self.convention().decimal.unwrap_or(Mark::Point);
        let value = |text: &str| Number::with(mark, text).or(Number::parse(text))?.float();
        // For each column, the sum and count of all numbers so far, and of those with no label.
        let mut columns = vec![[(0.0f64, 0); 2]; self.header.named_width()];
        for record in self.records().map_while(Result::ok) {
            let label = total_label(&record);
            for (sums, cell) in columns.iter_mut().zip(&record.cells) {
                let Some(number) = value(cell.text.trim()).filter(|it| *it != 0.0) else {
                    continue;
                };
                // `Total Energies` may well have the same number as the one row above it.
                let is_sum = |(sum, count): &(f64, usize)| {
                    label.is_some_and(|is_plain| is_plain || *count > 1)
                        && (number - sum).abs() <= sum.abs() * 1e-9
                };
                if sums.iter().any(is_sum) {
                    return Err(format!(
                        "{} holds the totals of the rows above it; remove it, or if it is data, \
                         make it the first row",
                        record.place
                    ));
                }
                for (sum, count) in &mut sums[..if label.is_some() { 1 } else { 2 }] {
                    (*sum, *count) = (*sum + number, *count + 1);
                }
            }
        }
        Ok(())
    }
}

/// If the row's first text has a word such as `Total`, whether it says no more than that.
fn total_label(record: &Record) -> Option<bool> {
    let words = record.filled().next()?.split(|it: char| !it.is_alphabetic());
    let is_among = |word: &str, all: &[&str]| all.iter().any(|it| it.eq_ignore_ascii_case(word));
    let is_total = |word: &str| is_among(word, &["total", "totals", "subtotal", "sum"]);
    let is_plain = |word| is_total(word) || is_among(word, &["", "grand", "sub"]);
    words.clone().any(is_total).then(|| words.clone().all(is_plain))
}

/// `str::strip_prefix` calls `memcmp` for its one byte, and this runs for every cell.
fn after(sign: u8, text: &str) -> Option<&str> {
    (text.as_bytes().first() == Some(&sign)).then(|| &text[1..])
}

fn at(record: &Record, column: &Column, problem: String) -> String {
    format!("{}, column `{}`: {problem}", record.place, column.field.name)
}
