//! The statements of a rule's body.

use super::Writer;
use super::value::{Kind, Name, RECORD, Shape};
use super::vocabulary::{CHAIN, STORES};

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
        let is_free = !self.rule.crosses;
        let is_root = !self.workflow.is_child;
        match self.dice.percent() {
            0..16 => self.record(),
            16..28 => self.branch(Self::statements),
            28..34 => {
                self.step();
                self.statement();
            }
            34..39 => self.redact(),
            39..44 => self.admit_rows(),
            44..47 => self.milestone(),
            47..50 if self.depth > 2 => self.terminal(),
            50..56 if is_free && is_root => self.invoke(),
            56..59 if is_free && self.depth == 2 => self.region(),
            59..62 if is_free => self.cancel(),
            62..70 => self.egress(),
            _ => {
                let (effect, binding) = (self.effect(), self.fresh("e"));
                self.line(effect.bound(&binding));
                self.continuations(&binding, effect.shape);
            }
        }
    }

    /// An effect that the rest of the block waits for.
    pub(super) fn step(&mut self) {
        let (effect, name) = (self.effect(), self.fresh("v"));
        self.line(format!("then {name} <- {}{}", effect.head, effect.tail));
        self.bind(&name, effect.shape);
    }

    pub(super) fn continuations(&mut self, binding: &str, success: Shape) {
        if self.dice.chance(8) {
            let completion = &[(".status", Kind::Text), (".summary", Kind::Text)];
            return self.after(binding, "completes", completion, Self::statements);
        }
        if self.dice.chance(85) {
            self.after(binding, "succeeds", success, Self::statements);
        }
        if self.dice.chance(15) {
            self.after(binding, "fails", &[(".reason", Kind::Text)], Self::statement);
        }
    }

    pub(super) fn after(
        &mut self,
        binding: &str,
        outcome: &str,
        shape: Shape,
        body: fn(&mut Self),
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

    fn admit_rows(&mut self) {
        let Some(class) = self.later_class() else { return self.egress() };
        let text = self.text();
        if self.dice.chance(30) {
            self.inlet("exec:raw");
            return self.line(format!("exec {text} -> each {class}"));
        }
        let (store, binding) = (self.declare(&STORES), self.fresh("e"));
        self.inlet(store);
        self.line(format!("import json {class} from {store} at {text} as {binding}"));
        self.requested("file.import", "fact file.import.completed");
        self.continuations(&binding, &[(".row_count", Kind::Int)]);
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
        let name = if self.workflow.is_child { "half" } else { "seen" };
        let fields = self.fields();
        self.touch(format!("milestone:{name}"));
        self.line(format!("emit milestone \"{name}\" of Reply {fields}"));
        self.leave_trace("fact workflow.milestone", &["payload"]);
    }

    pub(super) fn terminal(&mut self) {
        let (output, failure) =
            if self.workflow.is_child { ("answer", "trouble") } else { ("result", "error") };
        let (name, line) = match self.dice.chance(75) {
            true => (output, format!("complete {output} {}", self.payload())),
            false => (failure, format!("fail {failure} {{ text {} }}", self.string())),
        };
        self.touch(name);
        self.line(line);
    }

    fn invoke(&mut self) {
        let (fields, binding) = (self.fields(), self.fresh("e"));
        self.declared.insert("Kid");
        self.touch("invoke:Kid");
        self.line(format!("invoke Kid {{ ask {fields} }} as {binding}"));
        self.requested("workflow.invoke", "fact workflow.invoke.succeeded");
        if self.dice.chance(40) {
            self.after(&binding, "reaches \"half\"", RECORD, Self::statement);
        }
        self.continuations(&binding, RECORD);
    }

    fn cancel(&mut self) {
        let (effect, binding) = (self.effect(), self.fresh("e"));
        self.line(effect.bound(&binding));
        self.branch(|writer| writer.line(format!("cancel {binding}")));
        self.leave_trace("fact effect.cancelled", &["status"]);
        if self.dice.chance(50) {
            self.after(&binding, "cancelled", &[], Self::statement);
        }
    }

    fn region(&mut self) {
        let Some(query) = self.query() else { return self.egress() };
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
