//! Keeps a projection's state at each checkpoint, and puts it back on a restore.

use super::{Lifecycle, Timeline, unknown};
use crate::Error;
use std::collections::HashMap;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::kernel::Inconsistent;
use whip_store::Entry;

/// Each cut's sequence and state.
pub(super) struct Cuts<T>(HashMap<Text, (u64, T)>);

impl<T> Default for Cuts<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Clone> Cuts<T> {
    pub fn follow(&mut self, entry: &Entry, present: &mut T) -> Result<(), Inconsistent> {
        match &entry.event {
            Event::Checkpointed { cut } => {
                self.0.insert(cut.clone(), (entry.sequence, present.clone()));
            }
            Event::Restored { cut, .. } => present.clone_from(&self.get(cut)?.1),
            _ => {}
        }
        Ok(())
    }

    pub fn sequence(&self, cut: &str) -> Result<u64, Inconsistent> {
        Ok(self.get(cut)?.0)
    }

    fn get(&self, cut: &str) -> Result<&(u64, T), Inconsistent> {
        self.0.get(cut).ok_or_else(|| unknown("a cut"))
    }
}

impl Lifecycle {
    pub(crate) fn timeline_at(&self, cut: &str) -> Option<&Timeline> {
        self.cuts.0.get(cut).map(|(_, timeline)| timeline)
    }

    /// Each program that the instance has had, on any timeline. It needs the whole history.
    pub(crate) fn every_program(&self) -> Vec<&whip_core::ir::Program> {
        let timelines = self.cuts.0.values().map(|(_, it)| it).chain([&self.timeline]);
        let versions = timelines.flat_map(|it| &it.versions);
        let programs = versions.map(|it| (&it.id, &*it.index.program));
        std::collections::BTreeMap::from_iter(programs).into_values().collect()
    }

    /// The sequence of a cut's checkpoint. It needs the whole history.
    pub fn cut_sequence(&self, cut: &str) -> Result<u64, Error> {
        /// The latest ones.
        const NAMED: usize = 10;
        self.cuts.sequence(cut).map_err(|_| {
            let mut cuts: Vec<_> = self.cuts.0.iter().map(|(name, (at, _))| (at, name)).collect();
            cuts.sort();
            let names: Vec<_> =
                cuts.iter().rev().take(NAMED).map(|(_, it)| format!("`{it}`")).collect();
            let known = match names.is_empty() {
                true => "`whip checkpoint` makes one".into(),
                false => format!("its latest are {}", names.join(", ")),
            };
            Error::Declined(format!("the instance has no cut `{cut}`; {known}"))
        })
    }
}
