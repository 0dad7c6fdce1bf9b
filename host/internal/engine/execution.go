package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/capacity"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/engine/durable"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Causes for which a process releases an unfinished run.
var (
	errSuspended   = errors.New("run is suspended while idle")
	errInterrupted = errors.New("execution was interrupted")
	errShutdown    = errors.New("the host is shutting down")
)

const (
	// maxStalls is the number of consecutive host failures after which a run fails. The retry delay starts at 1 second
	// and doubles, so reaching it takes about 9 hours.
	maxStalls = 16
	// dispatchTimeout is how long DBOS may take to start a resumed run.
	dispatchTimeout = 20 * time.Second
)

// execution is the state of a run in this process, from its start or resumption until it ends or is released.
type execution struct {
	engine  *Engine
	options RunOptions
	runtime *durable.Runtime
	run     runstore.Run
	writer  *runstore.Writer
	program program
	input   runstore.Input
	resumed bool
	// hasCheckpointed is true once a step of this execution has written a checkpoint.
	hasCheckpointed bool
	// finished is true once this execution has stored the run's final status.
	finished atomic.Bool
	activity activity
	retries  retryRecords
	throttle runThrottle
	// blockedOn is the stalled resource that a part of the run waits for, if any.
	blockedOn atomic.Pointer[capacity.Key]
	sessions  host.SessionPool
	// sessionCleanup closes the MCP sessions of finished nodes in the background, so that the run does not block on
	// their servers.
	sessionCleanup sync.WaitGroup

	// ctx is cancelled when the execution must stop, with the reason as its cause.
	ctx        context.Context
	cancel     context.CancelCauseFunc
	stopOnce   sync.Once
	dispatched atomic.Bool
	done       chan struct{}
	err        error // set before done is closed
}

func (e *Engine) newExecution(r *durable.Runtime, run runstore.Run, a RunOptions) *execution {
	x := &execution{engine: e, options: a, resumed: run.Status != runstore.Queued, runtime: r, run: run, writer: e.runs.NewWriter(run, e.lease.HostID()), done: make(chan struct{})}
	x.retries.records = run.Retries
	x.throttle = runThrottle{execution: x, limiter: e.limiter}
	x.ctx, x.cancel = context.WithCancelCause(e.shutdownCtx)
	return x
}

func (x *execution) startRun() {
	x.emitEvent(Event{})
	x.dispatchRun(x.runtime.StartWorkflow)
}

// dispatchRun submits the run to DBOS, and releases it if DBOS does not start it.
func (x *execution) dispatchRun(startWorkflow func(id string) error) {
	if err := startWorkflow(x.run.ID); err != nil {
		x.stop(err)
	} else if x.resumed {
		time.AfterFunc(dispatchTimeout, func() {
			if !x.dispatched.Load() {
				x.stop(fmt.Errorf("the workflow engine did not start the run within %v", dispatchTimeout))
			}
		})
	}
}

// executeRun is the durable workflow of a run. The outcome is stored in the run's row, not in the return value.
func (e *Engine) executeRun(w durable.Workflow, id string) (err error) {
	x := e.executions.findExecution(id)
	if x == nil || x.dispatched.Swap(true) {
		r, _ := e.ensureRuntime()
		return errors.Join(runstore.ErrOwnershipLost, r.SuspendWorkflow(id))
	}
	spanCtx, span := nodetype.Tracer.Start(parseTraceparent(x.ctx, x.input.Traceparent), "run "+x.run.Workflow)
	span.SetAttributes(attribute.String("mcpblock.run", id), attribute.String("mcpblock.environment", x.run.Environment))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in mcpblock: %v", p)
			x.stop(err)
		}
		nodetype.EndSpan(span, err)
		x.releaseRun()
	}()
	output, err := x.runGraph(spanCtx, w)
	if failure := nodetype.FindRunFailure(err); err == nil || failure != nil {
		err = x.finishRun(output, failure)
	}
	if err != nil {
		x.stop(err)
	}
	return err
}

