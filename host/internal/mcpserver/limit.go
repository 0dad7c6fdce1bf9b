package mcpserver

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

func timeColumn(t *time.Time) []any { return []any{database.Time(t)} }

// incrementCallCount counts a call unless the current window has reached limit, and returns the end of the window. It
// updates one row in one statement, so it is atomic across hosts and its cost is independent of history size.
func incrementCallCount(ctx context.Context, tx database.Querier, a host.Attempt, limit int, window time.Duration) (windowEnd time.Time, counted bool, err error) {
	now := time.Now()
	windowEnd, counted, err = database.QueryOne(ctx, tx, timeColumn, `INSERT INTO endpoint_counts AS c VALUES ($1, $2, $3, $4, 1)
		ON CONFLICT (run, server, tool) DO UPDATE SET
			calls = CASE WHEN c.ends_at <= $5 THEN 1 ELSE c.calls + 1 END,
			ends_at = CASE WHEN c.ends_at <= $5 THEN $4 ELSE c.ends_at END
		WHERE c.ends_at <= $5 OR c.calls < $6 RETURNING ends_at`, a.Run, a.ServerID, a.Tool, database.TimeValue(now.Add(window)), database.TimeValue(now), limit)
	if err == nil && !counted {
		windowEnd, _, err = database.QueryOne(ctx, tx, timeColumn, `SELECT ends_at FROM endpoint_counts WHERE run = $1 AND server = $2 AND tool = $3`, a.Run, a.ServerID, a.Tool)
	}
	return windowEnd, counted, err
}

// decrementCallCount reverts the count of an unsent call, if the window that ends at windowEnd is still current.
func decrementCallCount(ctx context.Context, tx database.Querier, a host.Attempt, windowEnd time.Time) error {
	if windowEnd.IsZero() {
		return nil
	}
	_, err := tx.Exec(ctx, `UPDATE endpoint_counts SET calls = calls - 1 WHERE run = $1 AND server = $2 AND tool = $3 AND ends_at = $4`,
		a.Run, a.ServerID, a.Tool, database.TimeValue(windowEnd))
	return err
}

// deleteExpiredCounts deletes the counters of expired windows. Otherwise those of revoked tokens and edited params
// would never be removed.
func (e *Endpoint) deleteExpiredCounts(ctx context.Context) error {
	_, err := e.app.DB.Exec(ctx, `DELETE FROM endpoint_counts WHERE ends_at <= $1`, database.TimeValue(time.Now()))
	return err
}
