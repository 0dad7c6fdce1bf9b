package engine

import (
	"context"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

// executeWithRetries executes r until the guard schedules no further retry.
func (t *toolRunner) executeWithRetries(ctx context.Context, r *routedAttempt, d host.Decision) (err error) {
	for err == nil && !r.Status.Final() {
		if r.Status == host.Retrying {
			err = t.awaitRetry(ctx, r.Attempt)
			if err == nil && r.Decision == nil {
				d, err = t.requestApprovalForRetry(ctx, r)
			}
		}
		if err == nil {
			r.Attempt, err = t.executeAttempt(ctx, r, d)
		}
	}
	if r.Status == host.Retrying && !isRetryDurable(r.Attempt) {
		r.Status = host.Interrupted
	}
	return err
}

// requestApprovalForRetry waits for a decision if the retrying call r has come to require one.
func (t *toolRunner) requestApprovalForRetry(ctx context.Context, r *routedAttempt) (_ host.Decision, err error) {
	if r.Attempt, err = r.tools.RecheckRetry(ctx, r.Attempt); err != nil || r.Status != host.Pending {
		return host.Decision{}, err
	}
	if err := t.execution.replaceRetries(matchCallRetry(r.CallID)); err != nil {
		return host.Decision{}, err
	}
	if _, err := t.execution.writer.SaveAttempts(r.Attempt); err != nil {
		return host.Decision{}, err
	}
	decided, err := t.awaitDecision(ctx, r.CallID)
	if err == nil && decided.Status == approval.Cancelled {
		err = runstore.ErrCancelled
	}
	return decided.Decision(), err
}

// isRetryDurable reports whether a is stored between its retries. An unapproved read is not: it has no claim or decision
// to keep, its retries are brief, and its turn may have no checkpoint yet.
func isRetryDurable(a host.Attempt) bool { return a.MayWrite() || a.Decision != nil }

// awaitRetry stores the retrying call a, which releases its claim, and waits for its next attempt.
func (t *toolRunner) awaitRetry(ctx context.Context, a host.Attempt) error {
	if isRetryDurable(a) {
		if err := t.saveOutcome(a); err != nil {
			return err
		}
	}
	retry := runstore.Retry{
		Node: a.Node, Instance: a.Instance, Turn: a.Turn, Tool: a.Tool, Position: a.Position,
		Attempts: a.Retry.Attempts, Cause: a.Retry.Cause, NextAttempt: a.Retry.NextAttempt, Deadline: a.Retry.Deadline,
	}
	if err := t.execution.replaceRetries(matchCallRetry(a.CallID), retry); err != nil {
		return err
	}
	if isRetryDurable(a) {
		return taskRetries{t.execution, t.id}.Wait(ctx, retry, func() {})
	}
	t.execution.emitEvent(Event{Retry: &retry})
	return a.WaitForRetry(ctx)
}

// matchCallRetry returns a predicate for the retry of call, and for those that a crash left from earlier turns.
func matchCallRetry(call host.CallID) func(runstore.Retry) bool {
	return func(r runstore.Retry) bool {
		return r.Tool != "" && r.Node == call.Node && r.Instance == call.Instance && (r.Turn < call.Turn || r.Position == call.Position)
	}
}
