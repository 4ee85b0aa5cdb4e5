//! Writes effect statements, and the blocks that wait for their outcomes.

use super::action::Host;
use super::expression::{DEPTH, Writer, braced};
use super::features::Feature;
use super::scope::Scope;
use super::statement::{Body, block};
use super::types::{AGENTS, CLASSES, Field, Type};
use whip_conformance::features::Feature as Part;

/// A bound effect that a later statement may await or cancel.
#[derive(Clone)]
pub(super) struct Pending {
    pub name: String,
    result: Yield,
    /// Where it was requested.
    scope: Scope,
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
        let effect =
            Pending { name: self.fresh("e"), result: request.result.clone(), scope: scope.clone() };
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
                if depth > 0 && self.writer.uses(Feature::LateHandlers, 50) {
                    statements.push(self.late_handler(&effect, scope, depth));
                }
                if self.writer.uses(Feature::TypedActions, 25) {
                    self.bind_value(scope, &effect);
                }
                statements.join("\n")
            }
        })
    }

    /// A block for the effect's failure, inside one that waits for any effect of the rule.
    fn late_handler(&mut self, effect: &Pending, scope: &Scope, depth: usize) -> String {
        let outer = self.writer.dice.among(&self.usage.effects).unwrap_or(effect).name.clone();
        let mut scope = scope.clone();
        scope.forget(&outer);
        scope.forget(&effect.name);
        let taken = if matches!(effect.result, Yield::Returned(_)) { "fails" } else { "completes" };
        let handler = format!("after {} {taken} {}", effect.name, self.inner_block(&scope, depth));
        let predicate = self.writer.dice.pick(&["fails", "succeeds", "succeeds"]);
        format!("after {outer} {predicate} {}", block(&[handler]))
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
        Some((
            request.bound_as(&name),
            Pending { name, result: request.result, scope: scope.clone() },
        ))
    }

    pub fn cancel(&mut self) -> Option<String> {
        Some(format!("cancel {}", self.writer.dice.among(&self.usage.effects)?.name))
    }

    /// An `after` for any effect that is bound earlier in the rule's text.
    pub fn later_continuation(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        let effect = self.writer.dice.among(&self.usage.effects)?.clone();
        let is_supported = !self.writer.declared.features.lacks(Part::LateHandlers);
        is_supported.then(|| self.continuation(&effect, scope, depth))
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
        // With `on failure`, an alias may be bound and yet have no path here.
        if self.writer.declared.features.has_usage() && !self.usage.handles_failure {
            scope.inherit(&effect.scope);
        }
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

/// What an effect gives on success.
#[derive(Clone)]
pub(super) enum Yield {
    Turn,
    Timer,
    Value(Type),
    Decision(Vec<Field>),
    /// A typed action's result.
    Returned(Type),
    Child,
    /// What a provider of a resource gives.
    Record(Vec<Field>),
    /// A lease or a counter grants or refuses, and each has its own predicate.
    Verdict {
        arms: [&'static str; 2],
        needs_release: bool,
    },
}

/// An effect statement, cut where its modifiers go.
pub(super) struct Request {
    pub head: String,
    pub tail: String,
    pub result: Yield,
    pub must_be_bound: bool,
}

const DELAYS: &[&str] = &["1s", "2s", "2s", "60s", "1m", "1d"];

/// On a real clock, a delay is either slept through or never reached.
const REAL_DELAYS: &[&str] = &["1s", "1h", "1d"];

impl Request {
    pub fn new(head: String, result: Yield) -> Self {
        Self { head, tail: String::new(), result, must_be_bound: false }
    }

    pub fn bound(head: String, result: Yield) -> Self {
        Self { must_be_bound: true, ..Self::new(head, result) }
    }

    pub fn bound_as(&self, name: &str) -> String {
        format!("{} as {name}{}", self.head, self.tail)
    }

    pub fn unbound(&self) -> String {
        format!("{}{}", self.head, self.tail)
    }
}

impl Writer<'_> {
    /// An agent's name, or a path to one.
    pub fn agent(&mut self, scope: &Scope) -> String {
        let path = self.path(scope, |found| *found == Type::Agent);
        path.filter(|_| self.dice.chance(70)).unwrap_or_else(|| self.dice.pick(AGENTS).into())
    }

    pub fn request(&mut self, scope: &Scope) -> Option<Request> {
        let declared = self.declared;
        let kinds = [Feature::Turns, Feature::Coercions, Feature::Timers];
        Some(match self.dice.among(kinds.into_iter().filter(|it| declared.has(*it)))? {
            Feature::Turns => Request {
                head: format!("tell {}", self.agent(scope)),
                tail: format!(" {}", self.prompt(scope)),
                result: Yield::Turn,
                must_be_bound: false,
            },
            Feature::Coercions => self.coercion(scope),
            _ => Request::bound(format!("timer {}", self.due(scope)), Yield::Timer),
        })
    }

    pub fn add_modifiers(&mut self, request: &mut Request) {
        if self.uses(Feature::Timeouts, 50) {
            request.head += &format!(" timeout {}", self.delay());
        }
        if matches!(request.result, Yield::Turn) && self.dice.chance(5) {
            request.head += " requires [\"plan\"]";
        }
    }

    fn coercion(&mut self, scope: &Scope) -> Request {
        let declared = self.declared;
        let (head, result, must_be_bound) = match self.dice.percent() {
            0..40 if declared.has(Feature::FanOut) => {
                let class = self.dice.below(declared.classes.len());
                let head = format!("decide {} -> each {}", self.prompt(scope), CLASSES[class]);
                (head, Yield::Decision(vec![]), false)
            }
            0..50 => {
                let arguments =
                    declared.parameters.iter().map(|it| self.value(&it.ty, scope, DEPTH));
                let arguments = arguments.collect::<Vec<_>>().join(", ");
                (
                    format!("coerce judge({arguments})"),
                    Yield::Value(declared.verdict.clone()),
                    false,
                )
            }
            50..75 => {
                let fields = vec![Field::new("n", Type::Int), self.dice.pick(&declared.pool)];
                let head = format!("decide {} -> {}", self.prompt(scope), braced(&fields));
                (head, Yield::Decision(fields), false)
            }
            _ => {
                let provider = self.dice.pick(&["", "", " using fixture"]);
                let head = format!("prompt {}{provider}", self.prompt(scope));
                (head, Yield::Value(Type::String), true)
            }
        };
        Request { head, tail: String::new(), result, must_be_bound }
    }

    fn due(&mut self, scope: &Scope) -> String {
        let chosen = match self.dice.percent() {
            0..30 => self.path(scope, |found| *found == Type::Duration),
            30..55 => {
                self.path(scope, |found| *found == Type::Time).map(|it| format!("until {it}"))
            }
            55..70 => self.literal(&Type::Time).map(|time| format!("until {time}")),
            _ => None,
        };
        chosen.unwrap_or_else(|| self.delay().into())
    }

    fn delay(&mut self) -> &'static str {
        self.dice.pick(if self.declared.features.is_for_command_line() {
            REAL_DELAYS
        } else {
            DELAYS
        })
    }

    pub fn prompt(&mut self, scope: &Scope) -> String {
        let text = match self.uses(Feature::Templates, 80) {
            true => format!("go {} {}.", self.hole(scope, |_| true), self.hole(scope, |_| true)),
            false => "go".into(),
        };
        match self.dice.chance(8) {
            true => format!("\"\"\"markdown\n# done a\n{text}\n\"\"\""),
            false => format!("\"{text}\""),
        }
    }
}
