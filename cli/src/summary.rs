//! An instance at a glance, as `status`, `dev`, `step` and `worker` print it.

use crate::output::counted;
use whip_core::state::InstanceStatus;
use whip_engine::instance::Outlook;
use whip_engine::view::{DIAGNOSTICS_KEPT, Lifecycle};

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
    let statuses = lifecycle.timeline.effect_counts();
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
    for diagnostic in lifecycle.diagnostics.iter().take(DIAGNOSTICS_KEPT) {
        row("diagnostic", format!("{}: {}", diagnostic.code, diagnostic.message));
    }
    let diagnostics = lifecycle.diagnostics.len() + lifecycle.diagnostics_left_out;
    if let Some(more @ 1..) = diagnostics.checked_sub(DIAGNOSTICS_KEPT) {
        row("diagnostic", format!("and {more} more"));
    }
    rows
}

/// The same, with the standing of an instance that has not finished after its status.
pub fn with_standing(lifecycle: &Lifecycle, outlook: &Outlook) -> Vec<[String; 2]> {
    let mut rows = rows(lifecycle);
    if !lifecycle.is_finished() {
        rows.insert(3, ["standing".into(), outlook.to_string()]);
    }
    rows
}

/// Why the instance failed, if it did.
pub fn failure(lifecycle: &Lifecycle) -> Option<String> {
    let declared = lifecycle.terminal.as_ref().filter(|t| t.status == InstanceStatus::Failed);
    let declared = declared.map(|t| format!("{} {}", t.name, t.payload.to_plain()));
    declared.or_else(|| lifecycle.failure.clone())
}
