//! Rule bodies: records, `done`, `case` and terminals.

use super::condition::filtered;
use super::dice::Dice;
use super::expression::{DEPTH, Writer, braced};
use super::features::Feature;
use super::rule::{Temper, Usage};
use super::scope::{Context, Place, Scope};
use super::types::{CLASSES, SHAPES, Type};

/// How deep blocks nest inside a body.
const BLOCK_DEPTH: usize = 3;

/// Writes the statements of one rule.
pub(super) struct Body<'w> {
    pub writer: Writer<'w>,
    pub usage: Usage,
    names: usize,
}

/// One arm of a `case`: its pattern, and the scope of its guard and block.
pub(super) type Arm = (String, Scope);

impl<'w> Body<'w> {
    pub fn write(
        writer: Writer<'w>,
        usage: Usage,
        plans: &[Dice],
        mut scope: Scope,
    ) -> (String, Usage) {
        let mut heading = writer.dice;
        let mut body = Self { writer, usage, names: 0 };
        let mut statements = vec![];
        for dice in plans {
            body.writer.dice = *dice;
            statements.push(body.statement(&mut scope, BLOCK_DEPTH));
        }
        if body.usage.handles_failure && body.usage.has_effects {
            body.writer.dice = heading;
            let handler = body.failure_handler(&scope);
            statements.insert(heading.pick(&[0, statements.len()]), handler);
        }
        // A rule with effects must consume what it matches of a class that it records.
        let Usage { matched, consumed, recorded, has_effects, .. } = &body.usage;
        for (binding, class) in matched {
            if *has_effects && recorded.contains(class) && !consumed.contains(binding) {
                statements.insert(0, format!("done {binding}"));
            }
        }
        (block(&statements), body.usage)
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

    fn inner_statements(&mut self, scope: &Scope, depth: usize) -> Vec<String> {
        let mut scope = scope.clone();
        let count = self.writer.dice.pick(&[0, 1, 1, 1, 1, 1, 2, 2]);
        (0..count).map(|_| self.statement(&mut scope, depth - 1)).collect()
    }

    /// One statement, or an effect and its continuations. A `then` adds to `scope`.
    fn statement(&mut self, scope: &mut Scope, depth: usize) -> String {
        let world = self.writer.world;
        let temper = self.usage.temper;
        let early_terminals = temper == Temper::Free && world.has(Feature::EarlyTerminals);
        let chosen = match self.writer.dice.percent() {
            0..26 if temper != Temper::Meek && world.has(Feature::Consumption) => self.done(scope),
            26..50 if depth > 1 || self.writer.dice.chance(40) => self.request(scope, depth),
            50..57 if depth > 0 => self.later_continuation(scope, depth),
            57..67 if world.has(Feature::Cancels) => self.cancel(),
            67..77 if depth > 0 && world.has(Feature::Cases) => self.case(scope, depth),
            77..82 if early_terminals && (depth < BLOCK_DEPTH || self.writer.dice.chance(15)) => {
                self.usage.has_terminal = true;
                Some(self.writer.terminal(scope))
            }
            _ => None,
        };
        chosen.unwrap_or_else(|| self.record(scope, None))
    }

    fn may_loop(&self) -> bool {
        self.usage.temper == Temper::Free && self.writer.world.has(Feature::Loops)
    }

    fn done(&mut self, scope: &Scope) -> Option<String> {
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

    fn record(&mut self, scope: &Scope, class: Option<usize>) -> String {
        let may_loop = self.may_loop();
        let Writer { world, dice } = &mut self.writer;
        let last = world.classes.len() - 1;
        let class = class.unwrap_or_else(|| {
            let downstream = self.usage.matched.iter().map(|(_, class)| class + 1).max();
            let first = downstream.filter(|_| !may_loop).unwrap_or(0).min(last);
            first + dice.below(last - first + 1)
        });
        self.usage.recorded.push(class);
        format!("record {} {}", CLASSES[class], self.writer.class_payload(class, scope))
    }

    fn case(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        let world = self.writer.world;
        let matchable = |place: &&Place| {
            !place.ty.members().is_empty() || matches!(place.ty, Type::Shape | Type::Optional(_))
        };
        let Place { path, ty, .. } = self.writer.dice.among(scope.all().filter(matchable))?;
        let mut arms: Vec<Arm> = vec![];
        let mut arm = |pattern: String, learn: &dyn Fn(&mut Scope)| {
            let mut scope = scope.clone();
            learn(&mut scope);
            arms.push((pattern, scope));
        };
        let name = self.fresh("v");
        match ty {
            Type::Optional(present) => {
                arm(format!("Some {name}"), &|scope| scope.bind(world, &name, present));
                arm("None".into(), &|_| {});
            }
            Type::Shape => {
                arm("Dot".into(), &|_| {});
                for (variant, field, ty) in SHAPES {
                    let bind =
                        |scope: &mut Scope| scope.bind(world, &format!("{name}.{field}"), ty);
                    arm(format!("{variant} as {name}"), &bind);
                }
            }
            _ => ty.members().iter().for_each(|member| match *member {
                "\"card\"" => arm(member.to_string(), &|scope| scope.learn_card(path)),
                _ => arm(member.to_string(), &|_| {}),
            }),
        }
        Some(self.case_over(path, arms, scope, depth))
    }

    /// A `case` that covers the patterns of `arms`, some of them by a last `_`.
    pub fn case_over(
        &mut self,
        path: &str,
        mut arms: Vec<Arm>,
        scope: &Scope,
        depth: usize,
    ) -> String {
        let dice = &mut self.writer.dice;
        let turn = dice.below(arms.len());
        arms.rotate_left(turn);
        let guarded =
            (0..dice.pick(&[0, 0, 1, 1, 2])).map(|_| dice.pick(&arms)).collect::<Vec<_>>();
        let named = dice.below(arms.len() + 1);
        if named < arms.len() {
            arms.truncate(named);
            arms.push((dice.pick(&["_", "default"]).into(), scope.clone()));
        }
        // Arms may bind one effect name, which a block after the `case` then awaits.
        let shared = self.writer.dice.chance(15).then(|| self.shared_effect(scope)).flatten();

        let mut lines = vec![];
        for (at, (pattern, scope)) in guarded.iter().chain(&arms).enumerate() {
            let guard = (at < guarded.len())
                .then(|| self.writer.condition(&scope.within(Context::Filter), DEPTH));
            let mut statements = self.inner_statements(scope, depth);
            if let Some((request, _)) = &shared {
                statements.insert(0, request.clone());
            }
            let head = filtered(pattern, guard.into_iter().collect());
            lines.push(format!("{head} => {}", block(&statements)));
        }
        let case = format!("case {path} {}", block(&lines));
        let Some((_, effect)) = shared else { return case };
        self.usage.effects.push(effect.clone());
        format!("{case}\n{}", self.continuation(&effect, scope, depth))
    }
}

impl Writer<'_> {
    pub fn terminal(&mut self, scope: &Scope) -> String {
        let (head, ty) = match self.dice.chance(65) {
            true => ("complete result", &self.world.output),
            false => ("fail error", &self.world.failure),
        };
        match ty {
            Type::Class(class) => format!("{head} {}", self.class_payload(*class, scope)),
            _ => format!("{head} {}", self.value(ty, scope, DEPTH)),
        }
    }

    /// `{ … }` or `from x { … }`.
    fn class_payload(&mut self, class: usize, scope: &Scope) -> String {
        let classes = &self.world.classes;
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
