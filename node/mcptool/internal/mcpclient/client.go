// Package mcpclient is the protocol of one MCP session: the handshake, lists, calls and header params.
//
// The MCP SDK encodes requests, tracks protocol state and handles server-initiated requests. It never sees a response:
// package transport passes each result to the parser that this package gives it in a [transport.PendingRequest].
//
// Errors are of type [*node.Error]. They may quote the server, and the caller masks them.
package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// The limits on what a server may send.
const (
	maxListBytes = 64 << 20 // bytes in all the pages of a list
	maxPages     = 2_000
	maxItems     = 20_000  // tools or resources
	maxParts     = 100_000 // in one result
)

// sessionTransport carries the messages of one session, and records the outcome of each [transport.PendingRequest].
type sessionTransport interface {
	mcp.Transport
	Kind() transport.Kind
	// Authorize sets the credential for subsequent requests.
	Authorize(node.Credential) error
}

// Client is an open connection. It may be used concurrently.
type Client struct {
	sdk       *mcp.ClientSession
	transport sessionTransport
	// The server's advertised capabilities.
	hasTools, hasResources bool
	headerParams           headerParamCache
	// unknownSessionStatus is the HTTP status that the server is confirmed to return for this session once it has
	// expired.
	unknownSessionStatus atomic.Int32

	ctx    context.Context // cancelling it cancels in-flight requests
	cancel context.CancelFunc
	mu     sync.Mutex // orders active.Add before active.Wait
	closed bool
	active sync.WaitGroup
}

func newClient(t sessionTransport) *Client {
	c := &Client{transport: t}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// Authorize sets the credential for subsequent requests. It is a no-op for a stdio server.
func (c *Client) Authorize(credential node.Credential) error {
	return c.transport.Authorize(credential)
}

// Close terminates the session, also on the server. An unreachable server is not an error.
//
// In-flight calls get a one-second grace period before cancellation. When one call detects a lost session and the host
// closes it, the others can still report that they were not executed.
func (c *Client) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	grace := time.AfterFunc(time.Second, c.cancel)
	c.active.Wait()
	grace.Stop()
	c.cancel()
	_ = c.sdk.Close()
	return nil
}

// sendRequest performs one request in the open session, and detects an expired session.
func (c *Client) sendRequest(ctx context.Context, pending *transport.PendingRequest, send func(context.Context) error) transport.Outcome {
	out := c.roundTrip(ctx, pending, send)
	if !mayMeanUnknownSession(out) || c.transport.Kind() == transport.KindStreamable && c.sdk.ID() == "" {
		return out
	}
	// The host retries a call when the error has SessionLost and Unsent. Confirm the expiry first: tools/list, which
	// is idempotent and has succeeded before, must fail with the same status.
	if int(c.unknownSessionStatus.Load()) != out.Status {
		probe := c.roundTrip(ctx, &transport.PendingRequest{ReadResult: skipResult}, func(ctx context.Context) error {
			_, err := c.sdk.ListTools(ctx, &mcp.ListToolsParams{})
			return err
		})
		if probe.Status == out.Status && !isMethodNotFound(probe) {
			c.unknownSessionStatus.Store(int32(out.Status))
		}
	}
	if int(c.unknownSessionStatus.Load()) == out.Status {
		out.Err = &node.Error{Code: node.ServerUnreachable, Unsent: true, SessionLost: true, Message: "the server no longer recognizes this session ID"}
	}
	return out
}

// roundTrip calls send, which must make the SDK issue one request, and returns the outcome of that request.
func (c *Client) roundTrip(ctx context.Context, pending *transport.PendingRequest, send func(context.Context) error) transport.Outcome {
	if !c.beginRequest() {
		return transport.Outcome{Err: &node.Error{Code: node.ServerUnreachable, Unsent: true, SessionLost: true, Message: "the session is closed"}}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	err := send(pending.AttachToContext(ctx))
	abandoned := ctx.Err() != nil && errors.Is(err, ctx.Err())
	if abandoned && pending.IsCancellable() {
		go c.awaitCancellation(pending)
	} else {
		c.active.Done()
	}

	switch {
	case pending.Outcome() != nil:
	case c.ctx.Err() != nil:
		pending.Fail(&node.Error{Code: node.ServerUnreachable, SessionLost: true, Message: "the session was closed before the server responded"})
	case ctx.Err() != nil:
		pending.Fail(transport.NewContextError(ctx))
	default:
		pending.Fail(transport.NewConnectionClosedError())
	}
	out := *pending.Outcome()
	if out.Err != nil && (!pending.IsSent() || !pending.AtMostOnce) {
		unsent := *out.Err
		unsent.Unsent, out.Err = true, &unsent
	}
	return out
}

func (c *Client) beginRequest() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return false
	}
	c.active.Add(1)
	return true
}

// awaitCancellation blocks Close until the cancellation notification is sent. The SDK sends it asynchronously, and
// drops it once the session is closing.
func (c *Client) awaitCancellation(pending *transport.PendingRequest) {
	defer c.active.Done()
	pending.WaitForCancellation()
}

// mayMeanUnknownSession covers the 404 of the specification and the 400 of the reference server.
func mayMeanUnknownSession(o transport.Outcome) bool {
	return o.Status == http.StatusNotFound || o.Status == http.StatusBadRequest
}

func isMethodNotFound(o transport.Outcome) bool {
	return o.RPCError != nil && o.RPCError.Code == jsonrpc.CodeMethodNotFound
}

func skipResult(s *jsonscan.Scanner) transport.Outcome {
	s.ReadValue()
	return transport.Outcome{}
}
