//! `case`: its arms, what they prove, and whether they cover the type.

use super::expr::join;
use super::pattern::{Covers, Match, Scrutinee};
use super::scope::{BoundEffect, Context, Proof, Role};
use super::{Lowerer, Typed};
use crate::declare::builtin::OUTCOME_TAGS;
use crate::diagnostic::Code;
use crate::diagnostic::wording::quoted;
use crate::syntax::tree::{Arm, Path};
use crate::types::Type;
use indexmap::IndexMap;
use std::collections::HashSet;
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{self, Expr};
use whip_core::value::Value;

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
        let is_listable = value.ty.all(|member| matches!(member, Type::Bool | Type::Closed(_)));
        if is_listable || value.ty.is_optional() || value.may_be_absent {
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
            (Some(test), Some(guard)) => join(Expr::And, [test, guard]),
            (test, guard) => test.or(guard).unwrap_or(Expr::Constant(Value::Bool(true))),
        };
        self.scope.assume(&guard);
        ir::Arm { guard, body: self.block(&arm.body) }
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
        let missing: Vec<Text> = cases
            .into_iter()
            .filter(|(covers, _)| !covered.contains(covers))
            .map(|(_, spelled)| spelled)
            .collect();
        if !missing.is_empty() {
            let message = format!("this `case` does not cover {}", quoted(missing, "or"));
            let suggestion = "add an arm without `where` for each, or a last `_ => { }`";
            self.report(Code::NonExhaustiveCase, path.span(), message, suggestion);
        }
    }
}
