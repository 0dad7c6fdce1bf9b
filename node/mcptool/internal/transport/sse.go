package transport

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node"
)

// endpointTimeout bounds the wait for the event that a server sends with its headers.
const endpointTimeout = 4 * time.Second

const (
	useHTTPHint        = "; check the URL, and if the server uses streamable HTTP, set transport to http"
	proxyBufferingHint = "; a proxy may be buffering the stream"
)

// sseTransport is the HTTP+SSE transport of 2024-11-05. The SDK's implementation binds the stream to the context of
// Connect, and posts to any URL that the server specifies.
type sseTransport struct{ *HTTP }

func (t sseTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	resp, failure := t.http.sendRequest(ctx, http.MethodGet, http.Header{"Accept": {eventStreamMediaType}, "Cache-Control": {"no-cache"}}, nil, nil)
	if failure != nil {
		if failure.Code == node.Timeout {
			failure.Message += proxyBufferingHint
		}
		return nil, WrapWithStage("opening the event stream", failure)
	}
	stream := &sseStream{http: &t.http, resp: resp, events: newEventReader(resp, maxResponseBytes)}
	if failure := stream.awaitEndpoint(); failure != nil {
		resp.cancel()
		resp.releaseBody()
		stream.releaseBuffers()
		return nil, failure
	}
	resp.detachContext()
	return newStreamConnection(&t.dispatcher, stream), nil
}

type sseStream struct {
	http   *httpClient
	resp   *response
	events *eventReader
}

func (s *sseStream) awaitEndpoint() *node.Error {
	if s.resp.StatusCode/100 != 2 {
		return WrapWithStage("opening the event stream", parseErrorResponse(s.resp, useHTTPHint).Err)
	}
	if mediaType(s.resp.Response) != eventStreamMediaType {
		failure := newNonMCPResponseError(s.resp)
		failure.Message += useHTTPHint
		return WrapWithStage("opening the event stream", failure)
	}
	defer time.AfterFunc(endpointTimeout, s.resp.cancel).Stop()
	for {
		event, err := s.events.readEvent()
		if event.spooled != nil {
			event.spooled.Close()
		}
		switch {
		case errors.Is(err, context.Canceled):
			return node.Errorf(node.ServerUnreachable, "the event stream opened, but its endpoint event was not received%s, or else%s", proxyBufferingHint, useHTTPHint[1:])
		case err != nil:
			return node.Errorf(node.ServerUnreachable, "the event stream ended before its endpoint event%s", useHTTPHint)
		case event.name == "endpoint":
			endpoint, failure := s.http.resolveSameOrigin(s.http.endpoint.Load(), strings.TrimSpace(string(event.data)), "sent an endpoint event with")
			if failure == nil {
				s.http.endpoint.Store(endpoint)
			}
			return failure
		}
	}
}

func (s *sseStream) readMessage() (rawMessage, error) {
	for {
		event, err := s.events.readEvent()
		if err != nil || event.isMessage() {
			return event.rawMessage, err
		}
	}
}

func (s *sseStream) skipMessage(start []byte) ([]byte, error) { return s.events.skipEvent(start) }

func (s *sseStream) sendMessage(ctx context.Context, message []byte, pending *PendingRequest) Outcome {
	header := http.Header{"Content-Type": {jsonMediaType}, "Accept": {jsonMediaType + ", " + eventStreamMediaType}}
	resp, failure := s.http.sendRequest(ctx, http.MethodPost, header, message, pending)
	if failure != nil {
		return Outcome{Err: failure}
	}
	defer resp.releaseBody()
	if resp.StatusCode/100 != 2 {
		return parseErrorResponse(resp, "")
	}
	return Outcome{}
}

func (s *sseStream) releaseBuffers() { s.events.releaseBuffers() }

func (s *sseStream) close() { s.resp.cancel() }
