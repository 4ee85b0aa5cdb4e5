//! Rule bodies: records, `done` and terminals.

use super::action::{Action, Host};
use super::expression::{DEPTH, Writer, braced};
use super::features::Feature;
use super::rule::{Temper, Usage};
use super::scope::{Place, Scope};
use super::types::{CLASSES, Type};
use whip_conformance::dice::Dice;

/// How deep blocks nest inside a body.
pub(super) const BLOCK_DEPTH: usize = 3;

/// Writes the statements of one rule or action.
pub(super) struct Body<'w> {
    pub writer: Writer<'w>,
    pub usage: Usage,
    pub actions: &'w [Action],
    names: usize,
}

impl<'w> Body<'w> {
    pub fn new(writer: Writer<'w>, actions: &'w [Action], usage: Usage) -> Self {
        Self { writer, usage, actions, names: 0 }
    }

    pub fn write(mut self, plans: &[Dice], mut scope: Scope) -> (String, Usage) {
        let mut heading = self.writer.dice;
        let (mut statements, matched) = (vec![], scope.clone());
        for dice in plans {
            self.writer.dice = *dice;
            statements.push(match self.usage.is_flow {
                true => self.flow_statement(&mut scope, BLOCK_DEPTH - 1),
                false => self.statement(&mut scope, BLOCK_DEPTH),
            });
        }
        if self.usage.handles_failure && self.usage.has_effects {
            self.writer.dice = heading;
            let handler = self.failure_handler(&matched);
            statements.insert(heading.pick(&[0, statements.len()]), handler);
        }
        // A rule with effects must consume what it matches of a class that it records.
        let Usage { matched, consumed, recorded, has_effects, .. } = &self.usage;
        for (binding, class) in matched {
            if *has_effects && recorded.contains(class) && !consumed.contains(binding) {
                statements.insert(0, format!("done {binding}"));
            }
        }
        (block(&statements), self.usage)
    }

    /// A name that the rule has not used.
    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// A block inside a statement that may itself nest `depth` deep.
    pub fn inner_block(&mut self, scope: &Scope, depth: usize) -> String {
        block(&self.inner_statements(scope, depth))
    }

    pub fn inner_statements(&mut self, scope: &Scope, depth: usize) -> Vec<String> {
        let mut scope = scope.clone();
        let count = self.writer.dice.pick(&[0, 1, 1, 1, 1, 1, 2, 2]);
        let mut statements: Vec<_> =
            (0..count).map(|_| self.statement(&mut scope, depth - 1)).collect();
        if self.writer.dice.fork("conclusion").chance(30) {
            statements.extend(self.conclusion(&scope, 40));
        }
        statements
    }

    /// The statements of an action or a region, which mostly begin with an effect.
    pub fn opening_statements(&mut self, scope: &mut Scope, depth: usize) -> Vec<String> {
        let first = if self.writer.dice.chance(80) { self.request(scope, depth) } else { None };
        let count = self.writer.dice.below(2) + usize::from(first.is_none());
        first.into_iter().chain((0..count).map(|_| self.statement(scope, depth))).collect()
    }

    /// One statement, or an effect and its continuations. A `then` adds to `scope`.
    fn statement(&mut self, scope: &mut Scope, depth: usize) -> String {
        let declared = self.writer.declared;
        let temper = self.usage.temper;
        let (in_rule, inline) =
            (self.usage.host == Host::Rule, self.usage.host == Host::InlineAction);
        let chosen = match self.writer.dice.percent() {
            0..6 | 80..100 if depth > 1 && in_rule && self.writer.uses(Feature::Regions, 70) => {
                Some(self.region(scope, depth))
            }
            0..26 if temper != Temper::Meek && declared.has(Feature::Consumption) => {
                self.done(scope)
            }
            26..50 if depth > 1 || self.writer.dice.chance(40) => self.request(scope, depth),
            50..57 if depth > 0 => self.later_continuation(scope, depth),
            57..67 if declared.has(Feature::Cancels) => self.cancel(),
            67..77 if depth > 0 && !inline && declared.has(Feature::Cases) => {
                self.case(scope, depth)
            }
            77..82 if depth < BLOCK_DEPTH || self.writer.dice.chance(15) => {
                self.early_terminal(scope)
            }
            82..84 if in_rule && declared.has(Feature::Children) => {
                Some(self.emit_milestone(scope))
            }
            84..100 if !inline => self.inline_call(scope),
            _ => None,
        };
        chosen.unwrap_or_else(|| self.record(scope, None))
    }

