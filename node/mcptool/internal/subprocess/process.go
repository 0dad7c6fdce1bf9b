package subprocess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/mcpblock/mcpblock/internal/processenv"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/sandbox"
)

const (
	// stdinGracePeriod is how long a server has to exit after stdin is closed.
	stdinGracePeriod = 500 * time.Millisecond
	// pipeWaitDelay limits the wait for a pipe that a detached descendant keeps open.
	pipeWaitDelay = 200 * time.Millisecond
)

var errExited = errors.New("exited")

// process is a running server with all its descendants.
type process struct {
	server node.Server
	input  *os.File
	output *messageReader
	tail   processenv.Tail // standard error, and the lines of output that are not MCP

	ctx    context.Context // done once it is stopped or has exited
	stop   context.CancelCauseFunc
	exited chan struct{}
	status string // exit status, or "" if terminated; set before exited is closed
}

// startProcess starts a server that runs until ctx is done.
func startProcess(ctx context.Context, server node.Server) (*process, error) {
	cmd, err := buildCommand(server.Command)
	if err != nil {
		return nil, err
	}
	sandboxPolicy, err := sandbox.Prepare(cmd, server.Command.Sandbox)
	if err != nil {
		return nil, err
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, input.Close())
	}
	defer stdout.Close()

	p := &process{server: server, input: input, exited: make(chan struct{})}
	p.output = newMessageReader(output, p)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdin, stdout, &p.tail, pipeWaitDelay
	tree, err := startTree(cmd, sandboxPolicy)
	if err != nil {
		return nil, errors.Join(err, input.Close(), output.Close())
	}
	p.ctx, p.stop = context.WithCancelCause(ctx)
	context.AfterFunc(p.ctx, func() {
		tree.startTermination()
		_ = input.Close()
	})
	go func() {
		p.status = tree.waitForExit()
		p.stop(errExited)
		_ = output.SetReadDeadline(time.Now().Add(10 * pipeWaitDelay))
		close(p.exited)
	}()
	return p, nil
}

// Write writes b to the server's stdin. A write error stops the process.
func (p *process) Write(b []byte) (int, error) {
	n, err := p.input.Write(b)
	if err != nil {
		p.stop(errExited)
		return n, p.getExitError()
	}
	return n, nil
}

// Close stops the process, which is unusable once its client has closed.
func (p *process) Close() error {
	p.stop(errInvalidOutput)
	return nil
}

// getExitError returns nil while the process runs. Once it is stopping, it blocks until it exits and returns the cause.
func (p *process) getExitError() error {
	if p.ctx.Err() == nil {
		return nil
	}
	<-p.exited
	return p.exitError("")
}

// exitError describes why the process exited. phaseSuffix follows "exited" if it exited on its own.
func (p *process) exitError(phaseSuffix string) *node.Error {
	cause := context.Cause(p.ctx)
	detail := cause.Error()
	if errors.Is(cause, errExited) {
		detail = fmt.Sprintf("exited%s (%s)", phaseSuffix, cmp.Or(p.status, "it closed its input or output"))
	}
	e := p.errorWithOutput(node.ServerUnreachable, detail)
	e.SessionLost = true
	return e
}

// errorWithOutput returns a serverError with detail, followed by the server's most recent output.
func (p *process) errorWithOutput(code node.Code, detail string) *node.Error {
	e := serverError(p.server, code, detail)
	e.Message += p.tail.FormatErrorSuffix(func(output string) string { return redactCommandLine(p.server.Command, output) })
	return e
}

func serverError(s node.Server, code node.Code, detail string) *node.Error {
	return &node.Error{Code: code, Message: envMask(s).Text(fmt.Sprintf("the local server %q %s", s.Name, detail))}
}

func envMask(s node.Server) node.Mask {
	return node.Mask{}.With(s.Command.ListSecrets()...)
}

// markUnsent marks e as a start failure: no call was sent and no session was lost.
func markUnsent(e *node.Error) *node.Error {
	e.Unsent, e.SessionLost = true, false
	return e
}
