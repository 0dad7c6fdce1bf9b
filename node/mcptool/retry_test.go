package mcptool_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

func TestCall_ClassifiesRejectionsAndUpstreamFailures(t *testing.T) {
	t.Parallel()
	serverTime := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	withRetryAfter := func(status int, value string) func(*fakeRequest) {
		return func(t *fakeRequest) {
			t.ResponseWriter.Header().Set("Date", serverTime.Format(http.TimeFormat))
			t.ResponseWriter.Header().Set("Retry-After", value)
			t.sendStatus(status, "")
		}
	}
	withError := func(code int, message string) func(*fakeRequest) {
		return func(t *fakeRequest) { t.sendMessage(t.formatError(code, message)) }
	}
	f := startFakeServer(t, modeJSON)
	s, _ := attachSession(t, f.buildAttachment())
	for name, c := range map[string]struct {
		handler    func(*fakeRequest)
		code       node.Code
		retryable  bool
		retryAfter time.Duration
	}{
		"429 with seconds":      {withRetryAfter(429, "7"), node.ServerUnreachable, true, 7 * time.Second},
		"429 with a date":       {withRetryAfter(429, serverTime.Add(time.Minute).Format(http.TimeFormat)), node.ServerUnreachable, true, time.Minute},
		"429 with a bad delay":  {withRetryAfter(429, "NaN"), node.ServerUnreachable, true, 0},
		"429 from a limiter":    {statusHandler(429, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"slow down"}}`), node.ServerUnreachable, true, 0},
		"429 from the tool":     {func(t *fakeRequest) { t.sendStatus(429, t.formatError(-32000, "quota")) }, node.ToolError, false, 0},
		"503 with Retry-After":  {withRetryAfter(503, "2"), node.ServerUnreachable, true, 2 * time.Second},
		"503 without a backend": {statusHandler(503, "no healthy upstream"), node.ServerUnreachable, true, 0},
		"503 after a reset":     {statusHandler(503, "upstream connect error or disconnect/reset before headers"), node.ServerUnreachable, false, 0},
		"502 with Retry-After":  {withRetryAfter(502, "2"), node.ServerUnreachable, false, 0},
		"request timeout":       {withError(-32001, "no"), node.Timeout, false, 0},
		"internal timeout":      {withError(-32603, "context deadline exceeded"), node.Timeout, false, 0},
		"connection closed":     {withError(-32000, "Connection closed"), node.ServerUnreachable, false, 0},
		"invalid timeout param": {withError(-32602, "timeout must be positive"), node.ToolError, false, 0},
		"other error":           {withError(-32000, "no such ticket"), node.ToolError, false, 0},
	} {
		f.setHandler("tools/call", c.handler)
		_, err := callTool(t, s, "work")
		if e := assertMaskedError(t, err, c.code); e.Unsent != c.retryable || c.retryable && !e.Transient || e.RetryAfter != c.retryAfter {
			t.Errorf("%s: got %#v", name, e)
		}
	}
}

func TestAttach_FollowsRetryAfterWithinTimeout(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	var requestCount atomic.Int32
	rejectFirst := func(count int32, retryAfter string, next func(*fakeRequest)) func(*fakeRequest) {
		return func(t *fakeRequest) {
			if requestCount.Add(1) > count {
				next(t)
				return
			}
			t.ResponseWriter.Header().Set("Retry-After", retryAfter)
			t.sendStatus(http.StatusTooManyRequests, "")
		}
	}
	defaultHandler := f.setHandler("initialize", nil)
	f.setHandler("initialize", rejectFirst(4, "0.1", defaultHandler))
	attachSession(t, f.buildAttachment(`"timeoutSeconds":30`))

	requestCount.Store(0)
	f.setHandler("initialize", rejectFirst(1, "31", defaultHandler))
	_, _, err := tryAttach(t, f.buildAttachment(`"timeoutSeconds":30`))
	assertMaskedError(t, err, node.ServerUnreachable, "Retry-After is 31 s")
	check.Equal(t, "initialize requests", requestCount.Load(), 1)
}