// stop ends the execution. Interrupted steps write no checkpoint, so they run again; an in-flight write continues until
// its outcome is known.
func (x *execution) stop(cause error) {
	x.stopOnce.Do(func() {
		x.cancel(cause)
		// Until this succeeds, DBOS would permanently record an interrupted step as failed. Each such step calls stop
		// before it returns, so it blocks here too.
		_ = x.retryWithBackoff(x.runtime.Context(), "suspending a run", func() error { return x.runtime.SuspendWorkflow(x.run.ID) })
		if !x.dispatched.Swap(true) {
			x.releaseRun()
		}
	})
}

// retryWithBackoff retries operation after database errors until it succeeds, ownership is lost or ctx is done.
func (x *execution) retryWithBackoff(ctx context.Context, description string, operation func() error) error {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, 5*time.Second) {
		err := operation()
		if err == nil || errors.Is(err, runstore.ErrOwnershipLost) {
			return err
		}
		x.engine.log.Warn(description+" failed and will be retried; check the database and its free space", "run", x.run.ID, "error", err)
		if concurrency.Sleep(ctx, delay) != nil {
			return err
		}
	}
}

// releaseRun releases ownership of the run unless it has finished, and unregisters the execution.
func (x *execution) releaseRun() {
	x.clearIdle()
	if cause := context.Cause(x.ctx); !x.finished.Load() {
		if err := x.releaseOwnership(cause); err != nil && !errors.Is(err, runstore.ErrOwnershipLost) {
			x.engine.log.Error("releasing a run failed", "run", x.run.ID, "error", err) // reconcileOwnership retries
		}
		if !errors.Is(cause, errSuspended) && !errors.Is(cause, runstore.ErrCancelled) {
			x.err = fmt.Errorf("run %s stopped: %w", x.run.ID, cause)
		}
	}
	x.sessionCleanup.Wait()
	x.unregisterExecution()
}

// abortRegistration unregisters an execution that will not be dispatched, unless stop already did.
func (x *execution) abortRegistration() {
	if !x.dispatched.Swap(true) {
		x.unregisterExecution()
	}
}

func (x *execution) unregisterExecution() {
	x.cancel(nil)
	x.engine.textStreams.removeRun(x.run.ID)
	x.engine.executions.removeExecution(x)
	close(x.done)
	x.engine.runs.NotifyChange(x.run.ID)
}

func (x *execution) releaseOwnership(cause error) error {
	switch {
	case errors.Is(cause, errInterrupted):
		return x.writer.ReleaseRun(runstore.Release{Interrupted: true})
	case errors.Is(cause, errSuspended):
		return x.writer.ReleaseRun(x.getIdleRelease())
	case errors.Is(cause, errShutdown), errors.Is(cause, runstore.ErrCancelled), errors.Is(cause, runstore.ErrOwnershipLost), durable.IsSuperseded(cause):
		return x.writer.ReleaseRun(runstore.Release{})
	}
	x.engine.log.Warn("a run stopped and will be retried", "run", x.run.ID, "error", cause)
	stallCount, failure := 1, node.Errorf(runstore.HostFailed, "%s", cause).WithRemedy(schema.RemedyOf(cause))
	if !x.hasCheckpointed {
		stallCount += x.run.StallCount
	}
	if stallCount >= maxStalls {
		return x.finishRun(nil, failure)
	}
	return x.writer.ReleaseRun(runstore.Release{Failure: failure, StallCount: stallCount, RetryAt: time.Now().Add(time.Second << (stallCount - 1))})
}

// finishRun records the final status of the run, unless it was cancelled first.
func (x *execution) finishRun(output json.RawMessage, failure *node.Error) error {
	status, err := x.writer.FinishRun(output, failure, !x.program.Direct)
	if err == nil {
		x.finished.Store(true)
		x.emitEvent(Event{Status: status, Error: failure})
	}
	return err
}
