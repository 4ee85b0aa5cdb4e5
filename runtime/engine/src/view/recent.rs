//! A lifecycle without its history: what a snapshot keeps of it.

use super::Lifecycle;
use crate::Error;
use crate::log::Log;
use crate::snapshot::{Mark, Part, fold_tail};

/// How many diagnostics a trimmed lifecycle keeps: the first ones.
pub const DIAGNOSTICS_KEPT: usize = 5;

impl Lifecycle {
    /// Like [`Self::read`], but it may lack settled effects, ended runs and later diagnostics.
    pub fn read_recent(log: &Log) -> Result<Self, Error> {
        let recent = Self::from_snapshot(log).and_then(|(mut lifecycle, mark)| {
            let apply = |entry: &_| lifecycle.apply(entry);
            fold_tail(log.store, &log.instance, mark.sequence, false, apply)
                .ok()?
                .then_some(lifecycle)
        });
        recent.map_or_else(|| Self::read(log), Ok)
    }

    pub(crate) fn from_snapshot(log: &Log) -> Option<(Self, Mark)> {
        let (mut lifecycle, mark) = Part::Lifecycle.load::<Self>(log)?;
        lifecycle.timeline.versions.splice(..0, Self::before(log).timeline.versions);
        Some((lifecycle, mark))
    }

    /// `at_rest` is as for [`crate::snapshot::trim`].
    pub(crate) fn trim(&mut self, at_rest: bool, children_cancelled: usize) {
        if at_rest {
            self.timeline.drop_settled_firings();
        }
        self.drop_ended_runs();
        self.cuts = Default::default();
        self.dropped_children.drain(..children_cancelled);
        self.diagnostics_left_out += self.diagnostics.len().saturating_sub(DIAGNOSTICS_KEPT);
        self.diagnostics.truncate(DIAGNOSTICS_KEPT);
    }

    /// For an instance at rest. It keeps all that a report shows.
    pub(crate) fn forget_settled(&mut self) {
        self.timeline.drop_settled_firings();
        self.drop_ended_runs();
    }

    pub(super) fn drop_ended_runs(&mut self) {
        if !self.timeline.has_running() {
            return self.runs.clear();
        }
        let mut runs: Vec<_> = self.runs.drain(..).map(Some).collect();
        for position in self.timeline.current_runs() {
            self.runs.extend(runs[*position].take());
            *position = self.runs.len() - 1;
        }
    }
}
