-- One row, which describes the storage that held this database when it was last opened.
CREATE TABLE storage_identity (
    identity      TEXT NOT NULL,   -- differs in a copy; '' until the first open
    timeline      BIGINT NOT NULL, -- the Postgres timeline; 0 if unknown
    restore_cause TEXT NOT NULL,   -- a restore that a migration detected and that is not yet handled
    restored_at   BIGINT NOT NULL
);
INSERT INTO storage_identity VALUES ('', 0, '', 0);

-- One row. The data directory records the same counter, so a database with a lower one is an earlier copy.
CREATE TABLE generation (
    lineage TEXT NOT NULL, -- random, and replaced by each restore
    counter BIGINT NOT NULL
);
INSERT INTO generation VALUES ('', 0);

-- Empty, except while a health check tests whether writes succeed again.
CREATE TABLE write_probes (
    padding BLOB NOT NULL
);

ALTER TABLE runs ADD COLUMN restored BOOLEAN NOT NULL DEFAULT FALSE;

-- An existing user's id is their name, so their idempotency keys stay valid. Later ids contain ':', which no name does.
ALTER TABLE users ADD COLUMN id TEXT NOT NULL DEFAULT '';
UPDATE users SET id = name;
CREATE UNIQUE INDEX users_by_id ON users (id);

-- A record from before a user was created belongs to a deleted user with the same name.
ALTER TABLE runs ADD COLUMN user_id TEXT NOT NULL DEFAULT '';
UPDATE runs SET user_id = CASE
    WHEN user_name = 'local' OR EXISTS (SELECT 1 FROM users WHERE name = user_name AND created <= started_at) THEN user_name
    ELSE 'deleted:' || user_name END;
UPDATE runs SET idempotency_key = '@deleted:' || SUBSTR(idempotency_key, LENGTH('@') + 1)
WHERE user_id <> user_name AND trigger_id = '' AND idempotency_key <> '';

ALTER TABLE approvals ADD COLUMN user_id TEXT NOT NULL DEFAULT '';
UPDATE approvals SET user_id = COALESCE(
    (SELECT runs.user_id FROM runs WHERE runs.id = run),
    (SELECT owner FROM tokens WHERE run LIKE 'mcp:%' AND tokens.id = SUBSTR(run, LENGTH('mcp:') + 1)),
    CASE WHEN run LIKE 'proxy:%' THEN 'local' ELSE '' END);

ALTER TABLE approvals ADD COLUMN decided_by_id TEXT NOT NULL DEFAULT '';
UPDATE approvals SET decided_by_id = CASE
    WHEN decided_by = 'local' OR EXISTS (SELECT 1 FROM users WHERE name = decided_by AND created <= decided_at) THEN decided_by
    ELSE 'deleted:' || decided_by END
WHERE decided_by <> '';
