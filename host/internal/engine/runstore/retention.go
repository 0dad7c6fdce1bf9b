package runstore

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// pruneBatchSize keeps each transaction short, so that it does not block runs.
const pruneBatchSize = 200

// PruneRuns deletes the runs that ended before cutoff, older history and unused documents, and returns the number of
// deleted runs. It calls deleteCheckpoints first, so that after a crash the run rows still identify them. A run
// with an unacknowledged unknown outcome is kept.
func (s *Store) PruneRuns(ctx context.Context, cutoff time.Time, deleteCheckpoints func(ids []string) error) (deletedCount int, err error) {
	for hasMore := true; hasMore; {
		ids, err := database.QueryAll(ctx, s.db, database.Value[string], `SELECT id FROM runs WHERE id < $1 AND ended_at BETWEEN 1 AND $2 AND owner = ''
			AND id NOT IN (SELECT run FROM unknown_outcomes) LIMIT $3`,
			idEncoding.EncodeToString(encodeIDPrefix(cutoff)), database.TimeValue(cutoff), pruneBatchSize)
		if err == nil && len(ids) > 0 {
			if err = deleteCheckpoints(ids); err == nil {
				err = s.deleteRuns(ctx, ids)
			}
		}
		if err != nil {
			return deletedCount, err
		}
		deletedCount, hasMore = deletedCount+len(ids), len(ids) == pruneBatchSize
	}
	if err := toolcall.PruneClientCalls(ctx, s.db, cutoff, pruneBatchSize); err != nil {
		return deletedCount, err
	}
	_, err = s.db.Exec(ctx, `DELETE FROM documents WHERE used_at < $1 AND hash NOT IN (SELECT definition FROM runs UNION SELECT document FROM steps)`,
		database.TimeValue(time.Now().Add(-documentGracePeriod)))
	return deletedCount, err
}

func (s *Store) deleteRuns(ctx context.Context, ids []string) error {
	return s.db.Tx(ctx, func(tx database.Querier) error {
		if err := toolcall.DeleteRuns(ctx, tx, ids); err != nil {
			return err
		}
		var where database.Filter
		where.In("id", ids)
		_, err := tx.Exec(ctx, `DELETE FROM runs`+where.Where(), where.Args...)
		return err
	})
}
