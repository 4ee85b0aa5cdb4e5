//! Turns a risk into a warning: which value it is, where that was written, and how to make it sure.

use super::context::fingerprint;
use super::statement::Checker;
use super::types::{Member, Type};
use super::{Risk, RiskKind};
use crate::diagnostic::{Code, Diagnostics};
use crate::lower::Spans;
use std::collections::HashMap;
use whip_core::Text;
use whip_core::ir::{Expr, Program, Statement};
use whip_core::value::Value;

pub(super) const AN_INT: &str = "an int";

/// The most members that a remedy lists.
const MAX_LISTED: usize = 4;

const BY_TEMPLATE: &str = "make text of it with a template: \"{{ x }}\"";

static LEFT_OUT: Expr = Expr::Constant(Value::Null);

#[derive(Clone, Debug)]
pub(crate) struct Culprit {
    /// The [`fingerprint`] of its expression.
    pub expr: u64,
    /// The field that it is the value of.
    pub field: Option<Text>,
    /// What it may be and must not.
    odd: Type,
    wanted: Wanted,
}

#[derive(Clone, Debug)]
pub(super) enum Wanted {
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

    /// What may be wrong with it, and what to do about that.
    fn cause(&self) -> (String, String) {
        let wants = |test: fn(&Member) -> bool| match &self.wanted {
            Wanted::Type(ty, _) => ty.members().any(test),
            Wanted::Words(words) => words == AN_INT && test(&Member::Int),
        };
        let may_be = |test: fn(&Member) -> bool| self.odd.members().any(test);
        let is_literal = |it: &Member| matches!(it, Member::Literal(_));
        let by_list = self.by_list();
        let (cause, remedy) = if may_be(|it| *it == Member::Json) {
            let remedy = if wants(|it| *it == Member::String) {
                BY_TEMPLATE
            } else if wants(is_literal) {
                &by_list
            } else if wants(|it| *it == Member::Bool) {
                "compare it: `x == true`"
            } else {
                "test it first: a guard such as `x >= 0` shows that it is a number, and a `case` \
                 with the arm `Class as v` gives it, or what holds it, a class"
            };
            ("has no known type".into(), remedy)
        } else if self.odd.only() == Some(&Member::Null) && self.expr == fingerprint(&LEFT_OUT) {
            ("is absent".into(), "give it a value, or set its condition in each arm of a `case`")
        } else if may_be(|it| *it == Member::Null) {
            let remedy = "read it in the `Some v` arm of a `case` on it, or test it with `exists` \
                          in a guard";
            ("may be absent".into(), remedy)
        } else if may_be(|it| *it == Member::Float) && wants(|it| *it == Member::Int) {
            ("may not be whole".into(), "make it whole with `floor(…)` or `round(…)`")
        } else if may_be(|it| *it == Member::String) && wants(is_literal) {
            ("may be any string".into(), &*by_list)
        } else {
            let remedy = if may_be(is_literal) && wants(is_literal) {
                &by_list
            } else if wants(|it| *it == Member::String) {
                BY_TEMPLATE
            } else if may_be(|it| matches!(it, Member::Array(_) | Member::Map(_))) {
                "make each item sure where it is written out, or declare the same items for both"
            } else if may_be(Member::has_fields) {
                "give its fields one by one, or tell its class or variant with `case`"
            } else {
                "declare one type for both; a guard such as `x >= 0` also shows which kind it is"
            };
            (format!("may be `{}`", self.odd), remedy)
        };
        (cause, remedy.into())
    }

    fn by_list(&self) -> String {
        let Wanted::Type(ty, _) = &self.wanted else { return String::new() };
        let literals = ty.members().filter(|it| matches!(it, Member::Literal(_)));
        let listed: Vec<_> = literals.take(MAX_LISTED).map(Member::to_string).collect();
        format!("test it first, in a guard or a `case`: `x in [{}]`", listed.join(", "))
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

/// `risks` are those of `program`, in source order.
pub(crate) fn warn(
    risks: &[Risk],
    program: &Program,
    spans: &Spans,
    diagnostics: &mut Diagnostics,
) {
    let mut risks = risks.iter().peekable();
    for (rule, spans) in program.rules.iter().zip(&spans.rules) {
        // Only a statement that holds no other has risks, and only those have notes.
        let holds_none = |it: &Statement| !matches!(it, Statement::Await(_) | Statement::Branch(_));
        let leaves = rule.statements().enumerate().filter(|(_, statement)| holds_none(statement));
        for (leaf, (position, _)) in leaves.enumerate() {
            let is_here = |risk: &&Risk| risk.statement == position && risk.rule == rule.name;
            while let Some(Risk { kind, culprit, .. }) = risks.next_if(is_here) {
                if diagnostics.has_all_warnings() {
                    return;
                }
                let (code, subject) = match (kind, &culprit.field) {
                    (RiskKind::Operand, _) => (Code::UnsureOperand, "this".into()),
                    (RiskKind::Fit, None) => (Code::UnsureValue, "this".into()),
                    (RiskKind::Fit, Some(name)) => (Code::UnsureValue, format!("`{name}`")),
                };
                let wanted = match &culprit.wanted {
                    Wanted::Type(_, Some(name)) => format!("`{name}`"),
                    Wanted::Type(ty, None) => format!("`{ty}`"),
                    Wanted::Words(words) => words.clone(),
                };
                let (cause, remedy) = culprit.cause();
                let message =
                    format!("{subject} {cause}, and its block is discarded unless it is {wanted}");
                diagnostics.report(code, spans.span_of(leaf, culprit), message, remedy);
            }
        }
    }
}
