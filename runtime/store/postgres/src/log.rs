//! The logs, their programs and snapshots, and the inbox.

use crate::Server;
use crate::tables::LockedTables;
use serde_json::json;
use std::rc::Rc;
use whip_core::event::EVENT_VERSION;
use whip_store::workspace::Tables;
use whip_store::{
    Agenda, Append, BlobStore, Cached, Entry, Question, Snapshots, SqlStore, Store, StoreError,
    StoredProgram, Visitor,
};

/// The events in a read's first page, since many readers want only one, and in its largest.
const PAGE: (usize, usize) = (16, 1024);

/// The server hangs up on a message of 1 GiB.
const APPEND_BYTES: usize = 1000 << 20;

/// An append is one statement. Its `head` takes the instance's row only if the log is as expected.
macro_rules! append {
    ($head:literal) => {
        concat!(
            "WITH head AS (",
            $head,
            " RETURNING number), programs AS (
                INSERT INTO programs SELECT number, it.* FROM head,
                    unnest(CAST(?7 AS TEXT[]), CAST(?8 AS TEXT[]), CAST(?9 AS TEXT[])) AS it
                ON CONFLICT DO NOTHING
            ), metadata AS (
                INSERT INTO metadata SELECT it.* FROM head,
                    unnest(CAST(?10 AS TEXT[]), CAST(?11 AS TEXT[])) AS it
                ON CONFLICT (key) DO UPDATE SET value = excluded.value
            ), events AS (
                INSERT INTO events SELECT number, ?2 + place, ?4, ?5, ?6, event
                FROM head, unnest(?3) WITH ORDINALITY AS it (event, place)
            ) SELECT 1 FROM head"
        )
    };
}

const BEGIN_LOG: &str = append!(
    "INSERT INTO instances (id, sequence, due_at)
     VALUES (?1, CAST(?2 AS BIGINT) + cardinality(CAST(?3 AS TEXT[])), now_ms())
     ON CONFLICT DO NOTHING"
);

const EXTEND_LOG: &str = append!(
    "UPDATE instances SET sequence = sequence + cardinality(CAST(?3 AS TEXT[])),
         due_at = CASE WHEN worker IS NULL THEN least(due_at, now_ms()) ELSE due_at END
     WHERE id = ?1 AND sequence = ?2"
);

pub struct PostgresStore(pub(crate) LockedTables);

impl Server {
    /// The store, which with `create` is made if there is none.
    pub fn store(self: &Rc<Self>, create: bool) -> Result<Option<PostgresStore>, StoreError> {
        let store = PostgresStore(LockedTables { server: self.clone(), lock: "store" });
        Ok(self.find_schema(create)?.then_some(store))
    }
}

impl SqlStore for PostgresStore {
    fn tables(&self) -> &dyn Tables {
        &self.0
    }
}

impl Store for PostgresStore {
    fn append(&self, append: &Append) -> Result<(), StoreError> {
        let Append { instance, expected, occurred_at, programs, events, metadata } = *append;
        let json = |event| serde_json::to_string(event).expect("events have only string keys");
        let events: Vec<String> = events.iter().map(json).collect();
        if events.iter().map(String::len).sum::<usize>() > APPEND_BYTES {
            let limit = APPEND_BYTES >> 20;
            let cause = format!("one transaction's events are past the limit of {limit} MiB");
            return Err(self.0.unusable(cause));
        }
        let column =
            |field: fn(&StoredProgram) -> &String| Vec::from_iter(programs.iter().map(field));
        let [versions, sources, irs] =
            [column(|it| &it.version), column(|it| &it.source), column(|it| &it.ir)];
        let mark = uuid::Uuid::new_v4().as_u64_pair().1 as i64;
        let (keys, values): (Vec<_>, Vec<_>) = metadata.iter().cloned().unzip();
        let given = (
            instance,
            expected,
            events,
            occurred_at,
            EVENT_VERSION,
            mark,
            versions,
            sources,
            irs,
            keys,
            values,
        );
        if self.tables().run(if expected == 0 { BEGIN_LOG } else { EXTEND_LOG }, given)? {
            return Ok(());
        }
        // If the connection was lost, what got there first may be this very append. The repeat
        // waited for the row, so the first try cannot still be on its way.
        // It may never have reached a synchronous standby, so finding it is a write, which waits.
        let own = "UPDATE instances SET stirs = stirs WHERE id = ?1 AND EXISTS (
            SELECT FROM events WHERE instance = number AND events.sequence = ?2 AND mark = ?3
        ) RETURNING 1";
        let is_own = self.tables().run(own, (instance, expected + 1, mark))?;
        if is_own { Ok(()) } else { Err(StoreError::Conflict) }
    }

    fn read_after(&self, instance: &str, seen: u64, visit: &mut Visitor) -> Result<(), StoreError> {
        let (mut seen, mut page) = (seen, PAGE.0);
        loop {
            let rows: Vec<(u64, _, _, String)> = self.tables().rows(
                "SELECT sequence, occurred_at, event_version, event FROM events
                 WHERE instance = (SELECT number FROM instances WHERE id = ?1) AND sequence > ?2
                 ORDER BY sequence LIMIT ?3",
                (instance, seen, page),
            )?;
            for (sequence, occurred_at, version, json) in &rows {
                if visit(&Entry::read(*sequence, *occurred_at, *version, json)?).is_break() {
                    return Ok(());
                }
                seen = *sequence;
            }
            if rows.len() < page {
                return Ok(());
            }
            page = (page * 8).min(PAGE.1);
        }
    }

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError> {
        self.stored_program(instance, version)
    }

    fn post(&self, question: &Question) -> Result<u64, StoreError> {
        let tables = self.tables();
        let find = || tables.cell("SELECT number FROM inbox WHERE key = ?1", [&question.key]);
        // Every worker pass posts each open question again, which should not cost a write.
        if let Some(number) = find()? {
            return Ok(number);
        }
        // Notices are written under the lock, so that their numbers have no gap.
        let insert = "INSERT INTO inbox SELECT coalesce(max(number), 0) + 1, ?1, ?2 FROM inbox
            ON CONFLICT (key) DO NOTHING";
        tables.write(|| {
            tables.run(insert, (&question.key, json!(question).to_string()))?;
            Ok(find()?.expect("it was just posted"))
        })
    }

    fn questions(&self) -> Result<Vec<Question>, StoreError> {
        self.posted_questions()
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }

    fn agenda(&self) -> Option<&dyn Agenda> {
        Some(self)
    }

    fn blobs(&self) -> Option<&dyn BlobStore> {
        Some(self)
    }
}

impl Snapshots for PostgresStore {
    fn interval(&self) -> u64 {
        256
    }

    fn load(&self, instance: &str, part: &str) -> Result<Option<Cached>, StoreError> {
        let find =
            "SELECT sequence, checksum, state FROM snapshots WHERE instance = ?1 AND part = ?2";
        Ok(self.tables().rows(find, [instance, part])?.pop())
    }

    fn save(&self, instance: &str, part: &str, cached: &Cached) -> Result<(), StoreError> {
        // A snapshot that is past the end of its log is damaged, and must not stay for good.
        let replace = "INSERT INTO snapshots AS kept VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (instance, part) DO UPDATE SET sequence = ?3, checksum = ?4, state = ?5
            WHERE kept.sequence <= ?3 OR kept.sequence > (SELECT sequence FROM instances WHERE id = ?1)";
        let Cached { sequence, checksum, state } = cached;
        self.tables().run(replace, (instance, part, sequence, checksum, state)).map(drop)
    }
}
