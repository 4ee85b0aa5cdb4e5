//! Steps and cancellations, and what must follow each: the workspace, the files and the children are
//! brought in step with the log.

use crate::driver::Driver;
use crate::instance::{Instance, Stepped, news_key, pause_key, provenance_of};
use crate::log::Log;
use crate::view::{Lifecycle, Salvage};
use crate::{Error, ingress};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::command::{Command, Refusal};
use whip_core::event::Event;
use whip_store::metadata::change;
use whip_store::{Append, StoreError};

impl Driver<'_> {
    /// A rule pass: brings the tracker's facts up to date, and commits until no rule is ready.
    pub fn step(&mut self, instance: &mut Instance, total: &mut Stepped) -> Result<(), Error> {
        instance.catch_up()?;
        let held_by = self.paused_ancestor(instance)?;
        total.was_held = held_by.is_some();
        if let Some(ancestor) = held_by {
            if !self.worker.follows() {
                self.warn(format!(
                    "{} is held while {ancestor} is paused",
                    instance.lifecycle().id
                ));
            }
            return self.tidy(instance);
        }
        let refreshed = ingress::refresh_issues(instance, self.workspace, self.now());
        self.put_off_if_unplaced(refreshed)?;
        instance.step(self.max_firings, total)?;
        self.tidy(instance)
    }

    pub fn cancel(&mut self, instance: &mut Instance) -> Result<(), Error> {
        let cancelled = instance.execute(&Command::Cancel);
        self.tidy(instance).and(cancelled.map(drop))
    }

    /// Ends an instance that cannot be read, unless it has ended, and frees what it holds.
    pub fn cancel_damaged(&mut self, instance: &str) -> Result<(), Error> {
        let salvage = loop {
            let salvage = Salvage::read(self.store(), instance)?;
            if salvage.ending.is_some() {
                break salvage;
            }
            let parent = Vec::from_iter(self.parent_of_damaged(instance)?);
            let news =
                parent.iter().map(|it| change(news_key(it, instance, salvage.length + 1), &true));
            let appended = self.store().append(&Append {
                instance,
                expected: salvage.length,
                occurred_at: self.now(),
                events: &[Event::Cancelled],
                metadata: &Vec::from_iter(news.chain([change(pause_key(instance), &false)])),
                wakes: &parent,
                ..Append::default()
            });
            match appended {
                Err(StoreError::Conflict)
                    if Salvage::read(self.store(), instance)?.length > salvage.length => {}
                appended => break appended.map(|()| salvage)?,
            }
        };
        self.put_off_if_unplaced(self.release_all(instance, |_| true))?;
        salvage.children().try_for_each(|child| self.abandon(&child).map(drop))?;
        salvage.ending.map_or(Ok(()), |_| Err(Refusal::Finished.into()))
    }

    /// If its own record of that is damaged too, every other instance must be asked.
    fn parent_of_damaged(&self, child: &str) -> Result<Option<Text>, Error> {
        match provenance_of(self.store(), child) {
            Ok(known) if !known.is_unplaced => return Ok(known.ancestors.last().cloned()),
            Err(error @ Error::Store(_)) => return Err(error),
            _ => {}
        }
        let awaits = |id: &String| {
            let lifecycle =
                Log::open(self.store(), id).and_then(|log| Lifecycle::read_recent(&log));
            lifecycle
                .is_ok_and(|it| it.timeline.work().any(|it| it.child().as_deref() == Some(child)))
        };
        Ok(self.store().instances()?.into_iter().find(awaits).map(Text::from))
    }

    /// Cancels a child that no one waits for, and says whether it had been started.
    pub(super) fn abandon(&mut self, id: &str) -> Result<bool, Error> {
        let cancelled = match self.open(id) {
            Err(Error::UnknownInstance(_)) => return Ok(false),
            Err(Error::Unreadable { .. }) => self.cancel_damaged(id),
            // No pass of its parent will drive it again.
            opened => opened.and_then(|mut child| {
                self.lose_expired(&mut child).and_then(|_| self.cancel(&mut child))
            }),
        };
        match cancelled {
            Ok(()) | Err(Error::Refused(Refusal::Finished)) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Frees an instance's claims and leases, if it `uses` the kind of effect that takes them.
    pub(crate) fn release_all(
        &self,
        instance: &str,
        uses: impl Fn(Kind) -> bool,
    ) -> Result<(), Error> {
        if uses(Kind::ClaimIssue)
            && let Some(tracker) = self.workspace.existing_tracker()?
        {
            tracker.release_all(instance, self.now())?;
        }
        if uses(Kind::AcquireLease)
            && let Some(coordination) = self.workspace.existing_coordination()?
        {
            coordination.release_all(instance, self.now())?;
        }
        Ok(())
    }

    /// Puts back the files of a restore, cancels the children that no one waits for, and frees
    /// what a finished instance holds.
    ///
    /// The log and the workspace share no transaction. So this follows every step and pass and
    /// can be repeated: if a process dies before it, the next one to drive the instance does it.
    pub(crate) fn tidy(&mut self, instance: &mut Instance) -> Result<(), Error> {
        self.finish_restore(&instance.lifecycle().id, &instance.provenance)?;
        let lifecycle = instance.lifecycle();
        let mut children = lifecycle.dropped_children[instance.own.children_cancelled..].to_vec();
        if lifecycle.is_finished() {
            children.extend(instance.awaited_children());
            let uses = |kind| instance.uses(kind);
            self.put_off_if_unplaced(self.release_all(&lifecycle.id, uses))?;
            self.listen(instance)?;
        }
        instance.own.children_cancelled = instance.lifecycle().dropped_children.len();
        children.iter().try_for_each(|id| self.abandon(id).map(drop))
    }

    /// For what a later step or pass does again, once the workspace is found.
    fn put_off_if_unplaced(&mut self, done: Result<(), Error>) -> Result<(), Error> {
        let Err(Error::Store(StoreError::Unplaced(cause))) = done else { return done };
        self.warn(cause);
        Ok(())
    }
}

impl Instance<'_> {
    /// Whether any of its programs requests this kind of effect.
    pub(super) fn uses(&self, kind: Kind) -> bool {
        self.lifecycle().timeline.versions.iter().any(|it| it.index.requests_kind(kind.name()))
    }

    /// The children whose `invoke` is pending. A worker may not have started them yet.
    pub(super) fn awaited_children(&self) -> Vec<Text> {
        let (pending, timeline) = (self.kernel().pending(), &self.lifecycle().timeline);
        pending.iter().filter_map(|it| timeline.effect(it.request.id).ok()?.child()).collect()
    }
}
