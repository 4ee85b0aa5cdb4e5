-- What a statement has for the time: the server's, whatever its caller's is.
CREATE FUNCTION clock(callers BIGINT) RETURNS BIGINT LANGUAGE sql STABLE AS 'SELECT now_ms()';

-- It tells this store from one that is made later in its place.
ALTER TABLE whip_version ADD COLUMN identity TEXT NOT NULL
    DEFAULT md5(CAST(random() AS TEXT) || CAST(clock_timestamp() AS TEXT));

-- JSON is only matched here, since a cast would fail on a damaged row. A fork's own status is its first.
ALTER TABLE instances DROP COLUMN parent, DROP COLUMN stirs, ADD COLUMN finished_at BIGINT;
DROP INDEX instances_by_due_at;
UPDATE instances SET worker = NULL, finished_at = (
    SELECT min(occurred_at) FROM events WHERE instance = number AND CASE
        WHEN event = '"cancelled"' THEN true
        WHEN event LIKE '{"ended":{%}}' OR event LIKE '{"auto_failed":{%}}' THEN true
        WHEN event LIKE '{"forked":{%}}'
            THEN substring(event FROM '"status":"([a-z]+)"') IN ('completed', 'failed', 'cancelled')
    END
);
UPDATE instances SET due_at = 0 WHERE finished_at IS NULL;

-- A batch is under the sequence of its last event. Each older event becomes a batch of one with
-- its bytes as they were, so that a damaged one is kept too.
CREATE TABLE batches (
    instance BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    count BIGINT NOT NULL,
    occurred_at BIGINT NOT NULL,
    event_version BIGINT NOT NULL,
    batch_version BIGINT NOT NULL,
    -- Random for each append, so that its writer can recognize it.
    mark BIGINT,
    events BYTEA NOT NULL,
    PRIMARY KEY (instance, sequence)
);
INSERT INTO batches
    SELECT instance, sequence, 1, occurred_at, event_version, 0, NULL, convert_to(event, 'UTF8')
    FROM events;
DROP TABLE events;
-- Later batches are compressed already.
ALTER TABLE batches ALTER COLUMN events SET STORAGE EXTERNAL;

CREATE INDEX instances_due ON instances (worker, due_at, number) WHERE due_at IS NOT NULL;
CREATE INDEX instances_held ON instances (worker) WHERE worker IS NOT NULL;
CREATE TABLE holders (name TEXT PRIMARY KEY, expires_at BIGINT NOT NULL) WITH (fillfactor = 50);
-- No index begins with `number`, or a plan might walk it in search of a watch's oldest watcher.
CREATE TABLE watches (
    number BIGINT GENERATED ALWAYS AS IDENTITY,
    instance BIGINT NOT NULL,
    watch_key TEXT COLLATE "C" NOT NULL,
    topic_key TEXT COLLATE "C" NOT NULL,
    topic TEXT NOT NULL,
    stamp TEXT NOT NULL,
    PRIMARY KEY (instance, watch_key)
);
CREATE INDEX watches_by_watch ON watches (watch_key, number);
CREATE INDEX watches_by_topic ON watches (topic_key, number);

-- The older programs are numbered by their content, as in SQLite.
CREATE TABLE instance_programs (
    instance BIGINT NOT NULL,
    version TEXT COLLATE "C" NOT NULL,
    digest TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (instance, version)
);
INSERT INTO instance_programs SELECT instance, version, 'upgraded-' || dense_rank() OVER (
    ORDER BY sha256(convert_to(ir, 'UTF8')), sha256(convert_to(source, 'UTF8'))
) FROM programs;
ALTER TABLE programs RENAME TO old_programs;
ALTER TABLE old_programs RENAME CONSTRAINT programs_pkey TO old_programs_pkey;
CREATE TABLE programs (digest TEXT COLLATE "C" PRIMARY KEY, source TEXT NOT NULL, ir TEXT NOT NULL);
INSERT INTO programs
    SELECT digest, source, ir FROM instance_programs JOIN old_programs USING (instance, version)
    ON CONFLICT DO NOTHING;
DROP TABLE old_programs;

-- No release reads the snapshots of another.
DELETE FROM snapshots;
ALTER TABLE snapshots ALTER COLUMN state TYPE BYTEA USING ''::bytea;

ALTER TABLE inbox ADD COLUMN instance TEXT COLLATE "C";
UPDATE inbox SET instance = substring(question FROM '"instance":"([^"]+)"');
CREATE INDEX inbox_by_instance ON inbox (instance, number);
CREATE TABLE last_question (number BIGINT PRIMARY KEY);
INSERT INTO last_question SELECT coalesce(max(number), 0) FROM inbox;

ALTER TABLE workers RENAME COLUMN renewed_at TO expires_at;
ALTER TABLE workers ADD COLUMN asked_at BIGINT, ADD COLUMN doubted BIGINT NOT NULL DEFAULT 0;
UPDATE workers SET expires_at = expires_at + length;

CREATE INDEX dependencies_by_blocker ON dependencies (depends_on);
CREATE TABLE issue_changes (issue BIGINT PRIMARY KEY, tracker BIGINT NOT NULL, revision BIGINT NOT NULL);
CREATE INDEX issue_changes_in_order ON issue_changes (tracker, revision);
CREATE TABLE issue_ranges (number BIGINT PRIMARY KEY, queue TEXT NOT NULL);
CREATE TABLE waiters (
    line TEXT NOT NULL,
    holder TEXT NOT NULL,
    place BIGINT,
    owner TEXT NOT NULL,
    resource TEXT NOT NULL,
    key TEXT NOT NULL,
    slots BIGINT NOT NULL,
    gives_up_at BIGINT NOT NULL,
    offered_at BIGINT,
    look_at BIGINT,
    PRIMARY KEY (holder, line)
);
CREATE INDEX waiters_in_line ON waiters (line, place);
CREATE INDEX waiters_with_offers ON waiters (holder) WHERE offered_at IS NOT NULL;
CREATE INDEX waiters_by_offer ON waiters (offered_at) WHERE offered_at IS NOT NULL;
CREATE INDEX waiters_by_look ON waiters (look_at) WHERE look_at IS NOT NULL;
