package engine

import (
	"context"
	"sync/atomic"

	"github.com/mcpblock/mcpblock/host/internal/capacity"
)

// runThrottle implements [host.Throttle] and [nodetype.Throttle] for one execution.
type runThrottle struct {
	execution *execution
	limiter   *capacity.Limiter
	// hasUsedSlot gives priority to a run that is under way, so that runs finish before more start.
	hasUsedSlot atomic.Bool
}

func (t *runThrottle) AcquireCall(ctx context.Context, address string) (func(), error) {
	return t.acquireSlot(ctx, capacity.NewKey(capacity.ServerCalls, address), "")
}

func (t *runThrottle) AcquireModelRequest(ctx context.Context, baseURL string) (func(), error) {
	return t.acquireSlot(ctx, capacity.NewKey(capacity.ModelRequests, baseURL), "")
}

func (t *runThrottle) AcquireProcess(ctx context.Context, address string) (func(), error) {
	return t.acquireSlot(ctx, capacity.NewKey(capacity.ServerProcesses, address), t.execution.run.ID)
}

// acquireSlot waits for the resource key. While that is stalled the caller does not count as active, so a hung server
// or model cannot fill the host with the runs that use it.
func (t *runThrottle) acquireSlot(ctx context.Context, key capacity.Key, holder string) (func(), error) {
	x := t.execution
	return t.limiter.Acquire(ctx, capacity.Request{
		Key: key, Group: x.run.Workflow, Holder: holder, Priority: t.hasUsedSlot.Swap(true) || x.resumed,
		OnStall: func() func() {
			x.blockedOn.Store(&key)
			x.updateActivity(-1, 1)
			return func() {
				if x.updateActivity(1, -1); x.ctx.Err() == nil {
					x.blockedOn.CompareAndSwap(&key, nil)
				}
			}
		},
	})
}
