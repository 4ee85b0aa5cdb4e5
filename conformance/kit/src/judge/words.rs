//! Events and replies in words, and links to the rules that call for them.

use super::answer::{Said, Told};
use whip_core::command::Reply;
use whip_core::event::{Block, Commit, Event};
use whip_core::ir::BODY;
use whip_core::semantic_rule::SemanticRule;
use whip_core::value::Value;
use whip_engine::lockstep::{abridged, brief, tag, to_json};
use whip_reference::Reference;

/// What comes before a rule's name in a link to it.
pub const RULE_LINK: &str = "docs/implementer/semantics.md#";

/// A report with more links than this would point at nothing.
const MOST_LINKS: usize = 4;

/// A line for each rule, each with a line break before it.
pub fn links(rules: impl IntoIterator<Item = SemanticRule>) -> String {
    let mut lines = vec![];
    for line in rules.into_iter().map(|rule| format!("\nsee {RULE_LINK}{}", rule.name())) {
        if !lines.contains(&line) && lines.len() < MOST_LINKS {
            lines.push(line);
        }
    }
    lines.concat()
}

/// The rules that the oracle applied between two states. Those that nearly every move applies come
/// last.
pub fn applied(before: &Reference, after: &Reference) -> Vec<SemanticRule> {
    use SemanticRule::*;
    let all = SemanticRule::ALL.iter().copied();
    let mut rules: Vec<_> = all.filter(|it| after.exercised(*it) > before.exercised(*it)).collect();
    rules.retain(|rule| !matches!(rule, Priority | Refract));
    rules.sort_by_key(|rule| matches!(rule, Fire | Continue | Fit | Collection));
    rules
}

pub(super) fn value(it: &Value) -> String {
    abridged(&it.to_plain().to_string())
}

/// What an event does, as it would follow "must".
pub(super) fn event(told: Option<&Told>) -> String {
    let Some(told) = told else { return "write no more events".into() };
    match told {
        Told::Plain(Event::Committed(it)) => commit(it),
        Told::Plain(Event::Discarded { block, fault, .. }) => {
            format!("discard {}, because {fault}", place(block))
        }
        Told::Plain(Event::Derived { fact, .. }) => {
            format!("add fact {}, {} {}", fact.id, fact.name, value(&fact.value))
        }
        Told::Plain(Event::Settled { effect, outcome, .. }) => {
            let (status, summary) = (outcome.status.name(), abridged(&outcome.summary));
            let result = value(&outcome.value);
            format!("settle effect {effect} as {status}, with the summary {summary:?} and {result}")
        }
        Told::Plain(Event::RunStarted { effect, attempt, .. }) => {
            format!("start run {attempt} of effect {effect}")
        }
        Told::Plain(Event::AssertionFailed { assertion }) => {
            format!("report that assertion {assertion}, counted from 0, is false")
        }
        _ => format!("write the event `{}`", tag(&to_json(told))),
    }
}

fn place(Block { rule, id, .. }: &Block) -> String {
    if *id == BODY { format!("the body of `{rule}`") } else { format!("block {id} of `{rule}`") }
}

fn commit(Commit { block, recorded, consumed, requested, terminal, .. }: &Commit) -> String {
    let consumed = consumed.iter().map(|id| format!("consume fact {id}"));
    let recorded = recorded.iter().map(|it| format!("record {} {}", it.name, value(&it.value)));
    let requested = requested.iter().map(|it| format!("request {} {}", it.kind, value(&it.input)));
    let ended = terminal.iter().map(|it| format!("end with {} {}", it.name, value(&it.payload)));
    let parts: Vec<_> = consumed.chain(recorded).chain(requested).chain(ended).collect();
    match parts.is_empty() {
        true => format!("commit {}, and change nothing", place(block)),
        false => abridged(&format!("commit {}: {}", place(block), parts.join("; "))),
    }
}

pub(super) fn reply(said: &Said) -> String {
    match said {
        Said::Stepped(step) if step.at_rest => "reply that no move is left".into(),
        Said::Stepped(_) => "reply that the limit has held a move back".into(),
        Said::Plain(Reply::Asserted(all)) => format!("reply that the assertions are {all:?}"),
        Said::Plain(other) => format!("reply {}", brief(other)),
    }
}
