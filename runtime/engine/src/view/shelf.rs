//! Keeps the telling of a log in constant memory: what may never be needed again goes to a scratch
//! file, and comes back if an event names it.

use super::cuts::Cuts;
use super::{Lifecycle, LiveFacts};
use rusqlite::{Connection, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use std::collections::HashMap;
use whip_core::event::{Commit, Event, Origin, Unhandled};
use whip_core::ir::BODY;
use whip_core::state::FiringId;
use whip_store::database::{Cause, Database, Format};
use whip_store::{Entry, StoreError};

const FORMAT: Format = Format {
    noun: "scratch file",
    application_id: *b"whps",
    steps: &["
    CREATE TABLE shelf (
        kind INTEGER NOT NULL,
        id INTEGER NOT NULL,
        sweep INTEGER NOT NULL,
        item TEXT NOT NULL,
        PRIMARY KEY (kind, id, sweep)
    ) STRICT, WITHOUT ROWID;"],
};

#[derive(Clone, Copy)]
enum Kind {
    Fact,
    Firing,
    FiringOfEffect,
}

/// What a narrator holds in memory.
pub(super) struct AtHand<'a> {
    pub lifecycle: &'a mut Lifecycle,
    pub facts: &'a mut LiveFacts,
    pub contexts: &'a mut HashMap<FiringId, Json>,
}

pub(super) struct Shelf {
    events_per_sweep: u64,
    /// Made by the first sweep, so a short log needs no file.
    file: Option<Database>,
    /// The sweeps of the present timeline, by sequence. A restore gives ordinals out again.
    sweeps: Vec<i64>,
    cuts: Cuts<Vec<i64>>,
}

impl Shelf {
    pub fn new(events_per_sweep: u64) -> Self {
        Self { events_per_sweep, file: None, sweeps: vec![], cuts: Cuts::default() }
    }

    /// Makes room if it is time to, and puts at hand all that the entry names.
    pub fn prepare(&mut self, entry: &Entry, mut hand: AtHand) -> Result<(), StoreError> {
        if entry.sequence.is_multiple_of(self.events_per_sweep) {
            let file = self.file.take().map_or_else(|| Database::scratch(&FORMAT), Ok)?;
            self.sweeps.push(entry.sequence as i64);
            self.file.insert(file).write(|file| sweep(Rows(file, &self.sweeps), &mut hand))?;
        }
        // The narrator reports an unknown cut.
        self.cuts.follow(entry, &mut self.sweeps).ok();
        let Some(file) = &self.file else { return Ok(()) };
        file.read(|file| fetch(Rows(file, &self.sweeps), &entry.event, &mut hand))
    }
}

fn sweep(rows: Rows, AtHand { lifecycle, facts, contexts }: &mut AtHand) -> Result<(), Cause> {
    for (id, fact) in std::mem::take(&mut facts.present) {
        rows.put(Kind::Fact, id, &fact)?;
    }
    for (id, firing) in lifecycle.timeline.take_settled_firings() {
        for (effect, _) in &firing.effects {
            rows.put(Kind::FiringOfEffect, *effect, &id)?;
        }
        rows.put(Kind::Firing, id, &(firing, contexts.remove(&id)))?;
    }
    lifecycle.drop_ended_runs();
    lifecycle.timeline.admitted.clear();
    lifecycle.dropped_children.clear();
    lifecycle.diagnostics.clear();
    Ok(())
}

fn fetch(rows: Rows, event: &Event, hand: &mut AtHand) -> Result<(), Cause> {
    let AtHand { lifecycle: Lifecycle { timeline, .. }, facts, contexts } = hand;
    let (mut named, mut firing) = (vec![], None);
    match event {
        Event::Committed(Commit { block, .. }) | Event::Discarded { block, .. } => match block.id {
            BODY => named.extend(&block.facts),
            _ => firing = Some(block.firing),
        },
        Event::Withdrawn { fact, .. } => named.push(*fact),
        Event::Derived { origin: Origin::Outcome(effect), .. }
        | Event::Retried { effect, .. }
        | Event::AutoFailed(Unhandled { effect, .. })
        | Event::FailureReported(Unhandled { effect, .. })
            if timeline.effect(*effect).is_err() =>
        {
            firing = rows.get(Kind::FiringOfEffect, *effect)?;
        }
        _ => {}
    }
    if let Event::Committed(commit) = event {
        named.extend(&commit.consumed);
    }
    for id in named {
        if !facts.present.contains_key(&id) {
            facts.present.extend(rows.get(Kind::Fact, id)?.map(|fact| (id, fact)));
        }
    }
    if let Some(id) = firing.filter(|id| !contexts.contains_key(id))
        && let Some((firing, context)) = rows.get(Kind::Firing, id)?
    {
        timeline.put_back(id, firing);
        contexts.insert(id, context);
    }
    Ok(())
}

/// The file, as the timeline with these sweeps sees it.
#[derive(Clone, Copy)]
struct Rows<'a>(&'a Connection, &'a [i64]);

impl Rows<'_> {
    fn put(self, kind: Kind, id: u64, item: &impl Serialize) -> Result<(), Cause> {
        let row = params![kind as i64, id as i64, self.1.last(), serde_json::to_string(item)?];
        Ok(self
            .0
            .prepare_cached("INSERT INTO shelf VALUES (?, ?, ?, ?)")?
            .execute(row)
            .map(drop)?)
    }

    fn get<T: DeserializeOwned>(self, kind: Kind, id: u64) -> Result<Option<T>, Cause> {
        let mut versions = self.0.prepare_cached(
            "SELECT sweep, item FROM shelf WHERE kind = ? AND id = ? ORDER BY sweep DESC",
        )?;
        let mut versions = versions.query([kind as i64, id as i64])?;
        while let Some(version) = versions.next()? {
            if self.1.binary_search(&version.get(0)?).is_ok() {
                return Ok(Some(whip_core::json::read(&version.get::<_, String>(1)?)?));
            }
        }
        Ok(None)
    }
}
