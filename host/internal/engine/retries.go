package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

// minIdleDelay is the shortest retry delay during which a run counts as idle, and so may be released.
const minIdleDelay = 5 * time.Second

// retryRecords are the retries of one run: at most one for each instance of a node, and one for each call.
type retryRecords struct {
	sync.Mutex
	records []runstore.Retry
}

// findNextAttempt returns the time of the earliest attempt later than after, or the zero time if there is none.
func (r *retryRecords) findNextAttempt(after time.Time) (next time.Time) {
	r.Lock()
	defer r.Unlock()
	for _, retry := range r.records {
		if retry.NextAttempt.After(after) && (next.IsZero() || retry.NextAttempt.Before(next)) {
			next = retry.NextAttempt
		}
	}
	return next
}

// taskRetries implements [nodetype.Retries].
type taskRetries struct {
	execution *execution
	id        instanceID
}

func (t taskRetries) isOwnRetry(r runstore.Retry) bool {
	return r.Node == t.id.node && r.Instance == t.id.instance && r.Tool == ""
}

func (t taskRetries) Load(turn int) runstore.Retry {
	r := &t.execution.retries
	r.Lock()
	defer r.Unlock()
	if i := slices.IndexFunc(r.records, t.isOwnRetry); i >= 0 && r.records[i].Turn == turn {
		return r.records[i]
	}
	return runstore.Retry{Node: t.id.node, Instance: t.id.instance, Turn: turn}
}

func (t taskRetries) Save(retry runstore.Retry) error {
	return t.execution.replaceRetries(t.isOwnRetry, retry)
}

func (t taskRetries) Clear() error { return t.execution.replaceRetries(t.isOwnRetry) }

// replaceRetries replaces the retries that isReplaced selects, and stores the result if it differs.
func (x *execution) replaceRetries(isReplaced func(runstore.Retry) bool, replacement ...runstore.Retry) error {
	r := &x.retries
	r.Lock()
	defer r.Unlock()
	if replacement == nil && !slices.ContainsFunc(r.records, isReplaced) {
		return nil
	}
	r.records = append(slices.DeleteFunc(slices.Clone(r.records), isReplaced), replacement...)
	return x.writer.SetRetries(r.records)
}

func (t taskRetries) Wait(ctx context.Context, retry runstore.Retry, onIdle func()) error {
	if retry.Attempts == 0 {
		return nil
	}
	t.execution.emitEvent(Event{Retry: &retry})
	delay := time.Until(retry.NextAttempt)
	if delay >= minIdleDelay {
		onIdle()
		t.execution.updateActivity(-1, 1)
		defer t.execution.updateActivity(1, -1)
	}
	return concurrency.Sleep(ctx, delay)
}
