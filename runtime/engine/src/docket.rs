//! Where each of an open instance's pending effects waits, so that a pass costs what has changed
//! and not all that is pending. It is only in memory: a new one has every effect unasked.

use crate::topic::{Room, Topic};
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::state::EffectId;
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::sources::stillness::Stamp;
use whip_store::workspace::Line;

/// What a queued or blocked effect waits for, apart from the time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// Room, and one of this agent's turns to end. These are older than those that want only room.
    Capacity(Text, Room),
    Room(Room),
    Obstacle,
    Child(Text),
    Lease(Line),
}

#[derive(Default)]
pub(crate) struct Docket {
    unasked: BTreeSet<EffectId>,
    waits: HashMap<EffectId, Wait>,
    places: BTreeSet<(Place, EffectId)>,
    alarms: BTreeSet<(Millis, EffectId)>,
    deadlines: BTreeSet<(Millis, EffectId)>,
    /// When the effects with an obstacle were last asked.
    pub obstacles_checked_at: Option<Millis>,
    /// By stream.
    pub polled: HashMap<String, Polled>,
    pub issues: Option<Issues>,
}

#[derive(Default)]
struct Wait {
    place: Option<Place>,
    alarm: Option<Millis>,
    deadline: Option<Millis>,
}

/// What a source or a channel was like when it was last read.
#[derive(Default)]
pub(crate) struct Polled {
    /// Each was stamped before it was read.
    pub stamps: Vec<(Topic, String)>,
    pub stamped_at: Millis,
    /// When to read it again even if it has not changed.
    pub again: Option<Millis>,
    /// The files that have been dealt with, as they were then.
    pub files: HashMap<PathBuf, Stamp>,
}

/// The trackers as the instance's facts show them.
#[derive(Default)]
pub(crate) struct Issues {
    /// False while the workspace has no issues at all.
    pub is_read: bool,
    pub revisions: BTreeMap<Text, i64>,
    /// The value that each issue was last admitted with, by its fact's class and its number.
    pub admitted: BTreeMap<(&'static str, i64), Value>,
    /// When each claim that hides an issue ends, by the tracker's clock.
    pub expiries: BTreeSet<(Millis, i64)>,
}

impl Docket {
    pub fn new(pending: impl Iterator<Item = EffectId>) -> Self {
        Self { unasked: pending.collect(), ..Self::default() }
    }

    /// Gives false if the event changes too much, and a new docket is needed.
    pub fn follow(&mut self, event: &Event) -> bool {
        match event {
            Event::Committed(commit) => {
                self.unasked.extend(commit.requested.iter().map(|it| it.id))
            }
            Event::RunLost { effect, requeued: true, .. } | Event::Retried { effect, .. } => {
                self.ask_again(*effect);
            }
            Event::RunStarted { effect, .. } => self.put(*effect, None, None),
            Event::Settled { effect, .. } => {
                self.put(*effect, None, None);
                self.set_deadline(*effect, None);
                self.waits.remove(effect);
                self.unasked.remove(effect);
            }
            Event::Revised(_) => (self.polled, self.issues) = Default::default(),
            // A pass that meets a pause drops the effects that it has in hand.
            Event::Restored { .. } | Event::Resumed => return false,
            _ => {}
        }
        true
    }

    /// The oldest that no provider has been asked about, or must be again.
    pub fn take_unasked(&mut self, most: usize) -> Vec<EffectId> {
        std::iter::from_fn(|| self.unasked.pop_first()).take(most).collect()
    }

    pub fn has_unasked(&self) -> bool {
        !self.unasked.is_empty()
    }

    pub fn ask_again(&mut self, effect: EffectId) {
        self.put(effect, None, None);
        self.unasked.insert(effect);
    }

    /// Asks again about all that wait in this place.
    pub fn stir(&mut self, place: &Place) {
        while let Some(effect) = self.first_in(place) {
            self.ask_again(effect);
        }
    }

    /// For a worker that no one tells of changes.
    pub fn stir_all(&mut self) {
        while let Some((_, effect)) = self.places.first() {
            self.ask_again(*effect);
        }
    }

    /// Asks again about those whose moment has come.
    pub fn ring(&mut self, now: Millis) {
        while let Some((_, effect)) = self.alarms.first().filter(|(at, _)| *at <= now) {
            self.ask_again(*effect);
        }
    }

    /// The effect waits in this place, and no longer than until `alarm`. With neither, it waits
    /// for an event.
    pub fn put(&mut self, effect: EffectId, place: Option<Place>, alarm: Option<Millis>) {
        if place.is_none() && alarm.is_none() && !self.waits.contains_key(&effect) {
            return;
        }
        let wait = self.waits.entry(effect).or_default();
        refile(&mut self.places, effect, &mut wait.place, place);
        refile(&mut self.alarms, effect, &mut wait.alarm, alarm);
    }

    pub fn set_deadline(&mut self, effect: EffectId, deadline: Option<Millis>) {
        if deadline.is_some() || self.waits.contains_key(&effect) {
            let wait = self.waits.entry(effect).or_default();
            refile(&mut self.deadlines, effect, &mut wait.deadline, deadline);
        }
    }

    pub fn first_in(&self, place: &Place) -> Option<EffectId> {
        let first = self.places.range((place.clone(), 0)..).next();
        first.filter(|(found, _)| found == place).map(|(_, effect)| *effect)
    }

    /// The first effect of each line for a run, with its place and room.
    pub fn heads(&self) -> Vec<(EffectId, Place, Room)> {
        let (mut heads, mut next) = (vec![], self.places.first());
        while let Some((place @ (Place::Capacity(_, room) | Place::Room(room)), effect)) = next {
            heads.push((*effect, place.clone(), room.clone()));
            next = self.places.range((place.clone(), EffectId::MAX)..).next();
        }
        heads
    }

    /// The next moment at which the clock alone gives a pass something to do.
    pub fn wake(&self, now: Millis) -> Option<Millis> {
        let deadline = self.deadlines.range((now, EffectId::MAX)..).next();
        let moments = deadline.into_iter().chain(self.alarms.first()).map(|(at, _)| *at);
        moments.chain(self.polled.values().filter_map(|it| it.again)).min()
    }
}

fn refile<K: Ord + Clone>(
    index: &mut BTreeSet<(K, EffectId)>,
    effect: EffectId,
    kept: &mut Option<K>,
    new: Option<K>,
) {
    if let Some(old) = std::mem::replace(kept, new.clone()) {
        index.remove(&(old, effect));
    }
    index.extend(new.map(|key| (key, effect)));
}
