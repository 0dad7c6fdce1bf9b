package trigger

import (
	"context"
	"log/slog"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

const (
	// maxSkipRecords is the number of [SkippedTicks] records that are kept for each trigger.
	maxSkipRecords = 50
	// skipRetention is how long a record is kept after its last change.
	skipRetention = 30 * 24 * time.Hour
)

// Reason classifies why a tick has no run.
type Reason string

// The values of [Reason].
const (
	Missed      Reason = "missed"       // no host attempted the tick in time
	Overlap     Reason = "overlap"      // the trigger's previous run had not ended
	Busy        Reason = "busy"         // the engine had no capacity
	StartFailed Reason = "start_failed" // the run was refused, or could not be stored
	Restored    Reason = "restored"     // the tick precedes a restore of the database
)

// Reasons lists the values of [Reason].
var Reasons = []Reason{Missed, Overlap, Busy, StartFailed, Restored}

// Cause is why a tick has no run.
type Cause struct {
	Reason Reason `json:"reason"`
	Detail string `json:"detail"`
}

// SkippedTicks records consecutive ticks that were skipped for the same cause.
type SkippedTicks struct {
	workflow.TickRange
	Cause
}

func (s *SkippedTicks) scanTargets() []any {
	return []any{database.Time(&s.First), database.Time(&s.Last), &s.Count, &s.Reason, &s.Detail}
}

func newSkippedTick(tick time.Time, cause Cause) SkippedTicks {
	return SkippedTicks{workflow.TickRange{First: tick, Last: tick, Count: 1}, cause}
}

// listSkippedTicks returns up to limit records of t, newest first.
func listSkippedTicks(ctx context.Context, q database.Querier, t cronTrigger, limit int) ([]SkippedTicks, error) {
	return database.QueryAll(ctx, q, (*SkippedTicks).scanTargets, `SELECT first_tick, last_tick, tick_count, reason, detail
		FROM skipped_ticks WHERE workflow = $1 AND trigger_id = $2 ORDER BY id DESC LIMIT $3`, t.Workflow, t.Trigger.ID, limit)
}

// insertSkippedTicks extends the newest record of t if ticks continues it, and otherwise adds a record. tx must have
// updated the cursor of t, which excludes other writers.
func insertSkippedTicks(ctx context.Context, tx database.Querier, t cronTrigger, schedule workflow.Schedule, ticks SkippedTicks, now time.Time) error {
	newest, err := listSkippedTicks(ctx, tx, t, 1)
	if err != nil {
		return err
	}
	if len(newest) == 1 && newest[0].Cause == ticks.Cause && schedule.FindNextTick(newest[0].Last).Equal(ticks.First) {
		_, err := tx.Exec(ctx, `UPDATE skipped_ticks SET last_tick = $3, tick_count = tick_count + $4, recorded_at = $5
			WHERE id = (SELECT MAX(id) FROM skipped_ticks WHERE workflow = $1 AND trigger_id = $2)`,
			t.Workflow, t.Trigger.ID, database.TimeValue(ticks.Last), ticks.Count, database.TimeValue(now))
		return err
	}
	if _, err := tx.Exec(ctx, `INSERT INTO skipped_ticks (workflow, trigger_id, first_tick, last_tick, tick_count, reason, detail, recorded_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, t.Workflow, t.Trigger.ID, database.TimeValue(ticks.First), database.TimeValue(ticks.Last),
		ticks.Count, string(ticks.Reason), ticks.Detail, database.TimeValue(now)); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `DELETE FROM skipped_ticks WHERE workflow = $1 AND trigger_id = $2
		AND id <= (SELECT id FROM skipped_ticks WHERE workflow = $1 AND trigger_id = $2 ORDER BY id DESC LIMIT 1 OFFSET $3)`,
		t.Workflow, t.Trigger.ID, maxSkipRecords)
	return err
}

// reportSkippedTicks logs ticks, and passes them to [Service.OnSkip].
func (s *Service) reportSkippedTicks(ctx context.Context, t cronTrigger, ticks SkippedTicks) {
	level := slog.LevelWarn
	if ticks.Reason == Overlap {
		level = slog.LevelInfo // the trigger's overlap param requests it
	}
	s.Log.Log(ctx, level, "skipped schedule ticks", "workflow", t.Workflow, "trigger", t.Trigger.ID,
		"count", ticks.Count, "first", ticks.First, "last", ticks.Last, "reason", ticks.Reason, "detail", ticks.Detail)
	if s.OnSkip != nil {
		s.OnSkip(ticks)
	}
}

// pruneSkippedTicks deletes the records that are older than skipRetention at now.
func (s *Service) pruneSkippedTicks(ctx context.Context, now time.Time) error {
	_, err := s.DB.Exec(ctx, `DELETE FROM skipped_ticks WHERE recorded_at < $1`, database.TimeValue(now.Add(-skipRetention)))
	return err
}
