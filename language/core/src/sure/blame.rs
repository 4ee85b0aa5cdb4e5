//! Which value is the cause of a risk.

use super::RiskKind;
use super::context::fingerprint;
use super::statement::Checker;
use super::types::{Member, Type};
use crate::Text;
use crate::ir::Expr;
use crate::value::Value;
use std::collections::HashMap;

pub const AN_INT: &str = "an int";

/// Stands for a field that a payload does not give.
pub static LEFT_OUT: Expr = Expr::Constant(Value::Null);

#[derive(Clone, Debug)]
pub struct Culprit {
    /// The [`fingerprint`] of its expression.
    pub expr: u64,
    /// The field that it is the value of.
    pub field: Option<Text>,
    /// What it may be and must not.
    pub odd: Type,
    pub wanted: Wanted,
}

#[derive(Clone, Debug)]
pub enum Wanted {
    /// With its name, if it is an enum.
    Type(Type, Option<String>),
    Words(String),
}

impl From<&str> for Wanted {
    fn from(words: &str) -> Self {
        Self::Words(words.into())
    }
}

impl Culprit {
    pub(super) fn new(expr: &Expr, field: Option<&Text>, odd: Type, wanted: Wanted) -> Self {
        Self { expr: fingerprint(expr), field: field.cloned(), odd, wanted }
    }
}

impl Checker<'_, '_, '_> {
    /// Notes that a value of type `ty` may not fit. An object that is written out names its fields.
    pub(super) fn blame(&mut self, expr: &Expr, field: Option<&Text>, ty: &Type, wanted: &Type) {
        if let Expr::Object(fields) = expr
            && self.blame_fields(fields, ty, wanted)
        {
            return;
        }
        let odd = ty.those(|member| !self.given.classes.takes(wanted, member));
        let culprit = Culprit::new(
            expr,
            field,
            odd,
            Wanted::Type(wanted.clone(), self.given.enum_named(wanted)),
        );
        self.found.push((RiskKind::Fit, culprit));
    }

    /// It is false if no one field is the cause.
    pub(super) fn blame_fields(
        &mut self,
        given: &[(Text, Expr)],
        ty: &Type,
        wanted: &Type,
    ) -> bool {
        let (classes, found) = (&self.given.classes, self.found.len());
        let Some(object) = ty.only() else { return false };
        let mut meant: Vec<&Member> = wanted.members().filter(|it| it.has_fields()).collect();
        if meant.len() > 1 {
            meant.retain(|it| classes.field(it, "variant") == classes.field(object, "variant"));
        }
        let wants: Vec<(&Text, Type)> = match meant[..] {
            [Member::Class(class)] => (classes.fields[class].values())
                .map(|field| (&field.name, classes.wants(object, field)))
                .collect(),
            [Member::Map(item)] => given.iter().map(|(key, _)| (key, item.optional())).collect(),
            _ => return false,
        };
        let values: HashMap<&Text, &Expr> = given.iter().map(|(key, value)| (key, value)).collect();
        for (name, wanted) in wants {
            let ty = classes.field(object, name);
            if !classes.fits(&ty, &wanted) {
                let value = values.get(name).copied().unwrap_or(&LEFT_OUT);
                self.blame(value, Some(name), &ty, &wanted);
            }
        }
        self.found.len() > found
    }
}
