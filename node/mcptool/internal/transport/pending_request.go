package transport

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
)

// PendingRequest is the state of one request and its response. It is passed in the context through the SDK to the
// transport.
type PendingRequest struct {
	// ReadResult parses the response's result. It may run after the caller has returned, so what it stores is valid
	// only if the outcome is a success.
	ReadResult func(*jsonscan.Scanner) Outcome
	// AtMostOnce marks a request that must not reach the server twice.
	AtMostOnce bool
	// Arguments replace those that the SDK encoded, so that the bytes checked are the bytes sent.
	Arguments json.RawMessage
	SendBy    time.Time
	// CanDefer allows an outcome with Deferred.
	CanDefer bool

	// The transport sets these before the SDK's call returns.
	id, method string
	sent       bool

	// The event ID and retry delay for resuming an interrupted response stream.
	lastEventID, retry string

	outcome   atomic.Pointer[Outcome]
	cancelled chan struct{} // signalled once the cancellation notification is sent
}

// Outcome is the final state of a PendingRequest.
type Outcome struct {
	Err *node.Error
	// RPCError and status are the server's JSON-RPC error and non-2xx HTTP status, if any.
	RPCError *jsonrpc.Error
	Status   int
	// Summary is the subset of the result that the SDK needs, as JSON.
	Summary string
	// Deferred, if not nil, is the response, which has not been passed to ReadResult yet.
	Deferred *DeferredResponse
}

type pendingRequestKey struct{}

// AttachToContext returns the context with which the SDK must send the request. The caller must cancel ctx once the
// SDK's call has returned.
func (pending *PendingRequest) AttachToContext(ctx context.Context) context.Context {
	pending.cancelled = make(chan struct{}, 1)
	return context.WithValue(ctx, pendingRequestKey{}, pending)
}

func pendingRequestFromContext(ctx context.Context) *PendingRequest {
	pending, _ := ctx.Value(pendingRequestKey{}).(*PendingRequest)
	return pending
}

// setOutcome records the first outcome and ignores any other.
func (pending *PendingRequest) setOutcome(out Outcome) {
	pending.outcome.CompareAndSwap(nil, &out)
}

// Fail records err as the outcome, unless there is one already.
func (pending *PendingRequest) Fail(err *node.Error) { pending.setOutcome(Outcome{Err: err}) }

// Outcome returns the recorded outcome, or nil if there is none yet.
func (pending *PendingRequest) Outcome() *Outcome { return pending.outcome.Load() }

// IsSent reports whether the request may have reached the server. It is valid once the SDK's call has returned.
func (pending *PendingRequest) IsSent() bool { return pending.sent }

// stubResult is the result that the SDK gets in place of the server's.
func (pending *PendingRequest) stubResult() string {
	if out := pending.outcome.Load(); out != nil && out.Summary != "" {
		return out.Summary
	}
	return "{}"
}

// prepareBody records the id and method of the SDK-encoded request, splices in the arguments, and returns the body.
func (pending *PendingRequest) prepareBody(request []byte) []byte {
	pending.id, pending.method = gjson.GetBytes(request, "id").Raw, gjson.GetBytes(request, "method").Str
	if pending.Arguments != nil {
		request, _ = sjson.SetRawBytes(request, "params.arguments", pending.Arguments) // fails only for a bad path
	}
	return request
}

// checkSendDeadline returns an error if SendBy has passed.
func (pending *PendingRequest) checkSendDeadline() *node.Error {
	if pending.SendBy.IsZero() || time.Now().Before(pending.SendBy) {
		return nil
	}
	return &node.Error{Code: node.Timeout, Unsent: true, Transient: true, Message: "the call's send deadline has passed, so it was not sent"}
}

// IsCancellable reports whether a cancellation notification should be sent. MCP forbids cancelling a handshake.
func (pending *PendingRequest) IsCancellable() bool {
	return pending.sent && pending.method != MethodDiscover && pending.method != MethodInitialize
}

// WaitForCancellation blocks until the cancellation notification is sent, for at most notificationTimeout.
func (pending *PendingRequest) WaitForCancellation() {
	select {
	case <-pending.cancelled:
	case <-time.After(notificationTimeout):
	}
}
