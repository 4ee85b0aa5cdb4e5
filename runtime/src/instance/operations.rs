//! What needs an instance's whole history: an operator's transactions, forks and revisions.

use super::{Held, Instance};
use crate::store::{StoreError, StoredProgram};
use crate::view::Lifecycle;
use crate::{Error, fresh_id};
use serde::Serialize;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{CancelPolicy, Command, Refusal};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::keys::version_key;
use whip_core::state::{Carry, EffectId};

/// A transaction in the making. Its first event will have the sequence `next`.
pub(crate) struct Operation<'a> {
    pub kernel: &'a mut dyn Kernel,
    pub events: &'a mut Vec<Event>,
    /// As it was before the transaction.
    pub lifecycle: &'a Lifecycle,
    pub next: u64,
}

/// The listed effects that an operation cancels, and those whose runs it asks to stop.
#[derive(Debug, Default, Serialize)]
pub struct Cancellation {
    pub terminal_cancel_effects: Vec<Text>,
    pub request_cancel_effects: Vec<Text>,
}

impl Operation<'_> {
    pub fn execute(&mut self, command: &Command) -> Result<Cancellation, Refusal> {
        self.kernel.execute(command, self.events)?;
        let listed = |id: &EffectId| {
            let effect = self.lifecycle.timeline.effect(*id).ok();
            effect.filter(|effect| !effect.internal).map(|effect| effect.effect_id.clone())
        };
        let mut all = Cancellation::default();
        for event in self.events.iter() {
            match event {
                Event::Settled { effect, .. } => all.terminal_cancel_effects.extend(listed(effect)),
                Event::CancelRequested { effect } => {
                    all.request_cancel_effects.extend(listed(effect))
                }
                _ => {}
            }
        }
        Ok(all)
    }
}

impl Instance<'_> {
    /// Like [`Self::transact`], on the whole history. `work` may fail after it has moved the kernel.
    pub(crate) fn operate<T>(
        &mut self,
        programs: &[StoredProgram],
        mut work: impl FnMut(Operation) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.recall()?;
        loop {
            let (mut events, next) = (vec![], self.sequence + 1);
            let (kernel, lifecycle) = (&mut *self.kernel, &self.lifecycle);
            let worked = work(Operation { kernel, events: &mut events, lifecycle, next });
            if events.is_empty() {
                return worked;
            }
            match worked.and_then(|result| self.write(programs, events).map(|()| result)) {
                Ok(result) => return Ok(result),
                Err(Error::Store(StoreError::Conflict)) => self.reopen(Held::Recalled)?,
                Err(error) => return self.reopen(Held::Recalled).and(Err(error)),
            }
        }
    }

    /// Creates an instance in this one's present state, or in that of a cut.
    pub fn fork(&mut self, cut: Option<&str>) -> Result<Self, Error> {
        self.fork_as(fresh_id("ins").into(), cut)
    }

    /// Gives [`StoreError::Conflict`] if the id is taken.
    pub fn fork_as(&mut self, id: Text, cut: Option<&str>) -> Result<Self, Error> {
        self.recall()?;
        let source = self.kernel.export().expect("an instance has started");
        let first = &self.lifecycle.timeline.versions[0];
        let program = first.catalog.program.clone();
        let mut branch = Self::blank(self.environment, id.clone(), first.id.clone(), program);
        let state = cut.and_then(|cut| source.cuts.get(cut)).unwrap_or(&source);
        let revised = state.revisions.iter().map(|revision| &revision.version);
        let mut stored = vec![];
        if let Some(store) = self.environment.store {
            for version in revised.chain([&first.id]) {
                stored.extend(store.program(&self.lifecycle.id, version)?);
            }
        }
        let fork = Command::Fork { instance: id, source: source.into(), cut: cut.map(Text::from) };
        let mut events = vec![];
        branch.kernel.execute(&fork, &mut events)?;
        // No kernel keeps the input, and those who read the fork's log want it.
        events.insert(1, Event::Started { input: self.lifecycle.input.clone() });
        branch.write(&stored, events)?;
        Ok(branch)
    }

    /// Makes `program`, whose normalized text is `source`, the active one.
    pub fn revise(
        &mut self,
        program: Arc<Program>,
        source: &str,
        carry: Carry,
        cancel: CancelPolicy,
    ) -> Result<Cancellation, Error> {
        let version = version_key(&program.workflow, source);
        let stored = [StoredProgram::new(&version, source, &program)];
        let revise = Command::Revise { version, program, carry, cancel };
        self.operate(&stored, |mut operation| Ok(operation.execute(&revise)?))
    }

    /// What a command would cancel, or why it would be refused. Nothing changes.
    pub fn rehearse(&mut self, command: &Command) -> Result<Cancellation, Error> {
        self.recall()?;
        let first = self.lifecycle.timeline.versions[0].catalog.program.clone();
        let mut kernel = (self.environment.kernel)(first);
        let state = self.kernel.export().expect("an instance has started");
        kernel.import(&state).expect("a kernel takes its own state");
        let (lifecycle, next) = (&self.lifecycle, self.sequence + 1);
        Ok(Operation { kernel: &mut *kernel, events: &mut vec![], lifecycle, next }
            .execute(command)?)
    }
}
