package transport

import (
	"context"
	"errors"

	"github.com/mcpblock/mcpblock/node"
)

// MissingCapabilityHint explains an error from a server that needs more than the client offers.
const MissingCapabilityHint = "it requires a client capability such as elicitation or sampling, which mcpblock does not support"

// NewMalformedResponseError is the error for a response from which the outcome of the request cannot be determined.
func NewMalformedResponseError(reason string) *node.Error {
	return node.Errorf(node.ServerUnreachable, "the server's response is malformed: %s", reason)
}

func newResponseTooLargeError() *node.Error {
	return node.Errorf(node.ResultTooLarge, "the server's response is larger than the limit of %d MiB", maxResponseBytes>>20)
}

// NewContextError converts the error of ctx to a [*node.Error]. A cause of that type keeps its code and message.
func NewContextError(ctx context.Context) *node.Error {
	if cause, ok := errors.AsType[*node.Error](context.Cause(ctx)); ok {
		return &node.Error{Code: cause.Code, Message: cause.Message}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return node.Errorf(node.Timeout, "timed out waiting for the server's response")
	}
	return node.Errorf(node.Timeout, "cancelled before the server responded")
}

// NewConnectionClosedError is the error for a request on a closed connection.
func NewConnectionClosedError() *node.Error {
	return &node.Error{Code: node.ServerUnreachable, SessionLost: true, Message: "the connection to the server is closed"}
}

// WrapWithStage returns a copy of e whose message is prefixed with stage.
func WrapWithStage(stage string, e *node.Error) *node.Error {
	wrapped := *e
	wrapped.Message = stage + ": " + e.Message
	return &wrapped
}
