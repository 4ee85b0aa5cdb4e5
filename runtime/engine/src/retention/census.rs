//! A store's instances, how they depend on one another, and what each has outside its log.

use crate::Error;
use crate::instance::provenance_of;
use crate::kept::Kept;
use crate::parts::part_of;
use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::event::Event;
use whip_core::state::{EffectId, EffectStatus, Requested};
use whip_core::time::Millis;
use whip_store::workspace::Part;
use whip_store::{Listed, Metadata, Removal, SqlStore, Store, StoreError};

/// Few enough that workers do not wait long for a transaction that removes them.
pub(super) const REMOVED_AT_ONCE: usize = 128;

/// The kinds of metadata that are no instance's. Every other key is `KIND/ID` or `KIND/ID/…`.
const SHARED_KINDS: [&str; 7] =
    ["home", "labelled-roots", "sharers", "channel", "listener", "writers", "pruned"];

/// A secret may decide whether a governed instance is pruned, so this keeps its id taken.
pub(crate) fn pruned_key(root: &str) -> String {
    ["pruned/", root].concat()
}

/// The ids that a key may be of, the likeliest first. A user's id may have a `/`.
pub(super) fn possible_owners(key: &str) -> impl Iterator<Item = &str> {
    let rest = key.split_once('/').filter(|(kind, _)| !SHARED_KINDS.contains(kind));
    let whole = rest.map(|(_, rest)| rest);
    std::iter::successors(whole, |id| Some(id.rsplit_once('/')?.0))
}

pub(super) struct Member {
    pub listed: Listed,
    /// Its parent last. `None` if the record of that is damaged.
    pub ancestors: Option<Vec<Text>>,
    /// The keys of its metadata.
    pub keys: Vec<String>,
    /// Those that say which channels it listens to.
    listening: Vec<String>,
    /// Its policy judges it beside these, if it is a fork of a child.
    callers: Vec<Text>,
    pub is_governed: bool,
}

pub(super) struct Census {
    /// Oldest first, so each comes after those that it depends on.
    pub members: Vec<Member>,
    places: HashMap<Text, usize>,
    /// The keys that are no instance's.
    pub shared_keys: Vec<String>,
}

pub(super) fn unless_damaged<T>(read: Result<T, Error>) -> Result<Option<T>, Error> {
    match read {
        Err(Error::Unreadable { .. }) => Ok(None),
        read => read.map(Some),
    }
}

impl Census {
    pub fn take(store: &SqlStore, now: Millis) -> Result<Self, Error> {
        let mut census = Self { members: vec![], places: HashMap::new(), shared_keys: vec![] };
        for listed in store.list(now)? {
            let ancestors =
                unless_damaged(provenance_of(store, &listed.id))?.map(|it| it.ancestors);
            census.places.insert(listed.id.clone(), census.members.len());
            let (keys, listening, callers, is_governed) = Default::default();
            census.members.push(Member {
                listed,
                ancestors,
                keys,
                listening,
                callers,
                is_governed,
            });
        }
        for key in store.keys_under("")? {
            let listener = key.strip_prefix("listener/").and_then(|it| it.split_once('/'));
            let owner = possible_owners(&key).find_map(|id| census.place(id));
            match (owner, listener.and_then(|(_, id)| census.place(id))) {
                (Some(at), _) => census.members[at].keys.push(key),
                (_, Some(at)) => census.members[at].listening.push(key),
                _ => census.shared_keys.push(key),
            }
        }
        for member in &mut census.members {
            member.is_governed = member.keys.contains(&crate::kept::kept_key(&member.listed.id));
            if member.is_governed {
                let kept = unless_damaged(Kept::load(store, &member.listed.id))?.flatten();
                member.callers = kept.map(|it| it.callers).unwrap_or_default();
            }
        }
        Ok(census)
    }

    pub fn place(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    fn parent(&self, at: usize) -> Option<usize> {
        self.place(self.members[at].ancestors.as_ref()?.last()?)
    }

    /// Those without which it cannot be driven or judged.
    pub fn needs(&self, at: usize) -> impl Iterator<Item = usize> {
        let Member { ancestors, callers, .. } = &self.members[at];
        ancestors.iter().flatten().chain(callers).filter_map(|id| self.place(id))
    }

    /// The children of each member.
    pub fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![vec![]; self.members.len()];
        for at in 0..self.members.len() {
            self.parent(at).into_iter().for_each(|parent| children[parent].push(at));
        }
        children
    }

    pub fn removal(&self, at: usize) -> Removal<'_> {
        let Member { listed, keys, listening, .. } = &self.members[at];
        Removal { instance: listed, keys: [&keys[..], listening].concat() }
    }
}

/// What a log says of the world outside it. Damaged events are passed over.
#[derive(Default)]
pub(super) struct Traces {
    /// The keys that its effects on the workspace have had.
    pub effects: Vec<(Part, Text)>,
    parts: HashMap<EffectId, Part>,
    /// The worker of each run that has not ended.
    pub running: BTreeMap<EffectId, Text>,
}

impl Traces {
    pub fn read(store: &dyn Store, instance: &str) -> Result<Self, StoreError> {
        let (mut traces, mut seen) = (Self::default(), 0);
        loop {
            let read = store.read_after(instance, seen, &mut |entry| {
                traces.take(&entry.event);
                ControlFlow::Continue(())
            });
            match read {
                Err(StoreError::Damaged { sequence, .. }) => seen = sequence,
                read => return read.map(|()| traces),
            }
        }
    }

    fn take(&mut self, event: &Event) {
        match event {
            Event::Committed(commit) => {
                commit.requested.iter().for_each(|it| self.request(it, true))
            }
            // A settled effect keeps its source's key, and the receipt is its source's.
            Event::Forked { state, .. } => state.effects.iter().for_each(|it| {
                self.request(&it.request, !matches!(it.status, EffectStatus::Settled(_)));
            }),
            Event::Retried { effect, key, .. } => self.rename(effect, key),
            Event::Restored { keys, .. } => keys.iter().for_each(|(it, key)| self.rename(it, key)),
            Event::RunStarted { effect, worker, .. } => {
                _ = self.running.insert(*effect, worker.clone())
            }
            Event::Settled { effect, .. } | Event::RunLost { effect, .. } => {
                _ = self.running.remove(effect)
            }
            _ => {}
        }
    }

    fn request(&mut self, request: &Requested, is_own: bool) {
        if let Some(part) = Kind::of(&request.kind, request.target.as_deref()).and_then(part_of) {
            self.parts.insert(request.id, part);
            self.effects.extend(is_own.then(|| (part, request.key.clone())));
        }
    }

    fn rename(&mut self, effect: &EffectId, key: &Text) {
        self.effects.extend(self.parts.get(effect).map(|part| (*part, key.clone())));
    }

    pub fn has_run_of(&self, workers: &[Text]) -> bool {
        self.running.values().any(|worker| workers.contains(worker))
    }
}
