//! The patterns of a `case`: whether each suits the scrutinee, what it tests and what it binds.

use super::scope::BoundEffect;
use super::{Lowerer, NULL, Typed, compare, field, string};
use crate::declare::builtin::OUTCOME_TAGS;
use crate::diagnostic::Code;
use crate::diagnostic::wording::quoted;
use crate::syntax::tree::{Arm, Name, Pattern};
use crate::types::{Closed, ClosedKind, Type};
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{BlockId, CompareOp, Expr, Predicate};
use whip_core::value::Value;

pub(super) enum Scrutinee {
    Value(Typed),
    /// The outcome that an `after … completes` block saw.
    Outcome(BlockId, Rc<BoundEffect>),
}

/// The values that a pattern takes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Covers {
    Everything,
    Present,
    Absent,
    Named(Text),
}

/// A pattern that suits its scrutinee.
#[derive(Clone)]
pub(super) struct Match {
    pub covers: Covers,
    /// `None` for the wildcard.
    pub test: Option<Expr>,
    /// What the arm's binding names.
    pub payload: Option<Typed>,
}

impl Match {
    fn equal(name: &Name, tested: Expr, wanted: Expr, payload: Option<Typed>) -> Self {
        let test = Some(compare(CompareOp::Equal, tested, wanted));
        Self { covers: Covers::Named(name.text.clone()), test, payload }
    }
}

