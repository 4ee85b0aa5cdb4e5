//! What a program can see of a state, and what it can only get from outside.

use std::collections::{BTreeMap, BTreeSet};
use whip_core::Text;
use whip_core::ir::{Expr, Program, Rule, Source, Statement};
use whip_core::standing::{loaded, needs, outside, parts, recorded};

#[derive(Default)]
pub struct Reads {
    /// For each name of a fact that anything reads, the rules that match it.
    pub facts: BTreeMap<Text, Vec<usize>>,
    /// The kinds of effect that a query counts.
    pub effects: BTreeSet<Text>,
    /// Whether it can tell a queued effect from a running one.
    pub runs: bool,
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
        for (position, rule) in program.rules.iter().enumerate() {
            for pattern in &rule.patterns {
                reads.facts.entry(pattern.fact.clone()).or_default().push(position);
            }
        }
        reads
    }

    /// The rules that outside input could make ready, directly or through other rules.
    pub fn swayed_from_outside<'a>(&'a self, program: &'a Program) -> BTreeSet<&'a Text> {
        let mut facts = outside(program);
        facts.extend(loaded(program));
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
