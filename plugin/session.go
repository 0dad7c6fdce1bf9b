package plugin

import (
	"context"
	"strconv"
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin/internal/wire"
)

const sessionCloseTimeout = 5 * time.Second

// session is the host's handle on a session. It is permanently bound to one process.
type session struct {
	process *process
	id      string
}

func (p *process) newSession() *session {
	return &session{process: p, id: strconv.FormatUint(p.lastSessionID.Add(1), 10)}
}

func (s *session) newRequest(ctx context.Context) *wire.SessionRequest {
	return &wire.SessionRequest{Session: s.id, TimeoutMs: timeoutMs(ctx)}
}

func (s *session) List(ctx context.Context) (node.Listing, error) {
	var reply wire.ListReply
	err := s.process.invoke(ctx, wire.Block_List_FullMethodName, s.newRequest(ctx), &reply)
	return reply.Node(), err
}

func (s *session) Call(ctx context.Context, call node.Call) (node.Result, error) {
	request := wire.FromCall(call)
	request.Session, request.TimeoutMs = s.id, timeoutMs(ctx)
	var reply wire.ResultReply
	err := s.process.invoke(ctx, wire.Block_Call_FullMethodName, request, &reply)
	return reply.Node(), err
}

func (s *session) Authorize(ctx context.Context, c node.Credential) error {
	request := &wire.AuthorizeRequest{Session: s.id, Credential: wire.FromCredential(c)}
	return s.process.invoke(ctx, wire.Block_Authorize_FullMethodName, request, new(wire.DoneReply))
}

func (s *session) Resources(ctx context.Context) ([]node.Resource, error) {
	var reply wire.ResourcesReply
	err := s.process.invoke(ctx, wire.Block_Resources_FullMethodName, s.newRequest(ctx), &reply)
	return wire.ConvertSlice(reply.Resources, (*wire.Resource).Node), err
}

func (s *session) ReadResource(ctx context.Context, uri string) (node.Result, error) {
	request := &wire.ReadResourceRequest{Session: s.id, TimeoutMs: timeoutMs(ctx), Uri: uri}
	var reply wire.ResultReply
	err := s.process.invoke(ctx, wire.Block_ReadResource_FullMethodName, request, &reply)
	return reply.Node(), err
}

// Close uses sessionCloseTimeout, so that it reaches the plugin even when ctx is cancelled. A session whose
// process has exited is already closed.
func (s *session) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sessionCloseTimeout)
	defer cancel()
	err := s.process.invoke(ctx, wire.Block_Detach_FullMethodName, s.newRequest(ctx), new(wire.DoneReply))
	if !s.process.isAlive() {
		return nil
	}
	return err
}
