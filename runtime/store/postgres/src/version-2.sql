CREATE TABLE metadata (key TEXT COLLATE "C" PRIMARY KEY, value TEXT NOT NULL);

-- The server empties an unlogged table when it recovers from a crash and when it is promoted, and
-- tells an ordinary user the time of neither. Whoever finds this one empty writes the time.
CREATE UNLOGGED TABLE last_recovery (
    is_only_row BOOLEAN PRIMARY KEY DEFAULT true CHECK (is_only_row),
    noticed_at BIGINT NOT NULL
);
INSERT INTO last_recovery (noticed_at) VALUES (0);
