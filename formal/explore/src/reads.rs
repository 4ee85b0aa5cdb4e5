//! What a program can see of a state, and what it can only get from outside.

use std::collections::{BTreeMap, BTreeSet};
use whip_core::Text;
use whip_core::ir::Request;
use whip_core::ir::{Expr, Program, Rule, Source, Statement, Type};
use whip_core::state::Snapshot;

#[derive(Default)]
pub struct Reads {
    /// For each name of a fact that anything reads, the rules that match it.
    pub facts: BTreeMap<Text, Vec<usize>>,
    /// The kinds of effect that a query counts.
    pub effects: BTreeSet<Text>,
    /// Whether it can tell a queued effect from a running one.
    pub runs: bool,
    /// The facts that can come at any moment: signals, messages, issues and those of `@external`.
    outside: BTreeSet<Text>,
}

impl Reads {
    pub fn of(program: &Program) -> Self {
        let mut reads = Self::default();
        let assertions = program.assertions.iter().map(|assertion| &assertion.condition);
        for expr in parts(program.rules.iter().flat_map(expressions).chain(assertions)) {
            match expr {
                Expr::Count(query) | Expr::Aggregate(_, query, _) => match &query.source {
                    Source::Facts(name) => _ = reads.facts.entry(name.clone()).or_default(),
                    Source::Effects(kind) => _ = reads.effects.insert(kind.clone()),
                },
                Expr::Constant(value) => {
                    reads.runs |= matches!(value.as_str(), Some("queued" | "running"))
                }
                _ => {}
            }
        }
        let inputs = program.inputs.iter().map(|input| &input.ty);
        let inputs = inputs.filter_map(|ty| if let Type::Class(it) = ty { Some(it) } else { None });
        let mut own: BTreeSet<&Text> = inputs.chain(rows(program)).collect();
        own.extend(program.rules.iter().flat_map(recorded));
        for (position, rule) in program.rules.iter().enumerate() {
            let external = rule.tags.iter().any(|tag| &**tag == "external");
            for name in rule.patterns.iter().map(|pattern| &pattern.fact) {
                reads.facts.entry(name.clone()).or_default().push(position);
                if external && !name.contains('.') && !own.contains(name) {
                    reads.outside.insert(name.clone());
                }
            }
        }
        let admitted = |name: &&Text| {
            name.starts_with("message.")
                || name.starts_with("tracker.issue.")
                || program.resources.signals.contains(*name)
        };
        reads.outside.extend(program.classes.keys().filter(admitted).cloned());
        reads
    }

    /// Whether a fact from outside could wake a rule: one that reads such facts, and has a fact
    /// for each of its other patterns. Its guards are not looked at.
    pub fn awaits_outside(&self, program: &Program, state: &Snapshot) -> bool {
        program.rules.iter().any(|rule| {
            let has = |name: &Text| state.facts.iter().any(|fact| fact.name == *name);
            let mut matched = rule.patterns.iter().map(|pattern| &pattern.fact);
            needs(rule, rule.guards.iter()).any(|name| self.outside.contains(name))
                && matched.all(|name| self.outside.contains(name) || has(name))
        })
    }

    /// The rules that outside input could make ready, directly or through other rules.
    pub fn swayed_from_outside<'a>(&'a self, program: &'a Program) -> BTreeSet<&'a Text> {
        let mut facts: BTreeSet<&Text> = self.outside.iter().chain(rows(program)).collect();
        let mut swayed = BTreeSet::new();
        while let Some(rule) = program.rules.iter().find(|rule| {
            !swayed.contains(&rule.name)
                && needs(rule, expressions(rule)).any(|it| facts.contains(it))
        }) {
            swayed.insert(&rule.name);
            facts.extend(recorded(rule));
            for statement in rule.statements() {
                match statement {
                    Statement::Consume(pattern) => _ = facts.insert(&rule.patterns[*pattern].fact),
                    Statement::Request(request) => {
                        let prefixes = [&*request.family.prefix, "effect.", "human.answer."];
                        let left = |name: &&Text| prefixes.iter().any(|it| name.starts_with(it));
                        facts.extend(self.facts.keys().filter(left).chain([&request.kind]));
                    }
                    _ => {}
                }
            }
        }
        swayed
    }
}

fn expressions(rule: &Rule) -> impl Iterator<Item = &Expr> {
    rule.guards.iter().chain(rule.statements().flat_map(Statement::expressions))
}

/// The expressions, and all those inside them.
fn parts<'a>(roots: impl Iterator<Item = &'a Expr>) -> impl Iterator<Item = &'a Expr> {
    let mut pending: Vec<&Expr> = roots.collect();
    std::iter::from_fn(move || pending.pop().inspect(|next| pending.extend(next.operands())))
}

/// The facts that the rule matches, and the facts and kinds of effect that the expressions count.
fn needs<'a>(
    rule: &'a Rule,
    exprs: impl Iterator<Item = &'a Expr>,
) -> impl Iterator<Item = &'a Text> {
    let counted = parts(exprs).filter_map(|expr| {
        let (Source::Facts(name) | Source::Effects(name)) = &expr.query()?.source;
        Some(name)
    });
    rule.patterns.iter().map(|pattern| &pattern.fact).chain(counted)
}

fn recorded(rule: &Rule) -> impl Iterator<Item = &Text> {
    rule.statements().filter_map(|statement| match statement {
        Statement::Record { class, .. } => Some(class),
        _ => None,
    })
}

/// The classes whose facts an import or a `-> each` brings in.
fn rows(program: &Program) -> impl Iterator<Item = &Text> {
    program.rules.iter().flat_map(Rule::requests).filter_map(Request::loaded_class)
}
