package trigger

import (
	"context"
	"errors"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
)

// errStaleCursor means that another host changed a cursor, or that its workflow was disabled or enabled again.
var errStaleCursor = errors.New("the schedule cursor changed since it was read")

// cronTrigger is an enabled trigger of type cron.
type cronTrigger struct {
	repository.Binding
	params   workflow.CronParams
	schedule workflow.Schedule
}

// parseCronTriggers returns the cron triggers among bindings. A schedule that cannot be parsed, because this host lacks
// its time zone, is logged and omitted.
func (s *Service) parseCronTriggers(bindings []repository.Binding) (triggers []cronTrigger) {
	for _, b := range bindings {
		params, ok := b.Trigger.Cron()
		if !ok {
			continue
		}
		schedule, err := params.ParseSchedule()
		if err != nil {
			s.Log.Error("parsing a schedule failed", "workflow", b.Workflow, "trigger", b.Trigger.ID, "error", err)
			continue
		}
		triggers = append(triggers, cronTrigger{b, params, schedule})
	}
	return triggers
}

// formatSchedule returns the value of the column schedule_cursors.schedule.
func (t cronTrigger) formatSchedule() string { return t.params.Timezone + " " + t.params.Spec }

// cursor is the progress of a cron trigger, which all hosts share.
type cursor struct {
	schedule workflow.Schedule
	// handledThrough is the time up to which each tick has a run or is recorded as skipped.
	handledThrough time.Time
	// delay is why the first tick after handledThrough did not start when it was last attempted.
	delay Cause
	// lockedUntil is set while a host starts the run of the first tick after handledThrough.
	lockedUntil time.Time
	revision    int64
	// isNew is true if the cursor is not stored yet.
	isNew bool
}

func (c *cursor) findNextTick() time.Time { return c.schedule.FindNextTick(c.handledThrough) }

// moveTo marks the ticks up to handledThrough as handled, and releases the lock.
func (c *cursor) moveTo(handledThrough time.Time) {
	c.handledThrough, c.delay, c.lockedUntil = handledThrough, Cause{}, time.Time{}
}

// formatTickKey returns the idempotency key of a tick's run.
func formatTickKey(tick time.Time) string { return tick.UTC().Format(time.RFC3339) }

// loadCursor returns the stored cursor of t, or a new one if there is none for its schedule.
func (s *Service) loadCursor(ctx context.Context, t cronTrigger, now time.Time) (cursor, error) {
	var storedSchedule string
	c, _, err := database.QueryOne(ctx, s.DB, func(c *cursor) []any {
		c.schedule = t.schedule
		return []any{&storedSchedule, database.Time(&c.schedule.Anchor), database.Time(&c.handledThrough), &c.delay.Reason, &c.delay.Detail, database.Time(&c.lockedUntil), &c.revision}
	}, `SELECT schedule, anchor, handled_through, delay_reason, delay_detail, locked_until, revision
		FROM schedule_cursors WHERE workflow = $1 AND trigger_id = $2`, t.Workflow, t.Trigger.ID)
	if err != nil || storedSchedule == t.formatSchedule() {
		return c, err
	}

	// The cursor starts at the enablement. An enablement from data format 6 has runs but no cursor, so it starts at
	// the latest run, and never in the period whose runs may have been pruned.
	c = cursor{schedule: t.schedule, handledThrough: t.Since, revision: c.revision, isNew: true}
	key, err := s.Runs.FindLatestTriggerKey(ctx, t.Workflow, t.Trigger.ID, t.Since)
	if err != nil {
		return cursor{}, err
	}
	if tick, err := time.Parse(time.RFC3339, key); err == nil && tick.After(t.Since) {
		c.handledThrough = tick
	}
	c.schedule.Anchor = c.handledThrough
	current, err := settings.Current(ctx, s.DB)
	if retention := current.Retention(); retention > 0 && now.Sub(c.handledThrough) > retention {
		c.handledThrough = now.Add(-retention)
	}
	return c, err
}

// saveCursor stores c and the skipped ticks in one transaction, and then reports the ticks. It fails with
// errStaleCursor unless the stored cursor and the enablement are unchanged.
func (s *Service) saveCursor(ctx context.Context, t cronTrigger, c *cursor, now time.Time, skipped ...SkippedTicks) error {
	err := s.DB.Tx(ctx, func(tx database.Querier) error {
		rowCount, err := tx.Exec(ctx, `INSERT INTO schedule_cursors
			SELECT workflow, $2, $3, $4, $5, $6, $7, $8, $9 FROM workflow_enabled WHERE workflow = $1 AND since = $10
			ON CONFLICT (workflow, trigger_id) DO UPDATE SET schedule = excluded.schedule, anchor = excluded.anchor,
				handled_through = excluded.handled_through, delay_reason = excluded.delay_reason, delay_detail = excluded.delay_detail,
				locked_until = excluded.locked_until, revision = excluded.revision
			WHERE schedule_cursors.revision = excluded.revision - 1`,
			t.Workflow, t.Trigger.ID, t.formatSchedule(), database.TimeValue(c.schedule.Anchor), database.TimeValue(c.handledThrough),
			string(c.delay.Reason), c.delay.Detail, database.TimeValue(c.lockedUntil), c.revision+1, database.TimeValue(t.Since))
		if err != nil {
			return err
		}
		if rowCount == 0 {
			return errStaleCursor
		}
		for _, ticks := range skipped {
			if err := insertSkippedTicks(ctx, tx, t, c.schedule, ticks, now); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.revision, c.isNew = c.revision+1, false
	for _, ticks := range skipped {
		s.reportSkippedTicks(ctx, t, ticks)
	}
	return nil
}

// deleteUnusedCursors deletes the cursors of triggers that are no longer cron triggers of the enabled version, so that
// a later trigger with the same ID does not inherit their position.
func (s *Service) deleteUnusedCursors(ctx context.Context, bindings []repository.Binding) error {
	type triggerKey struct{ workflow, trigger string }
	stored, err := database.QueryAll(ctx, s.DB, func(k *triggerKey) []any { return []any{&k.workflow, &k.trigger} }, `SELECT workflow, trigger_id FROM schedule_cursors`)
	if err != nil {
		return err
	}
	isCron, enabledSince := map[triggerKey]bool{}, map[string]time.Time{}
	for _, b := range bindings {
		isCron[triggerKey{b.Workflow, b.Trigger.ID}], enabledSince[b.Workflow] = b.Trigger.Type == workflow.Cron, b.Since
	}
	for _, key := range stored {
		if isCron[key] {
			continue
		}
		if _, err := s.DB.Exec(ctx, `DELETE FROM schedule_cursors WHERE workflow = $1 AND trigger_id = $2
			AND EXISTS (SELECT 1 FROM workflow_enabled WHERE workflow = $1 AND since = $3)`,
			key.workflow, key.trigger, database.TimeValue(enabledSince[key.workflow])); err != nil {
			return err
		}
	}
	return nil
}
