package mcptool_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
)

func TestCall_IsSentAtMostOnce(t *testing.T) {
	challenge := func(code int) func(*fakeRequest) {
		return func(t *fakeRequest) {
			t.ResponseWriter.Header().Set("WWW-Authenticate", `Bearer scope="write"`)
			t.sendStatus(code, "")
		}
	}
	errorHandler := func(status, code int) func(*fakeRequest) {
		return func(t *fakeRequest) { t.sendStatus(status, t.formatError(code, "no")) }
	}
	cases := map[string]struct {
		handler             func(*fakeRequest)
		code                node.Code
		unsent, sessionLost bool
	}{
		"dropped connection":  {handler: dropConnection, code: node.ServerUnreachable},
		"500":                 {handler: statusHandler(500, ""), code: node.ServerUnreachable},
		"500 with an error":   {handler: errorHandler(500, -32603), code: node.ServerUnreachable},
		"502":                 {handler: statusHandler(502, "<html>bad gateway"), code: node.ServerUnreachable},
		"503":                 {handler: statusHandler(503, ""), code: node.ServerUnreachable},
		"408":                 {handler: statusHandler(408, ""), code: node.ServerUnreachable},
		"303":                 {handler: redirectHandler(303, "/elsewhere"), code: node.ServerUnreachable, sessionLost: true},
		"307":                 {handler: redirectHandler(307, "/elsewhere"), code: node.ServerUnreachable, sessionLost: true},
		"401":                 {handler: challenge(401), code: node.AuthFailed, unsent: true},
		"403 for a scope":     {handler: challenge(403), code: node.AuthFailed, unsent: true},
		"403":                 {handler: statusHandler(403, ""), code: node.AuthFailed},
		"404, session known":  {handler: statusHandler(404, ""), code: node.ServerUnreachable, unsent: true},
		"404 from the tool":   {handler: errorHandler(404, -32602), code: node.ToolError},
		"400 from the tool":   {handler: errorHandler(400, -32602), code: node.ToolError},
		"400, header differs": {handler: errorHandler(400, -32020), code: node.ToolError},
		"413":                 {handler: statusHandler(413, ""), code: node.InvalidArguments, unsent: true},
		"429":                 {handler: statusHandler(429, ""), code: node.ServerUnreachable, unsent: true},
	}
	forEachMode(t, func(t *testing.T, m responseMode) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				f := startFakeServer(t, m)
				// With this header net/http treats a POST as idempotent and may replay it.
				s, _ := attachSession(t, f.buildAttachment(`"headers":{"Idempotency-Key":"1"}`))
				defaultHandler := f.setHandler("tools/call", c.handler)
				_, err := callTool(t, s, "work")
				if e := assertMaskedError(t, err, c.code); e.Unsent != c.unsent || e.SessionLost != c.sessionLost || (e.Challenge != "") != (c.code == node.AuthFailed && c.unsent) {
					t.Errorf("got %+v", e)
				}
				if n := len(f.requestsFor("tools/call")) + len(f.requestsFor("response")); n != 1 {
					t.Errorf("the server saw the call %d times", n)
				}
				f.setHandler("tools/call", defaultHandler)
				assertCallResult(t, s, "work", "done")
			})
		}
	})
}

func TestCall_MissingResponseIsNotMarkedUnsent(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	s, _ := attachSession(t, f.buildAttachment())
	for _, response := range []func(*fakeRequest){
		statusHandler(202, ""),
		func(t *fakeRequest) { t.writeBody("text/html", "<html>sign in") },
		func(t *fakeRequest) { t.writeBody("text/event-stream", ": bye\n\n") },
		func(t *fakeRequest) {
			t.sendMessage(`{"jsonrpc":"2.0","id":9999,"result":{"content":"someone else's"}}`)
		},
		func(t *fakeRequest) { t.writeToStream(`{"jsonrpc"`); dropConnection(t) },
	} {
		f.setHandler("tools/call", response)
		_, err := callTool(t, s, "work")
		if e := assertMaskedError(t, err, node.ServerUnreachable); e.Unsent {
			t.Errorf("got %+v", e)
		}
	}
}

func TestCall_IsUnsentWhenServerIsDown(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		f.server.Config.SetKeepAlivesEnabled(false) // so that no call reuses a closing connection
		s, _ := attachSession(t, f.buildAttachment())
		f.stopServer()
		_, err := callTool(t, s, "work")
		if e := assertMaskedError(t, err, node.ServerUnreachable); !e.Unsent {
			t.Errorf("got %+v", e)
		}
	})
}

func TestCall_IsUnsentAfterDeadlineCancelOrClose(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		s, _ := attachSession(t, f.buildAttachment())
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, timeoutErr := s.Call(t.Context(), node.Call{Tool: "work", SendBy: time.Now()})
		_, cancelledErr := s.Call(cancelled, node.Call{Tool: "work"})
		if _, err := s.Call(t.Context(), node.Call{Tool: "work", SendBy: time.Now().Add(time.Hour)}); err != nil {
			t.Error(err)
		}
		_ = s.Close(t.Context())
		_, closed := callTool(t, s, "work")
		if !assertMaskedError(t, timeoutErr, node.Timeout).Unsent || !assertMaskedError(t, cancelledErr, node.Timeout).Unsent || !assertMaskedError(t, closed, node.ServerUnreachable).Unsent {
			t.Errorf("not all unsent: %v, %v, %v", timeoutErr, cancelledErr, closed)
		}
		if calls, cancellations := len(f.requestsFor("tools/call")), len(f.requestsFor("notifications/cancelled")); calls != 1 || cancellations != 0 {
			t.Errorf("the server saw %d calls and %d cancellations", calls, cancellations)
		}
	})
}

