package runstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// SaveAttempts commits attempts, and returns the approvals of those that are pending. It skips an attempt whose
// result was omitted, which has been saved.
func (w *Writer) SaveAttempts(attempts ...host.Attempt) (approvals map[host.CallID]approval.Approval, err error) {
	if attempts = slices.DeleteFunc(slices.Clone(attempts), isResultOmitted); len(attempts) == 0 {
		return nil, nil
	}
	err = w.commit(func(ctx context.Context, tx database.Querier, revision int64) error {
		approvals = map[host.CallID]approval.Approval{}
		for _, a := range attempts {
			pending, err := toolcall.Save(ctx, tx, w.callOrigin, revision, a)
			if err != nil {
				return err
			} else if a.Status == host.Pending {
				approvals[a.CallID] = pending
			}
		}
		return flagForAttention(ctx, tx, w.runID, attempts)
	})
	return approvals, err
}

// ClaimWrite commits the claim of a, unless the run has been cancelled.
func (w *Writer) ClaimWrite(a host.Attempt) error {
	return w.commit(func(ctx context.Context, tx database.Querier, revision int64) error {
		if _, ended, err := database.QueryOne(ctx, tx, database.Value[string], `SELECT id FROM runs WHERE id = $1 AND ended_at > 0`, w.runID); ended || err != nil {
			return cmp.Or(err, ErrCancelled)
		}
		return history.Claim(ctx, tx, revision, w.callOrigin.NewEntry(a))
	})
}

// RepeatsUnknownOutcome is [toolcall.RepeatsUnknownOutcome] for a call of the run.
func (w *Writer) RepeatsUnknownOutcome(ctx context.Context, a host.Attempt) (bool, error) {
	return toolcall.RepeatsUnknownOutcome(ctx, w.store.db, a)
}

// ListTurnCalls returns the stored calls that differ from call only in their position, without large results.
func (s *Store) ListTurnCalls(ctx context.Context, call host.CallID) ([]history.Call, error) {
	calls, err := history.ListByTurn(ctx, s.db, call)
	for i := range calls {
		calls[i].Attempt = OmitLargeResult(calls[i].Attempt)
	}
	return calls, err
}
