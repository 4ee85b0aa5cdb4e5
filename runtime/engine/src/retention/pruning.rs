//! `prune`: which finished instances nothing needs any more, and removing them.

use super::census::{Census, REMOVED_AT_ONCE, Traces, pruned_key};
use crate::Error;
use crate::driver::Driver;
use crate::log::Log;
use crate::parts::part_of;
use crate::view::Lifecycle;
use std::ops::ControlFlow;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::time::Millis;
use whip_store::driver::Tables;
use whip_store::workspace::Part;
use whip_store::{BlobStore, SqlStore, Store};

#[derive(Default)]
pub struct Pruned {
    /// Oldest first.
    pub removed: Vec<Text>,
    /// How many were old enough, and are still needed.
    pub kept: usize,
}

/// What an instance may still ask of its children.
#[derive(Default)]
struct Awaited {
    children: Vec<Text>,
    /// A turn calls workflows as its tools, so any child that ended since then may be one.
    all_since: Option<Millis>,
}

impl Awaited {
    /// As it stood at `then`, so that a worker with an older view does not start a child again.
    fn read(store: &dyn Store, instance: &str, then: Millis) -> Result<Self, Error> {
        let read = Log::open_listed(store, instance).and_then(|log| {
            let mut past =
                Lifecycle::new(log.instance.clone(), log.version.clone(), log.program.clone());
            log.fold(|entry| match entry.occurred_at < then {
                true => past.apply(entry).map(ControlFlow::Continue),
                false => Ok(ControlFlow::Break(())),
            })?;
            let pending = || past.timeline.effects().filter(|it| it.is_pending());
            let all_since = pending().filter(|it| it.is(Kind::Tell)).map(|it| it.queued_at).min();
            Ok(Self { children: pending().filter_map(|it| it.child()).collect(), all_since })
        });
        match read {
            Err(Error::Unreadable { .. }) => {
                Ok(Self { children: vec![], all_since: Some(Millis::MIN) })
            }
            read => read,
        }
    }
}

impl Driver<'_> {
    /// Removes the instances that finished more than `age` ago. `store` is this driver's.
    pub fn prune(&mut self, store: &SqlStore, age: Millis, is_dry: bool) -> Result<Pruned, Error> {
        let (census, cutoff) = (Census::take(store, self.now())?, self.now().saturating_sub(age));
        let is_old =
            |at: &usize| census.members[*at].listed.finished_at.is_some_and(|it| it < cutoff);
        let stays = self.needed(store, &census, cutoff)?;
        // Newest first, so that a kill leaves none without those that it depends on.
        let going = Vec::from_iter((0..stays.len()).rev().filter(|at| !stays[*at]));
        let mut gone = if is_dry { going.len() } else { 0 };
        for some in going[gone..].chunks(REMOVED_AT_ONCE) {
            self.leave_workspace(some.iter().map(|at| &census.members[*at].listed.id))?;
            let governed = some.iter().map(|at| &census.members[*at]).filter(|it| it.is_governed);
            self.keep(governed.map(|it| (pruned_key(&it.listed.id), "true".into())).collect())?;
            let count = store.remove(&Vec::from_iter(some.iter().map(|at| census.removal(*at))))?;
            gone += count;
            if count < some.len() {
                self.warn("an instance was written to meanwhile; prune again for the rest".into());
                break;
            }
        }
        if !is_dry {
            self.give_back_space(store)?;
        }
        let removed = going[..gone].iter().rev().map(|at| census.members[*at].listed.id.clone());
        Ok(Pruned {
            removed: removed.collect(),
            kept: (0..stays.len()).filter(is_old).count() - gone,
        })
    }

    /// For each member, whether it must stay.
    fn needed(
        &self,
        store: &SqlStore,
        census: &Census,
        cutoff: Millis,
    ) -> Result<Vec<bool>, Error> {
        let (workers, mut stays) = (store.live_workers(self.now())?, vec![]);
        for member in &census.members {
            let id = &member.listed.id;
            stays.push(
                member.listed.finished_at.is_none_or(|it| it >= cutoff)
                    || member.listed.is_held
                    || store.unfinished_restore(id)?.is_some()
                    || !workers.is_empty() && Traces::read(store, id)?.has_run_of(&workers),
            );
        }
        let mut unseen = Vec::from_iter((0..stays.len()).filter(|at| stays[*at]));
        // One whose parent is not known may be anyone's child.
        let orphans =
            Vec::from_iter((0..stays.len()).filter(|at| census.members[*at].ancestors.is_none()));
        let children = census.children();
        while let Some(at) = unseen.pop() {
            let (listed, mut needs) =
                (&census.members[at].listed, Vec::from_iter(census.needs(at)));
            let may_ask = listed.finished_at.is_none_or(|it| it >= cutoff);
            if may_ask && children[at].iter().chain(&orphans).any(|child| !stays[*child]) {
                let Awaited { children: awaited, all_since } =
                    Awaited::read(store, &listed.id, cutoff)?;
                needs.extend(awaited.iter().filter_map(|id| census.place(id)));
                let is_recent =
                    |child: &&usize| census.members[**child].listed.finished_at >= all_since;
                needs.extend(children[at].iter().filter(|_| all_since.is_some()).filter(is_recent));
            }
            unseen.extend(needs.into_iter().filter(|it| !std::mem::replace(&mut stays[*it], true)));
        }
        Ok(stays)
    }

    /// Before their logs go, which alone name their receipts. A finished instance runs no effect again.
    fn leave_workspace<'i>(&self, instances: impl Iterator<Item = &'i Text>) -> Result<(), Error> {
        let mut effects = vec![];
        for id in instances {
            let own = Traces::read(self.store(), id)?.effects;
            // Its worker may have been killed before it freed these.
            self.release_all(id, |kind| own.iter().any(|it| Some(it.0) == part_of(kind)))?;
            effects.extend(own);
        }
        for part in Part::ALL {
            let keys = effects.iter().filter(|it| it.0 == part).map(|it| it.1.clone());
            self.workspace.forget(part, &Vec::from_iter(keys))?;
        }
        Ok(())
    }

    /// Also what an earlier command left, if it was killed.
    pub(super) fn give_back_space(&mut self, store: &SqlStore) -> Result<(), Error> {
        store.sweep()?;
        let parts = Part::ALL.map(|part| self.workspace.tables(part, false).ok().flatten());
        let all = Vec::from_iter(parts.into_iter().flatten().chain([store.tables()]));
        for error in all.into_iter().map(Tables::reclaim).filter_map(Result::err) {
            self.warn(format!(
                "the freed space will be used again, but was not given back: {error}"
            ));
        }
        Ok(())
    }
}
