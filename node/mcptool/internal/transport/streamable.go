package transport

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/node"
)

const (
	jsonMediaType        = "application/json"
	eventStreamMediaType = "text/event-stream"
	sessionHeader        = "Mcp-Session-Id"

	useSSEHint = "; check the URL, and if it is an SSE endpoint, set transport to sse"
)

// streamableRoundTripper is the http.RoundTripper of the SDK's streamable HTTP transport. It returns a well-formed
// success to the SDK regardless of the server's response.
type streamableRoundTripper struct{ *HTTP }

func newStreamableTransport(t *HTTP) mcp.Transport {
	return &mcp.StreamableClientTransport{
		Endpoint:             t.http.origin, // httpClient supplies the full URL
		HTTPClient:           &http.Client{Transport: streamableRoundTripper{t}},
		DisableStandaloneSSE: true,
		MaxEventSize:         maxResponseBytes,
		MaxRetries:           1000, // for resuming an idle stream; the call's timeout is the effective limit
	}
}

// RoundTrip takes ownership of req.Header, which the SDK does not reuse.
func (t streamableRoundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, pending := req.Context(), pendingRequestFromContext(req.Context())
	switch req.Method {
	case http.MethodDelete:
		ctx, cancel := context.WithTimeout(ctx, notificationTimeout)
		defer cancel()
		t.http.sendAndDiscard(ctx, req.Method, req.Header, nil)
		return newAcceptedResponse(), nil
	case http.MethodGet:
		return t.resumeStream(req, pending), nil
	}

	defer req.Body.Close()
	body := make([]byte, req.ContentLength)
	if _, err := io.ReadFull(req.Body, body); err != nil {
		return nil, err
	}
	hasID := gjson.GetBytes(body, "id").Exists()
	if pending == nil || !hasID {
		t.dispatcher.sendOneWayMessage(ctx, hasID, func(ctx context.Context) { t.http.sendAndDiscard(ctx, req.Method, req.Header, body) })
		return newAcceptedResponse(), nil
	}
	sdkResponse := t.postRequest(req, pending, pending.prepareBody(body))
	if err := ctx.Err(); err != nil && pending.outcome.Load() == nil {
		_ = sdkResponse.Body.Close()
		return nil, err // so that the SDK cancels the request
	}
	if pending.AtMostOnce && sdkResponse.Header.Get("Content-Type") == jsonMediaType {
		_ = sdkResponse.Body.Close()
		return nil, errResponseHandled
	}
	return sdkResponse, nil
}

// errResponseHandled unblocks the SDK when the outcome of a call is already recorded. The session stays open, and two
// goroutines avoid decoding a stub response.
var errResponseHandled = errors.New("response already handled")

func (t streamableRoundTripper) postRequest(req *http.Request, pending *PendingRequest, body []byte) *http.Response {
	resp, failure := t.http.sendRequest(req.Context(), req.Method, req.Header, body, pending)
	reader := &responseReader{dispatcher: &t.dispatcher, ctx: req.Context(), pending: pending, resp: resp}
	switch {
	case failure != nil:
		reader.failRequest(failure)
		return reader.newJSONResponse()
	case resp.StatusCode/100 != 2:
		hint := ""
		if pending.method == MethodInitialize {
			hint = useSSEHint
		}
		pending.setOutcome(parseErrorResponse(resp, hint))
		resp.releaseBody()
		return reader.newJSONResponse()
	}

	var sdkResponse *http.Response
	if mediaType(resp.Response) == eventStreamMediaType {
		sdkResponse = reader.newStreamResponse()
	} else {
		reader.readBody()
		sdkResponse = reader.newJSONResponse()
	}
	if session := resp.Header.Get(sessionHeader); session != "" && pending.method == MethodInitialize {
		sdkResponse.Header.Set(sessionHeader, session)
	}
	return sdkResponse
}

// resumeStream reopens an interrupted response stream with GET. It does not resend the request.
func (t streamableRoundTripper) resumeStream(req *http.Request, pending *PendingRequest) *http.Response {
	resp, failure := t.http.sendRequest(req.Context(), req.Method, req.Header, nil, nil)
	reader := &responseReader{dispatcher: &t.dispatcher, ctx: req.Context(), pending: pending, resp: resp}
	if failure == nil && resp.StatusCode/100 == 2 && mediaType(resp.Response) == eventStreamMediaType {
		return reader.newStreamResponse()
	}
	broken := node.Errorf(node.ServerUnreachable, "the response stream was interrupted, and the server did not resume it")
	if failure == nil {
		broken.SessionLost = resp.StatusCode == http.StatusNotFound
		resp.releaseBody()
	}
	reader.failRequest(broken)
	return newOKResponse(eventStreamMediaType, io.NopCloser(strings.NewReader("data: "+reader.formatStubResponse()+"\n\n")))
}

func newOKResponse(media string, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {media}}, Body: body}
}

func newAcceptedResponse() *http.Response {
	return &http.Response{StatusCode: http.StatusAccepted, Body: http.NoBody}
}
