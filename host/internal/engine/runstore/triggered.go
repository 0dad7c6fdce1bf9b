package runstore

import (
	"context"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// HasTriggeredRun reports whether a trigger has a run with idempotencyKey.
func (s *Store) HasTriggeredRun(ctx context.Context, workflow, trigger, idempotencyKey string) (bool, error) {
	_, found, err := database.QueryOne(ctx, s.db, database.Value[string],
		`SELECT id FROM runs WHERE workflow = $1 AND idempotency_key = $2 AND idempotency_key <> ''`, workflow, trigger+" "+idempotencyKey)
	return found, err
}

// FindLatestTriggerKey returns the idempotency key of a trigger's latest run, or "" if none started at since or later.
func (s *Store) FindLatestTriggerKey(ctx context.Context, workflow, trigger string, since time.Time) (string, error) {
	key, _, err := database.QueryOne(ctx, s.db, database.Value[string],
		`SELECT idempotency_key FROM runs WHERE workflow = $1 AND trigger_id = $2 AND started_at >= $3 ORDER BY id DESC LIMIT 1`,
		workflow, trigger, database.TimeValue(since))
	return strings.TrimPrefix(key, trigger+" "), err
}
