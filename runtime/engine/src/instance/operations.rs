//! What needs an instance's whole history: an operator's transactions, and revisions.

use super::{Held, Instance, Metadata};
use crate::Error;
use crate::open_firings::{Misrecord, misrecords};
use crate::view::Lifecycle;
use serde::Serialize;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{CancelPolicy, Command, Refusal};
use whip_core::event::Event;
use whip_core::ir::{Expr, Program, Rule, Statement};
use whip_core::kernel::Kernel;
use whip_core::keys::version_key;
use whip_core::state::{Carry, EffectId};
use whip_core::value::Value;
use whip_store::{StoreError, StoredProgram};

/// A transaction in the making. Its first event will have the sequence `next`.
pub(crate) struct Operation<'a> {
    pub kernel: &'a mut dyn Kernel,
    pub events: &'a mut Vec<Event>,
    /// As it was before the transaction.
    pub lifecycle: &'a Lifecycle,
    pub next: u64,
    /// Written with the events.
    pub metadata: &'a mut Metadata,
}

/// The listed effects that an operation cancels, and those whose runs it asks to stop.
#[derive(Debug, Default, Serialize)]
pub struct Cancellation {
    pub terminal_cancel_effects: Vec<Text>,
    pub request_cancel_effects: Vec<Text>,
}

/// A table's rows, in one form however their fields are ordered, and with no null field.
fn rows(table: &Rule) -> impl Iterator<Item = (&Text, Expr)> {
    table.body.iter().filter_map(|row| {
        let Statement::Record { class, fields } = row else { return None };
        let given = fields.iter().filter(|(_, value)| *value != Expr::Constant(Value::Null));
        let mut row = Expr::Object(given.cloned().collect());
        sort_fields(&mut row);
        Some((class, row))
    })
}

fn sort_fields(value: &mut Expr) {
    match value {
        Expr::Object(fields) => {
            fields.sort_by(|left, right| left.0.cmp(&right.0));
            fields.iter_mut().for_each(|(_, field)| sort_fields(field));
        }
        Expr::Array(items) => items.iter_mut().for_each(sort_fields),
        Expr::Fit(inner, _) => sort_fields(inner),
        _ => {}
    }
}

impl Operation<'_> {
    /// A table's rows are recorded once, so a revision that changed them would be ignored.
    pub fn revise(&mut self, revise: &Command) -> Result<Cancellation, Error> {
        let Command::Revise { program: new, .. } = revise else { unreachable!("it is a revision") };
        let state = self.kernel.export().expect("an instance has started");
        let is_stale = |table: &&Rule| {
            match new.rules.iter().find(|it| it.name == table.name) {
            Some(successor) => !rows(successor).eq(rows(table)),
            None => table.body.iter().any(|row| {
                matches!(row, Statement::Record { class, .. } if state.facts.iter().any(|it| it.name == *class))
            }),
        }
        };
        let tables = self.lifecycle.program().rules.iter().filter(|rule| rule.table);
        let recorded = tables.filter(|table| state.fired.iter().any(|it| it.rule == table.name));
        let stale: Vec<_> =
            recorded.filter(is_stale).map(|it| it.name["table.".len()..].into()).collect();
        // The kernel's own objections come first.
        let cancelled = self.execute(revise)?;
        drop(state);
        let misrecords = self.misrecords(self.lifecycle.timeline.versions.len(), new, None);
        match stale.is_empty() && misrecords.is_empty() {
            true => Ok(cancelled),
            false => Err(Error::Unrevisable {
                tables: stale,
                misrecords: misrecords.iter().map(Misrecord::to_string).collect(),
            }),
        }
    }

    /// What the firings from before an epoch could add that its program does not take. With `only`,
    /// that is asked of one effect's firing.
    pub fn misrecords(
        &self,
        epoch: usize,
        program: &Program,
        only: Option<EffectId>,
    ) -> Vec<Misrecord> {
        let earlier = self.lifecycle.timeline.versions[..epoch].iter().map(|it| &*it.index);
        let mut state = self.kernel.export().expect("an instance has started");
        if let Some(effect) = state.effects.iter().find(|it| Some(it.request.id) == only) {
            state.firings.retain(|firing| firing.id == effect.firing);
        }
        misrecords(&state, &Vec::from_iter(earlier), program)
    }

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
            let mut metadata = vec![];
            let worked = work(Operation {
                kernel,
                events: &mut events,
                lifecycle,
                next,
                metadata: &mut metadata,
            });
            if events.is_empty() {
                return worked;
            }
            match worked
                .and_then(|result| self.write(programs, events.into(), metadata).map(|()| result))
            {
                Ok(result) => return Ok(result),
                Err(Error::Store(StoreError::Conflict)) => self.reopen(Held::Recalled)?,
                Err(error) => return self.reopen(Held::Recalled).and(Err(error)),
            }
        }
    }

    /// The kernel's own revision to `program`, whose normalized text is `source`. That is what the
    /// models describe. An operator's goes through `Driver::revise`, which refuses more.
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

    /// Runs `work` on a copy of the state. Nothing changes.
    pub(crate) fn dry_run<T>(
        &mut self,
        work: impl FnOnce(Operation) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.recall()?;
        let first = self.lifecycle.timeline.versions[0].index.program.clone();
        let mut kernel = (self.environment.kernel)(first);
        let state = self.kernel.export().expect("an instance has started");
        kernel.import(&state).expect("a kernel takes its own state");
        let (lifecycle, next) = (&self.lifecycle, self.sequence + 1);
        let (events, metadata) = (&mut vec![], &mut vec![]);
        work(Operation { kernel: &mut *kernel, events, lifecycle, next, metadata })
    }
}
