package mcpserver

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// sweepBatchSize is the maximum number of records loaded per query.
const sweepBatchSize = 100

// sweepExpiredRecords cleans up the records of crashed processes and of clients that never retried.
func (e *Endpoint) sweepExpiredRecords(ctx context.Context) error {
	for {
		expired, err := database.QueryAll(ctx, e.app.DB, (*idempotencyRecord).scanTargets, selectRecordsSQL+`WHERE due_at < $1 AND held_until < $1 LIMIT $2`, database.TimeValue(time.Now()), sweepBatchSize)
		expired = slices.DeleteFunc(expired, func(r idempotencyRecord) bool { return e.isLeasedLocally(r.computeID()) })
		for i := range expired {
			err = errors.Join(err, e.expireRecord(ctx, &expired[i]))
		}
		if err != nil || len(expired) < sweepBatchSize {
			return err
		}
	}
}

// expireRecord records a final status for the call of an expired record, or deletes the record if the status is final.
func (e *Endpoint) expireRecord(ctx context.Context, record *idempotencyRecord) error {
	if record.Call.Status.Final() {
		_, err := e.app.DB.Exec(ctx, `DELETE FROM endpoint_tickets WHERE id = $1 AND held_until < $2`, record.computeID(), database.TimeValue(time.Now()))
		return err
	}
	c := &call{Endpoint: e, user: record.Call.User, environment: record.Call.Environment}
	c.actor.UserID = record.Call.UserID
	if acquired, err := c.acquireLease(ctx, record); !acquired {
		return err
	}
	defer c.stopLease()
	// The outcome of an unsent call need not be retained, but a retry must receive that of a call that may have been
	// sent.
	keepForRetry := record.Call.Status == host.Claimed
	err := c.abandonAttempt(ctx, record.Call.Attempt)
	if errors.Is(err, host.ErrClaimed) {
		return nil // the request that sent the write has stored its outcome
	}
	return errors.Join(err, c.finalizeRecord(!keepForRetry))
}

func (c *call) abandonAttempt(ctx context.Context, a host.Attempt) error {
	if a.Status != host.Pending {
		return c.recordOutcome(a.Abandoned())
	}
	approvalRequest, err := c.app.Approvals.GetUnchecked(ctx, approval.IDForCall(a.CallID))
	switch {
	case errors.Is(err, apperror.NotFound): // deleted by retention
	case err != nil:
		return err
	case approvalRequest.Status == approval.Approved:
		a.Decision = new(approvalRequest.Decision())
	default:
		// The guard builds the rejection message. Its toolset is empty, so it cannot send the call.
		_, err = c.app.Host.Restore(host.Scope{Ledger: ledger{c}}, host.Frozen{}).Execute(ctx, a, approvalRequest.Decision())
		return err
	}
	return c.recordOutcome(a.Abandoned())
}
