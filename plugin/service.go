package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin/internal/wire"
)

// service is the plugin's side of the protocol: a block and its open sessions.
type service struct {
	wire.UnimplementedBlockServer
	block node.Block

	mu       sync.RWMutex
	sessions map[string]node.Session // nil once the plugin is stopping
	deferred deferredResults
}

// toWireError converts a block's error. One without a code gets a code that means the call may have run.
func toWireError(err error) *wire.Error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return wire.FromError(node.AsError(err, node.Timeout))
	default:
		return wire.FromError(node.AsError(err, node.ServerUnreachable))
	}
}

func (s *service) Describe(ctx context.Context, r *wire.DescribeRequest) (*wire.DescribeReply, error) {
	spec, err := json.Marshal(s.block.Spec())
	reply := &wire.DescribeReply{Spec: spec}
	s.describeSandbox(ctx, r, reply)
	return reply, err
}

func (s *service) Configure(ctx context.Context, r *wire.ConfigureRequest) (*wire.ConfigureReply, error) {
	config, err := s.block.Configure(ctx, r.Params)
	if err != nil {
		return &wire.ConfigureReply{Error: toWireError(err)}, nil
	}
	return wire.FromConfig(config), nil
}

func (s *service) Attach(ctx context.Context, r *wire.AttachRequest) (*wire.ListReply, error) {
	session, listing, err := s.block.Attach(ctx, r.Node())
	if err == nil {
		if err = s.registerSession(ctx, r.Session, session); err != nil {
			_ = closeOrphanedSession(session)
		}
	}
	return newListReply(listing, err), nil
}

// registerSession records a new session, unless no caller remains to close it. A host that abandons an Attach
// cancels ctx before it sends Detach, so either this function or Detach closes the session.
func (s *service) registerSession(ctx context.Context, id string, session node.Session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case s.sessions == nil:
		return errors.New("the plugin is stopping")
	case id == "" || s.sessions[id] != nil:
		return node.Errorf(node.InvalidParams, "the session id %q is empty or in use; give each session a new one", id)
	}
	s.sessions[id] = session
	return nil
}

// withSession runs operation on the session with this id.
func withSession[T any](s *service, id string, operation func(node.Session) (T, error)) (T, error) {
	s.mu.RLock()
	session := s.sessions[id]
	s.mu.RUnlock()
	if session == nil {
		var zero T
		return zero, &node.Error{Code: node.ServerUnreachable, Message: "the plugin has no such session", Unsent: true, SessionLost: true}
	}
	return operation(session)
}

func newListReply(listing node.Listing, err error) *wire.ListReply {
	if err != nil {
		return &wire.ListReply{Error: toWireError(err)}
	}
	return wire.FromListing(listing)
}

func newResultReply(result node.Result, err error) *wire.ResultReply {
	if err != nil {
		return &wire.ResultReply{Error: toWireError(err)}
	}
	return wire.FromResult(result)
}

func (s *service) List(ctx context.Context, r *wire.SessionRequest) (*wire.ListReply, error) {
	return newListReply(withSession(s, r.Session, func(session node.Session) (node.Listing, error) {
		return session.List(ctx)
	})), nil
}

func (s *service) Call(ctx context.Context, r *wire.CallRequest) (*wire.ResultReply, error) {
	reply, err := withSession(s, r.Session, func(session node.Session) (*wire.ResultReply, error) {
		call := r.Node()
		if !call.SendBy.IsZero() && time.Now().After(call.SendBy) {
			return nil, &node.Error{Code: node.Timeout, Message: "the call reached the plugin too late to be sent", Unsent: true}
		}
		return s.callOrDefer(ctx, r, session, call), nil
	})
	if err != nil {
		return newResultReply(node.Result{}, err), nil
	}
	return reply, nil
}

func (s *service) Authorize(ctx context.Context, r *wire.AuthorizeRequest) (*wire.DoneReply, error) {
	_, err := withSession(s, r.Session, func(session node.Session) (any, error) {
		if authorizer, ok := session.(node.Authorizer); ok {
			return nil, authorizer.Authorize(ctx, r.Credential.Node())
		}
		return nil, nil
	})
	return &wire.DoneReply{Error: toWireError(err)}, nil
}

func (s *service) Resources(ctx context.Context, r *wire.SessionRequest) (*wire.ResourcesReply, error) {
	resources, err := withSession(s, r.Session, func(session node.Session) ([]node.Resource, error) {
		if resourceReader, ok := session.(node.Library); ok {
			return resourceReader.Resources(ctx)
		}
		return nil, nil
	})
	return &wire.ResourcesReply{Resources: wire.ConvertSlice(resources, wire.FromResource), Error: toWireError(err)}, nil
}

func (s *service) ReadResource(ctx context.Context, r *wire.ReadResourceRequest) (*wire.ResultReply, error) {
	return newResultReply(withSession(s, r.Session, func(session node.Session) (node.Result, error) {
		if resourceReader, ok := session.(node.Library); ok {
			return resourceReader.ReadResource(ctx, r.Uri)
		}
		return node.Result{}, &node.Error{Code: node.ToolError, Message: "this block has no resources", Unsent: true}
	})), nil
}

func (s *service) Detach(ctx context.Context, r *wire.SessionRequest) (*wire.DoneReply, error) {
	s.mu.Lock()
	session := s.sessions[r.Session]
	delete(s.sessions, r.Session)
	s.mu.Unlock()
	s.deferred.discardSession(ctx, r.Session)
	if session == nil {
		return &wire.DoneReply{}, nil
	}
	return &wire.DoneReply{Error: toWireError(session.Close(ctx))}, nil
}

func (s *service) Keep(ctx context.Context, r *wire.KeepRequest) (*wire.KeepReply, error) {
	supervisor, ok := s.block.(node.ProcessSupervisor)
	if !ok {
		return &wire.KeepReply{States: wire.ConvertSlice(r.Servers, func(server *wire.Server) *wire.ServerState {
			return &wire.ServerState{Name: server.Name, Phase: string(node.Stopped), Reason: "this block starts no local servers"}
		})}, nil
	}
	states, err := supervisor.Keep(ctx, wire.ConvertSlice(r.Servers, (*wire.Server).Node))
	return &wire.KeepReply{States: wire.ConvertSlice(states, wire.FromServerState), Error: toWireError(err)}, nil
}

func (s *service) closeSessions() {
	s.mu.Lock()
	sessions := s.sessions
	s.sessions = nil
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, session := range sessions {
		closing.Go(func() { _ = closeOrphanedSession(session) })
	}
	closing.Wait()
}

// closeOrphanedSession closes a session that no host references.
func closeOrphanedSession(session node.Session) (err error) {
	defer recoverPanic(&err)
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return session.Close(ctx)
}
