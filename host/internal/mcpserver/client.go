package mcpserver

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

// maxClients is the maximum number of sessions per token on one host.
const maxClients = 128

// clientKey identifies a client of a token. Sessionless clients share one key per server.
type clientKey struct{ server, session string }

// client is one MCP session and its frozen toolset.
type client struct {
	endpoint *Endpoint
	runID    string
	key      clientKey
	// sessionCtx is canceled when the session ends.
	sessionCtx    context.Context
	cancelSession context.CancelFunc

	// These fields are guarded by endpoint.mu.
	activeRequests int
	lastUsedAt     time.Time
	idleTimer      *time.Timer

	mu         sync.Mutex
	toolset    *frozenToolset
	verifiedAt time.Time // when toolset was last compared with the server's tool list
	// attachErr is the error of the last failed attachToolset call, which returned at attachFailedAt.
	attachErr      error
	attachFailedAt time.Time
}

// acquireClient returns the client for key. The caller must call [client.release] when the request ends. It returns nil
// if the client does not exist and create is false.
func (e *Endpoint) acquireClient(runID string, key clientKey, create bool) (*client, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.clients[runID][key]
	if c == nil && !create {
		return nil, nil
	} else if c == nil {
		if err := e.evictClientIfFull(runID); err != nil {
			return nil, err
		}
		c = &client{endpoint: e, runID: runID, key: key}
		c.sessionCtx, c.cancelSession = context.WithCancel(context.Background())
		c.idleTimer = time.AfterFunc(e.timing.idleTimeout, c.disconnectIfIdle)
		if e.clients[runID] == nil {
			e.clients[runID] = map[clientKey]*client{}
		}
		e.clients[runID][key] = c
	}
	c.activeRequests++
	return c, nil
}

// evictClientIfFull closes the least recently used idle session of runID if it has maxClients sessions. Most clients
// never close their sessions. The caller must hold e.mu.
func (e *Endpoint) evictClientIfFull(runID string) error {
	if e.drainCtx.Err() != nil {
		return errShuttingDown
	} else if len(e.clients[runID]) < maxClients {
		return nil
	}
	var oldest *client
	for _, c := range e.clients[runID] {
		if c.activeRequests == 0 && (oldest == nil || c.lastUsedAt.Before(oldest.lastUsedAt)) {
			oldest = c
		}
	}
	if oldest == nil {
		return apperror.Busy.Errorf("this token reached the limit of %d active sessions", maxClients)
	}
	oldest.unregisterLocked()
	e.tasks.Go(oldest.close)
	return nil
}

func (e *Endpoint) listClients() (all []*client) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, clients := range e.clients {
		all = slices.AppendSeq(all, maps.Values(clients))
	}
	return all
}

func (c *client) release() {
	c.endpoint.mu.Lock()
	c.activeRequests--
	c.lastUsedAt = time.Now()
	c.endpoint.mu.Unlock()
	c.resetIdleTimer(c.endpoint.timing.idleTimeout)
}

func (c *client) resetIdleTimer(d time.Duration) {
	if c.sessionCtx.Err() == nil {
		c.idleTimer.Reset(d)
	}
}

// disconnectIfIdle closes the upstream MCP session if no request is active. A client with a session ID keeps its frozen
// toolset; its next call reconnects and reports the reconnection in its result.
func (c *client) disconnectIfIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endpoint.mu.Lock()
	isIdle := c.activeRequests == 0
	if isIdle && c.key.session == "" {
		c.unregisterLocked()
	}
	c.endpoint.mu.Unlock()
	if isIdle && c.toolset != nil {
		c.toolset.Close()
	}
}

// unregisterLocked removes c from endpoint.clients. The caller must hold endpoint.mu.
func (c *client) unregisterLocked() {
	clients := c.endpoint.clients[c.runID]
	if clients[c.key] == c {
		delete(clients, c.key)
	}
	if len(clients) == 0 {
		delete(c.endpoint.clients, c.runID)
	}
}

// close cancels the client's waiting requests, and closes its upstream MCP session after its in-flight writes finish.
func (c *client) close() {
	c.cancelSession()
	c.idleTimer.Stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.toolset != nil {
		c.toolset.closeWhenReleased()
		c.toolset = nil
	}
	c.endpoint.mu.Lock()
	defer c.endpoint.mu.Unlock()
	c.unregisterLocked()
}

func (t *frozenToolset) closeWhenReleased() {
	t.references.Wait()
	t.Close()
}

// markToolsetStale makes the next tools/list request query the upstream server.
func (c *client) markToolsetStale() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.verifiedAt = time.Time{}
}

// acquireToolset returns the client's toolset. The caller must release it with references.Done. The toolset is frozen
// on first use, and again when the block params change. If refresh is true, a toolset older than toolListTTL is also
// replaced if the server's tools have changed.
func (c *client) acquireToolset(ctx context.Context, requester caller, refresh bool) (*frozenToolset, error) {
	requestedAt := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.sessionCtx.Err(); err != nil {
		return nil, err
	}
	paramsMatch := c.toolset != nil && bytes.Equal(c.toolset.getFrozenBlock().Params, requester.block.Params)
	if !paramsMatch || refresh && time.Since(c.verifiedAt) > c.endpoint.timing.toolListTTL {
		// Requests that queued behind a failed attach share its error. Otherwise their timeouts would accumulate.
		if c.attachFailedAt.After(requestedAt) {
			return nil, c.attachErr
		}
		candidate, err := c.endpoint.attachToolset(ctx, requester)
		if err != nil {
			if ctx.Err() == nil {
				c.attachErr, c.attachFailedAt = err, time.Now()
			}
			return nil, err
		}
		if c.verifiedAt = time.Now(); !paramsMatch || !c.toolset.equal(candidate) {
			c.toolset, candidate = candidate, c.toolset
		}
		if candidate != nil {
			c.endpoint.tasks.Go(candidate.closeWhenReleased)
		}
	}
	c.toolset.references.Add(1)
	return c.toolset, nil
}
