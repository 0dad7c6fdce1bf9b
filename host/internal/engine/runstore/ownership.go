package runstore

import (
	"context"
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// ListOwners returns the hosts that own runs.
func (s *Store) ListOwners(ctx context.Context) ([]string, error) {
	return database.QueryAll(ctx, s.db, database.Value[string], `SELECT DISTINCT owner FROM runs WHERE owner <> '' AND owner <> $1`, InterruptedOwner)
}

// ListOwnedRuns returns the status of each run that a host owns, by ID.
func (s *Store) ListOwnedRuns(ctx context.Context, owner string) (map[string]Status, error) {
	owned, err := database.QueryAll(ctx, s.db, func(r *Run) []any { return []any{&r.ID, &r.Status} }, `SELECT id, status FROM runs WHERE owner = $1 AND owner <> ''`, owner)
	statuses := make(map[string]Status, len(owned))
	for _, r := range owned {
		statuses[r.ID] = r.Status
	}
	return statuses, err
}

// ReleaseRun releases run id if owner owns it.
func (s *Store) ReleaseRun(ctx context.Context, id, owner string) error {
	return s.db.Tx(ctx, func(tx database.Querier) error { return releaseRuns(ctx, tx, `id = $1 AND owner = $2`, id, owner) })
}

// releaseRuns clears the owner of the runs that match condition. It closes the calls of cancelled runs, since no
// execution remains to do so.
func releaseRuns(ctx context.Context, tx database.Querier, condition string, args ...any) error {
	released, err := database.QueryAll(ctx, tx, func(r *Run) []any { return []any{&r.ID, &r.Status, &r.Revision} },
		`UPDATE runs SET owner = '', revision = revision + 1 WHERE `+condition+` RETURNING id, status, revision`, args...)
	for _, r := range released {
		if err == nil && r.Status.Final() {
			err = closeCalls(ctx, tx, r.ID, r.Revision)
		}
	}
	return err
}

// closeCalls finalizes the open calls and withdraws the pending approvals of a finished run.
func closeCalls(ctx context.Context, tx database.Querier, run string, revision int64) error {
	abandoned, err := toolcall.AbandonRun(ctx, tx, run, revision)
	if err != nil {
		return err
	}
	return flagForAttention(ctx, tx, run, abandoned)
}

// flagForAttention sets needs_attention on run if one of attempts requires it.
func flagForAttention(ctx context.Context, tx database.Querier, run string, attempts []host.Attempt) (err error) {
	if slices.ContainsFunc(attempts, toolcall.NeedsAttention) {
		_, err = tx.Exec(ctx, `UPDATE runs SET needs_attention = TRUE WHERE id = $1`, run)
	}
	return err
}
