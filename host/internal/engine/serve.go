package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/settings"
)

// Serve starts the background jobs: the dispatcher and retention. It returns immediately; wait blocks until the jobs have
// stopped after ctx is done.
func (e *Engine) Serve(ctx context.Context) (wait func(), err error) {
	e.willResume.Store(true)
	r, err := e.ensureRuntime()
	if err != nil {
		return nil, err
	}
	var jobs sync.WaitGroup
	e.serving.Store(true)
	jobs.Go(func() { e.runDispatcher(ctx) })
	jobs.Go(func() {
		concurrency.RunPeriodically(ctx, e.log, time.Hour, "pruning expired data", func(ctx context.Context) error {
			_, err := e.PruneRuns(ctx, access.Local())
			return errors.Join(err, e.cleanUpDeadHosts(r))
		})
	})
	return jobs.Wait, nil
}

// PruneRuns deletes the finished runs and the history that are older than the retention setting. It returns the number of
// deleted runs.
func (e *Engine) PruneRuns(ctx context.Context, a access.Actor) (deletedCount int, err error) {
	if err := a.Require(access.Administer); err != nil {
		return 0, err
	}
	r, err := e.ensureRuntime()
	if err != nil {
		return 0, err
	}
	current, err := settings.Current(ctx, e.db)
	if err != nil || current.Retention() == 0 {
		return 0, err
	}
	return e.runs.PruneRuns(ctx, time.Now().Add(-current.Retention()), r.DeleteWorkflows)
}
