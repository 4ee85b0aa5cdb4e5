//! Keeps an instance's `tracker.issue.*` facts equal to the tracker.
//!
//! An issue has one admission key for each fact, so a rule fires on it once however often the fact
//! is withdrawn and admitted again. An instance that stays open reads only the issues that changed.

use crate::Error;
use crate::docket::Issues;
use crate::instance::Instance;
use crate::view::Lifecycle;
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use whip_core::Text;
use whip_core::command::{Command, Refusal};
use whip_core::ir::Type;
use whip_core::kernel::{Kernel, Sink};
use whip_core::state::{InstanceStatus, Snapshot};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::shape::shaped;
use whip_store::workspace::{Issue, IssueStatus, Tracker, Workspace, issue_id, issue_number};

const READY: &str = "tracker.issue.ready";
const CLOSED: &str = "tracker.issue.closed";

/// A fact's class, and its issue's number.
type Subject = (&'static str, i64);

pub(crate) fn refresh_issues(
    instance: &mut Instance,
    workspace: &Workspace,
    now: Millis,
) -> Result<(), Error> {
    loop {
        let program = instance.lifecycle().program().clone();
        let watched = &program.resources.watched_trackers;
        if watched.is_empty() || instance.lifecycle().status != InstanceStatus::Running {
            return Ok(());
        }
        let known = instance.docket().issues.take();
        let Some(tracker) = workspace.existing_tracker()? else {
            let revisions = watched.iter().map(|name| (name.clone(), 0)).collect();
            instance.docket().issues = Some(Issues { revisions, ..Issues::default() });
            return Ok(());
        };
        let mut wanted = BTreeMap::new();
        let mut issues = known.filter(|it| it.is_read).unwrap_or_else(|| {
            let admitted = admitted(&instance.kernel().export().expect("an instance has started"));
            wanted.extend(admitted.keys().map(|subject| (*subject, None)));
            Issues { admitted, ..Issues::default() }
        });
        for issue in changed(&mut issues, watched, tracker, now)? {
            let expiry = issue.claim.as_ref().and_then(|claim| claim.expires_at);
            issues.expiries.extend(expiry.map(|at| (at, issue.number)));
            for class in [READY, CLOSED] {
                wanted.insert((class, issue.number), fact(class, &issue, instance.lifecycle()));
            }
        }
        wanted.retain(|subject, value| issues.admitted.get(subject) != value.as_ref());
        for (subject, value) in &wanted {
            match value {
                Some(value) => issues.admitted.insert(*subject, value.clone()),
                None => issues.admitted.remove(subject),
            };
        }
        // A second try follows another process's append, and then all must be worked out afresh.
        let is_first_try = Cell::new(true);
        let is_done = instance.transact(|kernel, sink| {
            let apply = || apply(&wanted, &issues.admitted, kernel, sink);
            Ok(is_first_try.replace(false).then(apply).transpose()?.is_some())
        })?;
        if is_done {
            instance.docket().issues = Some(issues);
            return Ok(());
        }
    }
}

/// When a claim next runs out, by the caller's clock.
pub(crate) fn next_expiry(
    issues: &Issues,
    workspace: &Workspace,
    now: Millis,
) -> Result<Option<Millis>, Error> {
    let Some((at, _)) = issues.expiries.first() else { return Ok(None) };
    Ok(Some(at.saturating_add(now - workspace.tracker()?.now(now)?)))
}

/// The issues that may differ from when they were last read.
fn changed<'a>(
    issues: &mut Issues,
    watched: impl IntoIterator<Item = &'a Text>,
    tracker: &Tracker,
    now: Millis,
) -> Result<Vec<Issue>, Error> {
    let mut changed = vec![];
    if !issues.expiries.is_empty() {
        let later = issues.expiries.split_off(&(tracker.now(now)?, i64::MAX));
        for (_, number) in std::mem::replace(&mut issues.expiries, later) {
            changed.extend(tracker.show(&issue_id(number), now)?);
        }
    }
    for name in watched {
        let revision = tracker.revision(name)?;
        match issues.revisions.insert(name.clone(), revision) {
            Some(seen) if seen == revision => {}
            Some(seen) => changed.extend(tracker.changed_since(name, seen, now)?),
            None => changed.extend(tracker.list(Some(name), now)?),
        }
    }
    issues.is_read = true;
    Ok(changed)
}

/// The fact of this class that the issue should have.
fn fact(class: &str, issue: &Issue, lifecycle: &Lifecycle) -> Option<Value> {
    let (program, mut issue) = (lifecycle.program(), issue.clone());
    // The instance's own claim changes nothing that its rules see.
    issue.claim.take_if(|claim| *claim.holder == *lifecycle.id);
    let holds = if class == READY { issue.is_ready() } else { issue.status == IssueStatus::Closed };
    (holds && program.classes.contains_key(class))
        .then(|| shaped(program, &Type::Class(class.into()), &issue.to_json()))
}

/// The live facts of issues. One that is out of order is given as null, which no issue equals.
fn admitted(state: &Snapshot) -> BTreeMap<Subject, Value> {
    let facts: HashMap<_, _> = state.facts.iter().map(|fact| (fact.id, fact)).collect();
    let live = state.admitted.iter().filter_map(|(key, id)| {
        let (class, issue) = key.split_once(':')?;
        let class = [READY, CLOSED].into_iter().find(|it| *it == class)?;
        Some(((class, issue_number(issue)?), facts.get(id)?))
    });
    let mut last = ("", 0);
    let in_order = live.collect::<BTreeMap<_, _>>().into_iter().map(|(subject, fact)| {
        let follows = last.0 != subject.0 || last.1 < fact.id;
        last = (subject.0, fact.id);
        (subject, if follows { fact.value.clone() } else { Value::Null })
    });
    in_order.collect()
}

/// Rules match the oldest fact first. So from the first fact that is new or changed, every later
/// one is admitted afresh. The kernel passes over a key whose fact a rule has consumed.
fn apply(
    changes: &BTreeMap<Subject, Option<Value>>,
    all: &BTreeMap<Subject, Value>,
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
) -> Result<(), Refusal> {
    // Says whether it admitted a fact.
    let mut renew = |(class, number): Subject, value: Option<&Value>| {
        let (key, mut events) = (Text::from(format!("{class}:{}", issue_id(number))), vec![]);
        kernel.execute(&Command::Withdraw { key: key.clone() }, sink)?;
        if let Some(value) = value.cloned() {
            kernel.execute(&Command::Admit { class: class.into(), value, key }, &mut events)?;
        }
        Ok(events.into_iter().map(|event| sink.event(event)).count() > 0)
    };
    for class in [READY, CLOSED] {
        let end = (class, i64::MAX);
        let own = changes.range((class, i64::MIN)..end);
        for (subject, _) in own.clone().filter(|(_, value)| value.is_none()) {
            renew(*subject, None)?;
        }
        for (subject, value) in own.filter(|(_, value)| value.is_some()) {
            if renew(*subject, value.as_ref())? {
                for (later, value) in all.range(*subject..end).skip(1) {
                    renew(*later, Some(value))?;
                }
                break;
            }
        }
    }
    Ok(())
}
