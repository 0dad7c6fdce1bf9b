-- Block params for a registered server's MCP endpoint, without the server's name.
CREATE TABLE endpoint_params (
    server TEXT PRIMARY KEY REFERENCES servers (id) ON DELETE CASCADE,
    params TEXT NOT NULL
);

-- The calls that a token or a proxy has made of a tool in its present window.
CREATE TABLE endpoint_counts (
    run     TEXT NOT NULL,
    server  TEXT NOT NULL,
    tool    TEXT NOT NULL,
    ends_at BIGINT NOT NULL,
    calls   BIGINT NOT NULL,
    PRIMARY KEY (run, server, tool)
) WITHOUT ROWID;

-- Writes and approvals whose answer a client has yet to get.
CREATE TABLE endpoint_tickets (
    id          TEXT PRIMARY KEY,
    fingerprint TEXT UNIQUE,     -- equal for identical calls; NULL once answered
    status      TEXT NOT NULL,
    holder      TEXT NOT NULL,   -- the request that is working on it
    held_until  BIGINT NOT NULL,
    due_at      BIGINT NOT NULL, -- when it is cleared away, unless it is held
    body        TEXT NOT NULL
);
CREATE INDEX endpoint_tickets_due ON endpoint_tickets (due_at);

-- Writes whose outcome is unknown, by address, tool and arguments.
CREATE TABLE endpoint_doubts (
    fingerprint TEXT PRIMARY KEY
);
