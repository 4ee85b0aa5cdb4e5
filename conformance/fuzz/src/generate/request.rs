//! Effect statements, and those of the core language: turns, coercions and timers.

use super::expression::{DEPTH, Writer, braced};
use super::features::Feature;
use super::scope::Scope;
use super::types::{AGENTS, Field, Type};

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