impl Lowerer<'_> {
    /// `None` if the pattern does not suit the scrutinee, which is reported.
    pub(super) fn match_pattern(&mut self, scrutinee: &Scrutinee, arm: &Arm) -> Option<Match> {
        let matched = match (scrutinee, &arm.pattern) {
            (_, Pattern::Wildcard) => {
                Match { covers: Covers::Everything, test: None, payload: None }
            }
            (Scrutinee::Value(value), _) if value.is_reported() => return None,
            (_, Pattern::Number) => {
                let suggestion = "test a number in a guard: `_ where x.n == 1 => { … }`";
                self.report(
                    Code::InvalidCasePattern,
                    arm.span,
                    "a number is not a pattern",
                    suggestion,
                );
                return None;
            }
            (Scrutinee::Outcome(block, effect), _) => self.match_outcome(*block, effect, arm)?,
            (Scrutinee::Value(value), _) => self.match_value(value, arm)?,
        };
        if let (Some(name), None) = (&arm.binding, &matched.payload) {
            let message = format!("this pattern has no fields for `{name}` to name");
            let is_variant = match scrutinee {
                Scrutinee::Value(value) => value.ty.as_closed().is_some_and(Closed::is_enum),
                Scrutinee::Outcome(..) => false,
            };
            let code =
                if is_variant { Code::VariantWithoutPayload } else { Code::InvalidCasePattern };
            self.report(code, name.span, message, format!("remove `as {name}`"));
        }
        Some(matched)
    }

    fn match_outcome(&mut self, block: BlockId, effect: &BoundEffect, arm: &Arm) -> Option<Match> {
        let Pattern::Bare(tag) = &arm.pattern else {
            let suggestion = format!("write {}, with `as name`", quoted(OUTCOME_TAGS, "or"));
            self.report(
                Code::CasePatternMismatch,
                arm.span,
                "this pattern is not an outcome",
                suggestion,
            );
            return None;
        };
        let Some(position) = OUTCOME_TAGS.iter().position(|known| **known == *tag.text) else {
            let message = format!("`{tag}` is not an outcome");
            self.diagnostics.unknown(Code::UnknownTerminalTag, tag, message, OUTCOME_TAGS, "");
            return None;
        };
        if arm.binding.is_none() && !self.is_value_style {
            let message = "the pattern of an outcome names its value";
            self.report(
                Code::InvalidCasePattern,
                arm.span,
                message,
                format!("write `{tag} as name`"),
            );
        }
        let predicates =
            [Predicate::Succeeds, Predicate::Fails, Predicate::TimesOut, Predicate::Cancelled];
        let payload = self.outcome(block, effect, predicates[position]);
        Some(Match::equal(
            tag,
            field(Expr::Outcome(block), "tag"),
            string(tag.text.clone()),
            Some(payload),
        ))
    }

    fn match_value(&mut self, value: &Typed, arm: &Arm) -> Option<Match> {
        let Typed { ir, ty, may_be_absent } = value;
        let sets = || ty.members().iter().filter_map(Type::as_closed);
        let set_with = |name: &Name| sets().find(|closed| closed.names.contains(&name.text));
        let can_be_null = ty.takes_null() || *may_be_absent;
        let is_untyped = *ty == Type::Any;
        let presence = |covers, op, payload| Match {
            covers,
            test: Some(compare(op, ir.clone(), NULL)),
            payload,
        };
        let by_name = |name: &Name| {
            Match::equal(
                name,
                ir.clone(),
                string(name.text.clone()),
                is_untyped.then(|| value.clone()),
            )
        };
        let is_none = |name: &Name| {
            let is_spelled = &*name.text == "None" || self.is_value_style && &*name.text == "null";
            is_spelled && (ty.takes_null() || *may_be_absent && set_with(name).is_none())
        };
        let takes_bool = is_untyped || ty.members().contains(&Type::Bool);
        let may_be_class = |name: &Name| {
            let (declared, class) = (&self.declarations, &name.text);
            ty.members().contains(&Type::Object(class.clone()))
                || is_untyped && declared.is_class(class) && !declared.is_symbol(class)
        };
        match &arm.pattern {
            Pattern::Some if can_be_null => {
                let payload = Typed::new(ir.clone(), ty.present());
                return Some(presence(Covers::Present, CompareOp::NotEqual, Some(payload)));
            }
            Pattern::Bare(name) if is_none(name) => {
                return Some(presence(Covers::Absent, CompareOp::Equal, None));
            }
            Pattern::Bare(name) if takes_bool && matches!(&*name.text, "true" | "false") => {
                let truth = Expr::Constant(Value::Bool(&*name.text == "true"));
                return Some(Match::equal(name, ir.clone(), truth, None));
            }
            Pattern::Bare(name) if may_be_class(name) => {
                // A value of another class faults here, and a guard that faults does not hold.
                let class = Type::Object(name.text.clone());
                let fitted = Expr::Fit(ir.clone().into(), class.to_ir());
                self.declarations.classes.insert(name.text.clone());
                return Some(Match {
                    covers: Covers::Named(name.text.clone()),
                    test: Some(compare(CompareOp::NotEqual, fitted.clone(), NULL)),
                    payload: Some(Typed::new(fitted, class)),
                });
            }
            Pattern::Bare(name) | Pattern::Quoted(name) if is_untyped => {
                return Some(by_name(name));
            }
            Pattern::Quoted(name) if set_with(name).is_some_and(|closed| !closed.is_enum()) => {
                return Some(by_name(name));
            }
            Pattern::Quoted(name)
                if self.is_value_style && ty.members().contains(&Type::String) =>
            {
                return Some(by_name(name));
            }
            Pattern::Bare(name) => {
                if let Some(closed) =
                    set_with(name).filter(|closed| closed.kind != ClosedKind::Literals)
                {
                    let Some(shape) = closed.payloads.get(&name.text) else {
                        return Some(by_name(name));
                    };
                    let payload = Typed::new(ir.clone(), Type::Object(shape.clone()));
                    let variant = field(ir.clone(), "variant");
                    return Some(Match::equal(
                        name,
                        variant,
                        string(name.text.clone()),
                        Some(payload),
                    ));
                }
            }
            _ => {}
        }
        self.report_foreign_pattern(ty, sets().next(), arm);
        None
    }

    fn report_foreign_pattern(&mut self, ty: &Type, set: Option<&Closed>, arm: &Arm) {
        let message = format!("this pattern is not a case of `{ty}`");
        let (name, is_quoted) = match &arm.pattern {
            Pattern::Quoted(name) => (name, true),
            Pattern::Bare(name) if &*name.text != "None" => (name, false),
            _ => {
                self.report(
                    Code::CasePatternMismatch,
                    arm.span,
                    message,
                    "`Some` and `None` are for optionals",
                );
                return;
            }
        };
        let Some(closed) = set else {
            let (code, suggestion) = match ty.present() {
                Type::Bool => (Code::CasePatternMismatch, "write `true` or `false`"),
                _ => (Code::UnmatchableScrutinee, "write `Some v where v == …` or `None`"),
            };
            self.report(code, arm.span, message, suggestion);
            return;
        };
        let code = match closed.kind {
            ClosedKind::Enum(_) => Code::UnknownEnumVariant,
            ClosedKind::Agents => Code::UnknownAgent,
            ClosedKind::Literals if is_quoted => Code::CasePatternMismatch,
            ClosedKind::Literals => Code::InvalidCasePattern,
        };
        if closed.names.contains(&name.text) {
            let suggestion =
                format!("write it {} quotes", if is_quoted { "without" } else { "in" });
            self.report(code, arm.span, message, suggestion);
        } else {
            self.diagnostics.unknown(code, name, message, &closed.names, "");
        }
    }
}
