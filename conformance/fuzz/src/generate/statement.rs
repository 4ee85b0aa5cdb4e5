//! Writes the bodies of rules and flows: records, `done`, terminals, `case` statements and regions.

use super::action::{Action, Host};
use super::condition::filtered;
use super::effect::{Yield, outcome_fields};
use super::expression::{DEPTH, Writer, braced};
use super::features::Feature;
use super::rule::{Restraint, Usage};
use super::scope::{Context, Place, Scope};
use super::types::{CLASSES, SHAPES, Type};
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
        let restraint = self.usage.restraint;
        let (in_rule, inline) =
            (self.usage.host == Host::Rule, self.usage.host == Host::InlineAction);
        let chosen = match self.writer.dice.percent() {
            0..6 | 80..100 if depth > 1 && in_rule && self.writer.uses(Feature::Regions, 70) => {
                Some(self.region(scope, depth))
            }
            0..26 if restraint != Restraint::Meek && declared.has(Feature::Consumption) => {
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
        let allowed = self.usage.restraint == Restraint::Free
            && self.writer.declared.has(Feature::EarlyTerminals);
        self.usage.has_terminal |= allowed;
        allowed.then(|| self.writer.terminal(scope))
    }

    fn may_loop(&self) -> bool {
        self.usage.restraint == Restraint::Free && self.writer.declared.has(Feature::Loops)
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

/// One arm of a `case`: its pattern, and the scope of its guard and block.
pub(super) type Arm = (String, Scope);

impl Body<'_> {
    pub fn case(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        let declared = self.writer.declared;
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
                arm(format!("Some {name}"), &|scope| scope.bind(declared, &name, present));
                arm("None".into(), &|_| {});
            }
            Type::Shape => {
                arm("Dot".into(), &|_| {});
                for (variant, field, ty) in SHAPES {
                    let bind =
                        |scope: &mut Scope| scope.bind(declared, &format!("{name}.{field}"), ty);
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

impl Body<'_> {
    pub fn region(&mut self, scope: &Scope, depth: usize) -> String {
        let head = self.region_head(&scope.within(Context::Filter));
        self.usage.has_effects = true;
        let outside = self.usage.effects.len();
        let mut statements = vec![];
        // A block about an effect from outside keeps the region open, though it has none of its own.
        if self.writer.dice.chance(40) {
            statements.extend(self.later_continuation(scope, depth));
        }
        statements.extend(self.opening_statements(&mut scope.clone(), depth - 1));
        let step = self.writer.dice.among(self.usage.effects.drain(outside..));

        let mut arm = self.inner_statements(scope, depth);
        self.usage.effects.truncate(outside);
        let mut lapse = "on lapse".to_string();
        if let Some(step) = step.filter(|_| self.writer.dice.chance(60)).map(|effect| effect.name) {
            let view = self.fresh("v");
            let text = format!("{{{{ {view}.steps.{step} }}}} {{{{ {view}.{step} }}}}");
            arm.insert(0, format!("record Trace {{ text \"{text}\" }}"));
            lapse += &format!(" as {view}");
        }
        format!("{head} {} {lapse} {}", block(&statements), block(&arm))
    }

    /// Mostly a condition that holds at first, and that a later commit or admission breaks.
    fn region_head(&mut self, scope: &Scope) -> String {
        let writer = &mut self.writer;
        let class = writer.dice.below(writer.declared.classes.len());
        let (name, last) = (CLASSES[class], CLASSES[writer.declared.classes.len() - 1]);
        match writer.dice.percent() {
            0..30 => format!("until count({name}) > {}", 2 + writer.dice.below(5)),
            30..45 => format!("during exists({name})"),
            45..70 => {
                let row =
                    scope.with_row(&writer.declared.classes[writer.declared.classes.len() - 1]);
                format!("until exists({})", filtered(last, vec![writer.condition(&row, 0)]))
            }
            _ => {
                let keyword = writer.dice.pick(&["during", "until"]);
                format!("{keyword} ({})", writer.condition(scope, DEPTH))
            }
        }
    }
}

impl Body<'_> {
    /// One statement of a flow. A step adds its success value to `scope`.
    pub fn flow_statement(&mut self, scope: &mut Scope, depth: usize) -> String {
        let chosen = match self.writer.dice.percent() {
            0..45 => self.step(scope, depth),
            45..65 if depth > 0 => Some(self.fork(scope, depth)),
            65..80 if self.usage.restraint != Restraint::Meek => self.done(scope),
            80..84 if depth < 2 => self.early_terminal(scope),
            _ => None,
        };
        chosen.unwrap_or_else(|| self.record(scope, None))
    }

    fn step(&mut self, scope: &mut Scope, depth: usize) -> Option<String> {
        let request = self.any_request(scope)?;
        let name = self.fresh("e");
        let is_bound = request.must_be_bound || self.writer.dice.chance(75);
        let mut lines = vec![if is_bound { request.bound_as(&name) } else { request.unbound() }];
        let may_be_refused = matches!(request.result, Yield::Verdict { .. });
        if may_be_refused || (depth > 0 && self.writer.dice.chance(40)) {
            lines.push(self.handler("fails", !may_be_refused, scope, depth));
        }
        if depth > 0 && self.writer.dice.chance(25) {
            lines.push(self.handler("timeout", true, scope, depth));
        }
        if let Yield::Verdict { needs_release: true, .. } = request.result {
            lines.push(format!("release {name}"));
        }
        if is_bound {
            self.bind_outcome(scope, &name, &request.result, "succeeds");
        }
        Some(lines.join("\n"))
    }

    fn handler(&mut self, outcome: &str, may_bind: bool, scope: &Scope, depth: usize) -> String {
        let (mut head, mut scope) = (format!("on {outcome}"), scope.clone());
        if may_bind && self.writer.dice.chance(50) {
            let alias = self.fresh("r");
            scope.bind_fields(self.writer.declared, &alias, &outcome_fields(&["summary"]));
            head += &format!(" as {alias}");
        }
        format!("{head} {}", self.flow_block(&scope, depth))
    }

    fn fork(&mut self, scope: &Scope, depth: usize) -> String {
        let condition = self.writer.condition(&scope.within(Context::Filter), DEPTH);
        let chosen = format!("when ({condition}) {}", self.flow_block(scope, depth));
        match self.writer.dice.chance(60) {
            true => format!("{chosen} else {}", self.flow_block(scope, depth)),
            false => chosen,
        }
    }

    fn flow_block(&mut self, scope: &Scope, depth: usize) -> String {
        let (mut scope, count) = (scope.clone(), self.writer.dice.pick(&[0, 1, 1, 1, 2]));
        let statement = |_| self.flow_statement(&mut scope, depth.saturating_sub(1));
        block(&(0..count.min(2 * depth)).map(statement).collect::<Vec<_>>())
    }
}