    pub fn early_terminal(&mut self, scope: &Scope) -> Option<String> {
        let allowed =
            self.usage.temper == Temper::Free && self.writer.declared.has(Feature::EarlyTerminals);
        self.usage.has_terminal |= allowed;
        allowed.then(|| self.writer.terminal(scope))
    }

    fn may_loop(&self) -> bool {
        self.usage.temper == Temper::Free && self.writer.declared.has(Feature::Loops)
    }

    pub fn done(&mut self, scope: &Scope) -> Option<String> {
        let (binding, class) = *self.writer.dice.among(&self.usage.matched)?;
        self.usage.consumed.push(binding);
        Some(match self.writer.dice.percent() {
            0..25 if self.may_loop() => {
                format!("done {binding} -> {}", self.record(scope, Some(class)))
            }
            25..45 => format!("done {binding} -> {}", self.record(scope, None)),
            _ => format!("done {binding}"),
        })
    }

    pub fn record(&mut self, scope: &Scope, class: Option<usize>) -> String {
        let may_loop = self.may_loop();
        let Writer { declared, dice } = &mut self.writer;
        let last = declared.classes.len() - 1;
        let class = class.unwrap_or_else(|| {
            let downstream = self.usage.matched.iter().map(|(_, class)| class + 1).max();
            let first = downstream.filter(|_| !may_loop).unwrap_or(0).min(last);
            // An action cannot know what its caller matches.
            let first = if self.usage.host == Host::Rule { first } else { last };
            first + dice.below(last - first + 1)
        });
        self.usage.recorded.push(class);
        format!("record {} {}", CLASSES[class], self.writer.class_payload(class, scope))
    }
}

impl Writer<'_> {
    pub fn terminal(&mut self, scope: &Scope) -> String {
        let (head, ty) = match self.dice.chance(65) {
            true => ("complete result", &self.declared.output),
            false => ("fail error", &self.declared.failure),
        };
        match ty {
            Type::Class(class) => format!("{head} {}", self.class_payload(*class, scope)),
            _ => format!("{head} {}", self.value(ty, scope, DEPTH)),
        }
    }

    /// `{ … }` or `from x { … }`.
    fn class_payload(&mut self, class: usize, scope: &Scope) -> String {
        let classes = &self.declared.classes;
        let fields = &classes[class];
        let copyable = |place: &Place| {
            let Type::Class(source) = place.ty else { return None };
            let readable = scope.all().any(|it| {
                it.is_conditional() && it.path.strip_suffix(".digits") == Some(&place.path)
            });
            let conditional =
                classes[source].iter().any(|it| it.conditional && fields.contains(it));
            (!place.path.contains('.') && (readable || !conditional))
                .then(|| (place.path.clone(), &classes[source]))
        };
        let source = self.dice.among(scope.all().filter_map(copyable));
        let Some((binding, copied)) = source.filter(|_| self.dice.chance(40)) else {
            return self.payload(fields, scope, DEPTH);
        };
        let (mut given, mut bare) = (vec![], None);
        for field in fields {
            match (copied.contains(field), self.dice.percent()) {
                (true, 0..65) => {}
                (true, 65..72) => bare = Some(field.name.clone()),
                _ => given.push(format!("{} {}", field.name, self.value(&field.ty, scope, DEPTH))),
            }
        }
        // A name without a value goes last, where no line break need end it.
        format!("from {binding} {}", braced(given.into_iter().chain(bare)))
    }
}

/// `{ … }` with each entry indented on lines of its own.
pub(super) fn block(entries: &[String]) -> String {
    match entries {
        [] => "{}".into(),
        _ => format!("{{\n  {}\n}}", entries.join("\n").replace('\n', "\n  ")),
    }
}
