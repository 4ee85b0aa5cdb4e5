//! Appending to logs and reading them. A row holds a batch of events, under the last one's sequence.

use crate::agenda::make_due;
use crate::batch::{self, Batch};
use crate::driver::{Cell, Statement, ToCell, Write, read};
use crate::{Append, Entry, Head, SqlStore, StoreError, Visitor, metadata};
use std::ops::ControlFlow;
use whip_core::event::{EVENT_VERSION, Event};
use whip_core::state::InstanceStatus;
use whip_core::time::Millis;

/// The batches in a read's first page, since many readers want only one event, and in its largest.
const PAGE: (usize, usize) = (4, 256);

/// The `batch_version` of a row that is one event as JSON, as older stores had them all.
const PLAIN_JSON: u8 = 0;

/// Nothing undoes an ending: a restore keeps the status. A fork may be finished from its start.
fn is_ending(event: &Event) -> bool {
    match event {
        Event::Ended { .. } | Event::AutoFailed(_) | Event::Cancelled => true,
        Event::Forked { state, .. } => {
            !matches!(state.status, InstanceStatus::Running | InstanceStatus::Paused)
        }
        _ => false,
    }
}

/// An upgraded store may have an instance whose log was lost.
const BEGIN_LOG: &str = "INSERT INTO instances (id, sequence, finished_at, due_at)
    VALUES (?2, ?3, ?4, clock(?1))
    ON CONFLICT (id) DO UPDATE SET sequence = ?3, finished_at = ?4 WHERE instances.sequence = 0
    RETURNING number";

const EXTEND_LOG: &str =
    "UPDATE instances SET sequence = ?3, finished_at = coalesce(finished_at, ?4),
        due_at = CASE WHEN worker = ?6 OR due_at <= clock(?1) THEN due_at ELSE clock(?1) END
    WHERE id = ?2 AND sequence = ?5 RETURNING number";

const ADD_BATCH: &str = "INSERT INTO batches SELECT number, ?1, ?2, ?3, ?4, ?5, ?6, ?7 FROM head";

const ADD_PROGRAM: &str =
    "INSERT INTO programs SELECT ?1, ?2, ?3 FROM head WHERE true ON CONFLICT DO NOTHING";

const NAME_PROGRAM: &str = "INSERT INTO instance_programs
    SELECT number, ?1, ?2 FROM head WHERE true ON CONFLICT DO NOTHING";

const WAKE: &str = concat!(
    "UPDATE instances SET ",
    make_due!(),
    " WHERE id = ANY (?2) AND EXISTS (SELECT 1 FROM head)"
);

#[derive(serde::Deserialize)]
struct Row<'a> {
    sequence: u64,
    count: u64,
    occurred_at: Millis,
    event_version: u32,
    batch_version: u8,
    events: &'a [u8],
}

