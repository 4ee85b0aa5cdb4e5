//! Adds to an event what it does not hold itself: a cut's files, and what a revision cancelled.

use super::EventView;
use crate::kept::Kept;
use crate::log::Log;
use serde_json::{Map, json};
use std::ops::ControlFlow;
use whip_core::event::{Event, Origin};
use whip_store::{Entry, StoreError};

pub(super) struct Annotator<'a, V> {
    log: &'a Log<'a>,
    visit: V,
    /// A revision and the events of its cancellations, until the last of those.
    held: Vec<EventView>,
}

impl<'a, V: FnMut(EventView) -> ControlFlow<()>> Annotator<'a, V> {
    pub fn new(log: &'a Log, visit: V) -> Self {
        Self { log, visit, held: vec![] }
    }

    pub fn pass_on(
        &mut self,
        entry: &Entry,
        mut told: EventView,
    ) -> Result<ControlFlow<()>, StoreError> {
        let is_of_revision = match &entry.event {
            Event::Settled { attempt: None, outcome, .. } => {
                &*outcome.summary == "cancelled by revision"
            }
            Event::Derived { origin: Origin::Outcome(_), .. } | Event::CancelRequested { .. } => {
                true
            }
            _ => false,
        };
        if is_of_revision && !self.held.is_empty() {
            self.held.push(told);
            return Ok(ControlFlow::Continue(()));
        }
        if self.flush().is_break() {
            return Ok(ControlFlow::Break(()));
        }
        if matches!(entry.event, Event::Created { .. } | Event::Revised(_)) {
            // A record that cannot be read stops the instance, and should not hide its log.
            let kept = Kept::load(self.log.store, &self.log.instance).ok().flatten();
            if let Some((since, terms)) = kept.as_ref().and_then(|it| it.terms_at(entry.sequence)) {
                told.payload["policy"] = terms.summary();
                told.payload["policy"]["is_new"] = json!(*since == entry.sequence);
            }
        }
        match &entry.event {
            Event::Revised(_) => {
                self.held.push(told);
                return Ok(ControlFlow::Continue(()));
            }
            Event::Checkpointed { .. } => {
                let files = self.log.store.blobs().manifest(&self.log.instance, entry.sequence)?;
                let files =
                    files.iter().filter_map(|it| Some((it.name(), json!(it.sha256.as_ref()?))));
                told.payload["manifest"] = files.collect::<Map<_, _>>().into();
            }
            _ => {}
        }
        Ok((self.visit)(told))
    }

    pub fn flush(&mut self) -> ControlFlow<()> {
        if let Some((revision, rest)) = self.held.split_first_mut() {
            for (field, event_type) in [
                ("terminal_cancel_effects", "effect.terminal"),
                ("request_cancel_effects", "effect.cancellation_requested"),
            ] {
                let events = rest.iter().filter(|event| event.event_type == event_type);
                revision.payload[field] =
                    events.map(|it| it.payload["effect_id"].clone()).collect();
            }
        }
        self.held.drain(..).try_for_each(&mut self.visit)
    }
}
