package runstore

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
)

// Restored is the code of a run that was unfinished in a restored database, until a user resumes or cancels it.
const Restored node.Code = "restored"

// HoldRestoredRuns interrupts every unfinished run, whatever its status and owner, and marks it [Run.Restored]. It
// returns the new revision of each, by ID.
func HoldRestoredRuns(ctx context.Context, tx database.Querier) (map[string]int64, error) {
	cause := node.Errorf(Restored, "the database was restored, and this run may have continued after the backup; "+
		"cancel it, or resume it and approve each write that has not been sent")
	held, err := database.QueryAll(ctx, tx, func(r *Run) []any { return []any{&r.ID, &r.Revision} },
		`UPDATE runs SET status = 'running', owner = $1, error = $2, restored = TRUE, needs_attention = TRUE,
			retries = NULL, retry_at = 0, stalls = 0, crashes = 0, blocked_on = '', revision = revision + 1 WHERE ended_at = 0 RETURNING id, revision`,
		InterruptedOwner, database.JSON(cause))
	revisionByRun := make(map[string]int64, len(held))
	for _, r := range held {
		revisionByRun[r.ID] = r.Revision
	}
	return revisionByRun, err
}

// CountHeldRuns returns the number of restored runs that wait for a user to resume or cancel them.
func (s *Store) CountHeldRuns(ctx context.Context) (int, error) {
	count, _, err := database.QueryOne(ctx, s.db, database.Value[int], `SELECT COUNT(*) FROM runs WHERE owner = $1 AND owner <> '' AND restored`, InterruptedOwner)
	return count, err
}
