//! `case`: its arms, what they prove, and whether they cover the type.

use super::cursor::truth;
use super::expr::join;
use super::pattern::{Covers, Match, Scrutinee};
use super::scope::{Binding, BoundEffect, Context, Proof, Role, can_change};
use super::sequence::{End, Rest};
use super::sites::Nature;
use super::{Lowerer, Typed};
use crate::declare::builtin::OUTCOME_TAGS;
use crate::diagnostic::wording::quoted;
use crate::diagnostic::{Code, Span};
use crate::syntax::tree::{self, Arm, Name, Statement, descendants};
use crate::types::Type;
use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{self, Expr};

impl Lowerer<'_> {
    pub(super) fn case(&mut self, written: &tree::Expr, arms: &[Arm], end: End) -> Rest {
        self.scoped(|this| {
            let has_patterns =
                arms.iter().any(|arm| !matches!(arm.pattern, tree::Pattern::Wildcard));
            let scrutinee = this.scrutinee(written, has_patterns || arms.is_empty());
            this.arms(scrutinee, written.span, arms, end)
        })
    }

    fn arms(&mut self, scrutinee: Scrutinee, span: Span, arms: &[Arm], end: End) -> Rest {
        let mut covered = HashSet::new();
        let matches: Vec<_> = arms.iter().map(|arm| self.match_pattern(&scrutinee, arm)).collect();
        for (arm, matched) in arms.iter().zip(&matches) {
            if let Some(matched) = matched {
                self.cover(&mut covered, &matched.covers, arm);
            }
            // The whole `case` waits for the results that any of its guards reads.
            if self.awaits_values() && arm.guard.is_some() {
                self.scoped(|this| this.enter_arm(&scrutinee, arm, matched.clone()));
            }
        }
        if matches.iter().all(Option::is_some) {
            self.check_exhaustive(&scrutinee, &covered, span);
        }
        self.branch(arms.len(), end, |this, position| {
            let arm = &arms[position];
            let guard = this.enter_arm(&scrutinee, arm, matches[position].clone());
            (guard, arm.binding.as_ref(), &arm.body, arm.span)
        })
    }

    /// A flow's `when`, or a `case` with no arms.
    pub(super) fn when(
        &mut self,
        keyword: &Name,
        condition: &tree::Expr,
        bodies: [&[Statement]; 2],
        end: End,
    ) -> Rest {
        if &*keyword.text == "when" && !self.scope.is_flow {
            let message = "only a flow has `when` among its statements";
            self.report(Code::UnknownClause, keyword.span, message, "write `case CONDITION { … }`");
        }
        let guards = [self.condition(condition), truth(true)];
        let arms = if bodies[1].is_empty() && end == End::Free { 1 } else { 2 };
        self.branch(arms, end, |this, position| {
            this.scope.assume(&guards[position]);
            (guards[position].clone(), None, bodies[position], keyword.span)
        })
    }

    /// Emits a branch. `enter` binds the names of the nth arm, and gives its guard, the name that
    /// it binds and its body.
    fn branch<'s>(
        &mut self,
        arms: usize,
        end: End,
        enter: impl Fn(&mut Self, usize) -> (Expr, Option<&'s Name>, &'s [Statement], Span),
    ) -> Rest {
        let (history, first_site) = (self.scope.names.effect_history.len(), self.next_site());
        let mut bound_in_arms: IndexMap<Text, Vec<Rc<BoundEffect>>> = IndexMap::new();
        let (mut lowered, mut marks) = (Vec::new(), Vec::new());
        for position in 0..arms {
            let start = self.scope.names.effect_history.len();
            lowered.push(self.scoped(|this| {
                let (guard, name, body, span) = enter(this, position);
                let body = this.detached(|this| {
                    name.into_iter().for_each(|name| this.keep_matched(name, body));
                    marks.extend(this.block(body, end, span));
                });
                ir::Arm { guard, body }
            }));
            let names = &mut self.scope.names;
            let bound: IndexSet<_> =
                names.effect_history[start..].iter().map(|(name, _)| name.clone()).collect();
            for name in bound {
                bound_in_arms
                    .entry(name.clone())
                    .or_default()
                    .extend(names.effects.get(&name).cloned());
            }
            // The next arm sees the effects from before the branch, where this one hid any.
            let hid = names.effect_history[start..]
                .iter()
                .filter_map(|(name, earlier)| Some((name.clone(), earlier.clone()?)));
            let is_older =
                |effect: &BoundEffect| effect.sites.first().is_some_and(|site| *site < first_site);
            for (name, earlier) in hid.filter(|(_, earlier)| is_older(earlier)).collect::<Vec<_>>()
            {
                names.set_effect(name, Some(earlier));
            }
        }
        self.scope.names.rewind_effects(history);
        for (name, effects) in bound_in_arms {
            let merged = BoundEffect {
                point: match effects.as_slice() {
                    [only] => only.point,
                    _ => self.scope.names.trail.here,
                },
                sites: effects.iter().flat_map(|effect| effect.sites.iter().copied()).collect(),
                success: Type::union(effects.iter().map(|effect| effect.success.clone())),
                failure: Type::union(effects.iter().map(|effect| effect.failure.clone())),
            };
            self.scope.names.set_effect(name, Some(merged.into()));
        }
        self.emit(ir::Statement::Branch(lowered));
        if marks.is_empty() { Rest::Nothing } else { Rest::Join(marks) }
    }

    /// An arm's name has the value that matched, though a later block would find another `min`.
    fn keep_matched(&mut self, name: &Name, body: &[Statement]) {
        let Some(Binding { value, role, .. }) = self.scope.names.lookup(&name.text) else { return };
        let commits_at_once = |statement: &Statement| {
            use Statement::{Cancel, Case, Done, Milestone, Record, Terminal, When};
            matches!(
                statement,
                Record { .. }
                    | Done(_)
                    | Terminal { .. }
                    | Cancel(_)
                    | Milestone { .. }
                    | Case { .. }
                    | When { .. }
            )
        };
        if can_change(&value.ir)
            && (self.awaits_values() || !descendants(body).all(commits_at_once))
        {
            self.bind_as_it_stands(name, value.clone(), role.clone());
        }
    }

    /// Unless `is_listed`, every arm is a `_`, which takes a value of any type.
    fn scrutinee(&mut self, written: &tree::Expr, is_listed: bool) -> Scrutinee {
        if let tree::ExprKind::Call(function, arguments) = &written.kind
            && let ("outcome", [argument]) = (&*function.text, arguments.as_slice())
            && let Some(name) = argument.lone_name()
        {
            let effect = self.effect_named(name, Code::UnsatisfiableDependency);
            effect.sites.iter().for_each(|site| drop(self.scope.unhandled.swap_remove(site)));
            self.scope.names.trail.join(effect.point);
            return Scrutinee::Outcome(
                self.open_outcome(&effect.sites, ir::Predicate::Completes),
                effect,
            );
        }
        let tree::ExprKind::Path(path) = &written.kind else {
            let value = self.expr(written);
            return if is_listed {
                self.listable(value, "this", written.span)
            } else {
                Scrutinee::Value(value)
            };
        };
        let name = &path.root;
        let role = self.lookup(&name.text).map(|binding| &binding.role);
        let is_lone = path.fields.is_empty();
        let value = match role {
            Some(Role::Completion(block, effect)) if is_lone => {
                return Scrutinee::Outcome(*block, effect.clone());
            }
            None if self.can_await(&name.text) || self.scope.names.hidden.contains(&name.text) => {
                self.path(path)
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
        if !is_listed {
            return Scrutinee::Value(value);
        }
        self.listable(value, &format!("`{}`", path.dotted()), path.span())
    }

    fn listable(&mut self, value: Typed, what: &str, span: Span) -> Scrutinee {
        let is_listable = value.ty.all(|member| matches!(member, Type::Bool | Type::Closed(_)));
        let is_open =
            self.is_value_style && (value.ty == Type::String || value.ty.members().len() > 1);
        let is_class = |member: &Type| matches!(member, Type::Object(_));
        let has_classes = value.ty.members().len() > 1 && value.ty.members().iter().any(is_class);
        if is_listable || is_open || has_classes || value.ty.is_optional() || value.may_be_absent {
            return Scrutinee::Value(value);
        }
        let message = format!("{what} is `{}`, whose values cannot be listed", value.ty);
        let suggestion =
            "`case` takes an enum, a literal union, an `AgentRef`, a bool or an optional";
        Scrutinee::Value(self.report(Code::UnmatchableScrutinee, span, message, suggestion))
    }

    /// Binds what the pattern names, and gives the arm's guard.
    fn enter_arm(&mut self, scrutinee: &Scrutinee, arm: &Arm, matched: Option<Match>) -> Expr {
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
            (test, guard) => test.or(guard).unwrap_or(truth(true)),
        };
        self.scope.assume(&guard);
        guard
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

    fn check_exhaustive(&mut self, scrutinee: &Scrutinee, covered: &HashSet<Covers>, span: Span) {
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
            Type::Object(class)
                if self.is_value_style || covered.contains(&Covers::Named(class.clone())) =>
            {
                vec![named(class.clone())]
            }
            _ if self.is_value_style => vec![(Covers::Present, "_".into())],
            _ => vec![(Covers::Present, "Some v".into())],
        };
        let cases: Vec<_> = match scrutinee {
            Scrutinee::Outcome(_, effect) => {
                // A call has no timeout, and nothing but its own rule cancels it.
                let is_call = |site: &ir::Site| matches!(self.nature(*site), Nature::Call(_));
                let tags = if effect.sites.iter().all(is_call) { 2 } else { OUTCOME_TAGS.len() };
                OUTCOME_TAGS[..tags].iter().map(|tag| named((*tag).into())).collect()
            }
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
            self.report(Code::NonExhaustiveCase, span, message, suggestion);
        }
    }
}
