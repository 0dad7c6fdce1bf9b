package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin/internal/wire"
)

const (
	// A plugin is restarted without delay immediateRestarts times. After that the backoff doubles, until
	// backoffResetInterval passes without a restart.
	immediateRestarts    = 3
	initialBackoff       = 100 * time.Millisecond
	maxBackoff           = 5 * time.Second
	backoffResetInterval = 30 * time.Second
)

// Options are the settings of [Load].
type Options struct {
	// SHA256 pins the binary: it is started only while it has this checksum, in hex.
	SHA256 string
	// Logger receives the plugin's output and restart events. Nil discards both.
	Logger *slog.Logger
}

// Client is a block that runs in a plugin process. It is safe for concurrent use.
//
// If the process exits, the next Configure, Attach or Keep starts another. The sessions of the exited process
// fail with SessionLost, and a call is never retried.
type Client struct {
	path    string
	options Options
	spec    node.Spec

	lifetimeCtx    context.Context // done once Close is called
	cancelLifetime context.CancelFunc
	current        atomic.Pointer[process]
	restartGroup   singleflight.Group

	mu           sync.Mutex // held throughout a restart, and by Close
	restartCount int        // since the backoff was last reset
	lastStart    time.Time
}

// Load starts the plugin at path, checks its protocol version and reads its
// spec. The process outlives ctx, and ends with Close or with this program.
func Load(ctx context.Context, path string, o Options) (*Client, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	o.Logger = o.Logger.With("plugin", filepath.Base(path))
	p, err := startProcess(ctx, path, o)
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %w", path, err)
	}
	c := &Client{path: path, options: o, spec: p.spec}
	c.lifetimeCtx, c.cancelLifetime = context.WithCancel(context.Background())
	c.current.Store(p)
	return c, nil
}

// Spec returns the spec that [Load] read.
func (c *Client) Spec() node.Spec { return c.spec }

// Configure validates and interprets params.
func (c *Client) Configure(ctx context.Context, params json.RawMessage) (node.Config, error) {
	var reply wire.ConfigureReply
	err := c.invokeIdempotent(ctx, func(p *process) error {
		return p.invoke(ctx, wire.Block_Configure_FullMethodName, &wire.ConfigureRequest{Params: params}, &reply)
	})
	return reply.Node(), err
}

// Attach opens a session, which is also a [node.Authorizer] and a [node.Library].
// If the block's own is not, Authorize does nothing and there are no resources.
func (c *Client) Attach(ctx context.Context, a node.Attachment) (node.Session, node.Listing, error) {
	var (
		s     *session
		reply wire.ListReply
	)
	err := c.invokeIdempotent(ctx, func(p *process) error {
		s = p.newSession()
		request := wire.FromAttachment(a)
		request.Session, request.TimeoutMs = s.id, timeoutMs(ctx)
		err := p.invoke(ctx, wire.Block_Attach_FullMethodName, request, &reply)
		if err != nil && reply.Error == nil {
			go func(orphaned *session) { _ = orphaned.Close(ctx) }(s)
		}
		return err
	})
	if err != nil {
		return nil, node.Listing{}, err
	}
	return s, reply.Node(), nil
}

// Keep reconciles the plugin's running local servers with servers.
func (c *Client) Keep(ctx context.Context, servers []node.Server) ([]node.ServerState, error) {
	var reply wire.KeepReply
	err := c.invokeIdempotent(ctx, func(p *process) error {
		return p.invoke(ctx, wire.Block_Keep_FullMethodName, &wire.KeepRequest{Servers: wire.ConvertSlice(servers, wire.FromServer)}, &reply)
	})
	return wire.ConvertSlice(reply.States, (*wire.ServerState).Node), err
}

// Close stops the plugin, which first closes the sessions that are still open.
func (c *Client) Close() error {
	c.cancelLifetime()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.Load().stop()
	return nil
}

// invokeIdempotent runs request, and retries it once if the process has exited.
func (c *Client) invokeIdempotent(ctx context.Context, request func(*process) error) error {
	for attempt := 1; ; attempt++ {
		p, err := c.ensureProcess(ctx)
		if err != nil {
			return err
		}
		if err = request(p); err == nil || p.isAlive() || attempt == 2 {
			return err
		}
	}
}

// ensureProcess returns a running process. Concurrent callers share one restart.
func (c *Client) ensureProcess(ctx context.Context) (*process, error) {
	if p := c.current.Load(); p.isAlive() {
		return p, nil
	}
	select {
	case <-ctx.Done():
		return nil, newContextError(ctx, true)
	case restart := <-c.restartGroup.DoChan("", func() (any, error) { return c.restart() }):
		if restart.Err != nil {
			return nil, &node.Error{
				Code: node.ServerUnreachable, Unsent: true, Transient: errors.Is(restart.Err, ErrDiedWhileStarting),
				Message: fmt.Sprintf("plugin %s: %v", c.path, restart.Err),
			}
		}
		return restart.Val.(*process), nil
	}
}

func (c *Client) restart() (*process, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.current.Load()
	if old.isAlive() {
		return old, nil
	}
	old.stop()
	select {
	case <-c.lifetimeCtx.Done():
	case <-time.After(c.computeBackoff()):
	}
	if c.lifetimeCtx.Err() != nil {
		return nil, errors.New("the client is closed")
	}
	c.options.Logger.Warn("restarting the plugin", "reason", old.program.waitExitStatus())
	c.restartCount++
	c.lastStart = time.Now()
	p, err := startProcess(c.lifetimeCtx, c.path, c.options)
	if err != nil {
		return nil, fmt.Errorf("it stopped and could not be restarted: %w", err)
	}
	if p.spec.Type != c.spec.Type {
		p.stop()
		return nil, fmt.Errorf("its block type changed from %q to %q; restart the host", c.spec.Type, p.spec.Type)
	}
	c.current.Store(p)
	return p, nil
}

// computeBackoff returns the delay before the next start.
func (c *Client) computeBackoff() time.Duration {
	sinceLastStart := time.Since(c.lastStart)
	if sinceLastStart > backoffResetInterval {
		c.restartCount = 0
	}
	if c.restartCount < immediateRestarts {
		return 0
	}
	return min(initialBackoff<<min(c.restartCount-immediateRestarts, 10), maxBackoff) - sinceLastStart
}
