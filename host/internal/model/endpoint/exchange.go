package endpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/node"
)

const (
	maxBodyBytes = 32 << 20
	// maxStreamBytes is larger, since each event repeats its envelope.
	maxStreamBytes    = 128 << 20
	maxErrorBodyBytes = 1 << 20
	// maxExchangeDuration ends a response that sends only keep-alives.
	maxExchangeDuration = time.Hour
)

var errIdleTimeout = errors.New("idle timeout")

// Exchange is one request and its successful response. Its methods return a [*model.Error], or the context's error.
type Exchange struct {
	endpoint *Endpoint
	parent   context.Context
	ctx      context.Context
	cancel   context.CancelCauseFunc
	window   *window

	idleTimer   *time.Timer
	idleTimeout time.Duration
	deadline    time.Time

	response *http.Response
	// sendErr is the failure before the SDK wrapped it in an error that shows the URL.
	sendErr error
	body    *bufio.Reader
	// remainingBytes is how much more of the body may be read.
	remainingBytes int
	streamed       bool
	sawDoneMarker  bool
}

// Send posts body once the rate limiter admits it, and returns when the
// response body has begun.
func (e *Endpoint) Send(ctx context.Context, body []byte) (*Exchange, error) {
	admitted, err := e.limiter.waitForAdmission(ctx)
	if err != nil {
		return nil, err
	}
	x := &Exchange{
		endpoint: e, parent: ctx, window: admitted,
		idleTimeout: e.computeIdleTimeout(false), deadline: time.Now().Add(maxExchangeDuration), remainingBytes: maxStreamBytes,
	}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.idleTimer = time.AfterFunc(x.idleTimeout, func() { x.cancel(errIdleTimeout) })
	if err := x.start(body); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

func (x *Exchange) start(body []byte) error {
	e := x.endpoint
	err := e.service.Post(x.ctx, (*sdkClient)(x), e.baseURL, e.path, body)
	if x.response == nil {
		return x.classifyTransportError(cmp.Or(x.sendErr, err))
	}
	e.limiter.reached.Store(true)
	x.body = bufio.NewReader((*bodyReader)(x))
	if x.response.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(x.body, maxErrorBodyBytes)) // the status is enough to classify
		return x.classifyResponse(x.response.StatusCode, text)
	}
	// Servers ignore "stream" and mislabel either format, so the first byte decides.
	first, err := x.body.ReadByte()
	for err == nil && strings.IndexByte(" \t\r\n\xef\xbb\xbf", first) >= 0 {
		first, err = x.body.ReadByte()
	}
	if err != nil {
		return x.classifyTransportError(err)
	}
	_ = x.body.UnreadByte() // it follows a successful ReadByte
	if first == '{' || first == '[' {
		x.remainingBytes = maxBodyBytes
		return nil
	}
	if x.streamed = strings.Contains(x.response.Header.Get("Content-Type"), "event-stream") || strings.IndexByte("de:", first) >= 0; !x.streamed {
		text, _ := io.ReadAll(io.LimitReader(x.body, maxErrorBodyBytes))
		return model.Errorf(model.Permanent, "the response is not JSON; check baseUrl, which often ends in /v1: %s", model.Excerpt(e.mask.Text(string(text))))
	}
	return nil
}

// sdkClient adds the credential to the SDK's request, and keeps the response for the exchange to read.
type sdkClient Exchange

func (c *sdkClient) Do(request *http.Request) (*http.Response, error) {
	e := c.endpoint
	request.URL.RawQuery = e.query.Encode()
	for name, value := range e.credential.Headers {
		request.Header.Set(name, value)
	}
	// The SDK may cancel its own context when it returns.
	response, err := e.client.Do(request.WithContext(c.ctx))
	if err != nil {
		c.sendErr = err
		return nil, err
	}
	c.response = response
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
}

// bodyReader reads the response body within the size and time limits.
type bodyReader Exchange

func (r *bodyReader) Read(buffer []byte) (int, error) {
	count, err := r.response.Body.Read(buffer)
	r.idleTimer.Reset(r.idleTimeout)
	if r.remainingBytes -= count; r.remainingBytes < 0 {
		return 0, newSizeError()
	}
	if time.Now().After(r.deadline) {
		return 0, model.Errorf(model.Transient, "the response did not end within %v", maxExchangeDuration).WithCode(node.Timeout)
	}
	return count, err
}

func newSizeError() *model.Error {
	return model.Errorf(model.Permanent, "the response is longer than %d MiB", maxBodyBytes>>20).WithCode(node.ResultTooLarge)
}

// Streamed reports whether the response is an event stream rather than one JSON value.
func (x *Exchange) Streamed() bool { return x.streamed }

// SawDoneMarker reports whether the stream ended with "[DONE]".
func (x *Exchange) SawDoneMarker() bool { return x.sawDoneMarker }

// SetGenerating selects the idle timeout: the short one while output is arriving.
func (x *Exchange) SetGenerating(generating bool) {
	if timeout := x.endpoint.computeIdleTimeout(generating); timeout != x.idleTimeout {
		x.idleTimeout = timeout
		x.idleTimer.Reset(timeout)
	}
}

