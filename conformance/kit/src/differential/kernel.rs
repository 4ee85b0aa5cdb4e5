//! Compares a kernel in this process with the oracle: its answers, events, states, replays and
//! restarts.

use super::{Check, Checks, Restart, Schedule, Situation, Trial, compiled, damage, to_json};
use crate::order::Order;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::sync::Arc;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::json;
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::Snapshot;
use whip_engine::lockstep::{difference, execute_on_both};
use whip_reference::Reference;

/// A check's verdict. The error is the report.
type Checked = Result<(), String>;

pub(super) struct DifferentialRun<'a> {
    programs: &'a [Arc<Program>],
    new_subject: &'a dyn Fn() -> Box<dyn Kernel>,
    checks: Checks,
    trial: &'a mut Trial,
    live: Instance,
}

/// One instance, in both kernels.
struct Instance {
    oracle: Reference,
    subject: Box<dyn Kernel>,
    log: Vec<Event>,
    /// Kernels that are given no command, and see only the log.
    replayed: Option<(Reference, Box<dyn Kernel>)>,
    events_replayed: usize,
    /// The oracle's state at the time when the log had `events_exported` events.
    state: Option<Snapshot>,
    events_exported: usize,
}

impl Instance {
    fn new(program: &Arc<Program>, subject: Box<dyn Kernel>) -> Self {
        Self {
            oracle: Reference::new(program.clone()),
            subject,
            log: vec![],
            replayed: None,
            events_replayed: 0,
            state: None,
            events_exported: 0,
        }
    }

    /// Brings `state` up to date.
    fn refresh(&mut self) {
        if self.events_exported < self.log.len() {
            (self.state, self.events_exported) = (self.oracle.export(), self.log.len());
        }
    }

    fn compare_states(&mut self) -> Checked {
        self.refresh();
        agree("the state", ("reference", &self.state), ("optimized", &self.subject.export()))
    }

    /// Checks that a rebuilt kernel is in the live state.
    fn is_current(&self, label: &str, kernel: &dyn Kernel) -> Checked {
        agree("the state", ("live", &self.state), (label, &kernel.export()))?;
        agree("the status", ("live", &self.oracle.status()), (label, &kernel.status()))?;
        agree("what is pending", ("live", &self.oracle.pending()), (label, &kernel.pending()))
    }
}

impl<'a> DifferentialRun<'a> {
    pub fn new(
        programs: &'a [Arc<Program>],
        new_subject: &'a dyn Fn() -> Box<dyn Kernel>,
        checks: Checks,
        trial: &'a mut Trial,
    ) -> Self {
        let live = Instance::new(&programs[0], new_subject());
        Self { programs, new_subject, checks, trial, live }
    }

    pub fn play(mut self, schedule: &mut dyn Schedule) -> Checked {
        if self.checks.include(Check::Damage) {
            self.programs.iter().try_for_each(|program| compiled::check_ir(program))?;
        }
        while let Some(entries) = schedule.next(self.situation()) {
            for entry in entries {
                let (is_fork, restart) = (matches!(entry.order, Order::Fork(_)), entry.restart);
                if is_fork {
                    self.live.compare_states()?;
                }
                let command = entry.order.command(self.programs, self.live.state.as_ref());
                self.trial.schedule.push(entry);
                // Shrinking may leave a fork with no instance before it.
                match command {
                    None => {}
                    Some(command) if is_fork => self.fork(command)?,
                    Some(command) => self.execute(&command)?,
                }
                restart.map_or(Ok(()), |restart| self.restart(restart))?;
            }
        }
        self.trial.tally(&self.live.oracle);
        self.conclude()
    }

