package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

const (
	// The delay doubles from minRetryDelay to maxRetryDelay, unless the server requests a longer one.
	minRetryDelay = 250 * time.Millisecond
	maxRetryDelay = 30 * time.Second
	// readRetryTimeout bounds the retries of an unapproved read when the server requests no delay, so that the caller
	// learns of a dead server promptly.
	readRetryTimeout = 5 * time.Second
)

// CallRetry is the retry state of a call that provably did not run.
type CallRetry struct {
	// Attempts counts the failures that were followed by a retry. Code and Cause describe the latest.
	Attempts    int       `json:"attempts"`
	Code        node.Code `json:"code"`
	Cause       string    `json:"cause"`
	FirstFailed time.Time `json:"firstFailed"`
	NextAttempt time.Time `json:"nextAttempt"`
	// Deadline is when a further failure is final.
	Deadline time.Time `json:"deadline"`
}

// WaitForRetry blocks until a's next attempt is due or ctx is done. It returns nil at once unless a is [Retrying].
func (a Attempt) WaitForRetry(ctx context.Context) error {
	if a.Status != Retrying {
		return nil
	}
	select {
	case <-time.After(time.Until(a.Retry.NextAttempt)):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// RecheckRetry returns a as [Pending] if it is a [Retrying] write without a decision that has come to require approval,
// as after a restore or a change of the server's rules. [Toolset.ExecuteOnce] refuses such a write. Any other attempt is
// returned unchanged.
func (t *Toolset) RecheckRetry(ctx context.Context, a Attempt) (Attempt, error) {
	if a.Status != Retrying || a.Decision != nil || !a.MayWrite() {
		return a, nil
	}
	checked := a
	err := t.authorizeCall(ctx, &checked, Call{Block: a.Block, Tool: a.Tool, Arguments: a.Arguments})
	if _, isRefusal := errors.AsType[*node.Error](err); isRefusal {
		return a, nil // ExecuteOnce records it
	} else if err != nil || checked.WhyCode == "" {
		return a, err
	}
	checked.Status, checked.Expires = Pending, time.Now().Add(checked.authorization.conn.frozen.Policy.ApprovalTimeout)
	checked.Retry, checked.authorization = nil, nil
	return checked, t.ledger.Record(ctx, checked)
}

// openFirstSession opens the session whose tools are frozen, with the retries of Scope.RetryAttach.
func (conn *blockConnection) openFirstSession(ctx context.Context, grant Grant) (node.Listing, error) {
	policy := conn.frozen.Policy
	deadline := time.Now().Add(policy.Timeout)
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		listing, err := conn.openSession(ctx, grant, false)
		failure, ok := errors.AsType[*node.Error](err)
		if !ok || !conn.toolset.scope.RetryAttach || policy.Optional || time.Now().After(deadline) ||
			failure.Code != node.ServerUnreachable || !isTransient(ctx, failure) || failure.RetryAfter > time.Until(deadline) {
			return listing, err
		}
		select {
		case <-time.After(min(max(delay, failure.RetryAfter), time.Until(deadline))):
		case <-ctx.Done():
			return listing, err
		}
	}
}

// isOutage reports whether e means that the server gave no response.
func isOutage(e *node.Error) bool { return e.Code == node.ServerUnreachable || e.Code == node.Timeout }

// isTransient reports whether a request that failed with e may succeed later. A timeout caused by ctx may not.
func isTransient(ctx context.Context, e *node.Error) bool {
	return e.Transient || e.SessionLost || e.Code == node.Timeout && ctx.Err() == nil
}

// scheduleRetry makes a [Retrying] if failure is transient, proves that the tool did not run, and leaves time for
// another attempt. If only time is lacking, it appends that to failure.Message.
func (a *Attempt) scheduleRetry(ctx context.Context, failure *node.Error, blockTimeout, retryTimeout time.Duration) bool {
	now := time.Now()
	retry := *cmp.Or(a.Retry, &CallRetry{FirstFailed: now})
	isRejectedAgain := failure.Code == node.AuthFailed && retry.Code == node.AuthFailed
	if !failure.Unsent || !isTransient(ctx, failure) || isRejectedAgain || retryTimeout < 0 {
		return false
	}
	timeout := blockTimeout
	if a.Effect == node.Write || a.Decision != nil {
		timeout = cmp.Or(retryTimeout, blockTimeout)
	} else if failure.RetryAfter == 0 {
		timeout = min(blockTimeout, readRetryTimeout)
	}
	if deadline := retry.FirstFailed.Add(timeout); deadline.After(retry.Deadline) {
		retry.Deadline = deadline
	}
	remaining := retry.Deadline.Sub(now)
	delay := max(failure.RetryAfter, min(minRetryDelay<<min(retry.Attempts, 10), maxRetryDelay))
	delay = min(delay+rand.N(min(delay/10, time.Second)), remaining)
	callerDeadline, hasDeadline := ctx.Deadline()
	switch {
	case remaining <= 0:
		failure.Message += fmt.Sprintf("; the call did not run in %d attempts over %s", retry.Attempts+1, now.Sub(retry.FirstFailed).Round(time.Second))
	case failure.RetryAfter > remaining:
		failure.Message += fmt.Sprintf("; the call did not run, and that delay exceeds the %s left for retries", remaining.Round(time.Second))
	case hasDeadline && now.Add(delay).After(callerDeadline):
		failure.Message += "; the call did not run, and the caller's deadline precedes the next attempt"
	default:
		retry.Attempts, retry.Code, retry.Cause, retry.NextAttempt = retry.Attempts+1, failure.Code, failure.Message, now.Add(delay)
		a.Status, a.Retry, a.Duration, a.authorization = Retrying, &retry, 0, nil
		return true
	}
	return false
}

// retryOrRefuse records an attempt that cause stopped before its claim. The server was reachable when its tools were
// frozen, so a failure to reconnect or to refresh a credential is transient.
func (t *Toolset) retryOrRefuse(ctx context.Context, a Attempt, cause error, retryTimeout time.Duration) (Attempt, error) {
	entry, _ := t.findTool(a.Block, a.Tool)
	if failure, ok := errors.AsType[*node.Error](cause); ok && isOutage(failure) && entry.conn != nil && ctx.Err() == nil {
		failure = new(*t.mask.Load().Error(failure))
		failure.Unsent, failure.Transient = true, true
		if cause = failure; a.scheduleRetry(ctx, failure, entry.conn.frozen.Policy.Timeout, retryTimeout) {
			return a, t.ledger.Record(ctx, a)
		}
	}
	return t.recordRefusal(ctx, a, cause)
}
