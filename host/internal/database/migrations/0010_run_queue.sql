ALTER TABLE runs ADD COLUMN input_bytes BIGINT NOT NULL DEFAULT 0;
-- Consecutive deaths of the host that was executing the run, without progress in between.
ALTER TABLE runs ADD COLUMN crashes BIGINT NOT NULL DEFAULT 0;
-- The stalled server or model endpoint that a released run waits for.
ALTER TABLE runs ADD COLUMN blocked_on TEXT NOT NULL DEFAULT '';
-- The W3C trace context of the request that started the run.
ALTER TABLE run_data ADD COLUMN traceparent TEXT NOT NULL DEFAULT '';

CREATE INDEX runs_queued ON runs (status, workflow, id) WHERE status = 'queued';
CREATE INDEX runs_blocked ON runs (blocked_on, id) WHERE blocked_on <> '';
