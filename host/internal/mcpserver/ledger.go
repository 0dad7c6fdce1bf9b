package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
	"github.com/mcpblock/mcpblock/node"
)

// errDuplicateCall aborts the check of a call that must wait for an earlier call's idempotency record.
var errDuplicateCall = errors.New("an identical call is in progress")

// ledger is the [host.Ledger] of one request.
type ledger struct{ call *call }

// Recall never finds an attempt: a call is either new, or comes from a record that was pending when it was leased.
func (ledger) Recall(context.Context, host.CallID) (host.Attempt, bool, error) {
	return host.Attempt{}, false, nil
}

// Reserve counts the call and, for a write, inserts its idempotency record in the same transaction, so that duplicate
// calls count once against limit.
func (l ledger) Reserve(_ context.Context, a host.Attempt, limit int) (counted bool, err error) {
	c := l.call
	if c.record != nil {
		return true, nil // it was counted before it waited for approval or for a retry
	}
	c.fingerprint = computeDigest(a.Run, a.ServerID, c.environment, a.Tool, string(node.CanonicalizeJSON(a.Arguments)))
	record := &idempotencyRecord{Call: c.newOrigin().NewEntry(a)}
	record.Call.Status = host.Ready
	lease, isWrite := c.newLease(record), a.MayWrite()
	err = c.commit(func(ctx context.Context, tx database.Querier) (err error) {
		// Count first, because the lock on the counter row serializes duplicate calls.
		if record.Window, counted, err = incrementCallCount(ctx, tx, a, limit, c.timing.limitWindow); err != nil {
			return err
		}
		if _, found, err := c.findDuplicate(ctx, tx); found || err != nil {
			return cmp.Or(err, errDuplicateCall)
		}
		if !counted || !isWrite {
			return nil
		}
		return lease.insertRecord(ctx, tx, record, c.fingerprint)
	})
	if err != nil || !counted {
		c.limitResetsAt = record.Window
		return false, err
	}
	if c.record = record; isWrite {
		c.lease = lease
		lease.startRenewal()
	}
	return true, nil
}

func (l ledger) InDoubt(ctx context.Context, a host.Attempt) (bool, error) {
	if err := l.call.app.ServerMigration.ConvertUnknownOutcome(ctx, a); err != nil {
		return false, err
	}
	return toolcall.RepeatsUnknownOutcome(ctx, l.call.app.DB, a)
}

// Claim is the last point at which a client's disconnect prevents its write from being sent.
func (l ledger) Claim(_ context.Context, a host.Attempt) (time.Time, error) {
	c := l.call
	if err := c.waitCtx.Err(); err != nil {
		return time.Time{}, err
	}
	// No other host can lease the record before sendDeadline.
	sendDeadline, record := time.Now().Add(c.timing.leaseTTL), *c.record
	record.Call, record.expiresAt = c.newOrigin().NewEntry(a), time.Time{}
	err := c.commit(func(ctx context.Context, tx database.Querier) error {
		if err := c.lease.saveRecord(ctx, tx, &record); err != nil {
			return err
		}
		return history.Claim(ctx, tx, 0, record.Call)
	})
	if err == nil {
		c.record, c.hasClaimed = &record, true
	}
	return sendDeadline, err
}

func (l ledger) Record(_ context.Context, a host.Attempt) error {
	switch c := l.call; a.Status {
	case host.Pending:
		return c.requestApproval(a)
	case host.Retrying:
		return c.recordRetry(a)
	case host.Interrupted:
		// An approved read stays approved, so that the client can retry it.
		return c.commit(func(ctx context.Context, tx database.Querier) error {
			return c.saveAttempt(ctx, tx, a)
		})
	default:
		return c.recordOutcome(a)
	}
}

func (c *call) newOrigin() toolcall.Origin {
	return toolcall.Origin{User: c.user, UserID: c.actor.UserID, Environment: c.environment, IsClient: true}
}

// commit runs operation in a transaction. It cannot be canceled, so its error tells whether the transaction committed.
func (c *call) commit(operation func(context.Context, database.Querier) error) error {
	ctx := context.Background()
	return c.app.DB.Tx(ctx, func(tx database.Querier) error { return operation(ctx, tx) })
}

func (c *call) saveAttempt(ctx context.Context, tx database.Querier, a host.Attempt) error {
	_, err := toolcall.Save(ctx, tx, c.newOrigin(), 0, a)
	return err
}

// requestApproval stores a pending call and its approval request. It releases the lease, so that any request that is
// waiting when the decision is made can acquire it.
func (c *call) requestApproval(a host.Attempt) error {
	record := *c.record
	record.Call, record.Definition, record.expiresAt = c.newOrigin().NewEntry(a), c.toolset.definitionDigest(a.Tool), a.Expires.Add(c.timing.resultTTL)
	lease, insertErr := cmp.Or(c.lease, c.newLease(&record)), error(nil)
	err := c.commit(func(ctx context.Context, tx database.Querier) error {
		if c.lease == nil { // a read has no stored record until it needs approval
			if insertErr = lease.insertRecord(ctx, tx, &record, c.fingerprint); errors.Is(insertErr, errDuplicateCall) {
				return decrementCallCount(ctx, tx, a, record.Window)
			} else if insertErr != nil {
				return insertErr
			}
		}
		if err := lease.saveRecord(ctx, tx, &record); err != nil {
			return err
		}
		if err := c.saveAttempt(ctx, tx, a); err != nil {
			return err
		}
		return lease.release(ctx, tx)
	})
	if err != nil {
		return err
	}
	c.stopLease()
	return insertErr
}

// recordOutcome stores the final status of a, and its response if the call holds a lease.
func (c *call) recordOutcome(a host.Attempt) error {
	var record idempotencyRecord
	if c.record != nil {
		record = *c.record
	}
	record.Call, record.expiresAt = c.newOrigin().NewEntry(a), time.Now().Add(c.timing.resultTTL)
	if c.lease != nil {
		record.Call.Result = c.buildResponse(a)
	}
	err := c.commit(func(ctx context.Context, tx database.Querier) error {
		lostLease := false
		if c.lease != nil {
			err := c.lease.saveRecord(ctx, tx, &record)
			// A process that lost its lease still has the authoritative outcome of its write, so it is recorded.
			if lostLease = c.hasClaimed && errors.Is(err, host.ErrClaimed); lostLease {
				if err = c.lease.reclaim(ctx, tx); err == nil {
					err = c.lease.saveRecord(ctx, tx, &record)
				}
			}
			if isDeleted := lostLease && errors.Is(err, host.ErrClaimed); err != nil && !isDeleted {
				return err
			}
		}
		if !a.Sent {
			if err := decrementCallCount(ctx, tx, a, record.Window); err != nil {
				return err
			}
		}
		if err := c.saveAttempt(ctx, tx, a); err != nil || !lostLease {
			return err
		}
		return toolcall.RetractUnknownOutcome(ctx, tx, a)
	})
	if err == nil {
		c.record, c.hasClaimed, c.unsavedOutcome = &record, false, nil
		c.notifyObserver(a)
	} else if c.hasClaimed {
		c.unsavedOutcome = &a
	}
	return err
}

// notifyObserver emits the event for a finished call, as the engine does for the calls of a run.
func (c *call) notifyObserver(a host.Attempt) {
	c.observe(engine.Event{Run: &runstore.Run{ID: a.Run}, Call: &a})
}
