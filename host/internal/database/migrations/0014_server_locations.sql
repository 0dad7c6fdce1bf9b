-- From here on, servers.endpoint holds only an origin, and the server column of calls and endpoint_counts holds a
-- registered server's id instead of its name.

-- History finds the calls of a deleted server by its last name.
CREATE TABLE deleted_servers (
    name TEXT NOT NULL,
    id   TEXT NOT NULL,
    PRIMARY KEY (name, id)
);

DELETE FROM endpoint_counts WHERE server <> '' AND server NOT IN (SELECT name FROM servers);
UPDATE endpoint_counts SET server = (SELECT id FROM servers WHERE name = endpoint_counts.server) WHERE server <> '';

-- The tasks that package servermigration has yet to complete. One of them needs the vault's key.
CREATE TABLE server_migration_tasks (
    name TEXT PRIMARY KEY
);
INSERT INTO server_migration_tasks
    SELECT name FROM (SELECT 'ids' AS name UNION SELECT 'addresses' UNION SELECT 'compaction') AS tasks
    WHERE EXISTS (SELECT 1 FROM servers) OR EXISTS (SELECT 1 FROM connections) OR EXISTS (SELECT 1 FROM calls)
        OR EXISTS (SELECT 1 FROM documents);
