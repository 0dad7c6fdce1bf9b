// Package engine executes workflows durably, across crashes and long waits.
//
// A run is a DBOS workflow, which is replayed from its checkpoints. Its step names must stay stable, since stored runs
// replay through new code: "freeze", "turn", "calls" and, for concurrent branches, "next".
//
// The engine adds ownership to DBOS. A run has one owner, a process with a valid host lease, and every commit verifies
// the owner. A write is claimed in such a commit before it is sent. A run that waits for an approval longer than its
// hold duration is released, and is resumed when there is a decision.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/capacity"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine/durable"
	"github.com/mcpblock/mcpblock/host/internal/engine/lease"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/gateway"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
)

// MaxIdleRuns is the maximum number of idle runs that a process keeps in memory with their MCP sessions.
const MaxIdleRuns = 200

// Config contains the dependencies and options of an Engine.
type Config struct {
	DB        *database.DB
	Runs      *runstore.Store
	Access    *access.Service
	Vault     *vault.Vault
	Host      *host.Host
	NodeTypes *nodetype.Registry
	Gateway   *gateway.Gateway
	Workflows *repository.Store
	Approvals *approval.Service
	Limiter   *capacity.Limiter
	Log       *slog.Logger
	// MaxQueuedRuns limits the queued runs of one workflow; 0 is [DefaultMaxQueuedRuns].
	MaxQueuedRuns int
	// HostTimeout is the duration of a host lease on Postgres. After it expires, other hosts acquire the host's runs.
	HostTimeout time.Duration
}

// Engine starts, resumes and cancels runs. It launches its runtime and acquires its host lease on first use.
type Engine struct {
	db        *database.DB
	runs      *runstore.Store
	accounts  *access.Service
	vault     *vault.Vault
	plugins   *host.Host
	nodeTypes *nodetype.Registry
	policy    *policy.Authorizer
	metaTools *metatool.Provider
	workflows *repository.Store
	approvals *approval.Service
	log       *slog.Logger

	lease           *lease.Lease
	launchMu        sync.Mutex
	launchedRuntime atomic.Pointer[durable.Runtime]
	observer        atomic.Pointer[func(Event)]
	// textStreams publishes the text that models generate in this process to a run's subscribers.
	textStreams textHub

	// shutdownCtx is cancelled when the shutdown grace period ends. It bounds in-flight writes.
	shutdownCtx       context.Context
	cancelShutdownCtx context.CancelFunc
	// willResume is set before the DBOS launch by callers that will resume runs.
	willResume atomic.Bool
	// serving is set by Serve. Without a dispatcher, a new run is executed at once and never queued.
	serving atomic.Bool

	executions     *executionSet
	limiter        *capacity.Limiter
	queue          queueDepths
	maxQueuedRuns  int
	queueFullLog   rate.Sometimes
	dispatchSignal chan struct{}
}

// New returns an engine. Close it before its database.
func New(c Config) *Engine {
	e := &Engine{
		db: c.DB, runs: c.Runs, accounts: c.Access, vault: c.Vault, plugins: c.Host, nodeTypes: c.NodeTypes, policy: c.Gateway.Policy, metaTools: c.Gateway.MetaTools,
		workflows: c.Workflows, approvals: c.Approvals, log: c.Log,
		lease: lease.New(c.DB, c.HostTimeout), limiter: c.Limiter, dispatchSignal: make(chan struct{}, 1),
		queue: queueDepths{byWorkflow: map[string]int{}}, maxQueuedRuns: cmp.Or(c.MaxQueuedRuns, DefaultMaxQueuedRuns), queueFullLog: rate.Sometimes{Interval: time.Second},
	}
	e.executions = newExecutionSet(e.wakeDispatcher)
	e.shutdownCtx, e.cancelShutdownCtx = context.WithCancel(context.Background())
	return e
}

// ensureRuntime returns the durable executor, and launches it on first use.
func (e *Engine) ensureRuntime() (*durable.Runtime, error) {
	e.launchMu.Lock()
	defer e.launchMu.Unlock()
	if r := e.launchedRuntime.Load(); r != nil {
		return r, nil
	}
	if err := e.lease.Acquire(e.shutdownCtx); err != nil {
		return nil, err
	}
	r, err := durable.Launch(e.shutdownCtx, durable.Config{DB: e.db, Log: e.log, HostID: e.lease.HostID(), Execute: e.executeRun, WillResume: e.willResume.Load()})
	if err != nil {
		return nil, err
	}
	e.launchedRuntime.Store(r)
	go concurrency.RunPeriodically(e.shutdownCtx, e.log, min(500*time.Millisecond, e.lease.Timeout()/10), "reconciling run ownership", e.reconcileOwnership)
	return r, nil
}

// Load has the numbers of active and idle runs in this process, and of queued runs on all hosts.
type Load struct{ Active, Idle, Queued int }

// GetLoad returns the current load. Queued may be one poll old.
func (e *Engine) GetLoad() Load {
	activeCount, idleCount := e.executions.countRuns()
	return Load{Active: activeCount, Idle: idleCount, Queued: e.queue.countRuns()}
}

// Drain starts no more runs, releases idle ones, and returns when the active ones have ended or ctx is done.
func (e *Engine) Drain(ctx context.Context) {
	e.executions.startDraining()
	executions := e.executions.listExecutions()
	for _, x := range executions {
		x.disableHold()
	}
	for _, x := range executions {
		select {
		case <-x.done:
		case <-ctx.Done():
			return
		}
	}
}

// Close stops the remaining runs so that another process can resume them. In-flight writes can record their outcome
// until ctx is done.
func (e *Engine) Close(ctx context.Context) error {
	for _, x := range e.executions.listExecutions() {
		go x.stop(errShutdown)
	}
	e.Drain(ctx)
	e.cancelShutdownCtx()
	cleanupCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	e.Drain(cleanupCtx)
	launched := e.launchedRuntime.Load()
	if launched == nil {
		return nil
	}
	return errors.Join(launched.Close(), e.lease.Release(cleanupCtx))
}
