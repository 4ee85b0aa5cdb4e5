//! `invoke`: a child is an instance of its own, which each pass of its parent drives until idle.

use crate::Error;
use crate::docket::Place;
use crate::driver::Driver;
use crate::instance::{Identity, Instance, MILESTONE, provenance_of};
use crate::kept::split_version;
use crate::providers::{Answer, targets};
use crate::view::Salvage;
use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use whip_core::Text;
use whip_core::catalogue::{Kind, input};
use whip_core::command::{Command, Refusal};
use whip_core::ir::Program;
use whip_core::state::{InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::job::Job;
use whip_providers::ran::failure;
use whip_store::StoreError;

/// In one pass of the parent, so that a child which never rests cannot starve its siblings.
const ROUNDS: u64 = 1000;

const CHECK_DAMAGED_EVERY: Millis = 2000;

const CANCELLED: &str = "child workflow cancelled";

pub(super) fn drive(
    job: &Job,
    parent: &mut Instance,
    driver: &mut Driver,
) -> Result<Answer, Error> {
    let id = crate::view::child_id(&job.key);
    let place = Some(Place::Child(id.clone()));
    // Opening each of a parent's many children would cost far more than this.
    let has_milestones = |it: &Program| it.classes.contains_key(MILESTONE);
    if driver.worker.is_follower
        && !job.program().children.get(job.target()).is_some_and(has_milestones)
        && driver.store().head(&id)?.is_some_and(|head| head.finished_at.is_none())
        && provenance_of(driver.store(), &id).is_ok_and(|it| !it.ancestors.is_empty())
    {
        return Ok(Answer::Waiting { place, wake: None });
    }
    let mut child = match open_or_start(job, parent, driver) {
        Err(Error::Refused(Refusal::InvalidValue)) => {
            let summary = format!("the input does not fit workflow {}", job.target());
            return Ok(Answer::Ready(failure(summary, "invalid_input")));
        }
        // Its siblings and its parent go on.
        Err(damage @ Error::Unreadable { .. }) => {
            if Salvage::read(driver.store(), &id)?.ending == Some(InstanceStatus::Cancelled) {
                let (status, summary) = (Settled::Cancelled, CANCELLED.into());
                return Ok(Answer::Ready(Outcome { status, summary, value: Value::Null }));
            }
            driver.warn(format!("{damage}; `whip cancel {id}` ends it"));
            return Ok(Answer::Waiting { place, wake: Some(driver.now() + CHECK_DAMAGED_EVERY) });
        }
        child => child?,
    };
    // A follower gives the child turns of its own.
    let wake = match driver.worker.follows() {
        // One that has lost its record of its parent cannot tell that of its end.
        true => child.provenance.ancestors.is_empty().then(|| driver.now() + CHECK_DAMAGED_EVERY),
        false => until_idle(driver, &mut child)?,
    };
    hand_on_milestones(job, &child, parent)?;
    let answer = answer(&child, wake);
    if !child.lifecycle().is_finished() {
        driver.keep_open(child);
    }
    Ok(answer)
}

/// Steps and works by turns, and never sleeps. It gives the moment to drive the child again.
fn until_idle(driver: &mut Driver, child: &mut Instance) -> Result<Option<Millis>, Error> {
    for _ in 0..ROUNDS {
        if driver.descendants.limited {
            break;
        }
        let mut total = std::mem::take(&mut driver.descendants);
        driver.step(child, &mut total)?;
        driver.descendants = total;
        let pass = driver.work(child)?;
        if !pass.moved {
            return Ok(pass.wake);
        }
        driver.descendant_movements += 1;
    }
    Ok(None)
}

fn answer(child: &Instance, wake: Option<Millis>) -> Answer {
    let lifecycle = child.lifecycle();
    let payload = lifecycle.terminal.as_ref().map(|it| it.payload.clone()).unwrap_or_default();
    let (status, summary, value) = match lifecycle.status {
        InstanceStatus::Running | InstanceStatus::Paused => {
            return Answer::Waiting { place: Some(Place::Child(lifecycle.id.clone())), wake };
        }
        InstanceStatus::Completed => (Settled::Completed, "child workflow completed", payload),
        InstanceStatus::Cancelled => (Settled::Cancelled, CANCELLED, Value::Null),
        InstanceStatus::Failed => {
            let fields = Some(payload).filter(|payload| matches!(payload, Value::Object(_)));
            (Settled::Failed, "child workflow failed", fields.unwrap_or_default())
        }
    };
    Answer::Ready(Outcome { status, summary: summary.into(), value })
}

/// The id comes from the effect's key, so a repeat finds the child that is there.
fn open_or_start<'a>(
    job: &Job,
    parent: &mut Instance,
    driver: &mut Driver<'a>,
) -> Result<Instance<'a>, Error> {
    let id = crate::view::child_id(&job.key);
    match driver.take_open(&id) {
        Err(Error::UnknownInstance(_)) => {}
        opened => return opened,
    }
    let input = match job.input::<input::Invoke>().input {
        Value::Null => Value::Object(Default::default()),
        given => given.clone(),
    };
    let child = start(job, job.target(), id, input, driver)?;
    // Whoever ended the `invoke` meanwhile found no child to cancel.
    parent.catch_up()?;
    driver.tidy(parent).map(|()| child)
}