    fn situation(&mut self) -> Situation<'_> {
        self.live.refresh();
        let recent = SemanticRule::ALL.iter().map(|rule| self.live.oracle.exercised(*rule));
        let work = recent.sum::<u64>() + self.trial.exercised.iter().sum::<u64>();
        Situation { programs: self.programs, state: self.live.state.as_ref(), work }
    }

    fn execute(&mut self, command: &Command) -> Checked {
        let (live, inspects) = (&mut self.live, self.checks.include(Check::State));
        if inspects {
            live.refresh();
        }
        let before = live.log.len();
        match execute_on_both(&mut live.oracle, &mut *live.subject, command, &mut live.log) {
            Err(Refusal::Diverged { report }) => return Err(report),
            Err(_) => {
                let written = &live.log[before..];
                agree("the log of a refusal", ("expected", &&[][..]), ("written", &written))?
            }
            Ok(reply) => self.trial.count_firings(&reply),
        }
        if !inspects {
            return Ok(());
        }
        // With no new event the replayed kernels stay as they were, and so must the live ones.
        if live.log.len() == before {
            let after = live.oracle.export();
            agree("the state, with no event,", ("before", &live.state), ("after", &after))?;
        }
        live.compare_states()?;
        if matches!(self.checks, Checks::All) { self.replay_new_events() } else { Ok(()) }
    }

    /// Gives the replayed kernels the events that they have not had.
    fn replay_new_events(&mut self) -> Checked {
        let live = &mut self.live;
        let mut events = live.log.split_off(live.events_replayed);
        if events.is_empty() {
            return Ok(());
        }
        let new = || (Reference::new(self.programs[0].clone()), (self.new_subject)());
        let (mut oracle, mut subject) = live.replayed.take().unwrap_or_else(new);
        // Without JSON between them, the replayed oracle would only repeat the live one's fold.
        if self.checks.include(Check::Json) {
            events = through_json("the log", &events)?;
            replay("reference", &mut oracle, &events)?;
            live.is_current("reference, replayed", &oracle)?;
        }
        replay("optimized", &mut *subject, &events)?;
        live.is_current("optimized, replayed", &*subject)?;
        live.log.append(&mut events);
        (live.replayed, live.events_replayed) = (Some((oracle, subject)), live.log.len());
        Ok(())
    }

    /// Gives the command to new kernels with an empty log. Unless they refuse, the run goes on there.
    fn fork(&mut self, mut command: Command) -> Checked {
        if self.checks.include(Check::Json) {
            command = through_json("the command", &command)?;
        }
        let fork = Instance::new(&self.programs[0], (self.new_subject)());
        let mut left = std::mem::replace(&mut self.live, fork);
        self.execute(&command)?;
        if self.live.log.is_empty() {
            std::mem::swap(&mut self.live, &mut left);
        }
        self.trial.tally(&left.oracle);
        Ok(())
    }

    fn restart(&mut self, restart: Restart) -> Checked {
        let live = &mut self.live;
        // The new kernel would hide what had gone wrong in the old one.
        live.compare_states()?;
        let is_subject =
            matches!(restart, Restart::OptimizedFromLog | Restart::OptimizedFromSnapshot);
        let (label, kernel): (_, &mut dyn Kernel) = if is_subject {
            live.subject = (self.new_subject)();
            ("optimized", &mut *live.subject)
        } else {
            self.trial.tally(&live.oracle);
            live.oracle = Reference::new(self.programs[0].clone());
            ("reference", &mut live.oracle)
        };
        match (restart, &live.state) {
            (Restart::OptimizedFromSnapshot | Restart::ReferenceFromSnapshot, Some(state)) => {
                let read = self.checks.include(Check::Json);
                let read = read.then(|| through_json("the snapshot", state)).transpose()?;
                kernel
                    .import(read.as_ref().unwrap_or(state))
                    .map_err(|error| format!("the {label} kernel refuses the snapshot: {error}"))?
            }
            _ => replay(label, kernel, &live.log)?,
        }
        match is_subject {
            true => live.is_current("optimized, restarted", &*live.subject),
            false => live.is_current("reference, restarted", &live.oracle),
        }
    }

    fn conclude(&mut self) -> Checked {
        self.live.compare_states()?;
        if self.checks.include(Check::Replay) {
            self.replay_new_events()?;
        }
        if !self.checks.include(Check::Damage) {
            return Ok(());
        }
        let Instance { subject, log, state, .. } = &self.live;
        // The states are compared as text, because `==` on values cannot see the sign of a zero.
        let (expected, seen) = (to_json(state), to_json(&subject.export()));
        agree("the text of the last state", ("reference", &expected), ("optimized", &seen))?;
        damage::check_log(&self.programs[0], log)?;
        state.as_ref().map_or(Ok(()), |state| damage::check_state(&self.programs[0], state))
    }
}

fn replay(label: &str, kernel: &mut dyn Kernel, events: &[Event]) -> Checked {
    events.iter().try_for_each(|event| {
        let refused =
            |error| format!("the {label} kernel cannot replay {}: {error}", to_json(event));
        kernel.replay(event).map_err(refused)
    })
}

fn through_json<T: Serialize + DeserializeOwned + PartialEq>(
    what: &str,
    it: &T,
) -> Result<T, String> {
    let read =
        json::read(&to_json(it)).map_err(|error| format!("{what} is unreadable: {error}"))?;
    agree(what, ("written", it), ("read from JSON", &read)).map(|()| read)
}

fn agree<T: Serialize + PartialEq>(what: &str, left: (&str, &T), right: (&str, &T)) -> Checked {
    difference(what, left, right).map_or(Ok(()), Err)
}
