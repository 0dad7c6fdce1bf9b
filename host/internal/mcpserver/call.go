package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
	"github.com/mcpblock/mcpblock/node"
)

// maxPollInterval bounds the delay before a call detects that its duplicate has finished.
const maxPollInterval = 100 * time.Millisecond

// call is the state of one tools/call request.
type call struct {
	*Endpoint
	caller
	toolset *frozenToolset
	// waitCtx is canceled when the client cancels or disconnects, or the endpoint drains. Nothing is sent after that.
	waitCtx context.Context
	// reportProgress tells the client what the call is waiting for.
	reportProgress func(string)

	fingerprint string
	// record is set once the call is counted. It is persisted only if the call holds or has held a lease.
	record *idempotencyRecord
	lease  *recordLease
	// sharedRecord is set if the result comes from a record that another request leased.
	sharedRecord *idempotencyRecord
	// hasClaimed is true if this request claimed a write and has not stored its outcome, which only it knows.
	hasClaimed bool
	// unsavedOutcome is that outcome, if the database was unavailable.
	unsavedOutcome *host.Attempt
	// limitResetsAt is the end of the limit window, if the limit rejected the call.
	limitResetsAt time.Time
}

// findDuplicate returns the ID of the idempotency record with the same fingerprint.
func (c *call) findDuplicate(ctx context.Context, q database.Querier) (string, bool, error) {
	return database.QueryOne(ctx, q, database.Value[string], `SELECT id FROM endpoint_tickets WHERE fingerprint = $1`, c.fingerprint)
}

// runGuard checks and executes request. ctx is canceled when the client cancels or disconnects. The caller must call
// finalizeWithRetries afterwards.
func (c *call) runGuard(ctx context.Context, request host.Call) (node.Result, error) {
	for {
		a, err := c.toolset.WithLedger(ledger{c}).Check(ctx, request)
		id := approval.IDForCall(a.CallID)
		switch {
		case errors.Is(err, errDuplicateCall):
			if id, _, err = c.findDuplicate(ctx, c.app.DB); err != nil {
				return node.Result{}, err
			}
		case err != nil:
			return node.Result{}, errors.Join(err, c.abandonUnsent(a))
		case a.Status != host.Pending:
			return c.executeAttempt(ctx, a, host.Decision{})
		}
		if result, hasResult, err := c.waitForRecord(ctx, id); hasResult || err != nil {
			return result, err
		}
	}
}

// executeAttempt executes an authorized attempt. A write that has been sent runs to completion even if its client
// disconnects.
func (c *call) executeAttempt(ctx context.Context, a host.Attempt, d host.Decision) (node.Result, error) {
	if a.MayWrite() {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := mergeCancel(ctx, c.abortCtx)
	defer cancel()
	a, err := c.executeWithRetries(ctx, a, d)
	switch {
	case err == nil:
	case a.Status.Final() && a.Sent:
		c.app.Log.Warn("recording an MCP client's tool call failed", "tool", a.Tool, "error", err)
	case a.Sent:
		return node.Result{}, err
	default:
		return node.Result{}, errors.Join(err, c.abandonUnsent(a))
	}
	return c.buildResponse(a), nil
}

// abandonUnsent records a counted call that will not be sent as abandoned. A call with an approval request stays
// pending or retrying, for the client's next request.
func (c *call) abandonUnsent(a host.Attempt) error {
	if c.record == nil || c.record.Call.Status == host.Pending || c.record.Call.Status == host.Retrying && c.record.Call.Decision != nil {
		return nil
	}
	a.Status = host.Ready
	return c.recordOutcome(a.Abandoned())
}

// waitForRecord polls the record with the given id until it has a result for this call. hasResult is false if the call
// must be treated as a new one.
//
// Calls that wait for the same approval share its result. Otherwise a duplicate call is a retry if the earlier response
// was not delivered to the client, and an intentional second call if it was.
func (c *call) waitForRecord(ctx context.Context, id string) (result node.Result, hasResult bool, err error) {
	joinedApproval := false
	for pollInterval := time.Millisecond; ; pollInterval = min(2*pollInterval, maxPollInterval) {
		record, found, err := database.QueryOne(ctx, c.app.DB, (*idempotencyRecord).scanTargets, selectRecordsSQL+`WHERE id = $1`, id)
		switch {
		case err != nil || !found:
			return result, false, err
		case joinedApproval && record.Call.Status.Final():
			c.sharedRecord = &record
			return record.Call.Result, true, nil
		case record.retired:
			return result, false, nil
		case record.isExpired() && !c.isLeasedLocally(id):
			err = c.expireRecord(ctx, &record)
		case record.Call.Status == host.Pending, record.Call.Status == host.Retrying && record.Call.Decision != nil:
			joinedApproval = true
			approvalRequest, err := c.waitForApproval(record.Call.Attempt)
			if err != nil {
				return result, false, err
			}
			if acquired, err := c.acquireLease(ctx, &record); err != nil {
				return result, false, err
			} else if acquired {
				result, err = c.applyDecision(ctx, approvalRequest.Decision())
				return result, true, err
			}
		case record.Call.Status.Final():
			if acquired, err := c.acquireLease(ctx, &record); acquired || err != nil {
				return c.toolset.replayResult(record.Call.Attempt), true, err
			}
		}
		if err := cmp.Or(err, concurrency.Sleep(c.waitCtx, pollInterval)); err != nil {
			return result, false, err
		}
	}
}

// waitForApproval blocks until the approval request of a is decided or expires, and returns it.
func (c *call) waitForApproval(a host.Attempt) (approval.Approval, error) {
	decided, err := toolcall.AwaitDecision(c.waitCtx, c.app.Approvals, a.CallID, func(pending approval.Approval) func() {
		return c.startProgress(fmt.Sprintf("%s is waiting for approval %s: %s", a.Tool, pending.ID, a.Why))
	})
	return decided, cmp.Or(c.waitCtx.Err(), err)
}

// startProgress reports message to the client periodically, until stop is called.
func (c *call) startProgress(message string) (stop func()) {
	progressCtx, stopProgress := context.WithCancel(c.waitCtx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for c.reportProgress(message); concurrency.Sleep(progressCtx, c.timing.progressInterval) == nil; {
			c.reportProgress(message)
		}
	})
	return func() {
		stopProgress()
		reporter.Wait()
	}
}

