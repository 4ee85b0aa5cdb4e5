//! What can still be told of an instance whose log or program is damaged.

use super::{TerminalView, child_id};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::event::Event;
use whip_core::state::{EffectId, InstanceStatus};
use whip_store::{Entry, Store, StoreError};

#[derive(Default)]
pub struct Salvage {
    /// How many events its log has, the damaged ones too.
    pub length: u64,
    /// How it ended, if an event that can be read says so.
    pub ending: Option<InstanceStatus>,
    /// For each `invoke`, its key and how often it was retried.
    invokes: BTreeMap<EffectId, (Text, u32)>,
}

impl Salvage {
    pub fn read(store: &dyn Store, instance: &str) -> Result<Self, StoreError> {
        let mut salvage = Self::default();
        loop {
            let seen = salvage.length;
            match store.read_after(instance, seen, &mut |entry| salvage.take(entry)) {
                Err(StoreError::Damaged { sequence, .. }) => salvage.length = sequence,
                read => return read.map(|()| salvage),
            }
        }
    }

    fn take(&mut self, entry: &Entry) -> ControlFlow<()> {
        self.length = entry.sequence;
        let mut requested = vec![];
        match &entry.event {
            Event::Ended { terminal, .. } => self.ending = Some(TerminalView::of(terminal).status),
            Event::AutoFailed(_) => self.ending = Some(InstanceStatus::Failed),
            Event::Cancelled => self.ending = Some(InstanceStatus::Cancelled),
            Event::Committed(commit) => requested.extend(&commit.requested),
            Event::Forked { state, .. } => {
                requested.extend(state.effects.iter().map(|it| &it.request))
            }
            Event::Retried { effect, key, .. } => {
                self.invokes.entry(*effect).and_modify(|it| *it = (key.clone(), it.1 + 1));
            }
            Event::Restored { keys, .. } => {
                for (effect, key) in keys {
                    self.invokes.entry(*effect).and_modify(|it| it.0 = key.clone());
                }
            }
            _ => {}
        }
        let invokes = requested.into_iter().filter(|it| it.is(Kind::Invoke));
        self.invokes.extend(invokes.map(|it| (it.id, (it.key.clone(), 0))));
        ControlFlow::Continue(())
    }

    /// The children that it may have started.
    pub(crate) fn children(&self) -> impl Iterator<Item = Text> {
        let keys = self.invokes.values().flat_map(|(key, retries)| {
            (0..=*retries).map(|retries| super::rows::work_key(key, retries))
        });
        keys.map(|key| child_id(&key))
    }
}
