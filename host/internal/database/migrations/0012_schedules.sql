-- The progress of an enabled cron trigger. Disabling the workflow deletes it.
CREATE TABLE schedule_cursors (
    workflow        TEXT NOT NULL REFERENCES workflow_enabled (workflow) ON DELETE CASCADE,
    trigger_id      TEXT NOT NULL,
    schedule        TEXT NOT NULL,   -- the time zone and the specification that the cursor applies to
    anchor          BIGINT NOT NULL, -- @every counts its intervals from this time
    handled_through BIGINT NOT NULL, -- each tick up to this time has a run or was skipped
    delay_reason    TEXT NOT NULL,   -- why the next tick, which is due, has not started
    delay_detail    TEXT NOT NULL,
    locked_until    BIGINT NOT NULL, -- set while a host starts the next tick's run
    revision        BIGINT NOT NULL,
    PRIMARY KEY (workflow, trigger_id)
);

-- A row is a range of consecutive ticks that were skipped for the same reason.
CREATE TABLE skipped_ticks (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    workflow    TEXT NOT NULL,
    trigger_id  TEXT NOT NULL,
    first_tick  BIGINT NOT NULL,
    last_tick   BIGINT NOT NULL,
    tick_count  BIGINT NOT NULL,
    reason      TEXT NOT NULL,
    detail      TEXT NOT NULL,
    recorded_at BIGINT NOT NULL,
    FOREIGN KEY (workflow, trigger_id) REFERENCES schedule_cursors (workflow, trigger_id) ON DELETE CASCADE
);
CREATE INDEX skipped_ticks_by_trigger ON skipped_ticks (workflow, trigger_id, id);

-- The environment of the latest enablement, for which the webhook secrets were issued. It survives disabling.
ALTER TABLE workflows ADD COLUMN last_environment TEXT NOT NULL DEFAULT '';
UPDATE workflows SET last_environment = COALESCE(
    (SELECT environment FROM workflow_enabled e WHERE e.workflow = workflows.name),
    (SELECT environment FROM runs r JOIN workflow_versions v ON v.workflow = r.workflow AND v.version = r.version
        WHERE r.workflow = workflows.name AND r.trigger_id <> '' ORDER BY r.id DESC LIMIT 1),
    '');
