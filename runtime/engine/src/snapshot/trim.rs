//! What a kernel's state can do without, as long as no command reaches into its history.

use std::collections::HashSet;
use whip_core::command::Refusal;
use whip_core::event::Event;
use whip_core::ir::{Expr, Program, Source, Statement};
use whip_core::state::{EffectStatus, FactId, Snapshot};

/// Begins the class and the key of each fact that stands for an issue. Such a key is admitted again
/// after a withdrawal, so only the kernel can judge it.
pub(crate) const ISSUE_FACTS: &str = "tracker.issue.";

/// Whether a trimmed state is too little to write or follow this event.
pub fn needs_history(event: &Event) -> bool {
    matches!(
        event,
        Event::Retried { .. }
            | Event::FiringCancelled { .. }
            | Event::Checkpointed { .. }
            | Event::Restored { .. }
            | Event::Revised(_)
    )
}

/// Whether the whole state might give another answer than this refusal from a trimmed one.
pub fn wants_history(refusal: &Refusal) -> bool {
    matches!(refusal, Refusal::UnknownEffect | Refusal::UnknownFiring | Refusal::UnknownCut)
}

/// Leaves out the cuts, the outcome facts that nothing reads, and the keys of consumed facts, which
/// the lifecycle answers for. If no move is ready, a firing
/// with no pending effect never has one again, and goes too unless a query counts its effects.
///
/// `first` is the program of epoch 0.
pub fn trim(state: &mut Snapshot, first: &Program, at_rest: bool) {
    let programs = || state.revisions.iter().map(|revision| &*revision.program).chain([first]);
    let read: HashSet<Source> = programs().flat_map(sources).collect();
    state.cuts.clear();
    state.facts.retain(|fact| read.contains(&Source::Facts(fact.name.clone())));
    let is_live = |id: &FactId| state.facts.binary_search_by_key(id, |fact| fact.id).is_ok();
    state.admitted.retain(|key, id| {
        is_live(id) || key.starts_with(ISSUE_FACTS) || state.withdrawn.contains_key(key)
    });
    if at_rest {
        let needed = state.effects.iter().filter(|effect| {
            !matches!(effect.status, EffectStatus::Settled(_))
                || read.contains(&Source::Effects(effect.request.kind.clone()))
        });
        let open: HashSet<_> = needed.map(|effect| effect.firing).collect();
        let before = state.effects.len();
        state.firings.retain(|firing| open.contains(&firing.id));
        state.effects.retain(|effect| open.contains(&effect.firing));
        state.effects_left_out += (before - state.effects.len()) as u64;
    }
}

/// All that a program's patterns and queries read. Every class counts: recording reads it too.
fn sources(program: &Program) -> Vec<Source> {
    let matched = program.rules.iter().flat_map(|rule| &rule.patterns).map(|it| &it.fact);
    let mut found: Vec<_> =
        program.classes.keys().chain(matched).cloned().map(Source::Facts).collect();
    let mut pending: Vec<&Expr> = program.assertions.iter().map(|it| &it.condition).collect();
    for rule in &program.rules {
        pending.extend(rule.statements().flat_map(Statement::expressions).chain(&rule.guards));
    }
    while let Some(expression) = pending.pop() {
        if let Some(query) = expression.query() {
            found.push(query.source.clone());
        }
        pending.extend(expression.operands());
    }
    found
}
