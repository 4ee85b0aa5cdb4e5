//! Rules, flows and actions, and what triggers them.

use super::value::{Kind, Name, RECORD};
use super::vocabulary::{ASKED, CHAIN, CHANNELS, TRACKERS};
use super::{Rule, Writer};

impl Writer {
    pub(super) fn rule(&mut self) {
        let crosses = !self.workflow.is_child && self.dice.chance(12);
        self.rule = Rule { budget: 2 + self.dice.below(4), crosses, ..Rule::default() };
        let action = (!crosses && self.dice.chance(12)).then(|| self.action());
        let is_flow = !crosses && action.is_none() && self.dice.chance(15);
        let mut clauses = self.trigger();
        if self.dice.chance(15) {
            clauses = format!("{clauses} {}", self.trigger());
        }
        if let Some(guard) = self.dice.chance(30).then(|| self.condition()).flatten() {
            clauses = format!("{clauses} where {guard}");
        }
        let name = self.fresh("r");
        if is_flow {
            self.block(format!("flow {name} {clauses}"), Self::steps);
        } else {
            self.block(format!("rule {name} {clauses} =>"), |writer| match action {
                Some((action, is_typed)) => writer.call(&action, is_typed),
                None if crosses => writer.approach_crossing(),
                None => writer.statements(),
            });
        }
        self.names.clear();
    }

    /// The rule that lets a child end.
    pub(super) fn answering_rule(&mut self) {
        self.rule = Rule { budget: 2, ..Rule::default() };
        self.class("Ask");
        self.bind("ask", RECORD);
        self.block("rule answering when Ask as ask =>", |writer| {
            if writer.dice.chance(50) {
                writer.step();
            }
            writer.milestone();
            if writer.dice.chance(50) {
                writer.step();
            }
            writer.terminal();
        });
        self.names.clear();
    }

    fn trigger(&mut self) -> String {
        let name = self.fresh("m");
        let is_root = !self.workflow.is_child;
        let is_free = !self.rule.crosses;
        let recorded = self.dice.among(self.workflow.recorded.iter().copied());
        let trace = self.dice.among(&self.workflow.traces).cloned();
        let clause = match (self.dice.percent(), recorded, trace) {
            (0..40, Some(rank), _) if self.rule.carries.is_none() => {
                self.rule.rank = self.rule.rank.max(rank + 1);
                self.rule.carries = Some(name.clone());
                self.bind(&name, RECORD);
                CHAIN[rank].to_string()
            }
            (30..60, _, Some(trace)) if is_free => {
                let untyped = |it| Name { path: format!("{name}.{it}"), kind: Kind::Untyped };
                self.names.extend(trace.fields.iter().map(untyped));
                trace.clause
            }
            _ => match self.dice.percent() {
                0..30 => return "when started".into(),
                30..45 if is_root => {
                    let channel = self.declare(&CHANNELS);
                    self.inlet(channel);
                    self.bind(&name, &[(".text", Kind::Text)]);
                    format!("message from {channel}")
                }
                45..57 if is_root => {
                    let signal = self.declare(&[ASKED]);
                    self.inlet(format!("signal:{signal}"));
                    self.bind(&name, RECORD);
                    signal.into()
                }
                57..70 if is_root => {
                    let tracker = self.declare(&TRACKERS);
                    self.inlet(tracker);
                    self.names.push(Name { path: name.clone(), kind: Kind::Issue(tracker) });
                    self.bind(&name, &[(".title", Kind::Text)]);
                    format!("{tracker} has {} issue", self.dice.pick(&["ready", "ready", "closed"]))
                }
                _ => {
                    self.bind(&name, RECORD);
                    self.input_class().into()
                }
            },
        };
        format!("when {clause} as {name}")
    }

    /// Declares an action. Gives its name, and whether it has a result.
    fn action(&mut self) -> (String, bool) {
        let (name, is_typed) = (self.fresh("act"), self.dice.chance(70));
        let result = if is_typed { " -> string" } else { "" };
        self.block(format!("action {name}(given string){result}"), |writer| {
            writer.bind("given", &[("", Kind::Text)]);
            writer.step();
            if !is_typed {
                return writer.step();
            }
            let give = |writer: &mut Self| {
                let text = writer.text();
                writer.line(format!("return {text}"));
            };
            match writer.path(Kind::Bool) {
                Some(selector) => writer.select(&selector, give),
                None => give(writer),
            }
        });
        (name, is_typed)
    }

    fn call(&mut self, action: &str, is_typed: bool) {
        let call = format!("{action}({})", self.text());
        if !is_typed {
            return self.line(call);
        }
        let binding = self.fresh("e");
        self.line(format!("{call} as {binding}"));
        self.continuations(&binding, &[("", Kind::Text)]);
    }

    /// The body of a flow.
    fn steps(&mut self) {
        for _ in 0..self.rule.budget {
            match self.dice.chance(25).then(|| self.condition()).flatten() {
                Some(condition) => {
                    self.line(format!("when {condition} {{"));
                    self.indented(Self::flow_step);
                    self.line("} else {");
                    self.indented(Self::record);
                    self.line("}");
                }
                None => self.flow_step(),
            }
        }
    }

    fn flow_step(&mut self) {
        let (effect, binding) = (self.effect(), self.fresh("e"));
        self.line(effect.bound(&binding));
        if self.dice.chance(30) {
            self.block("on fails", Self::record);
        }
        self.bind(&binding, effect.shape);
    }
}
