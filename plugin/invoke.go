package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin/internal/wire"
)

const (
	// deadlineGracePeriod is how long past a deadline the host waits for the block's own error, which identifies
	// the stage that timed out and whether a call was sent.
	deadlineGracePeriod = 250 * time.Millisecond
	// healthCheckTimeout bounds the health check of a plugin that missed a deadline.
	healthCheckTimeout = 10 * time.Second
)

// invoke sends one request, once. Its error is a [*node.Error].
func (p *process) invoke(ctx context.Context, method string, request proto.Message, reply interface{ GetError() *wire.Error }) error {
	if ctx.Err() != nil {
		return newContextError(ctx, true)
	}
	if !p.isAlive() {
		return p.newStoppedError(true)
	}
	graceCtx, release := withGracePeriod(ctx)
	defer release()
	err := p.conn.Invoke(graceCtx, method, request, reply)
	if err == nil {
		if e := reply.GetError(); e != nil {
			return e.Node()
		}
		return nil
	}

	switch code := status.Code(err); {
	case code == codes.ResourceExhausted && proto.Size(request) > maxMessageBytes:
		return &node.Error{Code: node.InvalidArguments, Unsent: true, Message: fmt.Sprintf("the request exceeds the limit of %d MiB", maxMessageBytes>>20)}
	case code == codes.ResourceExhausted:
		return node.Errorf(node.ResultTooLarge, "the plugin's response exceeds the limit of %d MiB", maxMessageBytes>>20)
	case code == codes.Unavailable, !p.isAlive():
		p.disconnected.Store(true)
		return p.newStoppedError(false)
	case ctx.Err() != nil:
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			go p.checkHealth()
		}
		return newContextError(ctx, false)
	default:
		return node.Errorf(node.ServerUnreachable, "the plugin %s failed: %s", p.program.Name(), status.Convert(err).Message())
	}
}

// timeoutMs returns the time left to ctx, rounded up; 0 if it has no deadline.
func timeoutMs(ctx context.Context) int64 {
	deadline, ok := ctx.Deadline()
	if !ok {
		return 0
	}
	return max(time.Until(deadline).Milliseconds(), 0) + 1
}

// withGracePeriod returns a context that is cancelled with ctx, but expires deadlineGracePeriod after it.
func withGracePeriod(ctx context.Context) (context.Context, func()) {
	if _, ok := ctx.Deadline(); !ok {
		return ctx, func() {}
	}
	graceCtx, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			time.AfterFunc(deadlineGracePeriod, cancel)
		} else {
			cancel()
		}
	})
	return graceCtx, func() { stop(); cancel() }
}

// checkHealth kills the process if its health check times out, so that it is restarted.
func (p *process) checkHealth() {
	if !p.checkingHealth.CompareAndSwap(false, true) {
		return
	}
	defer p.checkingHealth.Store(false)
	ctx, cancel := context.WithTimeout(context.Background(), healthCheckTimeout)
	defer cancel()
	_, err := grpc_health_v1.NewHealthClient(p.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if status.Code(err) == codes.DeadlineExceeded {
		p.program.kill()
	}
}

func (p *process) newStoppedError(unsent bool) *node.Error {
	return &node.Error{Code: node.ServerUnreachable, SessionLost: true, Unsent: unsent, Message: "the plugin " + p.program.Name() + " has stopped"}
}

func newContextError(ctx context.Context, unsent bool) *node.Error {
	message := "timed out waiting for a response"
	if errors.Is(ctx.Err(), context.Canceled) {
		message = "cancelled while waiting for a response"
	}
	return &node.Error{Code: node.Timeout, Message: message, Unsent: unsent}
}
