package subprocess

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/sandbox"
)

// Stop causes. In an error message, each follows the server name.
var (
	errReleased      = errors.New("was stopped, since no run uses it")
	errDeregistered  = errors.New("was stopped, since it was disabled, changed or removed")
	errClosed        = errors.New("was stopped, since the plugin is stopping")
	errStartTimeout  = fmt.Errorf("was stopped, since it did not respond within %.0f seconds", startTimeout.Seconds())
	errInvalidOutput = errors.New("was stopped, since its output could not be read as MCP")
)

// instance is one start of a server: a process and the client connected to it.
type instance[C Client] struct {
	server     *serverEntry[C]
	ctx        context.Context
	stop       context.CancelCauseFunc
	leaseCount int           // guarded by the pool's lock
	acquired   chan struct{} // closed when a run acquires it exclusively

	process   atomic.Pointer[process] // replaced if the handshake is retried
	startDone chan struct{}           // closed once client or startErr is set
	client    C
	startErr  *node.Error
}

func newInstance[C Client](s *serverEntry[C]) *instance[C] {
	i := &instance[C]{server: s, acquired: make(chan struct{}), startDone: make(chan struct{})}
	i.ctx, i.stop = context.WithCancelCause(s.ctx)
	return i
}

// runInstance starts i and blocks until it has stopped.
func (p *Pool[C]) runInstance(i *instance[C]) {
	defer i.stop(nil)
	_, legacy := p.legacy.Load(i.server.key)
	i.client, i.startErr = p.performFirstHandshake(i, legacy)
	// Legacy servers respond to server/discover with an error, ignore it, or exit.
	if i.startErr != nil && !legacy && i.process.Load() != nil && i.ctx.Err() == nil {
		if i.client, i.startErr = p.performHandshake(i, true); i.startErr == nil {
			p.legacy.Store(i.server.key, true)
		}
	}
	close(i.startDone)
	if i.startErr != nil {
		return
	}
	process := i.process.Load()
	<-process.exited
	<-i.ctx.Done() // a lease may still be reading the last response
	_ = process.output.Close()
	_ = i.client.Close()
}

// performFirstHandshake is performHandshake, repeated if it failed because the system refuses namespaces.
func (p *Pool[C]) performFirstHandshake(i *instance[C], legacy bool) (C, *node.Error) {
	config := i.server.Command.Sandbox
	assumedNamespace := sandbox.AssumesNamespace(config)
	client, startErr := p.performHandshake(i, legacy)
	if startErr != nil && assumedNamespace && i.ctx.Err() == nil {
		if status, _ := sandbox.Probe(config.Mechanism); status.Mechanism != node.SandboxNamespace {
			return p.performHandshake(i, legacy)
		}
	}
	return client, startErr
}

// performHandshake starts a process and connects to it. If it returns an error, the process has exited.
func (p *Pool[C]) performHandshake(i *instance[C], legacy bool) (client C, _ *node.Error) {
	process, err := startProcess(i.ctx, i.server.Server)
	if err != nil {
		return client, markUnsent(serverError(i.server.Server, node.ServerUnreachable, "cannot start: "+err.Error()))
	}
	i.process.Store(process)
	if client, err = p.connect(process.ctx, process.output, process, legacy); err == nil {
		return client, nil
	}
	_ = process.output.Close()
	<-process.exited
	if errors.Is(context.Cause(process.ctx), errInvalidOutput) {
		return client, markUnsent(process.errorWithOutput(node.ServerUnreachable, "failed the MCP handshake: "+node.AsError(err, "").Message))
	}
	return client, markUnsent(process.exitError(" before it responded"))
}

// awaitStart waits for the start to succeed.
func (i *instance[C]) awaitStart(ctx context.Context) *node.Error {
	select {
	case <-i.startDone:
		if i.startErr != nil {
			return new(*i.startErr)
		}
		return nil
	case <-ctx.Done():
		const timeoutMessage = "has not responded within the timeout; a first start may be downloading it, or the command may not be an MCP server on standard input and output"
		if process := i.process.Load(); process != nil {
			return markUnsent(process.errorWithOutput(node.Timeout, timeoutMessage))
		}
		return markUnsent(serverError(i.server.Server, node.Timeout, timeoutMessage))
	}
}

func (i *instance[C]) isConnected() bool { return isClosed(i.startDone) && i.startErr == nil }

// isUsable reports whether the instance is starting or running.
func (i *instance[C]) isUsable() bool {
	return i.ctx.Err() == nil && (!isClosed(i.startDone) || i.startErr == nil && i.process.Load().ctx.Err() == nil)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
