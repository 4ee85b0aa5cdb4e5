//! The file that carries instances from one store to another. `docs/operator/retention.md` specifies it.

mod export;
mod import;
mod records;

pub use export::Export;
pub use import::{Import, Imported, Survey};

/// The rows of an instance that are copied as they are.
struct Copied {
    kind: &'static str,
    /// Those of the instance `?1` whose first column is above `?2`, a page at a time.
    select: &'static str,
    /// One of those rows, after the instance's id.
    insert: &'static str,
    columns: usize,
}

const COPIED: [Copied; 4] = [
    Copied {
        kind: "batch",
        select: "SELECT sequence, count, occurred_at, event_version, batch_version, events
            FROM batches WHERE instance = (SELECT number FROM instances WHERE id = ?1)
            AND sequence > ?2 ORDER BY sequence LIMIT 256",
        insert: "INSERT INTO batches
            VALUES ((SELECT number FROM instances WHERE id = ?1), ?2, ?3, ?4, ?5, ?6, NULL, ?7)",
        columns: 6,
    },
    Copied {
        kind: "manifest",
        select: "SELECT sequence, files FROM file_manifests
            WHERE instance = ?1 AND sequence > ?2 ORDER BY sequence LIMIT 256",
        insert: "INSERT INTO file_manifests VALUES (?1, ?2, ?3)",
        columns: 2,
    },
    Copied {
        kind: "original",
        select: "SELECT number, root, path, sha256 FROM file_originals
            WHERE instance = ?1 AND number > ?2 ORDER BY number LIMIT 256",
        // Its number is only its place in the order.
        insert: "INSERT INTO file_originals (instance, root, path, sha256)
            SELECT ?1, ?3, ?4, ?5 WHERE CAST(?2 AS BIGINT) > 0",
        columns: 4,
    },
    Copied {
        kind: "restore",
        select: "SELECT sequence FROM file_restores WHERE instance = ?1 AND sequence > ?2",
        insert: "INSERT INTO file_restores VALUES (?1, ?2)",
        columns: 1,
    },
];

/// What tells one state of an instance from another: its log's length, and its last event's time.
const STANDING: &str = "SELECT sequence, (
        SELECT occurred_at FROM batches WHERE instance = number ORDER BY batches.sequence DESC LIMIT 1
    ) FROM instances WHERE id = ?1";