impl Row<'_> {
    /// Visits its events but for the log's first `seen`.
    fn visit(&self, seen: u64, visit: &mut Visitor) -> Result<ControlFlow<()>, StoreError> {
        let first = self.sequence.saturating_sub(self.count) + 1;
        let damaged = |at: u64, cause| StoreError::Damaged { sequence: at.max(seen + 1), cause };
        if self.event_version != EVENT_VERSION {
            let found = self.event_version;
            let cause =
                format!("has version {found}, and this release reads version {EVENT_VERSION}");
            return Err(damaged(first, cause));
        }
        let mut events: Box<dyn Iterator<Item = Result<Event, String>>> = match self.batch_version {
            PLAIN_JSON => Box::new(std::iter::once(from_json(self.events))),
            _ => Box::new(batch::Events::new(self.events).map_err(|why| damaged(first, why))?),
        };
        for sequence in first..=self.sequence {
            let event = events.next().unwrap_or_else(|| Err("is missing".into()));
            let event = event.map_err(|why| damaged(sequence, why))?;
            let entry = Entry { sequence, occurred_at: self.occurred_at, event };
            if sequence > seen && visit(&entry).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn from_json(bytes: &[u8]) -> Result<Event, String> {
    let json = str::from_utf8(bytes).unwrap_or_default();
    whip_core::json::read(json).map_err(|why| format!("is damaged: {why}"))
}

impl SqlStore {
    pub(crate) fn write_log(&self, append: &Append) -> Result<(), StoreError> {
        let Append { instance, expected, occurred_at, programs, metadata, holder, wakes, .. } =
            append;
        let tables = self.tables();
        let mark = tables.repeats().then(|| uuid::Uuid::new_v4().as_u64_pair().1 as i64);
        let batches = match append.batches {
            [] => &Vec::from_iter(batch::split(append.events)),
            encoded => encoded,
        };
        let (mut last, mut rest) = (*expected, vec![]);
        for Batch { events: count, bytes } in batches {
            last += count;
            let numbers = [last as i64, *count as i64, *occurred_at];
            let numbers =
                numbers.into_iter().chain([EVENT_VERSION, batch::VERSION.into()].map(i64::from));
            let given = numbers.map(Cell::Integer).chain([mark.cell(), bytes.cell()]).collect();
            rest.push(Statement { sql: ADD_BATCH, given });
        }
        let digests = Vec::from_iter(programs.iter().map(|it| it.digest()));
        for (it, digest) in programs.iter().zip(&digests) {
            rest.push(Statement::new(ADD_PROGRAM, [digest, &it.source, &it.ir].map(String::cell)));
            rest.push(Statement::new(NAME_PROGRAM, [it.version.cell(), digest.cell()]));
        }
        rest.extend(metadata.iter().map(metadata::after_head));
        let others = Vec::from_iter(wakes.iter().map(|id| &**id).filter(|id| id != instance));
        if !others.is_empty() {
            rest.push(Statement::new(WAKE, [occurred_at.cell(), others.cell()]));
        }

        let holder = holder.filter(|_| *expected > 0 && others.len() == wakes.len());
        let finished_at = append.events.iter().any(is_ending).then_some(occurred_at);
        let given = [occurred_at.cell(), instance.cell(), last.cell(), finished_at.cell()];
        let mut head = Statement::new(BEGIN_LOG, given);
        if *expected > 0 {
            head.sql = EXTEND_LOG;
            head.given.extend([expected.cell(), holder.cell()]);
        }
        // If the connection was lost, what got there first may be this very append. The repeat
        // waited for the row, so the first try cannot still be on its way.
        // It may never have reached a synchronous standby, so finding it is a write, which waits.
        let is_own = "UPDATE instances SET sequence = sequence WHERE id = ?1 AND ?3 = (
            SELECT mark FROM batches WHERE instance = number AND batches.sequence = ?2
        ) RETURNING 1";
        if tables.chain(Write::Durable, &head, &rest)? == 0
            && !(mark.is_some() && tables.run(is_own, (instance, last, mark))?)
        {
            return Err(StoreError::Conflict);
        }
        if holder.is_none() || !wakes.is_empty() {
            tables.ring();
        }
        Ok(())
    }

    /// The instance's number too.
    pub(crate) fn find_head(&self, instance: &str) -> Result<Option<(i64, Head)>, StoreError> {
        let find = "SELECT number, sequence, finished_at FROM instances WHERE id = ?1";
        let found = self.tables().rows(find, [instance])?.pop();
        Ok(found.map(|(number, sequence, finished_at)| (number, Head { sequence, finished_at })))
    }

    pub(crate) fn read_log(
        &self,
        instance: &str,
        mut seen: u64,
        visit: &mut Visitor,
    ) -> Result<(), StoreError> {
        let Some((number, head)) = self.find_head(instance)? else { return Ok(()) };
        let later = "SELECT sequence, count, occurred_at, event_version, batch_version, events
            FROM batches WHERE instance = ?1 AND sequence > ?2 AND sequence <= ?3
            ORDER BY sequence LIMIT ?4";
        let (tables, mut page) = (self.tables(), PAGE.0);
        while seen < head.sequence {
            let (before, mut flow) = (seen, ControlFlow::Continue(()));
            let given = [number.cell(), before.cell(), head.sequence.cell(), page.cell()];
            tables.query(later, &given, &mut |row| {
                let row: Row = tables.sound(read(row))?;
                flow = row.visit(seen, visit)?;
                seen = row.sequence;
                Ok(flow)
            })?;
            if flow.is_break() {
                break;
            } else if seen == before {
                return Err(StoreError::Damaged { sequence: seen + 1, cause: "is missing".into() });
            }
            page = (page * 8).min(PAGE.1);
        }
        Ok(())
    }
}
