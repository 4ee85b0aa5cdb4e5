//! Parameters and rows, between the store's cells and the client's types.
//!
//! PostgreSQL's text cannot hold NUL. So NUL is stored as the bytes 1, 1 and the byte 1 as 1, 2,
//! which keeps the order of texts, and leaves JSON and all ordinary text as it is.

use postgres::Row;
use postgres::types::{ToSql, Type};
use std::borrow::Cow;
use whip_store::driver::Cell;

fn escaped(text: &str) -> Cow<'_, str> {
    match text.contains(['\0', '\u{1}']) {
        true => text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}").into(),
        false => text.into(),
    }
}

fn unescaped(text: &str) -> Cow<'_, str> {
    match text.contains('\u{1}') {
        true => text.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}").into(),
        false => text.into(),
    }
}

/// The type to declare for a parameter. The server infers the type of a null.
pub(crate) fn own_type(cell: &Cell) -> Type {
    match cell {
        Cell::Null => Type::UNKNOWN,
        Cell::Integer(_) => Type::INT8,
        Cell::Text(_) => Type::TEXT,
        Cell::Blob(_) => Type::BYTEA,
        Cell::List(_) => Type::TEXT_ARRAY,
    }
}

pub(crate) fn parameter<'a>(cell: &'a Cell, ty: &Type) -> Box<dyn ToSql + Sync + 'a> {
    match (cell, ty) {
        (Cell::Null, &Type::INT8) => Box::new(None::<i64>),
        (Cell::Null, &Type::BOOL) => Box::new(None::<bool>),
        (Cell::Null, _) => Box::new(None::<&str>),
        (Cell::Integer(number), &Type::BOOL) => Box::new(*number != 0),
        (Cell::Integer(number), _) => Box::new(*number),
        (Cell::Text(text), _) => Box::new(escaped(text)),
        (Cell::Blob(bytes), _) => Box::new(*bytes),
        (Cell::List(all), _) => Box::new(Vec::from_iter(all.iter().map(|text| escaped(text)))),
    }
}

pub(crate) fn cells(row: &Row) -> Result<Vec<Cell<'_>>, postgres::Error> {
    let cell = |at: usize| {
        let cell = match *row.columns()[at].type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(at)?.map(Cell::Integer),
            Type::INT4 => row.try_get::<_, Option<i32>>(at)?.map(|it| Cell::Integer(it.into())),
            Type::BOOL => row.try_get::<_, Option<bool>>(at)?.map(|it| Cell::Integer(it.into())),
            Type::BYTEA => row.try_get::<_, Option<&[u8]>>(at)?.map(Cell::Blob),
            _ => row.try_get::<_, Option<&str>>(at)?.map(|text| Cell::Text(unescaped(text))),
        };
        Ok(cell.unwrap_or(Cell::Null))
    };
    (0..row.len()).map(cell).collect()
}

#[test]
fn every_text_comes_back_and_keeps_its_order() {
    let mut texts = vec![String::new()];
    for _ in 0..5 {
        let longer = |text: &String| ["", "\0", "\u{1}", "\u{2}", "a"].map(|it| text.clone() + it);
        texts = texts.iter().flat_map(longer).collect();
    }
    texts.sort();
    texts.dedup();
    let stored: Vec<_> = texts.iter().map(|text| escaped(text)).collect();
    assert!(stored.is_sorted_by(|one, next| one < next) && !stored.concat().contains('\0'));
    assert_eq!(stored.iter().map(|text| unescaped(text)).collect::<Vec<_>>(), texts);
}
