package mcpserver

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// storeRetryInterval is the delay between attempts to store a call's outcome. It is much shorter than sweepInterval, so
// that the outcome is usually stored before another host finds the lease expired.
const storeRetryInterval = 200 * time.Millisecond

// executeWithRetries executes a until the guard schedules no further retry, or the client stops waiting. An unapproved
// call is retried only for the block's timeout, so that its client receives the cause instead of timing out.
func (c *call) executeWithRetries(ctx context.Context, a host.Attempt, d host.Decision) (_ host.Attempt, err error) {
	var retryTimeout time.Duration
	if d.Approved {
		retryTimeout = toolcall.RetryTimeout
	}
	for err == nil && !a.Status.Final() {
		if a.Status == host.Retrying {
			stopProgress := c.startProgress(fmt.Sprintf("%s did not run, and will be retried at %s: %s", a.Tool, a.Retry.NextAttempt.UTC().Format(time.RFC3339), a.Retry.Cause))
			err = a.WaitForRetry(c.waitCtx)
			stopProgress()
		}
		if err == nil {
			a, err = c.toolset.WithLedger(ledger{c}).ExecuteOnce(ctx, a, d, retryTimeout)
		}
	}
	return a, err
}

// recordRetry stores a retrying call, which releases its claim. The request keeps its lease. An approved call outlives
// the lease, so that the client's next request continues it.
func (c *call) recordRetry(a host.Attempt) error {
	if c.lease == nil {
		return nil // an unapproved read has no stored state
	}
	record := *c.record
	record.Call, record.expiresAt = c.newOrigin().NewEntry(a), time.Time{}
	if a.Decision != nil {
		record.expiresAt = a.Retry.NextAttempt.Add(c.timing.resultTTL)
	}
	err := c.commit(func(ctx context.Context, tx database.Querier) error {
		if err := c.lease.saveRecord(ctx, tx, &record); err != nil {
			return err
		}
		return c.saveAttempt(ctx, tx, a)
	})
	if err == nil {
		c.record, c.hasClaimed = &record, false
	}
	return err
}

// finalizeWithRetries calls finalizeRecord until the database accepts it or the endpoint aborts, and stops the lease.
func (c *call) finalizeWithRetries(delivered bool) error {
	defer c.stopLease()
	for {
		if err := c.finalizeRecord(delivered); err == nil || concurrency.Sleep(c.abortCtx, storeRetryInterval) != nil {
			return err
		}
	}
}

// isLeasedLocally reports whether a request of this process is working on the record with the given id. Its lease may
// have expired during a database outage, but the request will still store the outcome.
func (e *Endpoint) isLeasedLocally(id string) bool {
	_, found := e.localLeases.Load(id)
	return found
}
