//! Keeps an instance's `tracker.issue.*` facts equal to the tracker.
//!
//! An issue has one admission key for each fact, so a rule fires on it once however often the fact
//! is withdrawn and admitted again.

use super::Unit;
use crate::Error;
use crate::instance::Instance;
use crate::view::Lifecycle;
use std::collections::{HashMap, HashSet};
use whip_core::command::Command;
use whip_core::ir::Type;
use whip_core::state::{InstanceStatus, Snapshot};
use whip_core::time::Millis;
use whip_providers::shape::shaped;
use whip_store::workspace::{Issue, IssueStatus, Workspace};

const READY: &str = "tracker.issue.ready";
const CLOSED: &str = "tracker.issue.closed";

pub(crate) fn refresh_issues(
    instance: &mut Instance,
    workspace: &Workspace,
    now: Millis,
) -> Result<(), Error> {
    let watched = &instance.lifecycle().program().resources.watched_trackers;
    if watched.is_empty() || instance.lifecycle().status != InstanceStatus::Running {
        return Ok(());
    }
    let Some(tracker) = workspace.existing_tracker()? else { return Ok(()) };
    let mut issues = vec![];
    for queue in watched {
        issues.extend(tracker.list(Some(queue), now)?);
    }
    issues.sort_by_key(|issue| issue.number);
    instance.transact_seeing(|kernel, sink, lifecycle| {
        let state = kernel.export().expect("an instance has started");
        for class in [READY, CLOSED].into_iter().filter(|_| !lifecycle.is_finished()) {
            for command in changes(class, &units(class, &issues, lifecycle), &state) {
                kernel.execute(&command, sink)?;
            }
        }
        Ok(())
    })
}

/// The facts of one class that should be live, in filing order.
fn units(class: &str, issues: &[Issue], lifecycle: &Lifecycle) -> Vec<Unit> {
    let (program, ty) = (lifecycle.program(), Type::Class(class.into()));
    let unit = |issue: &Issue| {
        let mut issue = issue.clone();
        // The instance's own claim changes nothing that its rules see.
        issue.claim.take_if(|claim| *claim.holder == *lifecycle.id);
        let holds =
            if class == READY { issue.is_ready() } else { issue.status == IssueStatus::Closed };
        (holds && program.classes.contains_key(class)).then(|| Unit {
            class: class.into(),
            value: shaped(program, &ty, &issue.to_json()),
            key: format!("{class}:{}", issue.id()).into(),
        })
    };
    issues.iter().filter_map(unit).collect()
}

/// Rules match the oldest fact first. So from the first fact that is new, changed or out of order,
/// every later one is admitted afresh.
fn changes(class: &str, wanted: &[Unit], state: &Snapshot) -> Vec<Command> {
    let facts = state.facts.iter().filter(|fact| &*fact.name == class);
    let facts: HashMap<_, _> = facts.map(|fact| (fact.id, fact)).collect();
    let live = |key| facts.get(state.admitted.get(key)?);
    let consumed = |key| {
        state.admitted.contains_key(key)
            && live(key).is_none()
            && !state.withdrawn.contains_key(key)
    };
    let wanted: Vec<_> = wanted.iter().filter(|unit| !consumed(&unit.key)).collect();
    let mut last = 0;
    let in_place = wanted.iter().take_while(|unit| {
        live(&unit.key).is_some_and(|fact| {
            fact.value == unit.value && std::mem::replace(&mut last, fact.id) < fact.id
        })
    });
    let kept: HashSet<_> = in_place.map(|unit| &unit.key).collect();
    let stale = state.admitted.keys().filter(|key| live(key).is_some() && !kept.contains(key));
    let withdrawals = stale.map(|key| Command::Withdraw { key: key.clone() });
    withdrawals.chain(wanted[kept.len()..].iter().map(|unit| unit.admission())).collect()
}
