package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

const (
	// Up to legacyVersion a client sends initialize. From modernVersion on it sends server/discover.
	legacyVersion = "2025-11-25"
	modernVersion = "2026-07-28"

	// discoverTimeout is how long to wait for a server/discover response before sending initialize. A stdio server
	// reads both requests in order however slowly it starts, so its timeout is shorter.
	discoverTimeout      = 1500 * time.Millisecond
	stdioDiscoverTimeout = 200 * time.Millisecond
)

var clientInfo = sync.OnceValue(func() *mcp.Implementation {
	self := &mcp.Implementation{Name: "mcpblock", Version: "devel"}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		self.Version = build.Main.Version
	}
	return self
})

// sdkClient is shared by all sessions. Per-session state is passed in contexts.
var sdkClient = sync.OnceValue(func() *mcp.Client {
	c := mcp.NewClient(clientInfo(), &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{}, // nil would advertise roots
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	c.AddSendingMiddleware(handshakeMiddleware, headerParamMiddleware)
	return c
})

// handshake negotiates the protocol version with a server.
type handshake struct {
	client *Client
	ctx    context.Context
	// legacy starts with initialize.
	legacy bool

	initialized mcp.Result
	failure     *node.Error
}

type handshakeKey struct{}

// openSession opens the session. legacy selects the handshake to try first; the other is the fallback.
func (c *Client) openSession(ctx context.Context, legacy bool) *node.Error {
	h := &handshake{client: c, ctx: ctx, legacy: legacy}
	session, err := sdkClient().Connect(context.WithValue(ctx, handshakeKey{}, h), c.transport, nil)
	if err == nil {
		c.sdk = session
		return nil
	}
	c.cancel()
	switch {
	case h.failure == nil && errors.Is(err, ctx.Err()):
		h.failure = transport.NewContextError(ctx)
	case h.failure == nil:
		h.failure = node.AsError(err, node.ServerUnreachable)
		if h.initialized != nil { // the SDK rejected its protocolVersion
			h.failure.Message += "; mcpblock supports protocol versions 2024-11-05 to " + modernVersion + ", so update the older of the two"
		}
	case h.failure.Code == node.ToolError || h.failure.Code == node.InvalidArguments:
		h.failure.Code = node.ServerUnreachable
	}
	h.failure.Unsent, h.failure.SessionLost = true, false
	return h.failure
}

func (c *Client) isModernProtocol() bool {
	return c.sdk.InitializeResult().ProtocolVersion >= modernVersion
}

// handshakeMiddleware runs the whole negotiation when the SDK sends server/discover, and returns the stored result
// when it sends initialize. Otherwise the SDK would block indefinitely on a server that ignores server/discover.
func handshakeMiddleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		h, _ := ctx.Value(handshakeKey{}).(*handshake)
		switch {
		case method == transport.MethodDiscover:
			return h.negotiateVersion(next, req)
		case method != transport.MethodInitialize:
			return next(ctx, method, req)
		case h.failure != nil:
			return nil, h.failure
		default:
			return h.initialized, nil
		}
	}
}

var errNotModern = errors.New("the server does not support protocol version " + modernVersion)

func (h *handshake) negotiateVersion(next mcp.MethodHandler, discover mcp.Request) (mcp.Result, error) {
	var first transport.Outcome
	if !h.legacy {
		timeout := discoverTimeout
		if h.client.transport.Kind() == transport.KindStdio {
			timeout = stdioDiscoverTimeout
		}
		if deadline, ok := h.ctx.Deadline(); ok {
			timeout = min(timeout, time.Until(deadline)/3)
		}
		var found mcp.Result
		if found, first = h.sendDiscover(next, discover, timeout); first.Err == nil {
			return found, nil
		} else if first.Err.RetryAfter > 0 {
			h.failure = first.Err
			return nil, errNotModern
		}
	}

	var out transport.Outcome
	if !offersModern(first) {
		h.initialized, out = h.sendRequest(h.ctx, next, transport.MethodInitialize, &mcp.InitializeRequest{
			Session: discover.GetSession().(*mcp.ClientSession),
			Params:  &mcp.InitializeParams{ProtocolVersion: legacyVersion, ClientInfo: clientInfo(), Capabilities: &mcp.ClientCapabilities{}},
		})
		if h.failure = out.Err; !isRejected(out) || isRejected(first) {
			return nil, errNotModern
		}
	}

	// Retry server/discover: a modern server may have timed out, or been cached as legacy.
	found, last := h.sendDiscover(next, discover, math.MaxInt64)
	if last.Err == nil {
		return found, nil
	}
	if h.failure == nil || last.Err.Code == node.AuthFailed {
		h.failure = last.Err
	}
	return nil, errNotModern
}

