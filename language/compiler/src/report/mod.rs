//! What each rule of a program reads, writes and requests, and what waits on what.

mod waits;

pub use waits::visit_waits;

use indexmap::IndexSet;
use serde::Serialize;
use std::collections::HashMap;
use std::fmt;
use whip_core::catalogue::Kind;
use whip_core::ir::{Ending, Expr, Program, Request, Rule, Source, Statement, Target};

/// The most rules that one rule's `feeds` names. Naming all would take quadratic space.
const MAX_FED: usize = 16;

/// One rule or table, as it was lowered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RuleLowering {
    pub rule: String,
    /// The facts that its patterns match.
    pub matches: Vec<String>,
    /// The classes, and the `effect kind`s, that its queries read.
    pub queries: Vec<String>,
    pub records: Vec<String>,
    pub consumes: Vec<String>,
    /// Such as `complete result`.
    pub terminals: Vec<String>,
    pub effects: Vec<EffectLowering>,
    pub dependencies: Vec<Dependency>,
    /// The rules that match what it records, or the outcomes of its effects: the first 16.
    pub feeds: Vec<String>,
    /// Whether it feeds more rules than `feeds` names.
    pub feeds_more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EffectLowering {
    /// The effect's position in its rule, from 0. Internal effects take positions and are not listed.
    pub site: u32,
    pub binding: Option<String>,
    pub kind: String,
    /// Such as an agent, a path to one, a coercion, a child workflow or a resource.
    pub target: Option<String>,
}

/// The effect at the site `effect` is requested once the one at `waits_for` has this outcome.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Dependency {
    pub effect: u32,
    pub waits_for: u32,
    /// As in an `after`, such as `times out`.
    pub outcome: &'static str,
}

/// Describes each rule of `program`, in priority order.
pub fn lowering(program: &Program) -> Vec<RuleLowering> {
    // An outcome fact is filed under its family, such as `agent.turn`.
    let mut readers: HashMap<&str, IndexSet<usize>> = HashMap::new();
    for (position, rule) in program.rules.iter().enumerate() {
        for pattern in &rule.patterns {
            let family = pattern.fact.rsplit_once('.').map_or(&*pattern.fact, |(family, _)| family);
            readers.entry(family).or_default().insert(position);
        }
    }
    let describe = |rule: &Rule| {
        let mut lowered = describe(rule);
        let families: IndexSet<&str> =
            rule.requests().map(|request| &*request.family.prefix).collect();
        let written = lowered.records.iter().map(String::as_str).chain(families);
        let fed = written
            .filter_map(|name| readers.get(name))
            .flat_map(|rules| rules.iter().take(MAX_FED + 1));
        let mut fed: Vec<usize> = fed.copied().collect();
        fed.sort_unstable();
        fed.dedup();
        lowered.feeds_more = fed.len() > MAX_FED;
        lowered.feeds =
            fed.iter().take(MAX_FED).map(|at| program.rules[*at].name.to_string()).collect();
        lowered
    };
    program.rules.iter().map(describe).collect()
}

fn describe(rule: &Rule) -> RuleLowering {
    let (mut records, mut consumes, mut terminals) = (Vec::new(), Vec::new(), Vec::new());
    let requests: Vec<&Request> = rule.requests().collect();
    for statement in rule.statements() {
        match statement {
            Statement::Record { class, .. } => records.push(&**class),
            Statement::Consume(position) => consumes.push(&*rule.patterns[*position].fact),
            Statement::Terminal { ending: Ending::Complete, name, .. } => {
                terminals.push(format!("complete {name}"))
            }
            Statement::Terminal { ending: Ending::Fail, name, .. } => {
                terminals.push(format!("fail {name}"))
            }
            Statement::Request(request) => {
                records.extend(request.loaded_class().map(|class| &**class))
            }
            _ => {}
        }
    }
    let listed = requests.iter().filter(|request| !request.internal);
    RuleLowering {
        rule: rule.name.to_string(),
        matches: distinct(rule.patterns.iter().map(|pattern| &*pattern.fact)),
        queries: queries(rule),
        records: distinct(records),
        consumes: distinct(consumes),
        terminals: distinct(terminals.iter().map(String::as_str)),
        effects: listed.map(|request| effect(rule, request, &requests)).collect(),
        dependencies: waits::dependencies(rule),
        ..RuleLowering::default()
    }
}

fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    names.into_iter().collect::<IndexSet<_>>().into_iter().map(String::from).collect()
}

fn queries(rule: &Rule) -> Vec<String> {
    let mut sources = IndexSet::new();
    let mut pending: Vec<&Expr> =
        rule.guards.iter().chain(rule.statements().flat_map(Statement::expressions)).collect();
    pending.reverse();
    while let Some(expr) = pending.pop() {
        if let Some(query) = expr.query() {
            sources.insert(&query.source);
        }
        pending.extend(expr.operands().into_iter().rev());
    }
    let spell = |source: &Source| match source {
        Source::Facts(class) => class.to_string(),
        Source::Effects(kind) => format!("effect kind {kind}"),
    };
    sources.into_iter().map(spell).collect()
}

fn effect(rule: &Rule, request: &Request, all: &[&Request]) -> EffectLowering {
    let target = match &request.target {
        Target::None => None,
        Target::Named(name) => Some(name.to_string()),
        Target::Agent(agent) => Some(path(rule, agent)),
    };
    // An ask's name is on its item.
    let item = all.get(request.site as usize + 1).filter(|_| request.is(Kind::Ask));
    let binding = item.unwrap_or(&request).binding.as_deref().map(String::from);
    EffectLowering { site: request.site, binding, kind: request.kind.to_string(), target }
}

fn path(rule: &Rule, expr: &Expr) -> String {
    match expr {
        Expr::Constant(name) => name.as_str().unwrap_or_default().into(),
        Expr::Fact(position) => {
            rule.patterns[*position].binding.as_deref().unwrap_or_default().into()
        }
        Expr::Field(holder, name) => format!("{}.{name}", path(rule, holder)),
        _ => "outcome".into(),
    }
}

impl RuleLowering {
    fn label(&self, site: u32) -> String {
        let binding = self
            .effects
            .binary_search_by_key(&site, |effect| effect.site)
            .ok()
            .and_then(|at| self.effects[at].binding.clone());
        binding.unwrap_or_else(|| format!("#{site}"))
    }
}

/// A heading, then an indented line for each part that the rule has. Every line ends in a line
/// break.
impl fmt::Display for RuleLowering {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "rule {}", self.rule)?;
        let mut line = |heading: &str, text: String| {
            if text.is_empty() { Ok(()) } else { writeln!(out, "  {heading:9} {text}") }
        };
        line("matches", self.matches.join(", "))?;
        line("queries", self.queries.join(", "))?;
        line("records", self.records.join(", "))?;
        line("consumes", self.consumes.join(", "))?;
        line("ends", self.terminals.join(", "))?;
        for EffectLowering { site, kind, target, .. } in &self.effects {
            let target = target.as_ref().map(|target| format!(" {target}")).unwrap_or_default();
            line("effect", format!("{}: {kind}{target}", self.label(*site)))?;
        }
        for Dependency { effect, waits_for, outcome } in &self.dependencies {
            line(
                "waits",
                format!("{} after {} {outcome}", self.label(*effect), self.label(*waits_for)),
            )?;
        }
        line("feeds", self.feeds.join(", ") + if self.feeds_more { ", …" } else { "" })
    }
}
