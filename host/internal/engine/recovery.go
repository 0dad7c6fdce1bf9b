package engine

import (
	"context"
	"errors"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine/durable"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/schema"
)

// ownerGracePeriod is how long a resume waits for a live owner, such as serve, to act on a decision.
const ownerGracePeriod = 2 * time.Second

// ResumeRun continues a waiting or interrupted run in this process. It acquires the run from a dead owner, never from a
// live one. A run that cannot progress is left unchanged.
func (e *Engine) ResumeRun(ctx context.Context, a access.Actor, id string, options RunOptions) (RunHandle, error) {
	if err := a.Require(access.RunWorkflows); err != nil {
		return RunHandle{}, err
	}
	e.willResume.Store(true)
	started, deadline := RunHandle{ID: id}, time.Now().Add(ownerGracePeriod)
	err := e.runs.WatchRun(ctx, a, id, func(r runstore.Run) (done bool, err error) {
		if err := runstore.AuthorizeControl(a, r); err != nil {
			return true, err
		}
		if r.HasHostOwner() {
			if dead, err := e.lease.ReapHost(ctx, r.Owner, false, runstore.ReleaseHostRuns); err != nil {
				return true, err
			} else if dead {
				r.Owner = ""
			}
		}
		due, err := e.runs.IsDue(ctx, r)
		switch {
		case err != nil || r.Status.Final() || r.Status == runstore.Queued && r.Owner == "" && e.serving.Load():
			return true, err
		case r.Status == runstore.Waiting && !due && (r.HasHostOwner() || options.HoldDuration == nil || *options.HoldDuration == 0):
			return true, nil
		case !r.HasHostOwner():
			// With the wrong vault key, an approved call would fail and consume its approval.
			if err := e.vault.Verify(ctx); err != nil {
				return true, err
			}
			started.execution, err = e.resumeRunNow(ctx, r, options)
			return started.execution != nil, err
		case time.Now().After(deadline):
			return true, apperror.Conflict.ErrorfWithRemedy(schema.NewRemedy(schema.ShowRun, "run", id), "run %s is executing in another process, which is alive", id)
		}
		return false, nil
	})
	return started, err
}

// resumeRunNow executes an unowned run, whatever the load. It returns nil if another caller acquired it first.
func (e *Engine) resumeRunNow(ctx context.Context, r runstore.Run, options RunOptions) (*execution, error) {
	runtime, err := e.ensureRuntime()
	if err != nil {
		return nil, err
	}
	x := e.newExecution(runtime, r, options)
	if err := e.executions.addExecution(x, true); errors.Is(err, errAlreadyExecuting) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if acquired, err := x.acquireRun(ctx); !acquired {
		return nil, err
	}
	return x, nil
}

// acquireRun takes ownership of the run of a registered execution, and starts or replays it. If it fails, or another
// process was first, it unregisters the execution.
func (x *execution) acquireRun(ctx context.Context) (acquired bool, err error) {
	e, isQueued := x.engine, x.run.Status == runstore.Queued
	if x.program, err = e.runs.LoadDocument[program](ctx, x.run.DefinitionHash); err == nil {
		x.input, err = e.runs.LoadInput(ctx, x.run.ID)
	}
	if err == nil {
		acquired, err = x.writer.AcquireRun(context.WithoutCancel(ctx), x.run)
	}
	if isQueued && err == nil {
		e.queue.addRuns(x.run.Workflow, -1)
	}
	switch {
	case !acquired:
		x.abortRegistration()
	case isQueued:
		x.startRun()
	default:
		x.dispatchRun(x.runtime.ResumeWorkflow)
	}
	return acquired, err
}

func (e *Engine) releaseDeadHostRuns(ctx context.Context) error {
	owners, err := e.runs.ListOwners(ctx)
	for _, owner := range owners {
		dead, reapErr := e.lease.ReapHost(ctx, owner, true, runstore.ReleaseHostRuns)
		if err = errors.Join(err, reapErr); dead {
			e.log.Info("released the runs of a dead host", "host", owner)
		}
	}
	return err
}

// reconcileOwnership renews the host lease and reconciles this process's executions with the runs that it owns.
func (e *Engine) reconcileOwnership(ctx context.Context) error {
	if _, err := e.lease.Renew(ctx); err != nil {
		return err
	}
	var dispatched []*execution
	for _, x := range e.executions.listExecutions() {
		if x.dispatched.Load() {
			dispatched = append(dispatched, x)
		}
	}
	statuses, err := e.runs.ListOwnedRuns(ctx, e.lease.HostID())
	if err != nil {
		return err
	}
	for id := range statuses {
		if e.executions.findExecution(id) == nil {
			err = errors.Join(err, e.releaseOrphanedRun(ctx, id))
		}
	}
	for _, x := range dispatched {
		if status, isOwned := statuses[x.run.ID]; status == runstore.Cancelled {
			go x.stop(runstore.ErrCancelled)
		} else if !isOwned && !x.finished.Load() {
			go x.stop(runstore.ErrOwnershipLost)
		}
	}
	return err
}

// releaseOrphanedRun releases a run that this host owns but does not execute. A placeholder execution prevents a
// concurrent new execution from losing ownership.
func (e *Engine) releaseOrphanedRun(ctx context.Context, id string) error {
	x := e.newExecution(nil, runstore.Run{ID: id}, RunOptions{})
	x.stopOnce.Do(func() {}) // there is nothing to stop
	if e.executions.addExecution(x, true) != nil {
		return nil
	}
	defer x.unregisterExecution()
	return e.runs.ReleaseRun(ctx, id, e.lease.HostID())
}

// cleanUpDeadHosts deletes the lock files and DBOS queues of dead hosts on this machine.
func (e *Engine) cleanUpDeadHosts(r *durable.Runtime) (err error) {
	for _, id := range e.lease.RemoveStaleLocks() {
		err = errors.Join(err, r.DeleteHostQueue(id))
	}
	return err
}
