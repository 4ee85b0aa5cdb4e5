//! A SQLite store's events as a table, for tests that damage or inspect single events.

use rusqlite::Connection;
use std::path::Path;

const VIEW: &str = "
    CREATE TEMP VIEW events AS
        SELECT instance, sequence, occurred_at, event_version, CAST(events AS TEXT) AS event FROM batches;
    CREATE TEMP TRIGGER on_insert INSTEAD OF INSERT ON events BEGIN
        INSERT INTO batches VALUES (new.instance, new.sequence, 1, new.occurred_at,
            new.event_version, 0, NULL, CAST(new.event AS BLOB));
    END;
    CREATE TEMP TRIGGER on_delete INSTEAD OF DELETE ON events BEGIN
        DELETE FROM batches WHERE instance = old.instance AND sequence = old.sequence;
    END;
    CREATE TEMP TRIGGER on_update INSTEAD OF UPDATE ON events BEGIN
        UPDATE batches SET occurred_at = new.occurred_at, event_version = new.event_version,
            events = CAST(new.event AS BLOB) WHERE instance = old.instance AND sequence = old.sequence;
    END;";

/// Gives each event a row of JSON, as it has in an upgraded store. The connection has the view `events`.
pub fn open(path: &Path) -> Connection {
    let store = Connection::open(path).unwrap();
    store.execute_batch(VIEW).unwrap();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    let take = "DELETE FROM batches WHERE batch_version > 0
        RETURNING instance, sequence - count, occurred_at, events";
    let batches: Vec<(i64, i64, i64, Vec<u8>)> = {
        let mut take = store.prepare(take).unwrap();
        take.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
    };
    for (instance, before, occurred_at, bytes) in batches {
        for (sequence, event) in (before + 1..).zip(whip_store::batch::decode(&bytes).unwrap()) {
            let row = (instance, sequence, occurred_at, serde_json::to_string(&event).unwrap());
            store.execute("INSERT INTO events VALUES (?, ?, ?, 1, ?)", row).unwrap();
        }
    }
    store.execute_batch("COMMIT").unwrap();
    store
}
