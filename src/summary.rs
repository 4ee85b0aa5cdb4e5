//! An instance at a glance, as `status`, `dev`, `step` and `worker` print it.

use crate::output::counted;
use std::collections::BTreeMap;
use whip_core::state::InstanceStatus;
use whip_runtime::view::Lifecycle;

/// `whip diagnostics` has them all.
const DIAGNOSTICS_SHOWN: usize = 5;

/// Labels and their values.
pub fn rows(lifecycle: &Lifecycle) -> Vec<[String; 2]> {
    let mut rows = vec![];
    let mut row = |label: &str, value: String| rows.push([label.into(), value]);
    row("workflow", lifecycle.program().workflow.to_string());
    row("instance", lifecycle.id.to_string());
    row("status", lifecycle.status.name().into());
    if let Some(reason) = failure(lifecycle) {
        row("reason", reason);
    } else if let Some(terminal) = &lifecycle.terminal {
        row("result", format!("{} {}", terminal.name, terminal.payload.to_plain()));
    }
    let mut statuses: BTreeMap<&str, usize> = BTreeMap::new();
    for effect in lifecycle.timeline.effects() {
        *statuses.entry(effect.status).or_default() += 1;
    }
    if !statuses.is_empty() {
        let counts = statuses.iter().map(|(status, count)| format!("{count} {status}"));
        row("effects", counts.collect::<Vec<_>>().join(", "));
    }
    if let Some(obstacle) = lifecycle.timeline.effects().find_map(|e| e.policy_block.as_ref()) {
        row("blocked", obstacle.detail.to_string());
    }
    let questions = lifecycle.timeline.open_questions().count() as u64;
    if questions > 0 && !lifecycle.is_finished() {
        row("asking", format!("{}; see `whip inbox`", counted(questions, "question")));
    }
    for diagnostic in lifecycle.diagnostics.iter().take(DIAGNOSTICS_SHOWN) {
        row("diagnostic", format!("{}: {}", diagnostic.code, diagnostic.message));
    }
    if let Some(more @ 1..) = lifecycle.diagnostics.len().checked_sub(DIAGNOSTICS_SHOWN) {
        row("diagnostic", format!("and {more} more"));
    }
    rows
}

/// Why the instance failed, if it did.
pub fn failure(lifecycle: &Lifecycle) -> Option<String> {
    let declared = lifecycle.terminal.as_ref().filter(|t| t.status == InstanceStatus::Failed);
    let declared = declared.map(|t| format!("{} {}", t.name, t.payload.to_plain()));
    declared.or_else(|| lifecycle.failure.clone())
}
