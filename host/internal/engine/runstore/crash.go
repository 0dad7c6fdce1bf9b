package runstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/notify"
	"github.com/mcpblock/mcpblock/node"
)

const (
	// IsolationCrashCount is the [Run.CrashCount] from which a run is suspected of crashing its host.
	IsolationCrashCount = 3
	// maxCrashCount is the [Run.CrashCount] at which a run is stopped.
	maxCrashCount = 10
)

// ReleaseHostRuns releases every run of a dead host, and stops those that have reached maxCrashCount.
func ReleaseHostRuns(ctx context.Context, tx database.Querier, owner string) error {
	const isOwned = `owner = $1 AND owner <> ''`
	if _, err := tx.Exec(ctx, `UPDATE runs SET crashes = crashes + 1 WHERE `+isOwned+` AND status || '' = 'running'`, owner); err != nil {
		return err
	}
	cause := node.Errorf(HostFailed, "the host process died %d times in a row while executing this run, so the run was stopped; check the host's memory and logs, then resume or cancel it", maxCrashCount)
	stopped, err := database.QueryAll(ctx, tx, func(r *Run) []any { return []any{&r.ID, &r.Workflow} },
		`UPDATE runs SET owner = $2, error = $3, crashes = 0, needs_attention = TRUE, revision = revision + 1
		WHERE `+isOwned+` AND ended_at = 0 AND crashes >= $4 RETURNING id, workflow`, owner, InterruptedOwner, database.JSON(cause), maxCrashCount)
	for _, r := range stopped {
		err = errors.Join(err, notify.Enqueue(ctx, tx, notify.Notice{
			Event: notify.NeedsAttention, Run: r.ID, Workflow: r.Workflow, Text: fmt.Sprintf("Run %s of %s needs attention: %s.", r.ID, r.Workflow, cause.Message),
		}))
	}
	if err != nil {
		return err
	}
	return releaseRuns(ctx, tx, isOwned, owner)
}
