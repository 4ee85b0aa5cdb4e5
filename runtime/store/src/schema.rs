//! The tables of the store. A released step never changes: a later one is added.

use crate::database::Format;

pub(super) const FORMAT: Format = Format {
    noun: "store",
    application_id: *b"whip",
    steps: &[VERSION_1, VERSION_2, VERSION_3, VERSION_4],
};

const VERSION_1: &str = "
    CREATE TABLE instances (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE
    ) STRICT;
    CREATE TABLE programs (
        instance INTEGER NOT NULL,
        version TEXT NOT NULL,
        source TEXT NOT NULL,
        ir TEXT NOT NULL,
        PRIMARY KEY (instance, version)
    ) STRICT;
    CREATE TABLE events (
        instance INTEGER NOT NULL,
        sequence INTEGER NOT NULL,
        occurred_at INTEGER NOT NULL,
        event_version INTEGER NOT NULL,
        event TEXT NOT NULL,
        PRIMARY KEY (instance, sequence)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE inbox (
        number INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        question TEXT NOT NULL
    ) STRICT;";

const VERSION_2: &str = "
    CREATE TABLE snapshots (
        instance INTEGER NOT NULL,
        part TEXT NOT NULL,
        sequence INTEGER NOT NULL,
        checksum TEXT NOT NULL,
        state TEXT NOT NULL,
        PRIMARY KEY (instance, part)
    ) STRICT;
    CREATE TABLE workers (
        name TEXT PRIMARY KEY,
        expires_at INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE file_contents (
        sha256 TEXT NOT NULL PRIMARY KEY,
        content BLOB NOT NULL
    ) STRICT;
    CREATE TABLE file_manifests (
        instance TEXT NOT NULL,
        sequence INTEGER NOT NULL,
        files TEXT NOT NULL,
        PRIMARY KEY (instance, sequence)
    ) STRICT;
    CREATE TABLE file_originals (
        number INTEGER PRIMARY KEY,
        instance TEXT NOT NULL,
        root TEXT NOT NULL,
        path TEXT NOT NULL,
        sha256 TEXT,
        UNIQUE (instance, root, path)
    ) STRICT;
    CREATE TABLE file_restores (
        instance TEXT NOT NULL PRIMARY KEY,
        sequence INTEGER NOT NULL
    ) STRICT;
";

const VERSION_3: &str = "
    CREATE TABLE metadata (
        key TEXT PRIMARY KEY,
        value TEXT NOT NULL
    ) STRICT, WITHOUT ROWID;
";

const VERSION_4: &str = include_str!("version-4.sql");
