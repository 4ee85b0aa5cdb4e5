//! `trace --check`: derives every event of a log again on the oracle, and compares.
//!
//! Only what came from outside is taken from the log: inputs, admissions, reports, the clock and an
//! operator's commands. A fork's first state is its source's to answer for.

mod causes;
mod explain;
pub mod printed;

use crate::Error;
use crate::log::Log;
use serde::Serialize;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::time::Millis;
use whip_reference::Reference;
use whip_store::Entry;

/// The first event that the semantics do not give.
#[derive(Debug, Serialize)]
pub struct Violation {
    pub sequence: u64,
    pub message: String,
}

struct Audit<'a> {
    log: &'a Log<'a>,
    /// In the state after the events so far.
    oracle: Reference,
    /// The active one.
    program: Arc<Program>,
    /// For each command that can have written the latest events, the rest of what it writes.
    awaited: Vec<VecDeque<Event>>,
    created_at: Millis,
    generation: u32,
}

pub fn audit(log: &Log) -> Result<Option<Violation>, Error> {
    let mut oracle = Reference::new(log.program.clone());
    oracle.matches_by_text = true;
    let mut audit = Audit {
        log,
        oracle,
        program: log.program.clone(),
        awaited: vec![],
        created_at: 0,
        generation: 0,
    };
    let (mut sequence, mut verdict) = (1, Ok(()));
    let read = log.fold(|entry| {
        verdict = audit.take(entry);
        sequence += u64::from(verdict.is_ok());
        Ok(if verdict.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    });
    let verdict = match read {
        Err(Error::Unreadable { cause, .. }) => Err(cause),
        read => read.map(|()| verdict)?.and_then(|()| match audit.due() {
            Some(due) => Err(format!("the log ends where {} is due", explain::name(due))),
            None => Ok(()),
        }),
    };
    Ok(verdict.err().map(|message| Violation { sequence, message }))
}

impl Audit<'_> {
    /// The event that must come next, unless the latest command may be over.
    fn due(&self) -> Option<&Event> {
        let is_over = self.awaited.iter().any(VecDeque::is_empty);
        self.awaited.first().filter(|_| !is_over)?.front()
    }

    fn take(&mut self, entry: &Entry) -> Result<(), String> {
        let entry = &Entry { event: entry.event.clone().bare(), ..entry.clone() };
        let event = &entry.event;
        match event {
            Event::Created { instance, .. } if entry.sequence == 1 => {
                self.created_at = entry.occurred_at;
                self.own(instance)?;
            }
            Event::Started { .. } if entry.sequence == 2 => {
                self.awaited = vec![self.start(event)?];
                self.meet(event)?;
            }
            Event::Forked { state, .. } if entry.sequence <= 3 => {
                self.own(&state.timeline.instance)?;
                self.awaited.clear();
            }
            _ if entry.sequence == 2 => return Err("the instance never started".into()),
            _ => {
                let goes_on = self.awaited.iter().any(|rest| rest.front() == Some(event));
                if !goes_on && self.due().is_none() {
                    let mut causes = self.causes(entry);
                    // A release without `stranded` may have begun the log. Once an event needs
                    // that rule, it holds for the rest.
                    if causes.is_err() && std::mem::take(&mut self.oracle.matches_by_text) {
                        causes = self.causes(entry);
                    }
                    self.awaited = causes?;
                }
                self.meet(event)?;
            }
        }
        self.oracle.replay(event).map_err(|why| format!("{}: {why}", explain::name(event)))?;
        if let Event::Restored { .. } | Event::Forked { .. } | Event::Revised(_) = event {
            let state = self.oracle.export().expect("the instance has started");
            self.program =
                state.revisions.last().map_or(&self.log.program, |it| &it.program).clone();
            self.generation = state.timeline.generation;
        }
        Ok(())
    }

    fn own(&self, instance: &Text) -> Result<(), String> {
        match *instance == self.log.instance {
            true => Ok(()),
            false => Err(format!("the log is that of instance `{instance}`")),
        }
    }

    /// Keeps the commands that write this event next.
    fn meet(&mut self, event: &Event) -> Result<(), String> {
        if !self.awaited.iter().any(|rest| rest.front() == Some(event)) {
            return Err(explain::mismatch(event, self.awaited.iter().find_map(VecDeque::front)));
        }
        self.awaited.retain_mut(|rest| rest.pop_front().as_ref() == Some(event));
        Ok(())
    }
}
