//! One stored instance, opened for reading.

use crate::Error;
use std::ops::ControlFlow;
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::Inconsistent;
use whip_store::{Entry, Store, StoreError, Visitor};

pub struct Log<'a> {
    pub(crate) store: &'a dyn Store,
    pub instance: Text,
    pub version: Text,
    pub program: Arc<Program>,
}

impl<'a> Log<'a> {
    pub fn open(store: &'a dyn Store, instance: &str) -> Result<Self, Error> {
        let version = match entry_at(store, instance, 1)?.map(|entry| entry.event) {
            Some(Event::Created { version, .. }) => version,
            Some(_) => {
                return Err(unreadable(instance, "its log does not begin with its creation"));
            }
            None => return Err(Error::UnknownInstance(instance.into())),
        };
        let program =
            store.parsed_program(instance, &version)?.map_err(|e| unreadable(instance, e))?;
        Ok(Self { store, instance: instance.into(), version, program })
    }

    /// For an instance that the store lists, whose log is damaged if it is empty.
    pub fn open_listed(store: &'a dyn Store, instance: &str) -> Result<Self, Error> {
        match Self::open(store, instance) {
            Err(Error::UnknownInstance(_)) => Err(unreadable(instance, "its log is empty")),
            opened => opened,
        }
    }

    /// Hands each event to `fold`, until it breaks or finds that one cannot follow the others.
    pub fn fold(
        &self,
        fold: impl FnMut(&Entry) -> Result<ControlFlow<()>, Inconsistent>,
    ) -> Result<(), Error> {
        fold_after(self.store, &self.instance, 0, fold)
    }

    /// Hands every event to `fold`.
    pub fn fold_all(
        &self,
        mut fold: impl FnMut(&Entry) -> Result<(), Inconsistent>,
    ) -> Result<(), Error> {
        self.fold(|entry| fold(entry).map(ControlFlow::Continue))
    }
}

/// The event with this sequence, if the log is that long.
pub(crate) fn entry_at(
    store: &dyn Store,
    instance: &str,
    sequence: u64,
) -> Result<Option<Entry>, Error> {
    let mut found = None;
    read_after(store, instance, sequence.saturating_sub(1), &mut |entry| {
        found = Some(entry.clone());
        ControlFlow::Break(())
    })?;
    Ok(found)
}

/// [`Log::fold`] over the events that follow the first `seen`.
pub(crate) fn fold_after(
    store: &dyn Store,
    instance: &str,
    seen: u64,
    mut fold: impl FnMut(&Entry) -> Result<ControlFlow<()>, Inconsistent>,
) -> Result<(), Error> {
    let (mut expected, mut damage) = (seen + 1, None);
    read_after(store, instance, seen, &mut |entry| {
        let missing = || Err(Inconsistent("it is missing".into()));
        let folded = if entry.sequence == expected { fold(entry) } else { missing() };
        damage = folded.as_ref().err().map(|cause| format!("event {expected}: {cause}"));
        expected += 1;
        folded.unwrap_or(ControlFlow::Break(()))
    })?;
    damage.map_or(Ok(()), |cause| Err(unreadable(instance, cause)))
}

fn read_after(
    store: &dyn Store,
    instance: &str,
    seen: u64,
    visit: &mut Visitor,
) -> Result<(), Error> {
    match store.read_after(instance, seen, visit) {
        Err(damage @ StoreError::Damaged { .. }) => Err(unreadable(instance, damage)),
        read => Ok(read?),
    }
}

fn unreadable(instance: &str, cause: impl ToString) -> Error {
    Error::Unreadable { instance: instance.into(), cause: cause.to_string() }
}
