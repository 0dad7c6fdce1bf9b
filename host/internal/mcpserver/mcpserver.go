// Package mcpserver applies the guard to calls from any MCP client. It serves a registered server over streamable HTTP,
// or any block over stdio.
//
// There is no workflow run, so per-run state is stored in the database, and call limits apply per time window. A write,
// or a call that needs approval, has an idempotency record until its response is delivered to the client. A duplicate
// call uses that record instead of being sent. A call is only ever sent by a request that is still waiting.
package mcpserver

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/engine"
)

// timingConfig holds the endpoint's timeouts and intervals. The manual documents each.
type timingConfig struct {
	// limitWindow is the duration of a call limit's window, which starts at the first call of a tool.
	limitWindow time.Duration
	// resultTTL is how long an undelivered result is retained for a retry.
	resultTTL time.Duration
	// leaseTTL is how long a lease on an idempotency record lasts without renewal.
	leaseTTL time.Duration
	// idleTimeout and disconnectTimeout are how long the upstream session stays open after the last request and after
	// the client disconnects, respectively.
	idleTimeout, disconnectTimeout time.Duration
	// toolListTTL is how long the tool list of a sessionless client is cached.
	toolListTTL time.Duration
	// progressInterval is the time between progress notifications, and sweepInterval between sweeps of expired records.
	progressInterval, sweepInterval time.Duration
}

var defaultTiming = timingConfig{
	limitWindow: time.Hour, resultTTL: 10 * time.Minute, leaseTTL: 6 * time.Second,
	idleTimeout: 30 * time.Minute, disconnectTimeout: 15 * time.Second, toolListTTL: time.Minute,
	progressInterval: 5 * time.Second, sweepInterval: 5 * time.Second,
}

// maxRequests is the maximum number of concurrent tools/list and tools/call requests per token or proxy on one host.
// Cancellation notifications are exempt.
const maxRequests = 256

var errShuttingDown = apperror.Busy.Errorf("this host is shutting down and the call was not sent; retry the call")

// Endpoint serves MCP clients. As an [http.Handler], it must be registered with a pattern that contains {server}.
type Endpoint struct {
	app     *app.App
	timing  timingConfig
	observe func(engine.Event)
	// sessionHandler and sessionlessHandler are the SDK's stateful and stateless HTTP handlers.
	sessionHandler, sessionlessHandler http.Handler

	// drainCtx is canceled to stop new and waiting requests, and abortCtx to stop in-flight writes as well.
	drainCtx, abortCtx context.Context
	drain, abort       context.CancelFunc
	tasks              sync.WaitGroup
	// localLeases maps a record's ID to the *recordLease that a request of this process is renewing.
	localLeases sync.Map

	mu            sync.Mutex
	clients       map[string]map[clientKey]*client // by run ID
	requestCounts map[string]int                   // active requests, by run ID
}

// New returns an endpoint, which must be closed before a. observe is called for each finished call and must not block.
func New(a *app.App, observe func(engine.Event)) *Endpoint {
	return newEndpoint(a, observe, defaultTiming)
}

func newEndpoint(a *app.App, observe func(engine.Event), t timingConfig) *Endpoint {
	e := &Endpoint{
		app: a, timing: t, observe: observe,
		clients: map[string]map[clientKey]*client{}, requestCounts: map[string]int{},
	}
	e.abortCtx, e.abort = context.WithCancel(context.Background())
	e.drainCtx, e.drain = context.WithCancel(e.abortCtx)
	e.sessionHandler, e.sessionlessHandler = e.newHTTPHandlers()
	e.startPeriodicTask(t.sweepInterval, "expiring abandoned MCP client calls", e.sweepExpiredRecords)
	e.startPeriodicTask(t.limitWindow, "deleting expired call counters", e.deleteExpiredCounts)
	return e
}

// startPeriodicTask runs task immediately and then every interval, until the endpoint drains.
func (e *Endpoint) startPeriodicTask(interval time.Duration, description string, task func(context.Context) error) {
	e.tasks.Go(func() { concurrency.RunPeriodically(e.drainCtx, e.app.Log, interval, description, task) })
}

// mergeCancel returns a child of ctx that is also canceled when other is.
func mergeCancel(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if other.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(other, cancel)
	return ctx, func() { stop(); cancel() }
}

// beginRequest registers a tools/list or tools/call request. Close waits until endRequest is called for it.
func (e *Endpoint) beginRequest(runID string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.drainCtx.Err() != nil {
		return errShuttingDown
	} else if e.requestCounts[runID] >= maxRequests {
		return apperror.Busy.Errorf("this client reached the limit of %d concurrent requests; nothing was sent, so retry shortly", maxRequests)
	}
	e.requestCounts[runID]++
	e.tasks.Add(1)
	return nil
}

func (e *Endpoint) endRequest(runID string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.requestCounts[runID]--; e.requestCounts[runID] == 0 {
		delete(e.requestCounts, runID)
	}
	e.tasks.Done()
}

// Drain rejects new calls, and cancels the waiting requests and streams that would block the shutdown of an
// [http.Server]. Approvals stay pending, so that clients can retry.
func (e *Endpoint) Drain() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.drain()
}

// Close drains the endpoint and closes every session. In-flight calls are aborted when ctx is done.
func (e *Endpoint) Close(ctx context.Context) {
	e.Drain()
	defer e.abort()
	defer context.AfterFunc(ctx, e.abort)()
	e.tasks.Wait()
	var closers sync.WaitGroup
	for _, c := range e.listClients() {
		closers.Go(c.close)
	}
	closers.Wait()
}
