package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpblock/mcpblock/node"
)

// responseReader reads the response to one request over streamable HTTP.
type responseReader struct {
	dispatcher *dispatcher
	ctx        context.Context
	pending    *PendingRequest
	resp       *response

	events   *eventReader
	sdkInput bytes.Buffer
	done     bool
}

func (r *responseReader) claimRequest(id string) *PendingRequest {
	if r.done || id != "" && id != r.pending.id {
		return nil
	}
	return r.pending
}

func (r *responseReader) onResponse(*PendingRequest) { r.done = true }

func (r *responseReader) onRequest(req *jsonrpc.Request) {
	if encoded, err := jsonrpc.EncodeMessage(req); err == nil {
		fmt.Fprintf(&r.sdkInput, "data: %s\n\n", encoded)
	}
}

func (r *responseReader) failRequest(failure *node.Error) {
	if r.done = true; r.ctx.Err() == nil { // otherwise the sender reports the context error
		r.pending.Fail(failure)
	}
}

func (r *responseReader) formatStubResponse() string {
	return `{"jsonrpc":"2.0","id":` + r.pending.id + `,"result":` + r.pending.stubResult() + `}`
}

// newJSONResponse returns the stub response that the SDK gets for a completed request.
func (r *responseReader) newJSONResponse() *http.Response {
	return newOKResponse(jsonMediaType, io.NopCloser(strings.NewReader(r.formatStubResponse())))
}

// readBody parses the body as JSON, regardless of its Content-Type.
func (r *responseReader) readBody() {
	defer r.resp.releaseBody()
	if r.resp.ContentLength > maxResponseBytes {
		r.failRequest(newResponseTooLargeError())
		return
	}
	var message messageBuffer
	defer message.reset()
	scratch := getBuffer()
	defer putBuffer(scratch)
	scratch.Grow(fragmentBytes)
	if _, err := io.CopyBuffer(&message, r.limitedBody(), scratch.AvailableBuffer()[:fragmentBytes]); err != nil {
		r.failRequest(convertHTTPError(err))
	} else if r.dispatcher.receiveRawMessage(message.takeMessage(), r); !r.done {
		r.failRequest(newNonMCPResponseError(r.resp))
	}
}

func (r *responseReader) limitedBody() io.Reader {
	return http.MaxBytesReader(nil, io.NopCloser(r.resp), maxResponseBytes)
}

// newStreamResponse returns the event stream for the SDK: server-initiated requests, then the stub response or the event
// ID to resume from.
func (r *responseReader) newStreamResponse() *http.Response {
	r.events = newEventReader(r.limitedBody(), maxResponseBytes)
	r.events.lastID, r.events.retry = r.pending.lastEventID, r.pending.retry
	return newOKResponse(eventStreamMediaType, r)
}

func (r *responseReader) Read(p []byte) (int, error) {
	for r.sdkInput.Len() == 0 && !r.done {
		r.readEvent()
		if r.done && r.pending.outcome.Load() != nil {
			r.sdkInput.WriteString("data: " + r.formatStubResponse() + "\n\n")
		}
	}
	if r.sdkInput.Len() == 0 && r.ctx.Err() != nil {
		return 0, r.ctx.Err()
	}
	return r.sdkInput.Read(p)
}

func (r *responseReader) readEvent() {
	event, err := r.events.readEvent()
	switch {
	case err == nil && event.isMessage():
		r.dispatcher.receiveRawMessage(event.rawMessage, r)
	case err == nil && event.name == "endpoint":
		r.failRequest(node.Errorf(node.ServerUnreachable, "the URL is an SSE endpoint; set transport to sse"))
	case err == nil:
	case r.events.lastID != "" && r.ctx.Err() == nil && convertHTTPError(err).Code != node.ResultTooLarge:
		r.done, r.pending.lastEventID, r.pending.retry = true, r.events.lastID, r.events.retry
		fmt.Fprintf(&r.sdkInput, "id: %s\nretry: %s\ndata:\n\n", r.pending.lastEventID, r.pending.retry)
	case errors.Is(err, io.EOF):
		r.failRequest(node.Errorf(node.ServerUnreachable, "the server closed the event stream without a JSON-RPC response"))
	default:
		r.failRequest(convertHTTPError(err))
	}
}

func (r *responseReader) Close() error {
	r.events.releaseBuffers()
	r.resp.releaseBody()
	return nil
}
