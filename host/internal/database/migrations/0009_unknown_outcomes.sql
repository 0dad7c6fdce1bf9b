-- Writes whose outcome is unknown, by address, tool and arguments. run is empty for the calls of MCP clients.
-- The rows of runs are added by backfillUnknownOutcomes, since SQL cannot compute a fingerprint.
CREATE TABLE unknown_outcomes (
    fingerprint TEXT NOT NULL,
    run         TEXT NOT NULL,
    PRIMARY KEY (fingerprint, run)
);

INSERT INTO unknown_outcomes SELECT fingerprint, '' FROM endpoint_doubts;
DROP TABLE endpoint_doubts;
