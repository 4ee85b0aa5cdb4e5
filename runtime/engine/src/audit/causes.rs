//! The commands and moves that can have written an event, and all that each of them writes.

use super::{Audit, explain};
use std::collections::VecDeque;
use whip_core::command::{CancelPolicy, Command};
use whip_core::event::{Block, Commit, Event, Origin};
use whip_core::ir::BODY;
use whip_core::kernel::Kernel;
use whip_core::state::{EffectId, Outcome, Revision, Settled};
use whip_core::time::Millis;
use whip_reference::{Move, Reference};
use whip_store::Entry;

type Written = Result<VecDeque<Event>, String>;

/// How far the system's clock may have been set back while a log was written.
pub(super) const CLOCK_SLACK: Millis = 60_000;

impl Audit<'_> {
    /// What follows `created`.
    pub(super) fn start(&self, started: &Event) -> Written {
        let Event::Started { input } = started.clone() else { unreachable!("it is `started`") };
        let (instance, version) = (self.log.instance.clone(), self.log.version.clone());
        let start = Command::Start { instance, version, input };
        let events = written(Reference::new(self.log.program.clone()), &start, started)?;
        Ok(events.into_iter().skip(1).collect())
    }

    pub(super) fn causes(&self, entry: &Entry) -> Result<Vec<VecDeque<Event>>, String> {
        let (event, now, generation) = (&entry.event, entry.occurred_at, self.generation);
        let run = |command| written(self.oracle.clone(), &command, event);
        let any = |commands: Vec<Command>| {
            let (taken, refused): (Vec<_>, _) =
                commands.into_iter().map(run).partition(Result::is_ok);
            if taken.is_empty() { refused } else { taken }.into_iter().collect()
        };
        let events = match event.clone() {
            Event::Committed(Commit { block, .. }) | Event::Discarded { block, .. } => {
                self.at_its_time(entry, |now| self.commit(&block, now, event))
            }
            Event::AutoFailed(failure) | Event::FailureReported(failure) => {
                self.follow(&Move::Unhandled(failure), now).ok_or_else(|| {
                    format!("{} is of no failure that was due to be reported", explain::name(event))
                })
            }
            Event::Derived { fact, origin: Origin::Admitted(key) } => {
                run(Command::Admit { class: fact.name, value: fact.value, key })
            }
            Event::Withdrawn { key, .. } => run(Command::Withdraw { key }),
            Event::Noticed { effect, name, value } => run(Command::Notify { effect, name, value }),
            Event::RunStarted { effect, provider, worker, .. } => run(Command::Claim {
                effect,
                now: now.saturating_add(CLOCK_SLACK),
                provider,
                worker,
            }),
            Event::Blocked { effect, obstacle } => run(Command::Block { effect, obstacle }),
            Event::Settled { effect, attempt, outcome } => {
                match (self.deadline(effect, &outcome, now), attempt) {
                    (Some(now), _) => run(Command::Tick { now }).map(|all| own_part(all, effect)),
                    (None, Some(attempt)) => {
                        run(Command::Settle { effect, attempt, generation, outcome })
                    }
                    (None, None) => Ok([].into()),
                }
            }
            Event::RunLost { effect, attempt, requeued } => {
                run(Command::Lose { effect, attempt, generation, repeatable: requeued })
            }
            Event::Retried { effect, .. } => {
                self.at_its_time(entry, |now| run(Command::Retry { effect, now }))
            }
            Event::AssertionFailed { .. } => run(Command::Assert),
            Event::Paused => run(Command::Pause),
            Event::Resumed => run(Command::Resume),
            Event::Cancelled => run(Command::Cancel),
            Event::FiringCancelled { firing, reason } => {
                run(Command::CancelFiring { firing, reason })
            }
            Event::Checkpointed { cut } => {
                let restored = cut.strip_prefix("auto-before-");
                let unnumbered = restored.and_then(|it| Some(it.rsplit_once('-')?.0));
                let restores = restored.into_iter().chain(unnumbered);
                let restores = restores.map(|cut| Command::Restore { cut: cut.into() });
                let checkpoint = Command::Checkpoint { cut: cut.clone() };
                let mut causes: Vec<VecDeque<Event>> = any(restores.chain([checkpoint]).collect())?;
                // In a log from store version 2, a repeated restore gives its undo the same name.
                for events in &mut causes {
                    if matches!(events.back(), Some(Event::Restored { cut, .. }) if Some(&**cut) == restored)
                    {
                        events[0] = event.clone();
                    }
                }
                return Ok(causes);
            }
            Event::Revised(Revision { version, program, carry, .. }) => {
                let policies = [CancelPolicy::Keep, CancelPolicy::Queued, CancelPolicy::Running];
                return any(Vec::from(policies.map(|cancel| {
                    let (version, program, carry) =
                        (version.clone(), program.clone(), carry.clone());
                    Command::Revise { version, program, carry, cancel }
                })));
            }
            // No command begins with one of these.
            Event::Created { .. }
            | Event::Started { .. }
            | Event::Forked { .. }
            | Event::Derived { .. }
            | Event::Ended { .. }
            | Event::CancelRequested { .. }
            | Event::Restored { .. } => Ok([].into()),
        };
        Ok(vec![events?])
    }

    fn follow(&self, chosen: &Move, now: Millis) -> Option<VecDeque<Event>> {
        let mut events = vec![];
        self.oracle
            .clone()
            .follow(chosen, now, &mut events)
            .then(|| events.into_iter().map(Event::bare).collect())
    }

    fn commit(&self, block: &Block, now: Millis, event: &Event) -> Written {
        let chosen = match block.id {
            BODY => self
                .program
                .rules
                .iter()
                .position(|rule| rule.name == block.rule)
                .map(|rule| Move::Fire { rule, facts: block.facts.clone() }),
            id => Some(Move::Continue { firing: block.firing, block: id }),
        };
        chosen.and_then(|chosen| self.follow(&chosen, now)).ok_or_else(|| {
            let why = explain::unready(block, &self.oracle, &self.program);
            format!("{} {why}", explain::name(event))
        })
    }

    /// A log keeps when a command was written, and not the `now` that it was given a little before.
    /// A due time or deadline that it set gives that away.
    fn at_its_time(&self, entry: &Entry, derive: impl Fn(Millis) -> Written) -> Written {
        let guessed = derive(entry.occurred_at)?;
        let pairs =
            moments(&entry.event).into_iter().zip(guessed.front().map(moments).unwrap_or_default());
        let mut lags = pairs.map(|(logged, guessed)| logged.saturating_sub(guessed));
        let Some(lag) = lags.find(|lag| *lag != 0) else { return Ok(guessed) };
        let now = entry.occurred_at.saturating_add(lag);
        let is_possible = lag <= CLOCK_SLACK && now >= self.created_at.saturating_sub(CLOCK_SLACK);
        if is_possible { derive(now) } else { Ok(guessed) }
    }

    /// The effect's deadline, if that is what this outcome is of.
    fn deadline(&self, effect: EffectId, outcome: &Outcome, now: Millis) -> Option<Millis> {
        if outcome.status != Settled::TimedOut || &*outcome.summary != "deadline exceeded" {
            return None;
        }
        let pending = self.oracle.pending().into_iter().find(|it| it.request.id == effect)?;
        pending.request.deadline.filter(|deadline| *deadline <= now.saturating_add(CLOCK_SLACK))
    }
}

fn written(mut oracle: Reference, command: &Command, event: &Event) -> Written {
    let mut events = vec![];
    match oracle.execute(command, &mut events) {
        Ok(_) => Ok(events.into()),
        Err(refusal) => Err(format!("{} is not allowed: {refusal}", explain::name(event))),
    }
}

/// A tick's events up to the next effect's. The tick may have come later than this deadline, and
/// so have timed out others in between.
fn own_part(mut events: VecDeque<Event>, id: EffectId) -> VecDeque<Event> {
    let is_next = |event: &Event| matches!(event, Event::Settled { effect, .. } if *effect > id);
    events.truncate(events.iter().position(is_next).unwrap_or(events.len()));
    events
}

fn moments(event: &Event) -> Vec<Millis> {
    match event {
        Event::Committed(commit) => {
            commit.requested.iter().flat_map(|it| [it.deadline, it.due]).flatten().collect()
        }
        Event::Retried { deadline, .. } => Vec::from_iter(*deadline),
        _ => vec![],
    }
}
