// Package subprocess runs MCP servers as child processes that communicate over stdin and stdout.
//
// It manages the processes and only recognizes JSON-RPC lines: the caller supplies the handshake. A server runs
// without a shell and with a minimal environment, and all its descendants are terminated with it.
package subprocess

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/mcpblock/mcpblock/node"
)

// Client is a connected MCP session.
type Client interface{ Close() error }

// Connect performs the handshake over a process's stdout (r) and stdin (w). If legacy is set, it starts with
// initialize. The client must outlive ctx.
//
// r gives JSON-RPC messages only, one a line, and then the error of
// [Lease.Err]. Closing r or w stops the process.
type Connect[C Client] func(ctx context.Context, r io.ReadCloser, w io.WriteCloser, legacy bool) (C, error)

// Pool leases local server processes. It is safe for concurrent use.
type Pool[C Client] struct {
	connect Connect[C]
	ctx     context.Context // done once Close is called
	cancel  context.CancelCauseFunc
	running sync.WaitGroup // runInstance and superviseServer goroutines
	legacy  sync.Map       // keys of the servers whose handshake must start with initialize

	mu      sync.Mutex
	servers map[string]*serverEntry[C] // by key, while supervised or in use
}

// serverEntry is the state of one server name and command. Pool.mu guards its mutable fields.
type serverEntry[C Client] struct {
	node.Server
	key    string
	ctx    context.Context
	cancel context.CancelCauseFunc // stops its instances, leased or not

	next          *instance[C] // the warm or shared instance that Acquire returns
	instanceCount int
	supervised    bool
	state         node.ServerState // valid while supervised
}

// NewPool returns a pool that has started nothing yet.
func NewPool[C Client](connect Connect[C]) *Pool[C] {
	p := &Pool[C]{connect: connect, servers: map[string]*serverEntry[C]{}}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	return p
}

// Lease is a run's reference to a local server process.
type Lease[C Client] struct {
	// Client belongs to the pool, which closes it.
	Client C

	process *process
	release func()
}

// Release releases the lease without blocking. The process is stopped unless it is shared and still leased or
// supervised. Release is idempotent.
func (l *Lease[C]) Release() { l.release() }

// Err returns nil while the process runs, and then a [*node.Error] with the cause of its exit.
func (l *Lease[C]) Err() error { return l.process.getExitError() }

// Acquire returns a connected server that no other run has used, or the one that
// all runs use if its command is shared. Its errors are of type [*node.Error].
func (p *Pool[C]) Acquire(ctx context.Context, s node.Server) (*Lease[C], error) {
	for {
		i, claimed, err := p.claimInstance(s)
		if err != nil {
			return nil, err
		}
		release := sync.OnceFunc(func() {
			if claimed {
				p.releaseInstance(i)
			}
		})
		if startErr := i.awaitStart(ctx); startErr != nil {
			release()
			return nil, startErr
		}
		if claimed {
			return &Lease[C]{Client: i.client, process: i.process.Load(), release: release}, nil
		}
	}
}

// claimInstance selects the instance for a run. While a supervised server is starting, claimed is false and the caller
// only waits: the start may include a download, which a second process would conflict with and a cancelled run must
// not abort.
func (p *Pool[C]) claimInstance(config node.Server) (i *instance[C], claimed bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, false, markUnsent(serverError(config, node.ServerUnreachable, context.Cause(p.ctx).Error()))
	}
	s := p.getOrAddServer(config)
	i = p.ensureNextInstance(s)
	if s.state.Phase == node.Starting && !i.isConnected() {
		return i, false, nil
	}
	i.leaseCount++
	if !s.Command.Shared {
		s.next = nil
		close(i.acquired)
	}
	return i, true, nil
}

func (p *Pool[C]) releaseInstance(i *instance[C]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i.leaseCount--
	if s := i.server; i.leaseCount == 0 && (!s.supervised || s.next != i) {
		i.stop(errReleased)
	}
}

// getOrAddServer returns the entry for config. The caller holds p.mu, and must supervise the server or start an
// instance.
func (p *Pool[C]) getOrAddServer(config node.Server) *serverEntry[C] {
	c := config.Command
	key := fmt.Sprintf("%q %q %q %q %q %t %q", config.Name, c.Path, c.Args, c.Env, c.Dir, c.Shared, c.Sandbox)
	s := p.servers[key]
	if s == nil {
		s = &serverEntry[C]{Server: config, key: key}
		s.ctx, s.cancel = context.WithCancelCause(p.ctx)
		p.servers[key] = s
	}
	return s
}

// ensureNextInstance returns s.next, starting a new instance if it is not usable. The caller holds p.mu.
func (p *Pool[C]) ensureNextInstance(s *serverEntry[C]) *instance[C] {
	if s.next != nil && s.next.isUsable() {
		return s.next
	}
	if s.next != nil && s.next.leaseCount == 0 {
		s.next.stop(errReleased)
	}
	i := newInstance(s)
	s.next = i
	s.instanceCount++
	p.running.Go(func() {
		p.runInstance(i)
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.instanceCount--; s.instanceCount == 0 && !s.supervised {
			p.removeServer(s, errReleased)
		}
	})
	return i
}

// removeServer stops s with cause and deletes its entry. The caller holds p.mu.
func (p *Pool[C]) removeServer(s *serverEntry[C], cause error) {
	s.cancel(cause)
	if p.servers[s.key] == s {
		delete(p.servers, s.key)
	}
}

// Close stops every server, and blocks until they and their descendants have exited.
func (p *Pool[C]) Close() error {
	p.mu.Lock()
	p.cancel(errClosed)
	p.mu.Unlock()
	p.running.Wait()
	return nil
}
