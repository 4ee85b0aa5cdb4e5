//! A cell's text as a value of its field's type, and a value as a cell's text.

use super::after;
use super::numbers::{Clue, Mark, Number, plain_decimal};
use crate::files::rows::Table;
use serde_json::Value as Json;
use whip_core::ir::{Field, Program, Type};
use whip_core::{decode, document};

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub(super) struct Column<'a> {
    pub field: &'a Field,
    /// Among the fields of the class.
    pub position: usize,
    pub at: usize,
    program: &'a Program,
    is_optional: bool,
    takes_text: bool,
    takes_int: bool,
    takes_float: bool,
}

/// What a whole file says about its decimal mark.
#[derive(Clone, Copy)]
pub(super) struct Convention {
    /// None if its numbers show both.
    pub decimal: Option<Mark>,
    /// The sign that is known to set off thousands.
    pub thousands: Option<Mark>,
}

impl<'a> Column<'a> {
    pub fn new(table: &Table<'a>, field: &'a Field, at: usize) -> Self {
        let takes = |json: Json| decode::typed(table.program, &field.ty, &json).is_ok();
        Self {
            field,
            position: table.fields.iter().take_while(|it| it.name != field.name).count(),
            at,
            program: table.program,
            is_optional: Self::may_be_absent(table, field),
            // No literal holds a line break.
            takes_text: takes("\n".into()),
            takes_int: takes(1.into()),
            takes_float: takes(0.5.into()),
        }
    }

    pub fn may_be_absent(table: &Table, field: &Field) -> bool {
        field.when.is_some() || decode::typed(table.program, &field.ty, &Json::Null).is_ok()
    }

    pub fn holds_numbers(&self) -> bool {
        self.takes_int && !self.takes_text
    }

    pub fn may_read_a_tree(&self, text: &str) -> bool {
        !self.takes_text && text.trim_start().starts_with(['[', '{'])
    }

    /// The first reading that fits. Only a doubtful number asks for the file's `convention`.
    pub fn read(&self, text: &str, convention: impl Fn() -> Convention) -> Result<Json, String> {
        let trimmed = text.trim();
        if self.is_optional && if self.takes_text { text } else { trimmed }.is_empty() {
            return Ok(Json::Null);
        }
        let unguarded = after(b'\'', text).filter(|it| looks_like_formula(it)).unwrap_or(text);
        if self.takes_text {
            return Ok(unguarded.into());
        }
        let fits = |json: &Json| decode::typed(self.program, &self.field.ty, json).is_ok();
        let has_literals = matches!(&self.field.ty, Type::Union(members)
            if members.iter().any(|member| matches!(member, Type::Literal(_))));
        if self.takes_int
            && !(has_literals && fits(&trimmed.into()))
            && let Some(number) = self.number(trimmed, convention)?
        {
            return Ok(number);
        }
        let readings: [&dyn Fn() -> Option<Json>; 4] = [
            &|| {
                let spelled = |truth| if truth { "true" } else { "false" };
                let mut both = [true, false].into_iter();
                both.find(|it| trimmed.eq_ignore_ascii_case(spelled(*it))).map(Json::from)
            },
            &|| Some(unguarded.into()),
            &|| Some(trimmed.into()),
            &|| document::value(trimmed).ok(),
        ];
        readings.iter().filter_map(|read| read()).find(fits).ok_or_else(|| self.misfit(text))
    }

    /// An error is a number that could stand for two values.
    pub fn number(
        &self,
        text: &str,
        convention: impl Fn() -> Convention,
    ) -> Result<Option<Json>, String> {
        if let Ok(int) = text.parse::<i64>() {
            return Ok(Some(int.into()));
        }
        if let Some(float) = plain_decimal(text).filter(|_| self.takes_float) {
            return Ok(Some(float.into()));
        }
        let Some(mut number) = Number::parse(text) else { return Ok(None) };
        if let Clue::Doubtful(sign) = number.clue {
            let Convention { decimal, thousands } = convention();
            match self.takes_float {
                true if decimal == Some(sign) => {}
                false if thousands == Some(sign) => {
                    number = Number::with(sign.other(), text).expect("it reads both ways");
                }
                _ => {
                    return Err(format!(
                        "`{text}` is ambiguous, since `{}` may mark decimals or thousands; write \
                         it with no thousands separator, or with more or fewer than three decimals",
                        sign.sign()
                    ));
                }
            }
        }
        if !self.takes_float && number.has_lost_digits() {
            return Err(format!("`{text:.60}` may have been rounded; write out all its digits"));
        }
        Ok(match self.takes_float {
            true => number.float().map(Json::from),
            false => number.int().map(Json::from),
        })
    }

    fn misfit(&self, text: &str) -> String {
        let present = match &self.field.ty {
            Type::Union(members) if members.len() == 2 && members[1] == Type::Null => &members[0],
            other => other,
        };
        let example = match present {
            Type::Int => ", such as 1234".into(),
            Type::Float => ", such as 1234.5".into(),
            Type::Bool => ", which is true or false".into(),
            Type::Time => " with its zone, such as 2030-01-01T09:00:00Z".into(),
            Type::Duration => ", such as P1DT2H".into(),
            Type::Enum(name) => {
                let names: Vec<_> = self.program.enums[name].iter().map(|it| &*it.name).collect();
                format!(", one of {}", names.join(", "))
            }
            _ => String::new(),
        };
        format!("expected {}{example}, found `{text:.60}`", self.field.ty)
    }
}

pub(super) fn text_of(value: &Json, mark: Mark) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) if looks_like_formula(text) => format!("'{text}"),
        Json::String(text) => text.clone(),
        Json::Number(number) if mark == Mark::Comma => number.to_string().replace('.', ","),
        other => other.to_string(),
    }
}

/// Leading apostrophes do not count, so that a text which looks guarded comes back as it was.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(FORMULA_STARTS)
}
