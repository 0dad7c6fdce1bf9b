package mcptool

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/mcpclient"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// maxErrorBytes limits an error message, which may quote a long server response.
const maxErrorBytes = 4 << 10

// session is one agent run's use of a server.
type session struct {
	timeout   time.Duration
	selection selection
	// query is the query string of the server's URL, which is removed from errors.
	query string
	// urlMask hides the possible keys in a registered server's URL from errors. Results keep them, since most are ids.
	urlMask node.Mask
	client  *mcpclient.Client
	// release ends this session's use of the client, and may block.
	release func()
	// exitError returns the cause of a local server's exit, or nil while it runs.
	exitError func() error
	closed    atomic.Bool

	mu   sync.Mutex
	mask node.Mask // keeps replaced secrets too
}

var (
	_ node.Authorizer = (*session)(nil)
	_ node.Library    = (*session)(nil)
)

func (s *session) List(ctx context.Context) (node.Listing, error) {
	return runWithTimeout(ctx, s, func(ctx context.Context) (node.Listing, error) {
		listing, _, err := s.listSelectedTools(ctx)
		return listing, err
	})
}

func (s *session) listSelectedTools(ctx context.Context) (listing node.Listing, unmatched []string, err error) {
	tools, warnings, err := s.client.ListTools(ctx)
	if err != nil {
		return node.Listing{}, nil, err
	}
	listing, unmatched = s.selection.filterTools(tools)
	listing.Warnings = warnings
	return listing, unmatched, nil
}

func (s *session) Call(ctx context.Context, call node.Call) (node.Result, error) {
	return runWithTimeout(transport.WithTrace(ctx, call.Trace), s, func(ctx context.Context) (node.Result, error) {
		result, err := s.client.CallTool(ctx, call)
		if err == nil {
			result = s.truncateResult(result, call.FitTo)
		}
		return result, err
	})
}

func (s *session) Resources(ctx context.Context) ([]node.Resource, error) {
	return runWithTimeout(ctx, s, s.client.ListResources)
}

func (s *session) ReadResource(ctx context.Context, uri string) (node.Result, error) {
	return runWithTimeout(ctx, s, func(ctx context.Context) (node.Result, error) { return s.client.ReadResource(ctx, uri) })
}

func (s *session) Authorize(_ context.Context, c node.Credential) error {
	s.addSecrets(c.Secrets...)
	return s.client.Authorize(c)
}

// Close blocks until the session is released or ctx is done. In the second case the release continues in the
// background.
func (s *session) Close(ctx context.Context) error {
	if s.closed.Swap(true) {
		return nil
	}
	released := make(chan struct{})
	go func() {
		defer close(released)
		s.release()
	}()
	select {
	case <-released:
	case <-ctx.Done():
	}
	return nil
}

// runWithTimeout runs operation with s.timeout, and sanitizes its error.
func runWithTimeout[T any](ctx context.Context, s *session, operation func(context.Context) (T, error)) (value T, err error) {
	if s.closed.Load() {
		return value, &node.Error{Code: node.ServerUnreachable, Unsent: true, SessionLost: true, Message: "the session is closed"}
	}
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	if value, err = operation(ctx); err != nil {
		return value, s.toNodeError(err)
	}
	return value, nil
}

func (s *session) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	timeoutErr := &node.Error{Code: node.Timeout, Message: "the server did not respond within " + s.timeout.String() + ", the block's timeoutSeconds"}
	return context.WithTimeoutCause(ctx, s.timeout, timeoutErr)
}

func (s *session) toNodeError(err error) *node.Error {
	e := *node.AsError(err, node.ServerUnreachable)
	if e.SessionLost && s.exitError != nil {
		if cause := s.exitError(); cause != nil {
			exitErr := node.AsError(cause, e.Code)
			e.Message = exitErr.Message
			if !e.Unsent {
				e.Code = exitErr.Code
			}
		}
	}
	return s.sanitizeError(&e)
}

// toStartError converts an Attach failure, after which no tool has run and no session exists.
func (s *session) toStartError(err error) *node.Error {
	e := s.toNodeError(err)
	e.Unsent, e.SessionLost = true, false
	return e
}

func (s *session) sanitizeError(e *node.Error) *node.Error {
	if s.query != "" {
		e.Message = strings.ReplaceAll(e.Message, "?"+s.query, "")
	}
	e = s.urlMask.Error(s.currentMask().Error(e))
	if len(e.Message) > maxErrorBytes { // truncate after masking, so that a split secret is not missed
		e.Message = e.Message[:maxErrorBytes] + "…"
	}
	e.Message, e.Challenge = strings.ToValidUTF8(e.Message, ""), strings.ToValidUTF8(e.Challenge, "")
	return e
}

func (s *session) addSecrets(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mask = s.mask.With(secrets...)
}

func (s *session) currentMask() node.Mask {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mask
}
