-- Times are Unix microseconds, with 0 for none.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- Hosts on Postgres, each alive until a time on the database's clock.
CREATE TABLE hosts (
    id          TEXT PRIMARY KEY,
    alive_until BIGINT NOT NULL
);

-- Workflow definitions and frozen tool lists, each stored once.
CREATE TABLE documents (
    hash    TEXT PRIMARY KEY,
    used_at BIGINT NOT NULL,
    body    TEXT NOT NULL
);

CREATE TABLE runs (
    id              TEXT PRIMARY KEY,
    workflow        TEXT NOT NULL,
    version         BIGINT NOT NULL, -- 0 for a workflow that is not stored
    definition      TEXT NOT NULL,   -- a document
    environment     TEXT NOT NULL,
    user_name       TEXT NOT NULL,
    token           TEXT NOT NULL,
    trigger_id      TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    conversation    TEXT NOT NULL,
    status          TEXT NOT NULL,
    owner           TEXT NOT NULL,   -- the host that holds it
    revision        BIGINT NOT NULL DEFAULT 0,
    stalls          BIGINT NOT NULL DEFAULT 0, -- failures of the host in a row
    retry_at        BIGINT NOT NULL DEFAULT 0,
    needs_attention BOOLEAN NOT NULL DEFAULT FALSE,
    input_tokens    BIGINT NOT NULL DEFAULT 0,
    output_tokens   BIGINT NOT NULL DEFAULT 0,
    started_at      BIGINT NOT NULL,
    ended_at        BIGINT NOT NULL DEFAULT 0,
    error           TEXT
) WITHOUT ROWID;
CREATE INDEX runs_by_status ON runs (status, id);
CREATE INDEX runs_by_workflow ON runs (workflow, id);
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner <> '';
CREATE INDEX runs_needing_attention ON runs (id) WHERE needs_attention;
CREATE INDEX runs_by_conversation ON runs (conversation, id) WHERE conversation <> '';
CREATE UNIQUE INDEX runs_by_key ON runs (workflow, idempotency_key) WHERE idempotency_key <> '';
CREATE UNIQUE INDEX runs_in_turn ON runs (conversation) WHERE conversation <> '' AND ended_at = 0;

-- Kept apart from runs, whose rows change with every commit.
CREATE TABLE run_data (
    run    TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    input  TEXT NOT NULL,
    output TEXT
);

-- A run's timeline, apart from its calls.
CREATE TABLE steps (
    run      TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    node     TEXT NOT NULL,
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL, -- a turn's number, or a discovered server
    revision BIGINT NOT NULL,
    document TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (run, node, kind, name)
) WITHOUT ROWID;

-- History, and the claims of writes. A call through the MCP endpoint has no row in runs.
CREATE TABLE calls (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    run        TEXT NOT NULL,
    node       TEXT NOT NULL,
    turn       BIGINT NOT NULL,
    position   BIGINT NOT NULL,
    revision   BIGINT NOT NULL,
    server     TEXT NOT NULL, -- a registered server's name, or else the address
    tool       TEXT NOT NULL,
    status     TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    duration   BIGINT NOT NULL, -- nanoseconds
    entry      TEXT NOT NULL,
    result     TEXT NOT NULL,
    UNIQUE (run, node, turn, position)
);
-- Each index holds every filter, so that no search reads rows that it will not return.
CREATE INDEX calls_by_time ON calls (started_at, seq);
CREATE INDEX calls_by_server ON calls (server, started_at, seq, tool, status, duration);
CREATE INDEX calls_by_tool ON calls (tool, started_at, seq, server, status);
CREATE INDEX calls_by_status ON calls (status, started_at, seq, server, tool);

CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    run        TEXT NOT NULL,
    status     TEXT NOT NULL,
    asked_at   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL, -- when its run has something to do; 0 once that is done
    decided_at BIGINT NOT NULL DEFAULT 0,
    decided_by TEXT NOT NULL DEFAULT '',
    reason     TEXT NOT NULL DEFAULT '',
    request    TEXT NOT NULL
);
CREATE INDEX approvals_by_run ON approvals (run);
CREATE INDEX approvals_by_status ON approvals (status, asked_at, id);
CREATE INDEX approvals_due ON approvals (due_at) WHERE due_at > 0;

-- Notices that the webhook has yet to take.
CREATE TABLE notices (
    id       TEXT PRIMARY KEY,
    made_at  BIGINT NOT NULL,
    tries    BIGINT NOT NULL DEFAULT 0,
    retry_at BIGINT NOT NULL DEFAULT 0,
    body     TEXT NOT NULL
);
