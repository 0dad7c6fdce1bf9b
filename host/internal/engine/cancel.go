package engine

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

// CancelRun ends a run. No further calls are sent; the outcome of an in-flight write is still recorded.
func (e *Engine) CancelRun(ctx context.Context, a access.Actor, id string) (runstore.Run, error) {
	if err := a.Require(access.RunWorkflows); err != nil {
		return runstore.Run{}, err
	}
	r, err := e.runs.LoadVisibleRun(ctx, a, id)
	if err == nil {
		err = runstore.AuthorizeControl(a, r)
	}
	if err != nil {
		return runstore.Run{}, err
	}
	if r.HasHostOwner() {
		if _, err := e.lease.ReapHost(ctx, r.Owner, false, runstore.ReleaseHostRuns); err != nil {
			return r, err
		}
	}
	if err := e.runs.CancelRun(ctx, id); err != nil {
		return r, err
	}
	if x := e.executions.findExecution(id); x != nil {
		go x.stop(runstore.ErrCancelled)
	}
	if observer := e.observer.Load(); observer != nil {
		(*observer)(Event{Run: &r, Status: runstore.Cancelled})
	}
	return e.runs.LoadRun(ctx, id)
}
