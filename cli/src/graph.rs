//! `whip graph`: a workflow's facts, rules and effects as a diagram.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::source;
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;
use std::collections::{BTreeSet, HashMap, HashSet};
use whip_compiler::{RuleLowering, lowering, visit_waits};
use whip_core::ir::{Ending, Expr, Program, Request, Rule, Statement, Type};
use whip_policy::diagram::{Diagram, NodeId, Outline};

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "FILE")]
    file: String,
    #[command(flatten)]
    source: source::Args,
    /// The language of the diagram
    #[arg(long, default_value = "mermaid")]
    format: Format,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
enum Format {
    Mermaid,
    /// For Graphviz
    Dot,
}

impl Format {
    fn write(self, diagram: &Diagram) -> String {
        match self {
            Self::Mermaid => diagram.mermaid(),
            Self::Dot => diagram.dot(),
        }
    }
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let program = source::load(context, &arguments.file, &arguments.source)?.program;
    let (format, text) = (arguments.format, arguments.format.write(&draw(&program)));
    let report = json!({"workflow": program.workflow, "format": format, "diagram": text});
    context.output.report(&report, || text.clone())?;
    Ok(Exit::Success)
}

/// `whip gov graph`. A denied program is drawn too.
pub fn flows(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let judged = source::judge(context, (&arguments.file, &arguments.source), |_| Ok(vec![]))?;
    let no_policy =
        || Failure::new(Kind::Input, "set WHIPPLESCRIPT_IFC_ENVELOPE to a policy's file");
    let diagram = judged.judgement.ok_or_else(no_policy)?.diagram();
    let (format, text) = (arguments.format, arguments.format.write(&diagram));
    context.output.report(&json!({"format": format, "diagram": text}), || text.clone())?;
    Ok(Exit::Success)
}

fn draw(program: &Program) -> Diagram {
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
        let mut parts = Vec::from_iter(rule.statements().flat_map(Statement::expressions));
        parts.extend(&rule.guards);
        let mut inputs = BTreeSet::new();
        while let Some(part) = parts.pop() {
            match part {
                Expr::Input(name) => inputs.extend([name]),
                _ => parts.extend(part.operands()),
            }
        }
        for name in inputs {
            let from = self.named(Outline::Rounded, &format!("input {name}"));
            self.edge(from, own, "");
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
