//! A workflow's facts, rules and effects as a diagram.

use super::waits::visit_waits;
use super::{RuleLowering, lowering};
use std::collections::{HashMap, HashSet};
use whip_core::diagram::{Diagram, NodeId, Outline};
use whip_core::ir::{Ending, Program, Request, Rule, Statement, Type};

pub fn draw(program: &Program) -> Diagram {
    let rules = lowering(program);
    let read = rules.iter().flat_map(|rule| rule.matches.iter().chain(&rule.queries));
    let mut drawing =
        Drawing { diagram: Diagram::default(), read: read.map(String::as_str).collect() };
    for input in &program.inputs {
        let from = drawing.named(Outline::Rounded, &format!("input {}", input.name));
        if let Type::Class(class) = &input.ty {
            let to = drawing.fact(class);
            drawing.edge(from, to, "");
        }
    }
    program.rules.iter().zip(&rules).for_each(|(rule, lowered)| drawing.rule(rule, lowered));
    drawing.diagram
}

struct Drawing<'a> {
    diagram: Diagram,
    /// What some pattern or query reads. Other outcome facts would be clutter.
    read: HashSet<&'a str>,
}

impl Drawing<'_> {
    fn named(&mut self, outline: Outline, text: &str) -> NodeId {
        self.diagram.node(&format!("{outline:?} {text}"), outline, text)
    }

    fn fact(&mut self, name: &str) -> NodeId {
        self.named(Outline::Cylinder, name)
    }

    fn edge(&mut self, from: NodeId, to: NodeId, text: &str) {
        self.diagram.edge(from, to, text, false);
    }

    fn rule(&mut self, rule: &Rule, lowered: &RuleLowering) {
        let own = self.named(Outline::Box, &rule.name);
        let matched = lowered
            .matches
            .iter()
            .map(|fact| (fact, if lowered.consumes.contains(fact) { "consumed" } else { "" }));
        for (fact, text) in matched.chain(lowered.queries.iter().map(|fact| (fact, "queried"))) {
            let from = self.fact(fact);
            self.edge(from, own, text);
        }
        let effects = lowered.effects.iter().map(|effect| {
            let text = format!("{} {}", effect.kind, effect.target.as_deref().unwrap_or_default());
            let key = format!("effect {} {}", effect.site, rule.name);
            (effect.site, self.diagram.node(&key, Outline::Hexagon, text.trim_end()))
        });
        let effects: HashMap<_, _> = effects.collect();
        visit_waits(rule, &mut |statement, causes| {
            let to = match statement {
                Statement::Record { class, .. } => self.fact(class),
                Statement::Terminal { ending, name, .. } => {
                    let verb = if *ending == Ending::Complete { "complete" } else { "fail" };
                    self.named(Outline::Rounded, &format!("{verb} {name}"))
                }
                Statement::Request(request) => {
                    self.results(request, effects[&request.site]);
                    effects[&request.site]
                }
                _ => return,
            };
            if causes.is_empty() {
                self.edge(own, to, "");
            }
            for (site, outcome) in causes {
                self.edge(effects.get(site).copied().unwrap_or(own), to, outcome);
            }
        });
    }

    /// What an effect gives to other rules with no statement of its own.
    fn results(&mut self, request: &Request, effect: NodeId) {
        let endings = [&*request.family.success, "failed", "timed_out", "cancelled"];
        let outcomes = endings.map(|ending| format!("{}.{ending}", request.family.prefix));
        let counted = format!("effect kind {}", request.kind);
        let mut names: Vec<_> = outcomes.iter().chain([&counted]).map(String::as_str).collect();
        names.retain(|name| self.read.contains(name));
        for name in names.into_iter().chain(request.loaded_class().map(|class| &**class)) {
            let to = self.fact(name);
            self.edge(effect, to, "");
        }
    }
}
