//! Parameters and rows, between JSON and the driver's types.
//!
//! PostgreSQL's text cannot hold NUL. So NUL is stored as the bytes 1, 1 and the byte 1 as 1, 2,
//! which keeps the order of texts, and leaves JSON and all ordinary text as it is.

use postgres::Row;
use postgres::types::{ToSql, Type};
use serde_json::Value as Json;

fn escaped(text: &str) -> String {
    text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}")
}

fn unescaped(text: &str) -> String {
    text.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}")
}

pub(crate) enum Parameter<'a> {
    Cell(&'a Json),
    Bytes(&'a [u8]),
}

impl Parameter<'_> {
    /// The type to declare for this parameter. The server infers the type of a null.
    pub fn own_type(&self) -> Type {
        match self {
            Self::Bytes(_) => Type::BYTEA,
            Self::Cell(Json::Number(_)) => Type::INT8,
            Self::Cell(Json::Bool(_)) => Type::BOOL,
            Self::Cell(Json::Array(_)) => Type::TEXT_ARRAY,
            Self::Cell(Json::String(_)) => Type::TEXT,
            Self::Cell(Json::Null | Json::Object(_)) => Type::UNKNOWN,
        }
    }

    pub fn of_type(&self, ty: &Type) -> Box<dyn ToSql + Sync + '_> {
        let text = |cell: &Json| cell.as_str().map(escaped);
        match (self, ty) {
            (Self::Bytes(bytes), _) => Box::new(*bytes),
            (Self::Cell(cell), &Type::INT8) => Box::new(cell.as_i64()),
            (Self::Cell(cell), &Type::BOOL) => Box::new(cell.as_bool()),
            (Self::Cell(cell), &Type::TEXT_ARRAY) => {
                Box::new(cell.as_array().map(|it| Vec::from_iter(it.iter().map(text))))
            }
            (Self::Cell(cell), _) => Box::new(text(cell)),
        }
    }
}

pub(crate) fn cells(row: &Row) -> Result<Json, postgres::Error> {
    let cell = |at: usize| match *row.columns()[at].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(at).map(Json::from),
        Type::INT4 => row.try_get::<_, Option<i32>>(at).map(Json::from),
        Type::BOOL => row.try_get::<_, Option<bool>>(at).map(Json::from),
        _ => row.try_get::<_, Option<&str>>(at).map(|text| text.map(unescaped).into()),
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
