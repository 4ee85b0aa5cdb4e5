//! A log or a snapshot with one thing wrong must be refused. No schedule leads to one, so the
//! checks in `replay` and `import` are reached only from here.

// Each damage is one expression, which gives `None` where it does not apply.
#![allow(clippy::unit_arg)]

use std::sync::Arc;
use whip_core::event::{Block, Event, Fault, Unhandled};
use whip_core::ir::{BODY, Program};
use whip_core::kernel::Kernel;
use whip_core::state::{Effect, EffectStatus, FactId, Settled, Snapshot};
use whip_engine::snapshot::trim;
use whip_optimized::Optimized;
use whip_reference::Reference;

type NewKernel = fn(Arc<Program>) -> Box<dyn Kernel>;

/// Damage is tried on our own two kernels only, since how much a kernel must refuse is no part of the
/// language.
const KERNELS: [(&str, NewKernel); 2] = [
    ("reference", |program| Box::new(Reference::new(program))),
    ("optimized", |program| Box::new(Optimized::new(program))),
];

/// The position of the first kernel that must refuse. The oracle checks less than the other.
#[derive(Clone, Copy)]
enum RefusedBy {
    Both,
    OnlyOptimized,
}
use RefusedBy::{Both, OnlyOptimized};

/// What stands in place of an event, if the damage applies to it. Its last must be refused.
type EventDamage = fn(&Event) -> Option<Vec<Event>>;

const EVENTS: [(&str, RefusedBy, EventDamage); 12] = [
    ("a second creation", Both, |event| {
        matches!(event, Event::Created { .. }).then(|| vec![event.clone(); 2])
    }),
    ("a firing out of turn", Both, |event| in_body(event, |block| Some(block.firing += 1))),
    ("a firing on no fact", Both, |event| in_body(event, |it| Some(*it.facts.first_mut()? = 0))),
    ("a firing on a fact too many", Both, |event| {
        in_body(event, |block| Some(block.facts.push(*block.facts.first()?)))
    }),
    ("a block that runs twice", Both, |event| {
        let Event::Committed(commit) = event else { return None };
        let (block, subject) = (commit.block.clone(), "damage".into());
        let again = Event::Discarded { block, subject, fault: Fault::Overflow, statement: None };
        (commit.block.id != BODY).then(|| vec![event.clone(), again])
    }),
    ("a fact out of turn", Both, |event| {
        changed(
            event,
            |it| if let Event::Derived { fact, .. } = it { Some(fact.id += 1) } else { None },
        )
    }),
    ("an effect out of turn", OnlyOptimized, |event| {
        changed(event, |it| match it {
            Event::Committed(commit) => Some(commit.requested.first_mut()?.id += 1),
            _ => None,
        })
    }),
    ("a run out of turn", OnlyOptimized, |event| {
        changed(event, |it| match it {
            Event::RunStarted { attempt, .. } => Some(*attempt += 1),
            _ => None,
        })
    }),
    ("an effect that settles twice", OnlyOptimized, |event| {
        matches!(event, Event::Settled { .. }).then(|| vec![event.clone(); 2])
    }),
    ("the failure of a pending effect", OnlyOptimized, |event| {
        let Event::Committed(commit) = event else { return None };
        let (effect, rule) = (commit.requested.first()?.id, commit.block.rule.clone());
        let failure = Unhandled { effect, rule, binding: "damage".into(), status: Settled::Failed };
        Some(vec![event.clone(), Event::AutoFailed(failure)])
    }),
    ("a fork of another instance", OnlyOptimized, |event| {
        in_fork(event, |state| state.timeline.instance = "damage".into())
    }),
    ("a fork in a later generation", OnlyOptimized, |event| {
        in_fork(event, |state| state.timeline.generation += 1)
    }),
];

/// `None` if the damage does not apply to the state.
type StateDamage = fn(&mut Snapshot) -> Option<()>;

const STATES: [(&str, RefusedBy, StateDamage); 8] = [
    ("an unknown version", Both, |state| Some(state.snapshot_version = 0)),
    ("an epoch with no revision", Both, |state| Some(state.timeline.epoch += 1)),
    ("the admission of no fact", Both, |state| {
        Some(*state.admitted.values_mut().next()? = FactId::MAX)
    }),
    ("a firing of no rule", Both, |state| Some(state.firings.first_mut()?.rule = "no rule".into())),
    ("a firing without its facts", Both, |state| state.firings.first_mut()?.facts.pop().map(drop)),
    ("an effect from no site", Both, |state| Some(state.effects.first_mut()?.request.site = 9999)),
    ("a fact twice", OnlyOptimized, |state| Some(state.facts.push(state.facts.last()?.clone()))),
    ("an effect twice", OnlyOptimized, |state| {
        Some(state.effects.push(state.effects.last()?.clone()))
    }),
];

fn changed(event: &Event, change: impl Fn(&mut Event) -> Option<()>) -> Option<Vec<Event>> {
    let mut event = event.clone();
    change(&mut event).map(|()| vec![event])
}

fn in_body(event: &Event, change: fn(&mut Block) -> Option<()>) -> Option<Vec<Event>> {
    changed(event, |event| match event {
        Event::Committed(commit) if commit.block.id == BODY => change(&mut commit.block),
        _ => None,
    })
}

fn in_fork(event: &Event, change: fn(&mut Snapshot)) -> Option<Vec<Event>> {
    changed(
        event,
        |it| if let Event::Forked { state, .. } = it { Some(change(state)) } else { None },
    )
}

/// Damages the first event that each kind of damage applies to.
pub(super) fn check_log(first: &Arc<Program>, log: &[Event]) -> Result<(), String> {
    for (what, refused_by, damage) in EVENTS {
        let found = log.iter().enumerate().find_map(|(at, event)| Some((at, damage(event)?)));
        let Some((at, instead)) = found else { continue };
        for (name, new) in &KERNELS[refused_by as usize..] {
            let mut kernel = new(first.clone());
            if log[..at].iter().chain(&instead).all(|event| kernel.replay(event).is_ok()) {
                return Err(format!("the {name} kernel replays {what}, at event {}", at + 1));
            }
        }
    }
    Ok(())
}

/// A state without its history, as the runtime stores one, is no damage: it must come back whole.
pub(super) fn check_state(first: &Arc<Program>, state: &Snapshot) -> Result<(), String> {
    let mut trimmed = state.clone();
    trim(&mut trimmed, first, true);
    let is_pending = |effect: &&Effect| !matches!(effect.status, EffectStatus::Settled(_));
    for (name, new) in KERNELS {
        let mut kernel = new(first.clone());
        let is_whole = kernel.import(&trimmed).is_ok()
            && kernel.export().as_ref() == Some(&trimmed)
            && kernel.pending().iter().eq(trimmed.effects.iter().filter(is_pending));
        if !is_whole {
            return Err(format!("the {name} kernel does not take back a trimmed state"));
        }
    }
    for (what, refused_by, damage) in STATES {
        let mut damaged = trimmed.clone();
        for (name, new) in
            damage(&mut damaged).map_or(&[][..], |()| &KERNELS[refused_by as usize..])
        {
            if new(first.clone()).import(&damaged).is_ok() {
                return Err(format!("the {name} kernel imports a state with {what}"));
            }
        }
    }
    Ok(())
}
