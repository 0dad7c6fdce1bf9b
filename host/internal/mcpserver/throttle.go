package mcpserver

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/capacity"
)

// clientThrottle implements [host.Throttle] for one client, which shares each server's call slots with runs.
type clientThrottle struct {
	limiter  *capacity.Limiter
	clientID string
}

func (t clientThrottle) AcquireCall(ctx context.Context, address string) (func(), error) {
	return t.limiter.Acquire(ctx, capacity.Request{Key: capacity.NewKey(capacity.ServerCalls, address), Group: t.clientID})
}

// AcquireProcess never waits. A client keeps its session between requests, so it could not give up a slot to a run.
func (clientThrottle) AcquireProcess(context.Context, string) (func(), error) { return func() {}, nil }
