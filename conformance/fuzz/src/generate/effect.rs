//! Effects in rule bodies, and the blocks that wait for them.

use super::action::Host;
use super::features::Feature;
use super::request::{Request, Yield};
use super::scope::Scope;
use super::statement::{Body, block};
use super::types::{Field, Type};

/// A bound effect that a later statement may await or cancel.
#[derive(Clone)]
pub(super) struct Pending {
    pub name: String,
    result: Yield,
}

/// Each outcome's predicate in `after`, and its pattern in `case`.
const OUTCOMES: &[(&str, &str)] = &[
    ("succeeds", "Completed"),
    ("fails", "Failed"),
    ("times out", "TimedOut"),
    ("cancelled", "Cancelled"),
];

pub(super) fn outcome_fields(names: &[&str]) -> Vec<Field> {
    names.iter().map(|name| Field::new(name, Type::String)).collect()
}

impl Body<'_> {
    /// An effect, if the case has any kind, mostly followed by blocks that wait for it.
    pub fn request(&mut self, scope: &mut Scope, depth: usize) -> Option<String> {
        let request = self.any_request(scope)?;
        let effect = Pending { name: self.fresh("e"), result: request.result.clone() };
        if let Yield::Verdict { arms, needs_release } = request.result {
            let blocks = self.verdict_blocks(&effect.name, arms, needs_release, scope, depth);
            return Some(format!("{}\n{blocks}", request.bound_as(&effect.name)));
        }
        Some(match self.writer.dice.percent() {
            0..15 if !request.must_be_bound => request.unbound(),
            15..30 if !self.usage.handles_failure => {
                self.bind_outcome(scope, &effect.name, &effect.result, "succeeds");
                format!("then {} <- {}", effect.name, request.unbound())
            }
            _ => {
                self.usage.effects.push(effect.clone());
                let count = if depth > 0 { self.writer.dice.pick(&[0, 1, 1, 1, 2, 3]) } else { 0 };
                let mut statements = vec![request.bound_as(&effect.name)];
                statements.extend((0..count).map(|_| self.continuation(&effect, scope, depth)));
                if self.writer.uses(Feature::TypedActions, 25) {
                    self.bind_value(scope, &effect);
                }
                statements.join("\n")
            }
        })
    }

    /// An effect or a typed action's call, of any kind that the case has.
    pub fn any_request(&mut self, scope: &Scope) -> Option<Request> {
        let may_call = self.usage.host != Host::InlineAction && self.writer.dice.chance(45);
        let call = if may_call { self.typed_call(scope) } else { None };
        let request = call.or_else(|| {
            let resource =
                if self.writer.dice.chance(55) { self.resource_request(scope) } else { None };
            let request = resource.or_else(|| self.writer.request(scope));
            let mut request = request.or_else(|| self.resource_request(scope))?;
            self.writer.add_modifiers(&mut request);
            Some(request)
        })?;
        self.usage.has_effects = true;
        Some(request)
    }

    fn verdict_blocks(
        &mut self,
        name: &str,
        arms: [&str; 2],
        needs_release: bool,
        scope: &Scope,
        depth: usize,
    ) -> String {
        let mut blocks =
            arms.map(|_| if depth > 0 { self.inner_statements(scope, depth) } else { vec![] });
        if needs_release {
            blocks[0].insert(0, format!("release {name}"));
        }
        [0, 1].map(|at| format!("after {name} {} {}", arms[at], block(&blocks[at]))).join("\n")
    }

    /// Value style: whatever reads the name from here on waits for the effect to succeed.
    fn bind_value(&self, scope: &mut Scope, effect: &Pending) {
        if !matches!(effect.result, Yield::Timer) {
            self.bind_outcome(scope, &effect.name, &effect.result, "succeeds");
        }
    }

    /// A bound effect statement for several arms to repeat.
    pub fn shared_effect(&mut self, scope: &Scope) -> Option<(String, Pending)> {
        let mut request = self.writer.request(scope)?;
        self.writer.add_modifiers(&mut request);
        self.usage.has_effects = true;
        let name = self.fresh("e");
        Some((request.bound_as(&name), Pending { name, result: request.result }))
    }

    pub fn cancel(&mut self) -> Option<String> {
        Some(format!("cancel {}", self.writer.dice.among(&self.usage.effects)?.name))
    }

    /// An `after` for any effect that is bound earlier in the rule's text.
    pub fn later_continuation(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        let effect = self.writer.dice.among(&self.usage.effects)?.clone();
        Some(self.continuation(&effect, scope, depth))
    }

    pub fn continuation(&mut self, effect: &Pending, scope: &Scope, depth: usize) -> String {
        if matches!(effect.result, Yield::Child) && self.writer.dice.chance(50) {
            return self.milestone_block(&effect.name, scope, depth);
        }
        let predicate = match self.writer.dice.percent() {
            _ if matches!(effect.result, Yield::Returned(_)) => {
                self.writer.dice.pick(&["succeeds", "fails"])
            }
            0..25 => "succeeds",
            25..55 => "completes",
            _ => self.writer.dice.pick(OUTCOMES).0,
        };
        let mut head = format!("after {} {predicate}", effect.name);
        let mut scope = scope.clone();
        // An outer `succeeds` block may have given the name a meaning that it now loses.
        scope.forget(&effect.name);
        let alias_is_refused = predicate == "succeeds" && self.usage.handles_failure;
        if self.writer.dice.chance(70) && !alias_is_refused {
            let alias = self.fresh("r");
            self.bind_outcome(&mut scope, &alias, &effect.result, predicate);
            head = format!("{head} as {alias}");
        } else if predicate == "succeeds" {
            self.bind_outcome(&mut scope, &effect.name, &effect.result, predicate);
        }
        let may_branch = depth > 1 && self.usage.host != Host::InlineAction;
        if predicate == "completes" && may_branch && self.writer.uses(Feature::Cases, 50) {
            return format!("{head} {}", block(&[self.outcome_case(effect, &scope, depth - 1)]));
        }
        format!("{head} {}", self.inner_block(&scope, depth))
    }

    fn outcome_case(&mut self, effect: &Pending, scope: &Scope, depth: usize) -> String {
        let alias = self.fresh("r");
        let arm = |(predicate, pattern): &(&str, &str)| {
            let mut scope = scope.clone();
            self.bind_outcome(&mut scope, &alias, &effect.result, predicate);
            (format!("{pattern} as {alias}"), scope)
        };
        let arms = OUTCOMES.iter().map(arm).collect();
        self.case_over(&effect.name, arms, scope, depth)
    }

    /// `on failure`. It may stand first in the body, so it names none of the rule's effects.
    pub fn failure_handler(&mut self, scope: &Scope) -> String {
        let mut scope = scope.clone();
        scope.bind_fields(self.writer.declared, "f", &outcome_fields(&["summary"]));
        self.usage.effects.clear();
        format!("on failure as f {}", self.inner_block(&scope, 2))
    }

    pub fn bind_outcome(&self, scope: &mut Scope, name: &str, result: &Yield, predicate: &str) {
        let declared = self.writer.declared;
        let names: &[&str] = match (predicate, result) {
            ("succeeds", Yield::Value(ty) | Yield::Returned(ty)) => {
                return scope.bind(declared, name, ty);
            }
            ("succeeds", Yield::Decision(fields) | Yield::Record(fields)) => {
                return scope.bind_fields(declared, name, fields);
            }
            ("succeeds", Yield::Child) => return scope.bind(declared, name, &Type::Int),
            (_, Yield::Verdict { .. }) => &[],
            (_, Yield::Returned(_) | Yield::Child | Yield::Record(_)) => &["summary"],
            // In value style a turn stands for a string only in some positions.
            ("succeeds", Yield::Turn)
                if self.usage.handles_failure && declared.may_use_values() =>
            {
                &[]
            }
            ("succeeds", Yield::Turn) if self.usage.handles_failure => {
                return scope.bind(declared, name, &Type::String);
            }
            ("succeeds", Yield::Turn) => &["summary", "text", "agent", "provider", "id", "run_id"],
            ("succeeds", Yield::Timer) => &["status"],
            ("fails", Yield::Timer) => &["reason", "summary", "kind", "effect_id", "run_id"],
            ("fails", _) => &["reason", "summary", "kind", "run_id", "error_class"],
            ("completes", _) => &["summary", "text"],
            _ => &["summary", "effect_id", "run_id"],
        };
        scope.bind_fields(declared, name, &outcome_fields(names));
        if matches!(result, Yield::Turn) && !names.is_empty() && declared.features.has_usage() {
            let counts = ["input_tokens", "output_tokens", "total_tokens"];
            let counts = counts.map(|count| Field::new(count, Type::Int));
            scope.bind_fields(declared, &format!("{name}.usage"), &counts);
        }
    }
}