func TestCall_TimeoutSendsCancellation(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		f.setHandler("tools/call", func(t *fakeRequest) {
			if m == modeStream {
				t.writeToStream("id: 1\ndata:\n\n")
			}
			select {
			case <-time.After(3 * time.Second):
				t.sendText("done")
			case <-t.Context().Done():
			}
		})
		var shortSession node.Session
		proctest.WaitUntil(t, "Attach completes within the timeout", func() bool {
			shortSession, _, _ = tryAttach(t, f.buildAttachment(`"timeoutSeconds":1`))
			return shortSession != nil
		})
		_, err := callTool(t, shortSession, "work")
		if e := assertMaskedError(t, err, node.Timeout, "within 1s"); e.Unsent || e.SessionLost {
			t.Errorf("got %+v", e)
		}
		_ = shortSession.Close(t.Context()) // at once, as a run that fails does
		if cancellations := f.requestsFor("notifications/cancelled"); len(cancellations) != 1 || cancellations[0].getField("params.requestId").Raw != f.requestsFor("tools/call")[0].id {
			t.Errorf("got %d cancellations", len(cancellations))
		}
		longSession, _ := attachSession(t, f.buildAttachment(`"timeoutSeconds":30`))
		assertCallResult(t, longSession, "work", "done")
	})
}

func TestSession_DetectsExpiredSessionID(t *testing.T) {
	for name, rejectHandler := range map[string]func(*fakeRequest){
		"bare 404":          statusHandler(404, ""),
		"404 with an error": statusHandler(404, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Session not found"}}`),
		"400":               statusHandler(400, `{"jsonrpc":"2.0","error":{"code":-32000,"message":"No valid session ID provided"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			forEachMode(t, func(t *testing.T, m responseMode) {
				f := startFakeServer(t, m)
				s, _ := attachSession(t, f.buildAttachment())
				f.setHandler("tools/call", rejectHandler)
				f.setHandler("tools/list", rejectHandler)
				_, listErr := s.List(t.Context())
				_, callErr := callTool(t, s, "work")
				for _, err := range []error{listErr, callErr} {
					if e := assertMaskedError(t, err, node.ServerUnreachable, "no longer recognizes"); !e.Unsent || !e.SessionLost {
						t.Errorf("got %+v", e)
					}
				}
			})
		})
	}
}

// The host closes a session as soon as one call finds it lost.
func TestCall_ConcurrentCallsAreUnsentOnSessionLoss(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Tool{Name: "work"})
	s, _ := attachSession(t, newAttachment(server.URL))
	server.CloseSessions()
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() {
			_, err := callTool(t, s, "work")
			if e := assertMaskedError(t, err, node.ServerUnreachable); !e.Unsent || !e.SessionLost {
				t.Errorf("got %+v", e)
			}
			_ = s.Close(t.Context())
		})
	}
	calls.Wait()
}

func TestCall_ReportsSessionLostWhenSSEStreamCloses(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeSSE)
	s, _ := attachSession(t, f.buildAttachment())
	f.setHandler("tools/call", func(t *fakeRequest) {
		t.ResponseWriter.Header().Set("Content-Length", "0")
		t.writeBody("", "")
		go f.server.CloseClientConnections()
	})
	for i := range 2 {
		_, err := callTool(t, s, "work")
		if e := assertMaskedError(t, err, node.ServerUnreachable); !e.SessionLost || e.Unsent != (i > 0) {
			t.Errorf("call %d: got %+v", i, e)
		}
	}
}

func TestAttach_RetriesTransientFailures(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		for method, fail := range map[string]func(*fakeRequest){"initialize": dropConnection, "notifications/initialized": statusHandler(502, ""), "tools/list": func(t *fakeRequest) {
			t.ResponseWriter.Header().Set("Retry-After", "0.2")
			t.sendStatus(http.StatusTooManyRequests, "")
		}} {
			var failed atomic.Bool
			defaultHandler := f.setHandler(method, nil)
			f.setHandler(method, func(t *fakeRequest) {
				if !failed.Swap(true) {
					fail(t)
				} else if defaultHandler != nil {
					defaultHandler(t)
				}
			})
		}
		attachSession(t, f.buildAttachment(`"timeoutSeconds":30`))

		f.setHandler("initialize", statusHandler(503, strings.Repeat("é", 1<<20)))
		before := len(f.requestsFor("initialize"))
		_, _, err := tryAttach(t, f.buildAttachment())
		if e := assertMaskedError(t, err, node.ServerUnreachable, "503"); len(e.Message) > 5000 || len(f.requestsFor("initialize"))-before != 3 {
			t.Errorf("got %d bytes after %d attempts", len(e.Message), len(f.requestsFor("initialize"))-before)
		}
	})
}
