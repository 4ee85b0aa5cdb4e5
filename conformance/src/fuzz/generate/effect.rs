//! Effects in rule bodies, and the blocks that wait for them.

use super::expression::{DEPTH, Writer, braced};
use super::features::Feature;
use super::scope::Scope;
use super::statement::{Body, block};
use super::types::{AGENTS, Field, Type};

/// A bound effect that a later statement may await or cancel.
#[derive(Clone)]
pub(super) struct Pending {
    name: String,
    result: Yield,
}

/// What an effect gives on success.
#[derive(Clone)]
enum Yield {
    Turn,
    Timer,
    Value(Type),
    Decision(Vec<Field>),
}

/// An effect statement, cut where its modifiers go.
struct Request {
    head: String,
    tail: String,
    result: Yield,
    must_be_bound: bool,
}

/// Each outcome's predicate in `after`, and its pattern in `case`.
const OUTCOMES: &[(&str, &str)] = &[
    ("succeeds", "Completed"),
    ("fails", "Failed"),
    ("times out", "TimedOut"),
    ("cancelled", "Cancelled"),
];

const DELAYS: &[&str] = &["1s", "2s", "2s", "60s", "1m", "1d"];

pub(super) fn outcome_fields(names: &[&str]) -> Vec<Field> {
    names.iter().map(|name| Field::new(name, Type::String)).collect()
}

impl Request {
    fn bound_as(&self, name: &str) -> String {
        format!("{} as {name}{}", self.head, self.tail)
    }

    fn unbound(&self) -> String {
        format!("{}{}", self.head, self.tail)
    }
}

impl Body<'_> {
    /// An effect, if the case has any kind, mostly followed by blocks that wait for it.
    pub fn request(&mut self, scope: &mut Scope, depth: usize) -> Option<String> {
        let request = self.writer.request(scope)?;
        self.usage.has_effects = true;
        let effect = Pending { name: self.fresh("e"), result: request.result.clone() };
        Some(match self.writer.dice.percent() {
            0..15 if !request.must_be_bound => request.unbound(),
            15..30 if !self.usage.handles_failure => {
                self.bind_outcome(scope, &effect.name, &effect, "succeeds");
                format!("then {} <- {}", effect.name, request.unbound())
            }
            _ => {
                self.usage.effects.push(effect.clone());
                let count = if depth > 0 { self.writer.dice.pick(&[0, 1, 1, 1, 2, 3]) } else { 0 };
                let mut statements = vec![request.bound_as(&effect.name)];
                statements.extend((0..count).map(|_| self.continuation(&effect, scope, depth)));
                statements.join("\n")
            }
        })
    }

    /// A bound effect statement for several arms to repeat.
    pub fn shared_effect(&mut self, scope: &Scope) -> Option<(String, Pending)> {
        let request = self.writer.request(scope)?;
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
        let predicate = match self.writer.dice.percent() {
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
            self.bind_outcome(&mut scope, &alias, effect, predicate);
            head = format!("{head} as {alias}");
        } else if predicate == "succeeds" {
            self.bind_outcome(&mut scope, &effect.name, effect, predicate);
        }
        if predicate == "completes" && depth > 1 && self.writer.uses(Feature::Cases, 50) {
            return format!("{head} {}", block(&[self.outcome_case(effect, &scope, depth - 1)]));
        }
        format!("{head} {}", self.inner_block(&scope, depth))
    }

    fn outcome_case(&mut self, effect: &Pending, scope: &Scope, depth: usize) -> String {
        let alias = self.fresh("r");
        let arm = |(predicate, pattern): &(&str, &str)| {
            let mut scope = scope.clone();
            self.bind_outcome(&mut scope, &alias, effect, predicate);
            (format!("{pattern} as {alias}"), scope)
        };
        let arms = OUTCOMES.iter().map(arm).collect();
        self.case_over(&effect.name, arms, scope, depth)
    }

    /// `on failure`. It may stand first in the body, so it names none of the rule's effects.
    pub fn failure_handler(&mut self, scope: &Scope) -> String {
        let mut scope = scope.clone();
        scope.bind_fields(self.writer.world, "f", &outcome_fields(&["summary"]));
        self.usage.effects.clear();
        format!("on failure as f {}", self.inner_block(&scope, 2))
    }

    fn bind_outcome(&self, scope: &mut Scope, name: &str, effect: &Pending, predicate: &str) {
        let world = self.writer.world;
        let names: &[&str] = match (predicate, &effect.result) {
            ("succeeds", Yield::Value(ty)) => return scope.bind(world, name, ty),
            ("succeeds", Yield::Decision(fields)) => return scope.bind_fields(world, name, fields),
            ("succeeds", Yield::Turn) if self.usage.handles_failure => {
                return scope.bind(world, name, &Type::String);
            }
            ("succeeds", Yield::Turn) => &["summary", "text", "agent", "provider", "id", "run_id"],
            ("succeeds", Yield::Timer) => &["status"],
            ("fails", Yield::Timer) => &["reason", "summary", "kind", "effect_id", "run_id"],
            ("fails", _) => &["reason", "summary", "kind", "run_id", "error_class"],
            ("completes", _) => &["summary", "text"],
            _ => &["summary", "effect_id", "run_id"],
        };
        scope.bind_fields(world, name, &outcome_fields(names));
    }
}

impl Writer<'_> {
    /// An agent's name, or a path to one.
    pub fn agent(&mut self, scope: &Scope) -> String {
        let path = self.path(scope, |found| *found == Type::Agent);
        path.filter(|_| self.dice.chance(70)).unwrap_or_else(|| self.dice.pick(AGENTS).into())
    }

    fn request(&mut self, scope: &Scope) -> Option<Request> {
        let world = self.world;
        let kinds = [Feature::Turns, Feature::Coercions, Feature::Timers];
        let mut request = match self.dice.among(kinds.into_iter().filter(|it| world.has(*it)))? {
            Feature::Turns => Request {
                head: format!("tell {}", self.agent(scope)),
                tail: format!(" {}", self.prompt(scope)),
                result: Yield::Turn,
                must_be_bound: false,
            },
            Feature::Coercions => self.coercion(scope),
            _ => {
                let head = format!("timer {}", self.due(scope));
                Request { head, tail: String::new(), result: Yield::Timer, must_be_bound: true }
            }
        };
        if self.uses(Feature::Timeouts, 50) {
            request.head += &format!(" timeout {}", self.dice.pick(DELAYS));
        }
        if matches!(request.result, Yield::Turn) && self.dice.chance(5) {
            request.head += " requires [\"plan\"]";
        }
        Some(request)
    }

    fn coercion(&mut self, scope: &Scope) -> Request {
        let world = self.world;
        let (head, result, must_be_bound) = match self.dice.percent() {
            0..50 => {
                let arguments = world.parameters.iter().map(|it| self.value(&it.ty, scope, DEPTH));
                let arguments = arguments.collect::<Vec<_>>().join(", ");
                (format!("coerce judge({arguments})"), Yield::Value(world.verdict.clone()), false)
            }
            50..75 => {
                let fields = vec![Field::new("n", Type::Int), self.dice.pick(&world.pool)];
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
        chosen.unwrap_or_else(|| self.dice.pick(DELAYS).into())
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
