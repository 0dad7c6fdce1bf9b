package engine

import (
	"context"
	"maps"
	"sync"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

// DefaultMaxQueuedRuns is the default of [Config.MaxQueuedRuns].
const DefaultMaxQueuedRuns = 100_000

// queueDepths caches the number of queued runs of each workflow. It is reloaded periodically, and between reloads
// counts only this process's changes.
type queueDepths struct {
	mu         sync.Mutex
	byWorkflow map[string]int
}

func (q *queueDepths) replaceDepths(depths []runstore.QueueDepth) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.byWorkflow = make(map[string]int, len(depths))
	for _, d := range depths {
		q.byWorkflow[d.Workflow] = d.Queued
	}
}

func (q *queueDepths) addRuns(workflow string, delta int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byWorkflow[workflow] += delta; q.byWorkflow[workflow] <= 0 {
		delete(q.byWorkflow, workflow)
	}
}

func (q *queueDepths) getDepth(workflow string) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.byWorkflow[workflow]
}

func (q *queueDepths) copyDepths() map[string]int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return maps.Clone(q.byWorkflow)
}

func (q *queueDepths) countRuns() (count int) {
	for _, depth := range q.copyDepths() {
		count += depth
	}
	return count
}

// enqueueRun stores run for any host to start, unless its workflow's queue is full.
func (e *Engine) enqueueRun(ctx context.Context, run runstore.Run, input runstore.Input, idempotencyKey string) (RunHandle, error) {
	if e.queue.getDepth(run.Workflow) >= e.maxQueuedRuns {
		if id, err := runstore.FindRunByKey(ctx, e.db, run.Workflow, idempotencyKey); id != "" || err != nil {
			return RunHandle{ID: id}, err
		}
		e.queueFullLog.Do(func() {
			e.log.Warn("refusing runs because the workflow's queue is full", "workflow", run.Workflow, "limit", e.maxQueuedRuns)
		})
		return RunHandle{}, apperror.Busy.Errorf("workflow %q has reached the limit of %d queued runs; retry later", run.Workflow, e.maxQueuedRuns)
	}
	existingID, err := e.runs.InsertRun(ctx, run, input, idempotencyKey)
	if err != nil || existingID != "" {
		return RunHandle{ID: existingID}, err
	}
	e.queue.addRuns(run.Workflow, 1)
	e.wakeDispatcher()
	return RunHandle{ID: run.ID}, nil
}
