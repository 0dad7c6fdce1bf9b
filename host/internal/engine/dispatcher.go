package engine

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

const (
	// dispatchPollInterval is the delay before a change made by another process is noticed.
	dispatchPollInterval = 500 * time.Millisecond
	// minDispatchInterval lets one pass fill the capacity that several runs have freed.
	minDispatchInterval = 25 * time.Millisecond
	// maxDispatchBatch bounds the runs of one query, so that several hosts share a backlog.
	maxDispatchBatch = 128
)

func (e *Engine) wakeDispatcher() {
	select {
	case e.dispatchSignal <- struct{}{}:
	default:
	}
}

// runDispatcher acquires the unowned runs that this process has capacity for, until ctx is done.
func (e *Engine) runDispatcher(ctx context.Context) {
	poll := time.NewTimer(0)
	defer poll.Stop()
	hasBacklog := false
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			poll.Reset(dispatchPollInterval)
			err = e.pollState(ctx)
		case <-e.dispatchSignal:
			if !hasBacklog && e.queue.countRuns() == 0 {
				continue
			}
		}
		if err == nil {
			hasBacklog, err = e.dispatchRuns(ctx)
		}
		if err != nil && ctx.Err() == nil {
			e.log.Warn("starting queued or released runs failed", "error", err)
		}
		_ = concurrency.Sleep(ctx, minDispatchInterval) // the next iteration handles cancellation
	}
}

// pollState does the work that no local event triggers: it releases the runs of dead hosts, reloads the queue
// depths and resumes the runs whose resource has few waiters again.
func (e *Engine) pollState(ctx context.Context) error {
	if err := e.releaseDeadHostRuns(ctx); err != nil {
		return err
	}
	depths, err := e.runs.ListQueueDepths(ctx, access.Local())
	if err != nil {
		return err
	}
	e.queue.replaceDepths(depths)
	// An idle run gives up its local server's process to the runs that wait for one. This also resolves deadlocks.
	for _, id := range e.limiter.ListContendedHolders() {
		if x := e.executions.findExecution(id); x != nil {
			go x.suspendRun()
		}
	}
	keys, err := e.runs.ListBlockingResources(ctx)
	for _, key := range keys {
		// Runs that would only stall again stay released. A waiter for a process is what makes idle runs give theirs up.
		waiterCount, stalled := e.limiter.GetBacklog(key)
		room := key.Limit() - waiterCount
		if stalled {
			room = 1 - waiterCount
		}
		if room > 0 {
			blocked, listErr := e.runs.ListBlockedRuns(ctx, key, room)
			err = errors.Join(err, listErr, e.acquireRuns(ctx, blocked))
		}
	}
	return err
}

// dispatchRuns resumes released runs and then starts queued ones. hasBacklog reports that released runs may remain.
func (e *Engine) dispatchRuns(ctx context.Context) (hasBacklog bool, err error) {
	resumable, err := e.runs.ListResumableRuns(ctx, maxDispatchBatch)
	if err != nil {
		return false, err
	}
	err = e.acquireRuns(ctx, resumable)
	var queues [][]runstore.Run
	for workflow := range e.queue.copyDepths() {
		if limit := min(e.executions.countStartable(workflow), maxDispatchBatch); limit > 0 {
			queued, listErr := e.runs.ListQueuedRuns(ctx, workflow, limit)
			queues, err = append(queues, queued), errors.Join(err, listErr)
		}
	}
	return len(resumable) > 0, errors.Join(err, e.acquireRuns(ctx, interleaveQueues(queues)))
}

// interleaveQueues returns the first run of each queue, then the second of each, and so on.
func interleaveQueues(queues [][]runstore.Run) (runs []runstore.Run) {
	for index := range maxDispatchBatch {
		for _, queue := range queues {
			if index < len(queue) {
				runs = append(runs, queue[index])
			}
		}
	}
	return runs
}

// acquireRuns executes those of runs that are admitted. It acquires them concurrently, so that they share commits.
func (e *Engine) acquireRuns(ctx context.Context, runs []runstore.Run) error {
	var group errgroup.Group
	admittedCount := 0
	for _, r := range runs {
		x := e.newExecution(e.launchedRuntime.Load(), r, RunOptions{})
		if e.executions.addExecution(x, false) != nil {
			x.cancel(nil)
			continue
		}
		admittedCount++
		group.Go(func() error {
			_, err := x.acquireRun(ctx)
			return err
		})
	}
	err := group.Wait()
	if err == nil && admittedCount > 0 {
		e.wakeDispatcher() // more may be waiting
	}
	return err
}
