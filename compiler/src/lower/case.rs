//! `case`: its patterns, what they bind and prove, and whether they cover the type.

use super::expr::all_of;
use super::scope::{BoundEffect, Context, Proof, Role};
use super::{Lowerer, NULL, Typed, compare, field, string};
use crate::declare::builtin::OUTCOME_TAGS;
use crate::diagnostic::Code;
use crate::diagnostic::wording::quoted;
use crate::syntax::tree::{Arm, Name, Path, Pattern};
use crate::types::{Closed, ClosedKind, Type};
use indexmap::IndexMap;
use std::collections::HashSet;
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{self, BlockId, CompareOp, Expr, Predicate};
use whip_core::value::Value;

enum Scrutinee {
    Value(Typed),
    /// The outcome that an `after … completes` block saw.
    Outcome(BlockId, Rc<BoundEffect>),
}

/// The values that a pattern takes.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Covers {
    Everything,
    Present,
    Absent,
    Named(Text),
}

/// A pattern that suits its scrutinee.
struct Match {
    covers: Covers,
    /// `None` for the wildcard.
    test: Option<Expr>,
    /// What the arm's binding names.
    payload: Option<Typed>,
}

impl Match {
    fn equal(name: &Name, tested: Expr, wanted: Expr, payload: Option<Typed>) -> Self {
        let test = Some(compare(CompareOp::Equal, tested, wanted));
        Self { covers: Covers::Named(name.text.clone()), test, payload }
    }
}

