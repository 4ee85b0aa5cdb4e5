-- A batch is under the sequence of its last event. Each older event becomes a batch of one with
-- its bytes as they were, so that a damaged one is kept too.
CREATE TABLE batches (
    instance INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    count INTEGER NOT NULL,
    occurred_at INTEGER NOT NULL,
    event_version INTEGER NOT NULL,
    batch_version INTEGER NOT NULL,
    mark INTEGER,
    events BLOB NOT NULL,
    PRIMARY KEY (instance, sequence)
) STRICT;
INSERT INTO batches
    SELECT instance, sequence, 1, occurred_at, event_version, 0, NULL, CAST(event AS BLOB) FROM events;

-- No number is used again, even when its instance has been pruned.
ALTER TABLE instances RENAME TO old_instances;
CREATE TABLE instances (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    sequence INTEGER NOT NULL,
    finished_at INTEGER,
    due_at INTEGER,
    worker TEXT
) STRICT;
INSERT INTO instances (number, id, sequence, finished_at) SELECT number, id,
    (SELECT coalesce(max(sequence), 0) FROM events WHERE instance = number),
    (SELECT min(occurred_at) FROM events WHERE instance = number AND CASE
        WHEN event = '"cancelled"' THEN true
        WHEN event LIKE '{"ended":%' OR event LIKE '{"auto_failed":%' THEN json_valid(event)
        WHEN event LIKE '{"forked":%' AND json_valid(event)
            THEN event ->> '$.forked.state.status' NOT IN ('running', 'paused')
    END)
    FROM old_instances;
UPDATE instances SET due_at = 0 WHERE finished_at IS NULL;
CREATE INDEX instances_due ON instances (worker, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX instances_held ON instances (worker) WHERE worker IS NOT NULL;
DROP TABLE old_instances;
DROP TABLE events;

CREATE TABLE holders (name TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE watches (
    number INTEGER PRIMARY KEY,
    instance INTEGER NOT NULL,
    watch_key TEXT NOT NULL,
    topic_key TEXT NOT NULL,
    topic TEXT NOT NULL,
    stamp TEXT NOT NULL,
    UNIQUE (instance, watch_key)
) STRICT;
CREATE INDEX watches_by_watch ON watches (watch_key);
CREATE INDEX watches_by_topic ON watches (topic_key);

-- SQL has no hash, so the older programs are numbered by their content.
ALTER TABLE programs RENAME TO old_programs;
CREATE TABLE programs (digest TEXT NOT NULL PRIMARY KEY, source TEXT NOT NULL, ir TEXT NOT NULL) STRICT;
CREATE TABLE instance_programs (
    instance INTEGER NOT NULL,
    version TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (instance, version)
) STRICT, WITHOUT ROWID;
INSERT INTO instance_programs
    SELECT instance, version, 'upgraded-' || dense_rank() OVER (ORDER BY ir, source) FROM old_programs;
INSERT OR IGNORE INTO programs
    SELECT digest, source, ir FROM instance_programs JOIN old_programs USING (instance, version);
DROP TABLE old_programs;

-- No release reads the snapshots of another.
DROP TABLE snapshots;
CREATE TABLE snapshots (
    instance TEXT NOT NULL,
    part TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    checksum TEXT NOT NULL,
    state BLOB NOT NULL,
    PRIMARY KEY (instance, part)
) STRICT;

ALTER TABLE inbox ADD COLUMN instance TEXT;
UPDATE inbox SET instance = question ->> '$.instance' WHERE json_valid(question);
CREATE INDEX inbox_by_instance ON inbox (instance);
CREATE TABLE last_question (number INTEGER NOT NULL) STRICT;
INSERT INTO last_question SELECT coalesce(max(number), 0) FROM inbox;

ALTER TABLE workers ADD COLUMN length INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN asked_at INTEGER;
ALTER TABLE workers ADD COLUMN doubted INTEGER NOT NULL DEFAULT 0;
