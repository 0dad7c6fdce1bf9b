package plugin

import (
	"context"
	"sync"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin/internal/wire"
)

var _ node.DeferringCaller = (*session)(nil)

func (s *session) CallOrDefer(ctx context.Context, call node.Call) (node.Result, node.DeferredResult, error) {
	request := wire.FromCall(call)
	request.Session, request.TimeoutMs, request.CanDefer = s.id, timeoutMs(ctx), true
	var reply wire.ResultReply
	err := s.process.invoke(ctx, wire.Block_Call_FullMethodName, request, &reply)
	if err == nil && reply.DeferredId != 0 {
		return node.Result{}, remoteResult{s, reply.DeferredId, int(reply.DeferredBytes)}, nil
	}
	return reply.Node(), nil, err
}

// remoteResult is the host's handle on a result that the plugin deferred.
type remoteResult struct {
	session *session
	id      uint64
	size    int
}

func (r remoteResult) Size() int { return r.size }

func (r remoteResult) Load(ctx context.Context) (node.Result, error) {
	var reply wire.ResultReply
	err := r.session.process.invoke(ctx, wire.Block_TakeResult_FullMethodName, &wire.TakeResultRequest{Session: r.session.id, DeferredId: r.id}, &reply)
	if err != nil {
		failure := node.AsError(err, node.ServerUnreachable)
		failure.Unsent = false // the call was sent, even if this request was not
		return node.Result{}, failure
	}
	return reply.Node(), nil
}

func (r remoteResult) Discard(ctx context.Context) {
	request := &wire.TakeResultRequest{Session: r.session.id, DeferredId: r.id, Discard: true}
	_ = r.session.process.invoke(ctx, wire.Block_TakeResult_FullMethodName, request, new(wire.ResultReply)) // Detach also frees it
}

// deferredResults holds the results that the plugin has deferred and the host has not taken.
type deferredResults struct {
	mu        sync.Mutex
	lastID    uint64
	bySession map[string]map[uint64]node.DeferredResult
}

func (d *deferredResults) addResult(session string, result node.DeferredResult) (id uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bySession == nil {
		d.bySession = map[string]map[uint64]node.DeferredResult{}
	}
	if d.bySession[session] == nil {
		d.bySession[session] = map[uint64]node.DeferredResult{}
	}
	d.lastID++
	d.bySession[session][d.lastID] = result
	return d.lastID
}

// takeResult removes and returns a result, or nil.
func (d *deferredResults) takeResult(session string, id uint64) node.DeferredResult {
	d.mu.Lock()
	defer d.mu.Unlock()
	result := d.bySession[session][id]
	delete(d.bySession[session], id)
	return result
}

func (d *deferredResults) discardSession(ctx context.Context, session string) {
	d.mu.Lock()
	results := d.bySession[session]
	delete(d.bySession, session)
	d.mu.Unlock()
	for _, result := range results {
		result.Discard(ctx)
	}
}

// callOrDefer sends call on session, and defers a large result if both the host and the session support it.
func (s *service) callOrDefer(ctx context.Context, r *wire.CallRequest, session node.Session, call node.Call) *wire.ResultReply {
	caller, ok := session.(node.DeferringCaller)
	if !ok || !r.CanDefer {
		return newResultReply(session.Call(ctx, call))
	}
	result, deferred, err := caller.CallOrDefer(ctx, call)
	if deferred == nil {
		return newResultReply(result, err)
	}
	size := int64(deferred.Size())
	s.mu.RLock() // orders addResult before the discardSession of Detach
	defer s.mu.RUnlock()
	if s.sessions[r.Session] == nil {
		return newResultReply(deferred.Load(ctx))
	}
	return &wire.ResultReply{DeferredId: s.deferred.addResult(r.Session, deferred), DeferredBytes: size}
}

func (s *service) TakeResult(ctx context.Context, r *wire.TakeResultRequest) (*wire.ResultReply, error) {
	deferred := s.deferred.takeResult(r.Session, r.DeferredId)
	switch {
	case deferred == nil:
		return newResultReply(node.Result{}, node.Errorf(node.ServerUnreachable, "the plugin has no deferred result with id %d", r.DeferredId)), nil
	case r.Discard:
		deferred.Discard(ctx)
		return &wire.ResultReply{}, nil
	}
	return newResultReply(deferred.Load(ctx)), nil
}
