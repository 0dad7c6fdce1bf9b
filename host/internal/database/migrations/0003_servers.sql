-- The first columns are copies from record, for finding a server. Those that
-- can be large come last, where SQLite does not read them unless asked.
CREATE TABLE servers (
    id         TEXT PRIMARY KEY, -- outlives a change of name
    revision   TEXT NOT NULL,    -- new whenever record changes
    name       TEXT NOT NULL UNIQUE,
    prefix     TEXT NOT NULL UNIQUE,
    connection TEXT NOT NULL,
    endpoint   TEXT NOT NULL,    -- its URL in one spelling; '' for a local server
    record     TEXT NOT NULL,    -- settings and pins
    listing    TEXT NOT NULL     -- the last known tools and resources
);
CREATE INDEX servers_by_connection ON servers (connection, endpoint);

CREATE TABLE server_health (
    server     TEXT PRIMARY KEY REFERENCES servers (id) ON DELETE CASCADE,
    next_check BIGINT NOT NULL,
    checkup    TEXT NOT NULL, -- what the last check found
    process    TEXT NOT NULL  -- what a serving host last said of a local server
);
