//! The WhippleScript oracle: `docs/semantics.md`, function by function.
//!
//! It uses nested loops and keeps no cache. A rule only reads the state and returns events; the
//! fold in `fold.rs` is the one place where the state changes.

mod arithmetic;
mod awaits;
mod commit;
mod compare;
mod effects;
mod eval;
mod fit;
mod fold;
mod lifecycle;
mod outside;
mod revisions;
mod settle;
mod snapshot;
mod state;
mod step;
mod timelines;

#[doc(hidden)]
pub use {compare::equal, compare::order, step::Move};

use state::State;
use std::cell::Cell;
use std::sync::Arc;
use whip_core::command::{Command, Progress, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, InstanceStatus, Snapshot};
use whip_core::time::Millis;

/// What a command writes, or why it is refused.
type Written = Result<Vec<Event>, Refusal>;

/// The oracle. Cloning it takes constant time.
#[derive(Clone)]
pub struct Reference {
    state: State,
    /// How often each semantic rule has applied. No rule reads it.
    tally: [Cell<u64>; SemanticRule::ALL.len()],
}

impl Reference {
    /// An instance of `program` that has not started.
    pub fn new(program: Arc<Program>) -> Self {
        Self { state: State::new(program), tally: std::array::from_fn(|_| Cell::new(0)) }
    }

    /// How often `rule` has applied in this kernel.
    #[doc(hidden)]
    pub fn exercised(&self, rule: SemanticRule) -> u64 {
        self.tally[rule as usize].get()
    }

    /// Every move that the language allows now. A step takes the first.
    #[doc(hidden)]
    pub fn allowed(&self) -> Vec<Move> {
        self.priority().collect()
    }

    /// The move that a step would take.
    #[doc(hidden)]
    pub fn preferred(&self) -> Option<Move> {
        self.priority().next()
    }

    /// Makes the given move, and says whether it was allowed. If not, nothing happens.
    #[doc(hidden)]
    pub fn follow(&mut self, chosen: &Move, now: Millis, sink: &mut dyn Sink) -> bool {
        let allowed = self.priority().any(|candidate| candidate == *chosen);
        if allowed {
            self.write(self.make(chosen, now), sink);
        }
        allowed
    }

    fn note(&self, rule: SemanticRule) {
        self.tally[rule as usize].update(|count| count + 1);
    }

    /// Notes the rule if its condition is true, and passes the condition on.
    fn noting(&self, rule: SemanticRule, applies: bool) -> bool {
        if applies {
            self.note(rule);
        }
        applies
    }

    fn refuse(&self, rule: SemanticRule, applies: bool, refusal: Refusal) -> Result<(), Refusal> {
        if self.noting(rule, applies) { Err(refusal) } else { Ok(()) }
    }

    /// Adds the events of a rule that sees the state as it will be once `events` are written.
    fn then(&self, events: &mut Vec<Event>, rule: impl FnOnce(&Self) -> Vec<Event>) {
        let mut later = self.clone();
        later.write(events.clone(), &mut vec![]);
        events.extend(rule(&later));
        self.tally.iter().zip(later.tally).for_each(|(count, later)| count.set(later.get()));
    }

    fn write(&mut self, events: Vec<Event>, sink: &mut dyn Sink) {
        for event in events {
            self.replay(&event).expect("the oracle's own events follow from its state");
            sink.event(event);
        }
    }

    /// `firing-limit`: moves until none is left, or the next would be one firing too many.
    fn step(&mut self, now: Millis, limit: u64, sink: &mut dyn Sink) -> Progress {
        let mut progress = Progress { at_rest: true, ..Progress::default() };
        let mut firings = vec![0; self.state.program().rules.len()];
        while let Some(next) = { self.priority().next() } {
            if let Move::Fire { rule, .. } = next
                && !self.state.program().rules[rule].table
            {
                if firings.iter().sum::<u64>() == limit {
                    self.note(SemanticRule::FiringLimit);
                    progress.at_rest = false;
                    break;
                }
                firings[rule] += 1;
            }
            let events = self.make(&next, now);
            if let Some(Event::Committed(commit)) = events.first() {
                progress.commits += 1;
                progress.facts_created += commit.recorded.len() as u64;
                progress.facts_consumed += commit.consumed.len() as u64;
                progress.effects_created += commit.requested.len() as u64;
            }
            self.write(events, sink);
        }
        let names = self.state.program().rules.iter().map(|rule| rule.name.clone());
        progress.firings = names.zip(firings).filter(|(_, count)| *count > 0).collect();
        progress
    }

    /// `final`: a finished instance takes no new work.
    fn unfinished(&self) -> Result<(), Refusal> {
        let finished =
            !matches!(self.state.status, Some(InstanceStatus::Running | InstanceStatus::Paused));
        self.refuse(SemanticRule::Final, finished, Refusal::Finished)
    }
}

impl Kernel for Reference {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let done = |events| (events, Reply::Done);
        let (events, reply) = match command {
            Command::Start { .. } | Command::Fork { .. } if self.state.status.is_some() => {
                return Err(Refusal::AlreadyStarted);
            }
            Command::Fork { instance, source, cut } => done(self.fork(instance, source, cut)?),
            Command::Start { instance, version, input } => {
                done(self.start(instance, version, input)?)
            }
            _ if self.state.status.is_none() => return Err(Refusal::NotStarted),
            Command::Admit { class, value, key } => done(self.admit(class, value, key)?),
            Command::Withdraw { key } => done(self.withdraw(key)?),
            Command::Notify { effect, name, value } => done(self.notice(*effect, name, value)?),
            Command::Step { now, limit } => (vec![], Reply::Stepped(self.step(*now, *limit, sink))),
            Command::Claim { effect, now, provider, worker } => {
                self.claim(*effect, *now, provider, worker)?
            }
            Command::Block { effect, obstacle } => done(self.block(*effect, obstacle)?),
            Command::Settle { effect, attempt, generation, outcome } => {
                done(self.settle(self.settle_stale(*effect, *attempt, *generation)?, outcome)?)
            }
            Command::Lose { effect, attempt, generation, repeatable } => {
                done(self.lose(self.settle_stale(*effect, *attempt, *generation)?, *repeatable))
            }
            Command::Retry { effect, now } => done(self.retry(*effect, *now)?),
            Command::Tick { now } => done(self.deadline(*now)),
            Command::Assert => self.assert(),
            Command::Pause => done(self.pause()?),
            Command::Resume => done(self.resume()?),
            Command::Cancel => done(self.cancel_instance()?),
            Command::CancelFiring { firing, reason } => done(self.cancel_firing(*firing, reason)?),
            Command::Checkpoint { cut } => done(self.checkpoint(cut)?),
            Command::Restore { cut } => done(self.restore(cut)?),
            Command::Revise { version, program, carry, cancel } => {
                done(self.revise(version, program, carry, *cancel)?)
            }
        };
        self.write(events, sink);
        Ok(reply)
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        let impossible = || Inconsistent("the event does not follow from those before it".into());
        self.state.apply(event).ok_or_else(impossible)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.state.status
    }

    fn pending(&self) -> Vec<Effect> {
        self.state.unsettled().cloned().collect()
    }

    fn export(&self) -> Option<Snapshot> {
        self.state.export()
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        self.state = self.state.import(snapshot)?;
        Ok(())
    }
}
