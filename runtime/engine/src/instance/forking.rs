//! Forks: a new instance from another's present, from a cut, or from any point of its log.

use super::reopening::open_log;
use super::{Instance, Metadata, Provenance, cursor_key, real_key};
use crate::Error;
use crate::view::{Lifecycle, Timeline};
use std::ops::ControlFlow;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::Command;
use whip_core::event::{Event, Origin};
use whip_core::state::{EffectStatus, Settled, Snapshot};
use whip_store::{Entry, fresh_id};

#[derive(Clone, Copy)]
pub enum ForkPoint<'a> {
    Present,
    Cut(&'a str),
    /// Just after the event with this sequence, and the rest of its command.
    Event(u64),
    /// Just after the commit that requested the listed effect with this id.
    Request(&'a str),
}

/// Refuses a fork that has its state and no log yet, or gives what must be written with it.
type Admit<'a> = &'a dyn Fn(&Instance, &Timeline) -> Result<Metadata, Error>;

impl Instance<'_> {
    /// Creates an instance in this one's present state, or in that of a cut. Only a driver's fork
    /// hands on a policy.
    pub fn fork(&mut self, cut: Option<&str>) -> Result<Self, Error> {
        self.fork_as(None, cut.map_or(ForkPoint::Present, ForkPoint::Cut), &|_, _| Ok(vec![]))
    }

    /// Gives [`whip_store::StoreError::Conflict`] if the id is taken.
    pub(crate) fn fork_as(
        &mut self,
        id: Option<Text>,
        point: ForkPoint,
        admit: Admit,
    ) -> Result<Self, Error> {
        let id = id.unwrap_or_else(|| fresh_id("ins").into());
        let cut = match point {
            ForkPoint::Present => None,
            ForkPoint::Cut(cut) => Some(cut),
            ForkPoint::Request(effect) => {
                let commit = ForkPoint::Event(self.commit_of(effect)?);
                return self.fork_as(Some(id), commit, admit);
            }
            ForkPoint::Event(sequence) => {
                let (state, timeline) = self.as_of(sequence)?;
                return self.branch(id, (state, None), &timeline, admit);
            }
        };
        self.recall()?;
        let state = self.kernel.export().expect("an instance has started");
        let timeline = cut.and_then(|cut| self.lifecycle.timeline_at(cut));
        self.branch(id, (state, cut), timeline.unwrap_or(&self.lifecycle.timeline), admit)
    }

    /// The sequence of the event that requested a listed effect, or that began the fork which has it.
    fn commit_of(&mut self, id: &str) -> Result<u64, Error> {
        self.recall()?;
        self.lifecycle.timeline.effect_named(id).ok_or_else(|| {
            let list = format!("`whip effects {}` lists those it has", self.lifecycle.id);
            Error::Declined(format!("the instance has no event or effect `{id}`; {list}"))
        })?;
        let mut found = 1;
        open_log(self.environment, &self.lifecycle.id)?.fold_all(|entry| {
            match &entry.event {
                Event::Committed(commit) if commit.requested.iter().any(|it| *it.key == *id) => {
                    found = entry.sequence
                }
                // A restore gives each pending effect a new id.
                Event::Restored { keys, .. } if keys.iter().any(|it| *it.1 == *id) => {
                    found = entry.sequence
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// `timeline` is that of the point at which it begins.
    fn branch(
        &self,
        id: Text,
        (source, cut): (Snapshot, Option<&str>),
        timeline: &Timeline,
        admit: Admit,
    ) -> Result<Self, Error> {
        let first = &timeline.versions[0];
        let program = first.index.program.clone();
        let mut branch = Self::blank(self.environment, id.clone(), first.id.clone(), program);
        let (source, cut) = (source.into(), cut.map(Text::from));
        let mut events = vec![];
        branch.kernel.execute(&Command::Fork { instance: id.clone(), source, cut }, &mut events)?;
        // A kernel keeps only part of the input, and those who read the log want all of it.
        events.insert(1, Event::Started { input: self.lifecycle.input.clone() });

        let activations = self.activations(&timeline.revised_at);
        let provenance =
            Provenance { ancestors: vec![], activations, ..(*self.provenance).clone() };
        let (own, mut stored) = (&self.lifecycle.id, vec![]);
        let mut metadata =
            vec![(crate::instance::provenance_key(&id), whip_store::metadata::encode(&provenance))];
        if let Some(store) = self.environment.store {
            for version in &timeline.versions {
                stored.extend(store.program(own, &version.id)?);
            }
            let cursors = timeline.streams.iter().map(|(stream, sequence)| {
                (cursor_key(own, stream, *sequence), cursor_key(&id, stream, events.len() as u64))
            });
            let real = (real_key(own, &self.provenance), real_key(&id, &provenance));
            for (from, to) in cursors.chain([real]) {
                metadata.extend(store.get(&from)?.map(|value| (to, value)));
            }
        }
        metadata.extend(admit(&branch, timeline)?);
        branch.provenance = Arc::new(provenance);
        branch.write(&stored, events.into(), metadata)?;
        Ok(branch)
    }

    /// The state at a point of the log, ready to go on from now: what was running is queued again,
    /// and each pending effect has the time that it then had left.
    fn as_of(&self, sequence: u64) -> Result<(Snapshot, Timeline), Error> {
        let log = open_log(self.environment, &self.lifecycle.id)?;
        let (id, version) = (log.instance.clone(), log.version.clone());
        let mut then = Self::blank(self.environment, id, version, log.program.clone());
        let mut last: Option<Entry> = None;
        log.fold(|entry| {
            let is_rest = |last: &Entry| is_of_the_same_command(last, entry, &then.lifecycle);
            if entry.sequence > sequence && !last.as_ref().is_some_and(is_rest) {
                return Ok(ControlFlow::Break(()));
            }
            if entry.sequence >= sequence {
                last = Some(entry.clone());
            }
            then.kernel.replay(&entry.event)?;
            then.observe(entry).map(ControlFlow::Continue)
        })?;
        let last = last.ok_or_else(|| {
            let list = format!("`whip log {}` lists them", log.instance);
            Error::Declined(format!("the instance has no event {sequence}; {list}"))
        })?;
        let mut state = then.kernel.export().expect("an instance has started");
        let since = self.clock().now().saturating_sub(last.occurred_at).max(0);
        for effect in &mut state.effects {
            if effect.status == EffectStatus::Running {
                (effect.status, effect.notices) = (EffectStatus::Queued, Default::default());
            }
            if !matches!(effect.status, EffectStatus::Settled(_)) {
                effect.request.deadline.iter_mut().for_each(|it| *it = it.saturating_add(since));
            }
        }
        Ok((state, then.lifecycle.timeline))
    }
}

/// Whether no state lies between the two events. One transaction has one time.
fn is_of_the_same_command(last: &Entry, next: &Entry, lifecycle: &Lifecycle) -> bool {
    let is_internal = |effect| lifecycle.timeline.effect(effect).is_ok_and(|it| it.internal);
    last.occurred_at == next.occurred_at
        && match (&last.event, &next.event) {
            (_, Event::Derived { origin: Origin::Admitted(key), .. }) => key.starts_with("row:"),
            (_, Event::Started { .. } | Event::Forked { .. } | Event::Derived { .. }) => true,
            (_, Event::Ended { .. } | Event::CancelRequested { .. }) => true,
            (Event::RunLost { requeued: false, .. }, Event::Settled { .. }) => true,
            // An answer is admitted, claimed and settled at once.
            (_, Event::RunStarted { effect, .. }) => is_internal(*effect),
            (_, Event::Settled { effect, outcome, .. }) => {
                outcome.status == Settled::Cancelled || is_internal(*effect)
            }
            _ => false,
        }
}
