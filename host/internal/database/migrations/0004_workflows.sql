-- A deleted workflow keeps its row, so that a version number is never given twice.
CREATE TABLE workflows (
    name   TEXT PRIMARY KEY,
    latest BIGINT NOT NULL, -- 0 once deleted
    issued BIGINT NOT NULL
);

-- A version never changes.
CREATE TABLE workflow_versions (
    workflow    TEXT NOT NULL REFERENCES workflows (name),
    version     BIGINT NOT NULL,
    description TEXT NOT NULL,
    saved_by    TEXT NOT NULL,
    saved       BIGINT NOT NULL,
    definition  TEXT NOT NULL, -- JSON
    source      TEXT NOT NULL, -- the file, with its comments
    PRIMARY KEY (workflow, version)
);

-- The version whose triggers are live. It goes with its user or environment,
-- so that a later one of the same name inherits nothing.
CREATE TABLE workflow_enabled (
    workflow    TEXT PRIMARY KEY,
    version     BIGINT NOT NULL,
    owner       TEXT REFERENCES users (name) ON DELETE CASCADE, -- NULL for the local administrator
    environment TEXT NOT NULL REFERENCES environments (name) ON DELETE CASCADE,
    since       BIGINT NOT NULL,
    FOREIGN KEY (workflow, version) REFERENCES workflow_versions (workflow, version) ON DELETE CASCADE
);

-- A secret starts runs as the user who enabled the workflow, so it is theirs alone.
CREATE TABLE workflow_webhooks (
    workflow   TEXT NOT NULL REFERENCES workflows (name),
    trigger_id TEXT NOT NULL,
    hash       TEXT NOT NULL, -- of its secret
    owner      TEXT REFERENCES users (name) ON DELETE CASCADE, -- NULL for the local administrator
    PRIMARY KEY (workflow, trigger_id)
);

-- The servers and connections that a version names.
CREATE TABLE workflow_references (
    kind     TEXT NOT NULL, -- 'server' or 'connection'
    name     TEXT NOT NULL,
    workflow TEXT NOT NULL,
    version  BIGINT NOT NULL,
    PRIMARY KEY (workflow, version, kind, name),
    FOREIGN KEY (workflow, version) REFERENCES workflow_versions (workflow, version) ON DELETE CASCADE
);

-- Those of the latest or enabled version of each workflow, which keep a server
-- or a connection from being deleted.
CREATE VIEW workflow_uses AS
    SELECT r.kind, r.name, r.workflow FROM workflow_references r JOIN workflows w ON w.name = r.workflow AND w.latest = r.version
    UNION
    SELECT r.kind, r.name, r.workflow FROM workflow_references r JOIN workflow_enabled e ON e.workflow = r.workflow AND e.version = r.version;