// computeIdleTimeout allows longer outside the output, where a server queues,
// reads the prompt or reasons without sending anything. Each stall doubles the
// timeout, so that a slow server eventually succeeds.
func (e *Endpoint) computeIdleTimeout(generating bool) time.Duration {
	timeout := e.idleTimeout << min(e.stallCount, 6)
	if generating {
		return timeout
	}
	return 5 * timeout
}

// ReadEvents yields the JSON of each event until the stream ends. An error
// that the server reports in the stream ends it. Secrets are not masked.
func (x *Exchange) ReadEvents() iter.Seq2[gjson.Result, error] {
	return func(yield func(gjson.Result, error) bool) {
		// The SDKs drop a last event that no blank line follows.
		terminated := &http.Response{Body: io.NopCloser(io.MultiReader(x.body, strings.NewReader("\n\n")))}
		for data, err := range x.endpoint.service.DecodeEvents(terminated) {
			data = bytes.TrimSpace(data)
			event := gjson.ParseBytes(data)
			switch {
			case err != nil:
				err = x.classifyTransportError(err)
			case len(data) == 0:
				continue
			case event.Raw == "[DONE]":
				x.sawDoneMarker = true
				return
			case !gjson.Valid(event.Raw) || !event.IsObject() && !event.IsArray():
				err = model.Errorf(model.Transient, "the stream has a malformed event").WithCode(node.ServerUnreachable)
			case isErrorPayload(event):
				err = x.classifyResponse(http.StatusOK, data)
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// ReadBody returns the body of a response that is not streamed. Pass it to [Exchange.CheckBody].
func (x *Exchange) ReadBody() ([]byte, error) {
	body, err := io.ReadAll(x.body)
	if err != nil {
		return nil, x.classifyTransportError(err)
	}
	if !json.Valid(body) {
		return nil, model.Errorf(model.Transient, "the response is incomplete JSON").WithCode(node.ServerUnreachable)
	}
	return body, nil
}

// CheckBody returns a complete response with the key masked, or the error that it reports.
func (x *Exchange) CheckBody(body []byte) (gjson.Result, error) {
	if len(body) > maxBodyBytes {
		return gjson.Result{}, newSizeError()
	}
	parsed := gjson.ParseBytes(x.endpoint.mask.JSON(body))
	if isErrorPayload(parsed) {
		return gjson.Result{}, x.classifyResponse(http.StatusOK, body)
	}
	x.endpoint.limiter.recordSuccess()
	return parsed, nil
}

// Close releases the connection.
func (x *Exchange) Close() {
	x.idleTimer.Stop()
	if x.response != nil {
		_ = x.response.Body.Close()
	}
	x.cancel(nil)
}

// classifyResponse returns the error that a server reported, and slows all requests if it is a rate limit.
func (x *Exchange) classifyResponse(status int, body []byte) *model.Error {
	e := x.endpoint
	if json.Valid(body) {
		body = e.mask.JSON(body)
	}
	failure, throttled := classifyServerError(status, x.response.Header, e.mask.Text(string(body)), e.keyHint)
	if failure.Code == node.AuthFailed {
		failure.Remedy = e.keyRemedy
	}
	if throttled {
		e.limiter.recordThrottle(x.window, failure)
	}
	return failure
}

// classifyTransportError explains why no response, or only part of one, arrived.
func (x *Exchange) classifyTransportError(err error) error {
	if x.parent.Err() != nil {
		return x.parent.Err()
	}
	if failure, ok := errors.AsType[*model.Error](err); ok {
		return failure
	}
	if errors.Is(context.Cause(x.ctx), errIdleTimeout) {
		x.endpoint.stallCount++
		return model.Errorf(model.Transient, "no data arrived for %v; raise model.idleTimeoutSeconds if the server is that slow", x.idleTimeout).WithCode(node.Timeout)
	}
	if errors.Is(err, bufio.ErrTooLong) {
		return newSizeError()
	}
	if refusal, ok := errors.AsType[*node.Error](err); ok { // from the network policy
		return model.Errorf(model.Permanent, "%s", refusal.Message).WithCode(refusal.Code)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // its URL may hold the key
	}
	cause := x.endpoint.mask.Text(err.Error())
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return model.Errorf(model.Permanent, "%s; to trust a private certificate authority, name its file in SSL_CERT_FILE", cause).WithCode(node.ServerUnreachable)
	}
	if x.response != nil {
		return model.Errorf(model.Transient, "the response was interrupted (%s)", cause).WithCode(node.ServerUnreachable)
	}
	failure := model.Errorf(model.Transient, "no response (%s); check the URL, and that the server is running", cause).WithCode(node.ServerUnreachable)
	if isConnectError(err) && !x.endpoint.limiter.reached.Load() {
		failure.Kind = model.Unreachable
	}
	return failure
}

// isConnectError reports whether err suggests a wrong URL rather than a network fault.
func isConnectError(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsNotFound
	}
	operation, ok := errors.AsType[*net.OpError](err)
	return ok && !operation.Timeout() && (operation.Op == "dial" || operation.Op == "proxyconnect") || errors.Is(err, http.ErrSchemeMismatch)
}
