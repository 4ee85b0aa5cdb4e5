//! How many runs a worker has at once, and who waits for room.

use crate::providers::{Provider, Providers};
use std::collections::{BTreeMap, VecDeque};
use whip_core::Text;
use whip_providers::job::Job;

/// What a run takes up. Each room has its own bound and its own line, so a full one holds up no other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Room {
    /// This machine's cores and files.
    Local,
    /// A provider whose runs only wait on the network.
    Endpoint { handle: Text, most: usize },
}

impl Room {
    pub fn of(job: &Job, provider: Provider, providers: &Providers) -> Self {
        match providers.get(provider).and_then(|it| it.concurrency(job)) {
            Some(most) => Self::Endpoint { handle: job.handle().into(), most: most.get() as usize },
            None => Self::Local,
        }
    }
}

/// Those that wait for each room, in order.
pub(crate) struct Lines<T>(BTreeMap<Room, VecDeque<T>>);

impl<T> Default for Lines<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Lines<T> {
    pub fn push(&mut self, room: Room, item: T) {
        self.0.entry(room).or_default().push_back(item);
    }

    /// Takes the head of the first line whose head may go in.
    pub fn admit(&mut self, may_enter: impl Fn(&Room, &T) -> bool) -> Option<T> {
        let is_open = |room, line: &VecDeque<T>| line.front().is_some_and(|it| may_enter(room, it));
        self.0.iter_mut().find_map(|(room, line)| is_open(room, line).then(|| line.pop_front())?)
    }

    /// Those that anything waits for.
    pub fn rooms(&self) -> impl Iterator<Item = &Room> {
        self.0.iter().filter(|(_, line)| !line.is_empty()).map(|(room, _)| room)
    }

    pub fn is_empty(&self) -> bool {
        self.rooms().next().is_none()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Lines<Text> {
    /// Unless it is in that line already.
    pub fn join(&mut self, room: Room, id: &Text) {
        if !self.0.get(&room).is_some_and(|line| line.contains(id)) {
            self.push(room, id.clone());
        }
    }

    pub fn contains(&self, id: &Text) -> bool {
        self.0.values().any(|line| line.contains(id))
    }

    pub fn remove(&mut self, id: &Text) {
        self.0.values_mut().for_each(|line| line.retain(|other| other != id));
    }
}
