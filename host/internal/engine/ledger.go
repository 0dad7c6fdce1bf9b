package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/engine/lease"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// ledger is the guard's ledger for one agent. Its counters are rebuilt from checkpoints and its task saves the records,
// so only writes query the database.
type ledger struct {
	host.MemoryLedger
	// executionCtx is done when the execution must stop.
	executionCtx context.Context
	writer       *runstore.Writer
	lease        *lease.Lease
}

// InDoubt also checks the unacknowledged outcomes of all runs and MCP clients.
func (l *ledger) InDoubt(ctx context.Context, a host.Attempt) (bool, error) {
	if inDoubt, err := l.MemoryLedger.InDoubt(ctx, a); inDoubt || err != nil {
		return inDoubt, err
	}
	return l.writer.RepeatsUnknownOutcome(ctx, a)
}

func (l *ledger) Claim(_ context.Context, a host.Attempt) (time.Time, error) {
	// Renew before the commit: if this process still owns the run at the commit, it does so until sendDeadline.
	sendDeadline, err := l.lease.Renew(l.executionCtx)
	if err := cmp.Or(context.Cause(l.executionCtx), err); err != nil {
		return sendDeadline, err
	}
	return sendDeadline, l.writer.ClaimWrite(a)
}

// callLedger is the ledger for the execution of one call.
type callLedger struct {
	*ledger
	// detach stops the run's cancellation from reaching the call.
	detach    func() bool
	execution *execution
}

// Claim detaches the write from its run first: after the claim, stopping the run must not leave the outcome unknown.
func (l callLedger) Claim(ctx context.Context, a host.Attempt) (time.Time, error) {
	l.detach()
	return l.ledger.Claim(ctx, a)
}

// executeAttempt executes r once. Cancelling ctx cancels the call, unless it is a write that has been claimed.
func (t *toolRunner) executeAttempt(ctx context.Context, r *routedAttempt, d host.Decision) (host.Attempt, error) {
	t.callSemaphore <- struct{}{}
	defer func() { <-t.callSemaphore }()
	if err := ctx.Err(); err != nil {
		return r.Attempt, err
	}
	callCtx, cancel := context.WithCancel(t.execution.engine.shutdownCtx)
	defer cancel()
	detach := context.AfterFunc(ctx, cancel)
	defer detach()
	a, err := r.tools.WithLedger(callLedger{&t.ledger, detach, t.execution}).ExecuteOnce(callCtx, r.Attempt, d, toolcall.RetryTimeout)
	if err == nil {
		a = runstore.OmitLargeResult(a) // Record has stored it
	}
	return a, err
}
