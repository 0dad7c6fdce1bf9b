package toolcall

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// DeleteRuns deletes the calls and approvals of runs, none of which may have an unacknowledged unknown outcome.
func DeleteRuns(ctx context.Context, tx database.Querier, runs []string) error {
	var where database.Filter
	where.In("run", runs)
	for _, table := range []string{"calls", "approvals"} {
		if _, err := tx.Exec(ctx, `DELETE FROM `+table+where.Where(), where.Args...); err != nil {
			return err
		}
	}
	return nil
}

// PruneClientCalls deletes the finished calls and the approvals from before cutoff that belong to no run, batchSize
// rows in each transaction. It keeps the calls whose unknown outcome is unacknowledged.
func PruneClientCalls(ctx context.Context, db *database.DB, cutoff time.Time, batchSize int64) (err error) {
	for _, query := range []string{
		`DELETE FROM calls WHERE seq IN (SELECT seq FROM calls WHERE started_at < $1 AND status || '' NOT IN ('pending', 'claimed', 'retrying')
			AND NOT (status || '' = 'unknown' AND acknowledgement IS NULL AND EXISTS (SELECT 1 FROM unknown_outcomes o WHERE o.run = ''))
			AND NOT EXISTS (SELECT 1 FROM runs WHERE id = run) LIMIT $2)`,
		`DELETE FROM approvals WHERE id IN (SELECT id FROM approvals WHERE expires_at < $1
			AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run) LIMIT $2)`,
	} {
		for deletedCount := batchSize; deletedCount == batchSize; {
			if deletedCount, err = db.Exec(ctx, query, database.TimeValue(cutoff), batchSize); err != nil {
				return err
			}
		}
	}
	return nil
}
