//! The statements of a rule's body.

use super::effect::{Arms, Effect};
use super::value::{Kind, Name, RECORD, Shape};
use super::vocabulary::CHAIN;
use super::{Role, Writer};
use whip_core::catalogue::Kind as EffectKind;

impl Writer {
    pub(super) fn statements(&mut self) {
        self.statement();
        while self.rule.budget > 0 && self.dice.chance(45) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        if self.rule.budget == 0 {
            return if self.dice.chance(25) { self.record() } else { self.egress() };
        }
        self.rule.budget -= 1;
        match self.dice.percent() {
            0..12 => self.record(),
            12..19 => self.consume(),
            19..31 => self.branch(Self::statements),
            31..37 => {
                self.step();
                self.statement();
            }
            37..40 => self.redact(),
            40..44 | 68..70 => self.admit_rows(),
            44..46 if self.workflow.role != Role::Tool => self.milestone(),
            46..50 if self.depth > 2 => self.terminal(),
            50..55 if self.is_root() => self.invoke(Self::statements),
            55..58 if self.depth == 2 => self.region(),
            58..61 => self.cancel(),
            61..68 => self.egress(),
            70..74 => {
                let effect = self.plain_effect();
                self.relay(&effect, Self::statements);
            }
            _ => {
                let effect = self.effect();
                self.request(&effect, Self::statements);
            }
        }
    }

    /// An effect that the rest of the block waits for.
    pub(super) fn step(&mut self) {
        let effect = self.plain_effect();
        self.then(&effect);
    }

    pub(super) fn then(&mut self, effect: &Effect) {
        let name = self.fresh("v");
        self.line(format!("then {name} <- {}{}", effect.head, effect.tail));
        self.bind(&name, effect.shape);
    }

    pub(super) fn pause(&mut self, seconds: usize) {
        let timer = self.timer(seconds);
        self.then(&timer);
    }

    /// An effect that nothing waits for.
    pub(super) fn egress(&mut self) {
        let effect = if self.dice.chance(75) { self.output() } else { self.effect() };
        self.launch(&effect);
    }

    /// Hands something that is in scope to a sink.
    pub(super) fn tell_someone(&mut self) {
        let text = format!("\"{}{}\"", self.fresh("t"), self.hole());
        let effect = self.deliver(&text);
        self.launch(&effect);
    }

    pub(super) fn launch(&mut self, effect: &Effect) {
        match effect.arms {
            Arms::Plain => {
                let binding = self.fresh("e");
                self.line(effect.bound(&binding));
            }
            _ => self.request(effect, |_| {}),
        }
    }

    /// An effect, with `body` in the blocks that wait for it.
    pub(super) fn request(&mut self, effect: &Effect, body: fn(&mut Self)) {
        let (binding, shape) = (self.fresh("e"), effect.shape);
        self.line(effect.bound(&binding));
        match effect.arms {
            Arms::Plain => self.continuations(&binding, shape, body),
            Arms::Counter => {
                self.after(&binding, "ok", shape, body);
                self.after(&binding, "over", shape, body);
            }
            Arms::Hold => {
                self.after(&binding, "held", shape, body);
                self.after(&binding, "contended", shape, body);
            }
            Arms::Lease => {
                self.after(&binding, "held", shape, |writer| writer.hold(&binding, body));
                self.after(&binding, "contended", shape, body);
            }
        }
    }

    /// An effect whose block requests another. `body` waits for that one from outside the block, and
    /// still has the first one's result.
    pub(super) fn relay(&mut self, first: &Effect, body: impl FnOnce(&mut Self)) {
        let (binding, next, mut names) = (self.fresh("e"), self.fresh("e"), vec![]);
        self.line(first.bound(&binding));
        self.after(&binding, "succeeds", first.shape, |writer| {
            let second =
                if writer.dice.chance(50) { writer.plain_effect() } else { writer.read(None) };
            writer.line(second.bound(&next));
            names.clone_from(&writer.names);
        });
        let outcome = self.dice.pick(&["succeeds", "succeeds", "completes", "fails"]);
        self.after(&next, outcome, &[], |writer| {
            writer.names = names;
            body(writer);
        });
    }

    /// What a rule does while it holds a lease.
    fn hold(&mut self, lease: &str, body: fn(&mut Self)) {
        if self.dice.chance(50) {
            self.pause(3);
        }
        if self.dice.chance(25) {
            self.then(&Effect::new(format!("renew {lease}"), &[(".variant", Kind::Text)]));
        }
        self.then(&Effect::new(format!("release {lease}"), &[(".released", Kind::Bool)]));
        body(self);
    }

    pub(super) fn continuations(&mut self, binding: &str, success: Shape, body: fn(&mut Self)) {
        if self.dice.chance(12) {
            let completion = &[(".status", Kind::Text), (".summary", Kind::Text)];
            return self.after(binding, "completes", completion, body);
        }
        if self.dice.chance(85) {
            self.after(binding, "succeeds", success, body);
        }
        if self.dice.chance(25) {
            self.after(binding, "fails", &[("", Kind::Untyped), (".reason", Kind::Text)], body);
        }
        if self.dice.chance(5) {
            self.after(binding, "times out", &[(".summary", Kind::Text)], body);
        }
    }

