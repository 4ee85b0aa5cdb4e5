//! Which room a run takes up, and the instances that wait for each.

use crate::providers::{Provider, Providers};
use crate::topic::Room;
use std::collections::{BTreeMap, HashSet, VecDeque};
use whip_core::Text;
use whip_providers::job::Job;

impl Room {
    pub fn of(job: &Job, provider: Provider, providers: &Providers) -> Self {
        match providers.get(provider).and_then(|it| it.concurrency(job)) {
            Some(most) => Self::Endpoint { handle: job.handle().into(), most: most.get() as usize },
            None => Self::Local,
        }
    }
}

/// The instances that wait for each room, in order.
#[derive(Default)]
pub(crate) struct Lines(BTreeMap<Room, (VecDeque<Text>, HashSet<Text>)>);

impl Lines {
    /// Unless it is in that line already.
    pub fn join(&mut self, room: Room, id: &Text) {
        let (line, members) = self.0.entry(room).or_default();
        line.extend(members.insert(id.clone()).then(|| id.clone()));
    }

    /// Takes the head of the first line that has room.
    pub fn admit(&mut self, has_room: impl Fn(&Room) -> bool) -> Option<Text> {
        self.0.retain(|_, (line, _)| !line.is_empty());
        let (_, (line, members)) = self.0.iter_mut().find(|(room, _)| has_room(room))?;
        members.take(&line.pop_front()?)
    }
}