// applyDecision executes or rejects the pending or retrying call of the leased record, according to d.
func (c *call) applyDecision(ctx context.Context, d host.Decision) (node.Result, error) {
	a := c.record.Call.Attempt
	a.Block, a.Whole = c.block.ID, &node.Result{}
	if a.Status == host.Retrying && !d.At.Equal(a.Decision.At) { // a restore reopened the approval
		a.Status, a.Retry = host.Pending, nil
	}
	// The guard compares a tool with this session's list, which may be newer than the approval.
	if d.Approved && c.record.Definition != c.toolset.definitionDigest(a.Tool) {
		a.Status, a.Decision = host.Refused, &d
		return c.recordFailure(a, node.Errorf(node.ToolChanged, "the server has changed the definition of tool %q since approval was requested, so nothing was sent", a.Tool))
	}
	return c.executeAttempt(ctx, a, d)
}

// recordFailure records cause as the outcome of a call that failed before the guard ran, and returns it as a result.
func (c *call) recordFailure(a host.Attempt, cause *node.Error) (node.Result, error) {
	a.Code, a.Remedy, a.Result = cause.Code, cause.Remedy, node.TextResult(cause.Error())
	a.Result.IsError = true
	return a.Result, c.recordOutcome(a)
}

// acquireLease leases record unless another request holds its lease, and reports whether it did.
func (c *call) acquireLease(ctx context.Context, record *idempotencyRecord) (bool, error) {
	if !record.isUnleased() {
		return false, nil
	}
	lease := c.newLease(record)
	acquired, err := lease.acquire(ctx, record)
	if acquired {
		c.record, c.lease = record, lease
	}
	return acquired, err
}

func (c *call) stopLease() {
	if c.lease != nil {
		c.lease.stopRenewal()
	}
	c.record, c.lease = nil, nil
}

// finalizeRecord retires the call's record. It releases the lease instead, keeping the record for a retry, if the call
// is unfinished, or was sent or decided and its response was not delivered. The caller must then call stopLease.
func (c *call) finalizeRecord(delivered bool) error {
	if c.unsavedOutcome != nil {
		if err := c.recordOutcome(*c.unsavedOutcome); err != nil {
			return err
		}
	}
	ctx := context.Background()
	switch record := c.record; {
	case c.sharedRecord != nil && delivered:
		return retireRecord(ctx, c.app.DB, c.sharedRecord)
	case c.lease == nil:
		return nil
	case record.Call.Status.Final() && (delivered || !record.Call.Sent && record.Call.Decision == nil):
		return retireRecord(ctx, c.app.DB, record)
	default:
		return c.lease.release(ctx, c.app.DB)
	}
}