    pub(super) fn after(
        &mut self,
        binding: &str,
        outcome: &str,
        shape: Shape,
        body: impl FnOnce(&mut Self),
    ) {
        let name = self.fresh("v");
        self.block(format!("after {binding} {outcome} as {name}"), |writer| {
            writer.bind(&name, shape);
            body(writer);
        });
    }

    pub(super) fn branch(&mut self, body: impl Fn(&mut Self)) {
        if let Some(selector) = self.dice.chance(40).then(|| self.path(Kind::Bool)).flatten() {
            return self.select(&selector, body);
        }
        match self.condition() {
            Some(condition) => self.block(format!("case {condition}"), body),
            None => body(self),
        }
    }

    pub(super) fn select(&mut self, selector: &str, arm: impl Fn(&mut Self)) {
        self.block(format!("case {selector}"), |writer| {
            writer.block("true =>", &arm);
            writer.block("false =>", &arm);
        });
    }

    /// A class that this rule may add facts to.
    pub(super) fn later_class(&mut self) -> Option<&'static str> {
        let rank = self.rule.rank + usize::from(self.dice.chance(20));
        let class = *CHAIN.get(rank)?;
        self.workflow.recorded.push(rank);
        self.class(class);
        if self.dice.chance(15) {
            self.touch(format!("{class}.n"));
        }
        Some(class)
    }

    pub(super) fn record(&mut self) {
        let payload = self.payload();
        match self.later_class() {
            Some(class) => self.line(format!("record {class} {payload}")),
            None => self.terminal(),
        }
    }

    pub(super) fn consume(&mut self) {
        match self.dice.among(self.rule.matched.clone()) {
            Some(fact) => self.line(format!("done {fact}")),
            None => self.record(),
        }
    }

    fn admit_rows(&mut self) {
        let Some(class) = self.later_class() else { return self.egress() };
        if self.dice.chance(20) {
            let command = self.command();
            return self.line(format!("{command} -> each {class}"));
        }
        let effect = match self.dice.chance(50).then(|| self.text()) {
            Some(text) => self.listing(&text, class),
            None => self.import(class, "rows.json"),
        };
        self.request(&effect, Self::statements);
    }

    fn redact(&mut self) {
        let Some(record) = self.path(Kind::Record) else { return self.egress() };
        let (kept, shape): (_, Shape) = match self.dice.below(3) {
            0 => ("text", &[("", Kind::Untyped), (".text", Kind::Text)]),
            1 => ("n, flag", &[("", Kind::Untyped), (".n", Kind::Int), (".flag", Kind::Bool)]),
            _ => ("text, n, flag", RECORD),
        };
        let card = self.fresh("card");
        self.line(format!("redact {record} keep [{kept}] as {card}"));
        self.bind(&card, shape);
        self.statement();
    }

    pub(super) fn milestone(&mut self) {
        let name = if self.is_root() { "seen" } else { "half" };
        let fields = self.fields();
        self.touch(format!("milestone:{name}"));
        self.line(format!("emit milestone \"{name}\" of Reply {fields}"));
        self.leave_trace("fact workflow.milestone", &["payload"]);
    }

    pub(super) fn terminal(&mut self) {
        let (output, failure) =
            if self.is_root() { ("result", "error") } else { ("answer", "trouble") };
        let (name, line) = match self.dice.chance(75) {
            true => (output, format!("complete {output} {}", self.payload())),
            false => (failure, format!("fail {failure} {{ text {} }}", self.string())),
        };
        self.touch(name);
        self.line(line);
    }

    pub(super) fn invoke(&mut self, body: fn(&mut Self)) {
        let (fields, binding) = (self.fields(), self.fresh("e"));
        self.program.child.get_or_insert_default();
        self.class("Ask");
        self.touch("invoke:Kid");
        let (scalars, timeout) = (self.scalar_arguments(), self.timeout());
        self.line(format!("invoke Kid {{ ask {fields}{scalars} }} as {binding}{timeout}"));
        self.requested(EffectKind::Invoke);
        if self.dice.chance(40) {
            self.after(&binding, "reaches \"half\"", RECORD, body);
        }
        self.continuations(&binding, RECORD, body);
        if self.dice.chance(10) {
            self.pause(1);
            self.branch(|writer| writer.line(format!("cancel {binding}")));
        }
    }

    fn cancel(&mut self) {
        let (effect, binding) = (self.plain_effect(), self.fresh("e"));
        self.line(effect.bound(&binding));
        if self.dice.chance(50) {
            self.after(&binding, "cancelled", &[], Self::statement);
        }
        if self.dice.chance(30) {
            self.step();
        }
        self.branch(|writer| writer.line(format!("cancel {binding}")));
        self.leave_trace("fact effect.cancelled", &["status"]);
    }

    fn region(&mut self) {
        match self.query() {
            Some(query) => self.region_on(&query),
            None => self.egress(),
        }
    }

    pub(super) fn region_on(&mut self, query: &str) {
        let (keyword, seen) = (self.dice.pick(&["until", "during"]), self.fresh("seen"));
        self.line(format!("{keyword} exists({query}) {{"));
        self.indented(|writer| (0..2).for_each(|_| writer.step()));
        self.line(format!("}} on lapse as {seen} {{"));
        self.indented(|writer| {
            writer.names.push(Name { path: seen, kind: Kind::Untyped });
            writer.egress();
        });
        self.line("}");
        self.leave_trace("fact progression.region.lapsed", &["got", "steps"]);
        self.leave_trace("fact effect.cancelled", &["status"]);
        self.egress();
    }
}
