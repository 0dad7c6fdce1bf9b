package transport

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/mcpblock/mcpblock/node"
)

// sendOnce sends a call at most once, and sets pending.sent unless the server cannot have executed it.
//
// The request has no GetBody, without which net/http cannot replay it. It
// otherwise would: on a stale connection if there is an Idempotency-Key header,
// and when an HTTP/2 peer resets the stream with a protocol error.
func sendOnce(transport http.RoundTripper, req *http.Request, body []byte, pending *PendingRequest) (*http.Response, *node.Error) {
	const maxAttempts = 3 // retried only if a reused connection fails before the call is processed
	for attempt := 1; ; attempt++ {
		if deadlineErr := pending.checkSendDeadline(); deadlineErr != nil {
			return nil, deadlineErr
		}
		if err := req.Context().Err(); err != nil {
			return nil, convertHTTPError(err)
		}
		g := &sendGuard{pending: pending, body: bytes.NewReader(body)}
		guarded := req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
			GotConn:      func(info httptrace.GotConnInfo) { g.reused.Store(info.Reused) },
			WroteHeaders: g.allowOrBlockBody,
		}))
		guarded.Body, guarded.ContentLength = io.NopCloser(g.body), int64(len(body))
		resp, err := transport.RoundTrip(guarded)
		if err == nil {
			if pending.sent = g.state.Load() != sendBlocked; pending.sent {
				return resp, nil
			}
			_ = resp.Body.Close()
			return nil, pending.checkSendDeadline()
		}
		g.state.CompareAndSwap(sendUndecided, sendBlocked)
		pending.sent = g.state.Load() == sendAllowed && !isUnprocessed(err)
		if deadlineErr := pending.checkSendDeadline(); deadlineErr != nil && !pending.sent {
			return nil, deadlineErr
		}
		if pending.sent || !g.reused.Load() || attempt == maxAttempts {
			return nil, convertHTTPError(err)
		}
	}
}

// sendGuard runs after a request's headers are written and before its body, without which no tool can run. That is the
// last point at which a call can be blocked, and its state proves whether the body was sent.
type sendGuard struct {
	pending *PendingRequest
	body    *bytes.Reader
	state   atomic.Int32
	reused  atomic.Bool
}

const (
	sendUndecided = iota
	sendAllowed
	sendBlocked
)

// allowOrBlockBody runs on the goroutine that is about to write the body.
func (g *sendGuard) allowOrBlockBody() {
	if g.pending.checkSendDeadline() != nil {
		g.state.CompareAndSwap(sendUndecided, sendBlocked)
	}
	if g.state.CompareAndSwap(sendUndecided, sendAllowed); g.state.Load() == sendBlocked {
		g.body.Reset(nil)
	}
}

// isUnprocessed reports whether an HTTP/2 server guarantees that it did not process the request (RFC 9113, section
// 8.7). net/http exposes this only in the error string.
func isUnprocessed(err error) bool {
	message := err.Error()
	return strings.HasPrefix(message, "http2: Transport: cannot retry err") &&
		(strings.Contains(message, "graceful shutdown GOAWAY") || strings.Contains(message, "REFUSED_STREAM"))
}
