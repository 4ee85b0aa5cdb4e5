//! `after`, `on failure`, and the values of outcomes.

use super::scope::{Binding, BoundEffect, Role};
use super::sequence::End;
use super::sites::Nature;
use super::{Lowerer, Typed, field, object, string};
use crate::declare::builtin;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::tree::{After, Awaited, Name, Statement};
use crate::types::Type;
use std::rc::Rc;
use whip_core::ir::{BlockId, Expr, Predicate, Trigger};
use whip_core::limits::NESTING;

const RULE_FAILURE_SUMMARY: &str = "rule progression failed with 1 unrecovered cause";

/// A level of the source opens at most this many blocks of the IR.
const FRAMES_PER_LEVEL: usize = 4;

impl Lowerer<'_> {
    /// The effect bound to `name` earlier in the rule. Reports `code` if there is none.
    pub(super) fn effect_named(&mut self, name: &Name, code: Code) -> Rc<BoundEffect> {
        match self.scope.names.effects.get(&name.text).cloned() {
            Some(effect) if self.spend(effect.sites.len(), name.span) => return effect,
            Some(_) => {}
            None if self.scope.names.hidden.contains(&name.text) => drop(self.report_hidden(name)),
            None => {
                let message = format!("no earlier effect of this rule is named `{name}`");
                let otherwise = format!("add `as {name}` to an effect above");
                self.diagnostics.unknown(
                    code,
                    name,
                    message,
                    self.scope.names.effects.keys(),
                    &otherwise,
                );
            }
        }
        BoundEffect::reported().into()
    }

    pub(super) fn after(&mut self, after: &After) {
        let After { effect: name, awaited, alias, body } = after;
        let effect = self.effect_named(name, Code::UnsatisfiableDependency);
        let point = effect.point;
        let (value, role) = match awaited {
            Awaited::Outcome(predicate) => self.await_outcome(&effect, *predicate, after),
            Awaited::Variant(word) => (self.await_variant(&effect, word), Role::Result(effect)),
            Awaited::Milestone(milestone) => {
                (self.await_milestone(&effect, milestone), Role::Value)
            }
        };
        self.scoped(|this| {
            this.scope.is_stepping = false;
            this.scope.names.trail.join(point);
            // A milestone is not the child's result, which its name may still be read for.
            if !matches!(awaited, Awaited::Milestone(_)) {
                this.scope.names.bind(name.text.clone(), Binding::new(value.clone(), role.clone()));
            }
            if let Some(alias) = alias {
                this.scope.names.aliases.insert(alias.text.clone());
                this.bind(alias, value, role);
            }
            this.block(body, End::Free, name.span);
        });
    }

    fn await_outcome(
        &mut self,
        effect: &Rc<BoundEffect>,
        predicate: Predicate,
        after: &After,
    ) -> (Typed, Role) {
        let (name, succeeds) = (&after.effect, predicate == Predicate::Succeeds);
        for site in &effect.sites {
            if !succeeds {
                self.scope.unhandled.swap_remove(site);
            } else if let Some(unhandled) = self.scope.unhandled.get_mut(site) {
                unhandled.awaits_success = true;
            }
        }
        if succeeds {
            self.refuse_plain_success(effect, name.span);
        }
        if let Some(alias) = after.alias.as_ref().filter(|_| succeeds && self.turns_are_strings()) {
            let message = format!("in a rule with `on failure`, `{name}` itself is the result");
            let suggestion = format!("remove `as {alias}`, and read `{name}`");
            self.report(Code::RedundantSuccessAlias, alias.span, message, suggestion);
        }
        let is_late = !effect.sites.iter().all(|site| self.scope.cursor.covers(*site));
        let block = self.open_outcome(&effect.sites, predicate);
        if is_late && !succeeds && predicate != Predicate::Cancelled {
            self.mark_handled(&effect.sites, predicate);
        }
        let role = match predicate {
            Predicate::Completes => Role::Completion(block, effect.clone()),
            _ => Role::Result(effect.clone()),
        };
        (self.outcome(block, effect, predicate), role)
    }

    fn await_milestone(&mut self, effect: &BoundEffect, milestone: &Name) -> Typed {
        let mut types = Vec::new();
        for site in &effect.sites {
            let Nature::Invoke(child) = self.nature(*site).clone() else {
                let message = "only a child workflow reaches milestones";
                self.report(
                    Code::UnsupportedPredicate,
                    milestone.span,
                    message,
                    "wait for `succeeds`",
                );
                continue;
            };
            let Some(interface) = self.surroundings.workflows.get(&child) else { continue };
            let known = &interface.milestones;
            types.extend(known.get(&milestone.text).cloned());
            if !known.contains_key(&milestone.text) {
                let message = format!("`{child}` never emits the milestone \"{milestone}\"");
                let otherwise = format!("add `emit milestone \"{milestone}\"` to it");
                self.diagnostics.unknown(
                    Code::UnknownMilestone,
                    milestone,
                    message,
                    known.keys(),
                    &otherwise,
                );
            }
        }
        let block = self.open_await(Trigger::Notice {
            sites: effect.sites.clone(),
            name: milestone.text.clone(),
        });
        Typed::new(field(Expr::Outcome(block), "value"), Type::union(types))
    }

    /// The value style: the statement that reads `name` waits for that effect's success.
    pub(super) fn await_value(&mut self, name: &Name) -> Typed {
        let effect = self.effect_named(name, Code::UnknownBinding);
        if !self.has_room(name) {
            return Typed::reported();
        }
        let open = self.scope.cursor.success_of(&effect.sites);
        let block = open.unwrap_or_else(|| self.open_outcome(&effect.sites, Predicate::Succeeds));
        self.outcome(block, &effect, Predicate::Succeeds)
    }

    /// Whether reading `name` may open one more block. Reports it if not.
    pub(super) fn has_room(&mut self, name: &Name) -> bool {
        let has_room = self.scope.cursor.depth() <= FRAMES_PER_LEVEL * NESTING;
        if !has_room {
            self.diagnostics.push(Diagnostic::too_deep("waits for results", name.span));
        }
        has_room
    }

    /// Outside the value style, that is so in a rule with `on failure`.
    pub(super) fn turns_are_strings(&self) -> bool {
        self.scope.failure_handler.is_some() && !self.is_value_style && !self.scope.names.in_action
    }

    /// In the value style, a turn that is wanted as a string is its summary.
    pub(super) fn as_text(&self, value: Typed) -> Typed {
        if !self.is_value_style || value.ty.present() != builtin::object(builtin::AGENT_TURN) {
            return value;
        }
        let ty = if value.ty.is_optional() { Type::String.optional() } else { Type::String };
        Typed { ir: field(value.ir, "summary"), ty, ..value }
    }

    /// The alias of the outcome that `block` saw, given that it satisfies `predicate`.
    pub(super) fn outcome(
        &self,
        block: BlockId,
        effect: &BoundEffect,
        predicate: Predicate,
    ) -> Typed {
        let part = |name: &str| field(Expr::Outcome(block), name);
        let is_turn = effect.failure == builtin::object(builtin::TURN_FAILURE);
        match predicate {
            Predicate::Succeeds if is_turn && self.turns_are_strings() => {
                Typed::new(field(part("value"), "summary"), Type::String)
            }
            Predicate::Succeeds => Typed::new(part("value"), effect.success.clone()),
            Predicate::Fails => Typed::new(part("value"), effect.failure.clone()),
            Predicate::TimesOut | Predicate::Cancelled => {
                Typed::new(part("value"), builtin::object(builtin::INTERRUPTION))
            }
            Predicate::Completes => {
                let sources = [
                    ("tag", "tag"),
                    ("status", "status"),
                    ("summary", "summary"),
                    ("text", "summary"),
                ];
                let fields = sources.map(|(name, source)| (name.into(), part(source)));
                Typed::new(Expr::Object(fields.into()), builtin::object(builtin::COMPLETION))
            }
        }
    }

    pub(super) fn on_failure(&mut self, alias: &Name, body: &[Statement]) {
        if self.scope.failure_handler != Some(alias.span) {
            let message = "a rule has at most one `on failure`, outside all its other blocks";
            let suggestion = "keep one, directly in the rule's body";
            self.report(Code::InvalidExpansion, alias.span, message, suggestion);
        }
        self.open_await(Trigger::UnhandledFailure);
        self.failure_block(alias, body);
    }

    pub(super) fn failure_block(&mut self, alias: &Name, body: &[Statement]) {
        // As a constant, the checks would take `f.summary` for a literal and not for any string.
        let summary = Expr::Template(vec![string(RULE_FAILURE_SUMMARY)]);
        let failure = object(vec![("summary".into(), summary)]);
        self.scoped(|this| {
            this.bind(
                alias,
                Typed::new(failure, builtin::object(builtin::RULE_FAILURE)),
                Role::Value,
            );
            this.block(body, End::Free, alias.span);
        });
    }
}
