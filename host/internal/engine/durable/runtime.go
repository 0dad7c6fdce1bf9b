// Package durable runs a function that is replayed from checkpoints. It is the only importer of DBOS.
package durable

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // lets DBOS read SQLite's errors

	"github.com/mcpblock/mcpblock/host/internal/database"
)

const (
	// stepsVersion changes only if stored runs can no longer be replayed. DBOS defaults to a hash of the binary, which
	// would prevent runs from resuming after an upgrade.
	stepsVersion      = "1"
	runWorkflow       = "run"
	queuePollInterval = 100 * time.Millisecond
)

// Config contains the dependencies and callbacks of a [Runtime].
type Config struct {
	DB     *database.DB
	Log    *slog.Logger
	HostID string
	// Execute is the body of the workflow of run id.
	Execute func(w Workflow, id string) error
	// WillResume lets the first resumed workflow start without delay, at the cost of polling.
	WillResume bool
}

// Runtime is this process's DBOS executor.
type Runtime struct {
	dbos         dbos.Context
	workflowFunc dbos.Workflow[string, string]
	// queue is the name of the DBOS queue, exclusive to this process, for the runs that it resumes.
	queue           string
	queueRegistered atomic.Bool
}

func formatQueueName(hostID string) string { return "host-" + hostID }

// Launch starts the executor.
func Launch(ctx context.Context, c Config) (*Runtime, error) {
	r := &Runtime{queue: formatQueueName(c.HostID)}
	r.workflowFunc = func(ctx dbos.Context, id string) (string, error) { return "", c.Execute(Workflow{ctx}, id) }
	config := dbos.Config{
		AppName: "mcpblock", ApplicationVersion: stepsVersion, ExecutorID: c.HostID,
		Logger: slog.New(debugLevelHandler{c.Log.Handler()}),
		// No DBOS schedules exist, but their reconciler cannot be disabled.
		SchedulerPollingInterval: 24 * time.Hour,
	}
	config.SQLiteSystemDB, config.SystemDBPool = c.DB.Handles()
	// DBOS's migrations fail if two processes run them concurrently.
	err := c.DB.WithMigrationLock(ctx, func() (err error) {
		r.dbos, err = dbos.NewContext(context.Background(), config)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("starting the workflow engine: %w", err)
	}
	dbos.RegisterWorkflow(r.dbos, r.workflowFunc, dbos.WithWorkflowName(runWorkflow))
	if err := r.deleteStoredSchedules(); err != nil {
		return nil, fmt.Errorf("deleting the schedules of data format 6: %w", err)
	}
	dbos.ListenQueues(r.dbos, r.queue)
	// A queue registered before the launch is polled immediately; a later one only after 1 second.
	if c.WillResume {
		if err := r.registerQueue(); err != nil {
			return nil, err
		}
	}
	if err := r.dbos.Launch(); err != nil {
		return nil, fmt.Errorf("starting the workflow engine: %w", err)
	}
	return r, nil
}

// Context is done once the executor has shut down.
func (r *Runtime) Context() context.Context { return r.dbos }

func (r *Runtime) registerQueue() error {
	if r.queueRegistered.Load() {
		return nil
	}
	_, err := dbos.RegisterQueue(r.dbos, r.queue, dbos.WithQueueBasePollingInterval(queuePollInterval))
	r.queueRegistered.CompareAndSwap(false, err == nil)
	return err
}

// StartWorkflow starts the DBOS workflow of run id. Its checkpoints are plain JSON, DBOS's portable format.
func (r *Runtime) StartWorkflow(id string) error {
	_, err := dbos.RunWorkflow(r.dbos, r.workflowFunc, id, dbos.WithWorkflowID(id), dbos.WithPortableWorkflow())
	return err
}

// ResumeWorkflow replays the DBOS workflow of run id in this process. The previous executor can no longer write
// checkpoints.
func (r *Runtime) ResumeWorkflow(id string) error {
	if err := r.registerQueue(); err != nil {
		return err
	}
	_, err := dbos.ResumeWorkflow[string](r.dbos, id, dbos.WithResumeQueue(r.queue))
	if errors.Is(err, dbos.ErrNonExistentWorkflow) {
		return r.StartWorkflow(id) // the first owner died before starting the workflow
	}
	return err
}

// SuspendWorkflow makes DBOS reject further checkpoints of run id from this process, so that an interrupted step is not
// recorded as failed. It does nothing if another process has resumed the run.
func (r *Runtime) SuspendWorkflow(id string) error {
	found, err := dbos.ListWorkflows(r.dbos, dbos.WithFilterWorkflowIDs(id), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
	if err != nil || len(found) == 0 {
		return err
	}
	w := found[0]
	if w.Status == dbos.WorkflowStatusPending && w.ExecutorID == r.dbos.GetExecutorID() || w.Status == dbos.WorkflowStatusEnqueued && w.QueueName == r.queue {
		return dbos.CancelWorkflow(r.dbos, id)
	}
	return nil
}

// Close stops the executor.
func (r *Runtime) Close() (err error) {
	if r.queueRegistered.Load() {
		err = dbos.DeleteQueue(r.dbos, r.queue)
	}
	return errors.Join(err, dbos.Shutdown(r.dbos, 3*time.Second))
}

// IsSuperseded reports whether err means that the workflow was suspended, or resumed by another process.
func IsSuperseded(err error) bool {
	return errors.Is(err, dbos.ErrConflictingWorkflowID) || errors.Is(err, dbos.ErrWorkflowCancelled)
}

// DeleteWorkflows deletes the checkpoints of the runs ids.
func (r *Runtime) DeleteWorkflows(ids []string) error { return dbos.DeleteWorkflows(r.dbos, ids) }

// DeleteHostQueue deletes the queue of a dead host.
func (r *Runtime) DeleteHostQueue(hostID string) error {
	return dbos.DeleteQueue(r.dbos, formatQueueName(hostID))
}