/// Starts the job's child, or a tool of its turn, unless another process just has.
pub(super) fn start<'a>(
    job: &Job,
    workflow: &str,
    id: Text,
    input: Value,
    driver: &Driver<'a>,
) -> Result<Instance<'a>, Error> {
    let program = Arc::new(program_of(job, workflow).ok_or(Refusal::InvalidValue)?);
    let stored = driver.store().program(&job.instance, &job.version)?;
    let source = stored.map(|stored| stored.source).unwrap_or_default();
    let provenance = job.provenance.below(&job.instance);
    let mut identity = Identity::new(id.clone(), provenance, &program, &source);
    identity.version = [&identity.version, split_version(&job.version).1].concat().into();
    match Instance::start_as(identity, driver.environment(), program, &source, input) {
        Err(Error::Store(StoreError::Conflict)) => driver.open(&id),
        started => started.and_then(|child| driver.listen(&child).map(|()| child)),
    }
}

/// The child's program, with the workflows that it can reach and the grants that bind it.
fn program_of(job: &Job, workflow: &str) -> Option<Program> {
    let parent = job.program();
    let below = |program: &Program| {
        // A package's tool is not there, nor any in a program of an earlier release.
        let tools = program.agents.values().flat_map(|agent| &agent.tools);
        let held = tools.filter(|tool| parent.children.contains_key(*tool)).cloned();
        held.chain(targets(program, Kind::Invoke)).collect::<Vec<_>>()
    };
    let mut program = parent.children.get(workflow)?.clone();
    let (mut reached, mut unseen) = (BTreeMap::new(), below(&program));
    while let Some(name) = unseen.pop() {
        if let Entry::Vacant(place) = reached.entry(name) {
            let descendant = parent.children.get(place.key())?;
            unseen.extend(below(descendant));
            place.insert(descendant.clone());
        }
    }
    program.children = reached;
    program.resources.grants = parent.resources.grants.clone();
    // A turn's grants are for its own file tools.
    let own = job.input_if().map(|invoke: input::Invoke| invoke.grants);
    program.resources.grants.extend(own.filter(|grants| !grants.is_empty()));
    Some(program)
}

/// The kernel keeps the first notice of each name, and the facts come oldest first.
fn hand_on_milestones(job: &Job, child: &Instance, parent: &mut Instance) -> Result<(), Error> {
    if !child.lifecycle().program().classes.contains_key(MILESTONE) {
        return Ok(());
    }
    let facts = child.kernel().export().expect("an instance has started").facts;
    parent.transact_seeing(|kernel, sink, lifecycle| {
        let wanted = lifecycle.wants(job);
        for fact in facts.iter().filter(|fact| wanted && &*fact.name == MILESTONE) {
            let name = fact.value.field("name").as_str().unwrap_or_default().into();
            let value = fact.value.field("payload").clone();
            kernel.execute(&Command::Notify { effect: job.id(), name, value }, sink)?;
        }
        Ok(())
    })
}