impl Lowerer<'_> {
    pub(super) fn case(&mut self, path: &Path, arms: &[Arm]) -> ir::Statement {
        let scrutinee = self.scrutinee(path);
        let first_site = self.scope.sites;
        let mut bound_in_arms: IndexMap<Text, Vec<Rc<BoundEffect>>> = IndexMap::new();
        let mut covered = HashSet::new();
        let mut all_suit = true;
        let mut lowered = Vec::new();
        for arm in arms {
            let matched = self.match_pattern(&scrutinee, arm);
            all_suit &= matched.is_some();
            if let Some(matched) = &matched {
                self.cover(&mut covered, &matched.covers, arm);
            }
            let history = self.scope.effect_history.len();
            lowered.push(self.scoped(|this| this.arm(&scrutinee, arm, matched)));
            // The next arm sees the effects from before the `case`, where this one hid any.
            let mut seen = HashSet::new();
            for (name, replaced) in self.scope.effect_history.split_off(history) {
                if !seen.insert(name.clone()) {
                    continue;
                }
                bound_in_arms
                    .entry(name.clone())
                    .or_default()
                    .push(self.scope.effects[&name].clone());
                if let Some(earlier) = replaced.filter(|effect| effect.sites[0] < first_site) {
                    self.scope.effects[&name] = earlier;
                }
            }
        }
        for (name, effects) in bound_in_arms {
            let merged = BoundEffect {
                sites: effects.iter().flat_map(|effect| effect.sites.iter().copied()).collect(),
                success: Type::union(effects.iter().map(|effect| effect.success.clone())),
                failure: Type::union(effects.iter().map(|effect| effect.failure.clone())),
            };
            self.scope.bind_effect(name, merged);
        }
        if all_suit {
            self.check_exhaustive(&scrutinee, &covered, path);
        }
        ir::Statement::Branch(lowered)
    }

    fn scrutinee(&mut self, path: &Path) -> Scrutinee {
        let name = &path.root;
        let role = self.scope.lookup(&name.text).map(|binding| &binding.role);
        let is_lone = path.fields.is_empty();
        let value = match role {
            Some(Role::Completion(block, effect)) if is_lone => {
                return Scrutinee::Outcome(*block, effect.clone());
            }
            None | Some(Role::Fact(_) | Role::RuntimeFact) if is_lone => {
                let suggestion = if self.is_result(&name.text) {
                    format!("put this `case` inside `after {name} completes {{ … }}`")
                } else {
                    "name a field, as in `case x.status`".into()
                };
                let message = format!("`{name}` is not a value that has cases here");
                self.report(Code::UntypedCaseScrutinee, name.span, message, suggestion)
            }
            _ => self.path(path),
        };
        if value.ty.is_optional()
            || value.may_be_absent && value.ty != Type::String && !value.ty.is_number()
            || value.ty.all(|member| matches!(member, Type::Bool | Type::Closed(_)))
        {
            return Scrutinee::Value(value);
        }
        let message =
            format!("`{}` is `{}`, whose values cannot be listed", path.dotted(), value.ty);
        let suggestion =
            "`case` takes an enum, a literal union, an `AgentRef`, a bool or an optional";
        Scrutinee::Value(self.report(Code::UnmatchableScrutinee, path.span(), message, suggestion))
    }

    fn arm(&mut self, scrutinee: &Scrutinee, arm: &Arm, matched: Option<Match>) -> ir::Arm {
        let Match { covers, test, payload } =
            matched.unwrap_or(Match { covers: Covers::Everything, test: None, payload: None });
        if let Some(name) = &arm.binding {
            self.bind(name, payload.unwrap_or_else(Typed::reported), Role::Value);
        }
        match (scrutinee, &covers) {
            (Scrutinee::Value(value), Covers::Named(name)) => {
                self.scope.prove(Proof::holds(&value.ir, name))
            }
            (Scrutinee::Value(value), Covers::Present) => {
                self.scope.prove(Proof::present(&value.ir))
            }
            _ => {}
        }
        self.scope.context = Context::ArmGuard;
        let guard = arm.guard.as_ref().map(|guard| self.condition(guard));
        self.scope.context = Context::Body;
        let guard = match (test, guard) {
            (Some(test), Some(guard)) => all_of([test, guard]),
            (test, guard) => test.or(guard).unwrap_or(Expr::Constant(Value::Bool(true))),
        };
        self.scope.assume(&guard);
        ir::Arm { guard, body: self.block(&arm.body) }
    }

    /// `None` if the pattern does not suit the scrutinee, which is reported.
    fn match_pattern(&mut self, scrutinee: &Scrutinee, arm: &Arm) -> Option<Match> {
        let matched = match (scrutinee, &arm.pattern) {
            (_, Pattern::Wildcard) => {
                Match { covers: Covers::Everything, test: None, payload: None }
            }
            (Scrutinee::Outcome(block, effect), _) => self.match_outcome(*block, effect, arm)?,
            (Scrutinee::Value(value), _) => self.match_value(value, arm)?,
        };
        if let (Some(name), None) = (&arm.binding, &matched.payload) {
            let message = format!("this pattern has no fields for `{name}` to name");
            self.report(
                Code::VariantWithoutPayload,
                name.span,
                message,
                format!("remove `as {name}`"),
            );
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
        if arm.binding.is_none() {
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
        match &arm.pattern {
            Pattern::Some if can_be_null => {
                let payload = Typed::new(ir.clone(), ty.present());
                return Some(presence(Covers::Present, CompareOp::NotEqual, Some(payload)));
            }
            Pattern::Bare(name)
                if &*name.text == "None"
                    && (ty.takes_null() || *may_be_absent && set_with(name).is_none()) =>
            {
                return Some(presence(Covers::Absent, CompareOp::Equal, None));
            }
            Pattern::Bare(name) if is_untyped || ty.members().contains(&Type::Bool) => {
                if let Ok(truth) = name.text.parse() {
                    return Some(Match::equal(
                        name,
                        ir.clone(),
                        Expr::Constant(Value::Bool(truth)),
                        None,
                    ));
                }
            }
            _ => {}
        }
        match &arm.pattern {
            Pattern::Bare(name) | Pattern::Quoted(name) if is_untyped => {
                return Some(by_name(name));
            }
            Pattern::Quoted(name)
                if set_with(name)
                    .is_some_and(|closed| !matches!(closed.kind, ClosedKind::Enum(_))) =>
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
                    return Some(Match::equal(
                        name,
                        field(ir.clone(), "variant"),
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

    /// Notes what an arm takes, and reports it if earlier arms have taken all of that.
    fn cover(&mut self, covered: &mut HashSet<Covers>, covers: &Covers, arm: &Arm) {
        if covered.contains(&Covers::Everything) {
            let message = "this arm comes after one that takes everything";
            self.report(
                Code::UnreachableCaseBranch,
                arm.span,
                message,
                "move it above the `_` arm",
            );
        } else if arm.guard.is_none() && !covered.insert(covers.clone()) {
            let message = "an earlier arm has the same pattern";
            self.report(
                Code::DuplicateCasePattern,
                arm.span,
                message,
                "merge the arms, or give the earlier one a `where`",
            );
        }
    }

    fn check_exhaustive(&mut self, scrutinee: &Scrutinee, covered: &HashSet<Covers>, path: &Path) {
        if covered.contains(&Covers::Everything) || self.diagnostics.is_full() {
            return;
        }
        let mut missing: Vec<Text> = Vec::new();
        let mut require = |covers: Covers, spelled: Text| {
            missing.extend((!covered.contains(&covers)).then_some(spelled))
        };
        let named = |name: Text| (Covers::Named(name.clone()), name);
        let cases_of = |member: &Type| match member {
            Type::Any => Vec::new(),
            Type::Null => vec![(Covers::Absent, "None".into())],
            _ if covered.contains(&Covers::Present) => Vec::new(),
            Type::Bool => vec![named("true".into()), named("false".into())],
            Type::Closed(closed) => closed.names.iter().cloned().map(named).collect(),
            _ => vec![(Covers::Present, "Some v".into())],
        };
        let cases: Vec<_> = match scrutinee {
            Scrutinee::Outcome(..) => OUTCOME_TAGS.map(|tag| named(tag.into())).into(),
            Scrutinee::Value(value) => value.ty.members().iter().flat_map(cases_of).collect(),
        };
        cases.into_iter().for_each(|(covers, spelled)| require(covers, spelled));
        if !missing.is_empty() {
            let message = format!("this `case` does not cover {}", quoted(missing, "or"));
            let suggestion = "add an arm without `where` for each, or a last `_ => { }`";
            self.report(Code::NonExhaustiveCase, path.span(), message, suggestion);
        }
    }
}
