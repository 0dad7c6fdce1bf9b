CREATE TABLE roles (
    name        TEXT PRIMARY KEY,
    permissions TEXT NOT NULL -- a JSON list; admin has every permission, present and future
);
INSERT INTO roles VALUES
    ('admin', '[]'),
    ('builder', '["servers.view","servers.details","tools.execute","workflows.edit","workflows.run"]'),
    ('approver', '["servers.view","servers.details","approve"]'),
    ('viewer', '["servers.view","servers.details"]');

CREATE TABLE users (
    name     TEXT PRIMARY KEY,
    role     TEXT NOT NULL REFERENCES roles (name),
    password TEXT NOT NULL, -- an Argon2id hash, or '' for someone who cannot log in
    disabled BOOLEAN NOT NULL DEFAULT FALSE,
    created  BIGINT NOT NULL
);
CREATE UNIQUE INDEX users_by_folded_name ON users (LOWER(name));

-- API tokens and browser logins.
CREATE TABLE tokens (
    id          TEXT PRIMARY KEY,
    hash        TEXT NOT NULL UNIQUE,
    owner       TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    login       BOOLEAN NOT NULL,
    label       TEXT NOT NULL,
    server      TEXT NOT NULL,
    workflow    TEXT NOT NULL,
    environment TEXT NOT NULL,
    created     BIGINT NOT NULL,
    expires     BIGINT NOT NULL -- 0 for never
);
CREATE INDEX tokens_by_owner ON tokens (owner);

CREATE TABLE setup_codes (
    hash    TEXT PRIMARY KEY,
    expires BIGINT NOT NULL
);

CREATE TABLE environments (
    name             TEXT PRIMARY KEY,
    protected        BOOLEAN NOT NULL,
    no_self_approval BOOLEAN NOT NULL
);
INSERT INTO environments VALUES ('production', TRUE, FALSE), ('development', FALSE, FALSE);

-- Private origins that anyone may reach.
CREATE TABLE allowed_origins (
    origin     TEXT PRIMARY KEY,
    allowed_by TEXT NOT NULL,
    created    BIGINT NOT NULL
);
