//! Where the store keeps what an instance fixed when it started, and the jobs that carry it.

use super::Instance;
use crate::Error;
use crate::view::Lifecycle;
use crate::view::Status;
use whip_core::event::Event;
use whip_core::state::{Effect, InstanceStatus};
use whip_core::time::Millis;
use whip_providers::job::{Job, LazyPaths, Provenance};
use whip_store::metadata::decode;
use whip_store::{Store, StoreError};

pub(crate) const MILESTONE: &str = "workflow.milestone";

pub(crate) fn provenance_key(instance: &str) -> String {
    format!("provenance/{instance}")
}

/// A row that is missing leaves the instance with no folder, and one that is damaged unreadable.
pub fn provenance_of(store: &dyn Store, instance: &str) -> Result<Provenance, Error> {
    let found = decode(&store.entry(provenance_key(instance))?).map_err(|error| {
        let StoreError::Unusable { cause, .. } = error else { return error.into() };
        Error::Unreadable { instance: instance.into(), cause }
    })?;
    Ok(found.unwrap_or(Provenance { is_unplaced: true, ..Provenance::default() }))
}

/// True once a real provider has been asked for any instance of the family, and false once the
/// fixture has answered in the place of one.
pub(crate) fn real_key(instance: &str, provenance: &Provenance) -> String {
    ["real/", root_of(instance, provenance)].concat()
}

/// Its first ancestor, or itself.
pub(crate) fn root_of<'a>(instance: &'a str, provenance: &'a Provenance) -> &'a str {
    provenance.ancestors.first().map_or(instance, |root| root)
}

/// Whether the instance is paused, for its descendants to see without reading its log.
pub(crate) fn pause_key(instance: &str) -> String {
    format!("paused/{instance}")
}

/// Begins the key of each note that tells a parent to look at a child. The child's id and the
/// sequence of its event follow, so that removing one note never removes a later one.
pub(crate) fn news_prefix(parent: &str) -> String {
    format!("news/{parent}/")
}

pub(crate) fn news_key(parent: &str, child: &str, sequence: u64) -> String {
    format!("{}{child}/{sequence}", news_prefix(parent))
}

/// Whether these events may be news to the instance's parent.
pub(super) fn is_news(lifecycle: &Lifecycle, events: &[Event]) -> bool {
    let ends = |it: &_| matches!(it, Event::Ended { .. } | Event::AutoFailed(_) | Event::Cancelled);
    lifecycle.program().classes.contains_key(MILESTONE) || events.iter().any(ends)
}

impl Instance<'_> {
    /// When each epoch began, in this instance or in the one that it is a fork of.
    pub(crate) fn activations(&self, revised_at: &[Millis]) -> Vec<Millis> {
        self.lifecycle.activations(revised_at, &self.provenance.activations)
    }

    pub(crate) fn job(&self, effect: Effect, paths: &LazyPaths) -> Job {
        let timeline = &self.lifecycle.timeline;
        let view = timeline.effect(effect.request.id).expect("the log holds every effect");
        let version = &timeline.versions[view.revision_epoch as usize];
        Job {
            effect,
            instance: self.lifecycle.id.clone(),
            key: view.work_key(),
            queued_at: view.queued_at,
            version: version.id.clone(),
            paths: paths.clone(),
            provenance: self.provenance.clone(),
            index: version.index.clone(),
        }
    }
}

impl Lifecycle {
    pub(crate) fn activations(&self, revised_at: &[Millis], inherited: &[Millis]) -> Vec<Millis> {
        let own = [self.created_at].into_iter().chain(revised_at.iter().copied());
        own.enumerate().map(|(epoch, at)| inherited.get(epoch).copied().unwrap_or(at)).collect()
    }

    /// Whether the job still waits for a worker. Another process may have run, cancelled or retried it.
    pub(crate) fn wants(&self, job: &Job) -> bool {
        self.status == InstanceStatus::Running
            && self.timeline.effect(job.id()).is_ok_and(|effect| {
                effect.is_pending()
                    && effect.status != Status::Running
                    && effect.work_key() == job.key
            })
    }
}

/// Where a source had read to in its file when the log had this sequence.
pub(crate) fn cursor_key(instance: &str, stream: &str, sequence: u64) -> String {
    format!("cursor/{instance}/{stream}/{sequence}")
}
