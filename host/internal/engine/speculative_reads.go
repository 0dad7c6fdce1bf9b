package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host"
)

// speculationWindow is the maximum duration of a turn that shares one checkpoint with its reads. It bounds the work
// that a crash can lose: a slower reply is checkpointed before its calls, and each call is stored as it ends.
const speculationWindow = 100 * time.Millisecond

// speculativeReads tracks the reads of a turn that were sent before the turn's checkpoint.
type speculativeReads struct {
	done     chan struct{}
	attempts []host.Attempt // valid, with err, after done is closed
	err      error

	mu sync.Mutex
	// unsaved buffers the completed reads until the reply that requested them is checkpointed.
	unsaved          []host.Attempt
	turnCheckpointed bool
}

// StartReads checks calls and sends them if none is a write or requires approval. It returns the attempts if
// all complete within speculationWindow; otherwise the calls step completes them.
func (t *toolRunner) StartReads(ctx context.Context, calls []host.Call, stepStart time.Time) ([]host.Attempt, error) {
	deadline := stepStart.Add(speculationWindow)
	if time.Now().After(deadline) {
		return nil, nil
	}
	checked, err := t.checkCalls(ctx, calls, nil)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(checked, func(r routedAttempt) bool {
		return r.Status == host.Pending || r.Status == host.Ready && r.MayWrite()
	}) {
		t.checkedCalls = checked
		return nil, nil
	}
	reads := &speculativeReads{done: make(chan struct{})}
	t.pendingReads = reads
	go func() {
		defer close(reads.done)
		reads.attempts, reads.err = t.forEachCall(checked, func(r *routedAttempt) error {
			err := t.sendCall(ctx, r, host.Decision{})
			if r.Status == host.Ready {
				return err
			}
			return cmp.Or(err, t.saveReads(reads, false, r.Attempt))
		})
	}()
	select {
	case <-reads.done:
		return reads.attempts, reads.err
	case <-time.After(time.Until(deadline)):
		return nil, nil
	}
}

// saveReads buffers ended, and stores the buffered reads once any call has passed turnCheckpointed.
func (t *toolRunner) saveReads(reads *speculativeReads, turnCheckpointed bool, ended ...host.Attempt) error {
	reads.mu.Lock()
	defer reads.mu.Unlock()
	reads.unsaved, reads.turnCheckpointed = append(reads.unsaved, ended...), reads.turnCheckpointed || turnCheckpointed
	if !reads.turnCheckpointed || reads.unsaved == nil {
		return nil
	}
	_, err := t.execution.writer.SaveAttempts(reads.unsaved...)
	reads.unsaved = nil
	return err
}

// awaitReads waits for the reads that were still in flight when their turn step ended.
func (t *toolRunner) awaitReads() ([]host.Attempt, error) {
	reads := t.pendingReads
	if err := t.saveReads(reads, true); err != nil {
		return nil, err
	}
	<-reads.done
	t.pendingReads = nil
	return reads.attempts, reads.err
}

// saveOrphanedReads stores the reads of a turn that stopped before its checkpoint. The regenerated turn may differ, so
// they get negative positions, which cannot collide with its calls.
func (t *toolRunner) saveOrphanedReads() {
	reads := t.pendingReads
	if reads == nil {
		return
	}
	<-reads.done
	for i, a := range reads.unsaved {
		reads.unsaved[i].Position = -int(a.Started.UnixMicro()%1e9)*len(reads.attempts) - a.Position - 1
	}
	_ = t.saveReads(reads, true) // fails if ownership was lost
}
