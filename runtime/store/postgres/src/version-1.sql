-- Times are milliseconds since 1970. Text that users choose is sorted by its bytes, as in SQLite,
-- and is found through a hash index, since a B-tree refuses a long key.

CREATE TABLE whip_version (version BIGINT PRIMARY KEY);
INSERT INTO whip_version VALUES (1);

CREATE FUNCTION now_ms() RETURNS BIGINT LANGUAGE sql STABLE
    AS 'SELECT CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)';

CREATE TABLE instances (
    number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT COLLATE "C" NOT NULL UNIQUE,
    -- The length of its log.
    sequence BIGINT NOT NULL,
    -- The rest is the agenda. While a worker holds the instance, it is due when that hold ends.
    due_at BIGINT,
    worker TEXT,
    parent BIGINT,
    stirs BIGINT NOT NULL DEFAULT 0
) WITH (fillfactor = 70);
CREATE INDEX instances_by_due_at ON instances (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE programs (
    instance BIGINT NOT NULL,
    version TEXT COLLATE "C" NOT NULL,
    source TEXT NOT NULL,
    ir TEXT NOT NULL,
    PRIMARY KEY (instance, version)
);
CREATE TABLE events (
    instance BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    occurred_at BIGINT NOT NULL,
    event_version BIGINT NOT NULL,
    -- Random for each append, so that its writer can recognize it.
    mark BIGINT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (instance, sequence)
);
CREATE TABLE inbox (
    number BIGINT PRIMARY KEY,
    key TEXT COLLATE "C" NOT NULL UNIQUE,
    question TEXT NOT NULL
);
CREATE TABLE snapshots (
    instance TEXT COLLATE "C" NOT NULL,
    part TEXT COLLATE "C" NOT NULL,
    sequence BIGINT NOT NULL,
    checksum TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (instance, part)
);
CREATE TABLE workers (
    name TEXT COLLATE "C" PRIMARY KEY,
    renewed_at BIGINT NOT NULL,
    length BIGINT NOT NULL
);

CREATE TABLE file_contents (
    sha256 TEXT COLLATE "C" PRIMARY KEY,
    content BYTEA NOT NULL
);
CREATE TABLE file_manifests (
    instance TEXT COLLATE "C" NOT NULL,
    sequence BIGINT NOT NULL,
    files TEXT NOT NULL,
    PRIMARY KEY (instance, sequence)
);
CREATE TABLE file_originals (
    number BIGINT GENERATED ALWAYS AS IDENTITY,
    instance TEXT COLLATE "C" NOT NULL,
    root TEXT NOT NULL,
    path TEXT NOT NULL,
    sha256 TEXT,
    PRIMARY KEY (instance, number)
);
CREATE TABLE file_restores (
    instance TEXT COLLATE "C" PRIMARY KEY,
    sequence BIGINT NOT NULL
);

-- The workspace. Its statements are the runtime's, so these columns are those of its SQLite files.

CREATE TABLE issues (
    number BIGINT PRIMARY KEY,
    queue TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    labels TEXT NOT NULL,
    metadata TEXT NOT NULL,
    assigned_to TEXT,
    status TEXT NOT NULL DEFAULT 'open',
    holder TEXT,
    ttl BIGINT,
    expires_at BIGINT,
    releases BIGINT NOT NULL DEFAULT 0,
    summary TEXT,
    closed_at BIGINT
);
CREATE INDEX issues_by_queue ON issues USING hash (queue);
CREATE INDEX issues_by_holder ON issues USING hash (holder);
CREATE TABLE dependencies (
    dependent BIGINT NOT NULL,
    depends_on BIGINT NOT NULL,
    PRIMARY KEY (dependent, depends_on)
);
CREATE TABLE holds (
    owner TEXT COLLATE "C" NOT NULL,
    resource TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    holder TEXT NOT NULL,
    acquired_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    rowid BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY
);
CREATE INDEX holds_by_key ON holds USING hash (key);
CREATE INDEX holds_by_holder ON holds USING hash (holder);
CREATE TABLE counters (
    owner TEXT COLLATE "C" NOT NULL,
    resource TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    period TEXT COLLATE "C" NOT NULL,
    used BIGINT NOT NULL,
    cap BIGINT NOT NULL,
    rowid BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY
);
CREATE INDEX counters_by_key ON counters USING hash (key);
CREATE TABLE ledger_entries (
    owner TEXT COLLATE "C" NOT NULL,
    resource TEXT COLLATE "C" NOT NULL,
    seq BIGINT NOT NULL,
    partition_key TEXT NOT NULL,
    entry TEXT NOT NULL,
    appended_by TEXT NOT NULL,
    appended_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (owner, resource, seq)
);
CREATE INDEX ledger_entries_by_expiry ON ledger_entries (owner, resource, expires_at);
CREATE TABLE receipts (key TEXT COLLATE "C" PRIMARY KEY, result TEXT NOT NULL);
