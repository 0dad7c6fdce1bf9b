package mcpserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/node"
)

const (
	// notificationInterval is how often a proxy delivers due notifications, since "mcpblock serve" may not be running.
	notificationInterval = time.Second
	// drainTimeout is how long pending tools/list requests and reads have to respond after the input ends.
	drainTimeout = 5 * time.Second
)

// Proxy configures a session with one client over a pair of streams.
type Proxy struct {
	// Block may be any block, so the actor needs the EditWorkflows permission.
	Block       host.Block
	Environment string
	In          io.Reader
	Out         io.Writer
	// Started is called with the frozen block before the first request is read.
	Started func(host.FrozenBlock)
}

// Proxy serves p.Block until p.In ends or ctx is done. Close the endpoint afterwards to wait for in-flight writes.
func (e *Endpoint) Proxy(ctx context.Context, a access.Actor, p Proxy) error {
	if err := a.Require(access.EditWorkflows); err != nil {
		return err
	}
	environment, err := e.app.Access.AuthorizeEnvironment(ctx, a, p.Environment)
	if err != nil {
		return err
	}
	runID := "proxy:" + computeDigest([]byte(p.Block.Type), node.CanonicalizeJSON(p.Block.Params))[:12]
	info := &requestInfo{runID: runID, user: a.User, environment: environment.Name, actor: a, block: p.Block, responseCtx: ctx}
	// The client is never released, so it has no idle timeout: it stays connected until its input ends.
	if info.client, err = e.acquireClient(runID, clientKey{session: "stdio"}, true); err != nil {
		return err
	}
	toolset, err := info.client.acquireToolset(ctx, info.caller, false)
	if err != nil {
		return err
	}
	p.Started(*toolset.getFrozenBlock())
	toolset.references.Done()
	e.startPeriodicTask(notificationInterval, "sending notices", e.app.Notices.Deliver)

	streams := &lineValidator{in: bufio.NewReader(p.In), out: p.Out} // enforces the line length limit instead of the SDK
	input := &drainingConnection{drained: make(chan struct{}), transport: &mcp.IOTransport{Reader: streams, Writer: streams, MaxLineLength: -1}}
	info.inputCtx, input.cancelInput = context.WithCancel(ctx)
	defer input.cancelInput()
	session, err := e.newServer(func(mcp.Request) *requestInfo { return info }).Connect(ctx, input, nil)
	if err != nil {
		return err
	}
	// session.Wait blocks until in-flight writes finish, which must not delay the return.
	sessionDone := make(chan error, 1)
	go func() { sessionDone <- session.Wait() }()
	select {
	case err = <-sessionDone:
	case <-input.drained:
		err = input.err
	case <-ctx.Done():
		go session.Close()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("communicating with the MCP client: %w", err)
	}
	return nil
}

// drainingConnection delays EOF until earlier requests have responses, so that requests can be piped to stdin.
type drainingConnection struct {
	mcp.Connection
	transport       mcp.Transport
	cancelInput     context.CancelFunc
	pendingRequests atomic.Int64
	// drained is closed after the input has ended with err and pending requests have finished or drainTimeout has
	// elapsed.
	drained chan struct{}
	err     error
}

func (p *drainingConnection) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	p.Connection, err = p.transport.Connect(ctx)
	return p, err
}

func (p *drainingConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := p.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		p.pendingRequests.Add(1)
	}
	if err != nil {
		p.cancelInput()
		for deadline := time.Now().Add(drainTimeout); p.pendingRequests.Load() > 0 && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		p.err = err
		close(p.drained)
	}
	return message, err
}

func (p *drainingConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	if _, ok := message.(*jsonrpc.Response); ok {
		defer p.pendingRequests.Add(-1)
	}
	return p.Connection.Write(ctx, message)
}
