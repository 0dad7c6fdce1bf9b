package app

import (
	"context"
	"fmt"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/notify"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// handleRestore is the [database.RestoreHandler]. It stops everything that may already have happened after the backup.
func (a *App) handleRestore(ctx context.Context, tx database.Querier, cause database.RestoreCause) (onCommit func(), err error) {
	revisionByRun, err := runstore.HoldRestoredRuns(ctx, tx)
	if err != nil {
		return nil, err
	}
	approvalCount, err := toolcall.ReopenApprovals(ctx, tx, revisionByRun)
	if err != nil {
		return nil, err
	}
	if err := notify.DiscardQueued(ctx, tx); err != nil {
		return nil, err
	}
	err = notify.Enqueue(ctx, tx, notify.Notice{Event: notify.DatabaseRestored, Text: fmt.Sprintf(
		"The database was restored. Unfinished runs to resume or cancel: %d. Unused approvals to decide again: %d.", len(revisionByRun), approvalCount)})
	return func() {
		a.Log.Warn("the database was restored; its unfinished runs and unused approvals wait for a user", "cause", cause, "runs", len(revisionByRun), "approvals", approvalCount)
	}, err
}

// logHeldRuns repeats the warning about a restore in the log of serve, since another command may have detected it.
func (a *App) logHeldRuns(ctx context.Context) error {
	heldCount, err := a.Runs.CountHeldRuns(ctx)
	if heldCount > 0 {
		a.Log.Warn("runs from a restored database wait to be resumed or cancelled", "runs", heldCount)
	}
	return err
}