// sendDiscover sends server/discover, and repeats it after each Retry-After delay that ends before the handshake's
// deadline. timeout applies to each request.
func (h *handshake) sendDiscover(next mcp.MethodHandler, discover mcp.Request, timeout time.Duration) (mcp.Result, transport.Outcome) {
	deadline, _ := h.ctx.Deadline()
	for {
		ctx, cancel := context.WithTimeout(h.ctx, timeout)
		found, out := h.sendRequest(ctx, next, transport.MethodDiscover, discover)
		cancel()
		if out.Err == nil || out.Err.RetryAfter == 0 {
			return found, out
		}
		delay, fits := transport.ComputeRetryDelay(out.Err.RetryAfter, deadline)
		if !fits {
			return found, out
		}
		select {
		case <-time.After(delay):
		case <-h.ctx.Done():
			return found, out
		}
	}
}

func (h *handshake) sendRequest(ctx context.Context, next mcp.MethodHandler, method string, req mcp.Request) (result mcp.Result, out transport.Outcome) {
	var tools, resources bool
	read := func(s *jsonscan.Scanner) transport.Outcome {
		var versions struct {
			ProtocolVersion   string   `json:"protocolVersion,omitempty"`
			SupportedVersions []string `json:"supportedVersions,omitempty"`
		}
		for key := range s.Members() {
			switch key {
			case "protocolVersion":
				versions.ProtocolVersion = s.ReadString()
			case "supportedVersions":
				for range s.Items {
					if s.ReadString() == modernVersion {
						versions.SupportedVersions = []string{modernVersion}
					}
				}
			case "capabilities":
				for name := range s.Members() {
					offered := s.Peek() != 'n'
					tools = tools || offered && name == "tools"
					resources = resources || offered && name == "resources"
				}
			}
		}
		if method == transport.MethodDiscover && versions.SupportedVersions == nil {
			return transport.Outcome{Err: node.AsError(errNotModern, node.ServerUnreachable)}
		}
		summary, _ := json.Marshal(versions)
		return transport.Outcome{Summary: string(summary)}
	}
	out = h.client.roundTrip(ctx, &transport.PendingRequest{ReadResult: read}, func(ctx context.Context) (err error) {
		result, err = next(ctx, method, req)
		return err
	})
	if out.Err == nil && result == nil { // the response raced with the timeout
		out.Err = transport.NewContextError(ctx)
	}
	if out.Err == nil {
		h.client.hasTools, h.client.hasResources = tools, resources
	}
	return result, out
}

// isRejected reports whether the server parsed the request and rejected it.
func isRejected(o transport.Outcome) bool {
	return o.RPCError != nil && o.Status < http.StatusInternalServerError && o.Err.Code != node.AuthFailed && !o.Err.Transient ||
		mayMeanUnknownSession(o)
}

// offersModern reports whether the outcome is an unsupported-version error that lists modernVersion.
func offersModern(o transport.Outcome) bool {
	var data mcp.UnsupportedProtocolVersionData
	return o.RPCError != nil && o.RPCError.Code == mcp.CodeUnsupportedProtocolVersion &&
		json.Unmarshal(o.RPCError.Data, &data) == nil && slices.Contains(data.Supported, modernVersion)
}
