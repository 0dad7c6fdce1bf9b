-- One row. Writers of secrets lock it, so that none slips past a rotation.
CREATE TABLE vault_key (
    salt  TEXT NOT NULL, -- '' until the first secret
    proof TEXT NOT NULL  -- tells the right key from a wrong one
);
INSERT INTO vault_key VALUES ('', '');

CREATE TABLE secrets (
    id     TEXT PRIMARY KEY,
    sealed BLOB NOT NULL
);

-- What may be shown of a connection. The rest is the secret 'connection/NAME'.
CREATE TABLE connections (
    name   TEXT PRIMARY KEY,
    public TEXT NOT NULL
);
