package mcptool_test

import (
	"net/http"
	"testing"

	"github.com/mcpblock/mcpblock/node"
)

func TestSession_IsolatesAffinityCookies(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		first := "initialize"
		if m == modeSSE {
			first = http.MethodGet
		}
		for i, backend := range []string{"a", "b"} {
			defaultHandler := f.setHandler(first, nil)
			f.setHandler(first, func(t *fakeRequest) {
				http.SetCookie(t.ResponseWriter, &http.Cookie{Name: "machine", Value: backend, Path: "/"})
				defaultHandler(t)
			})
			s, _ := attachSession(t, f.buildAttachment())
			assertCallResult(t, s, "work", "done")
			if opening, call := f.requestsFor(first)[i].getHeader("Cookie"), f.requestsFor("tools/call")[i].getHeader("Cookie"); opening != "" || call != "machine="+backend {
				t.Errorf("session %d opened with the cookie %q, and called with %q", i, opening, call)
			}
			f.setHandler(first, defaultHandler)
		}
	})
}

func TestCall_ErrorsIncludeCause(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	s, _ := attachSession(t, f.buildAttachment())
	with := func(name, value string, code int) func(*fakeRequest) {
		return func(t *fakeRequest) {
			t.ResponseWriter.Header().Set(name, value)
			t.sendStatus(code, "<html>")
		}
	}
	for expected, response := range map[string]func(*fakeRequest){
		"Retry-After is 7 s":    with("Retry-After", "7", http.StatusTooManyRequests),
		"a proxy in front":      with("Content-Type", "text/html", http.StatusBadGateway),
		`compressed with "br"`:  with("Content-Encoding", "br", http.StatusOK),
		"allowed hosts":         statusHandler(http.StatusMisdirectedRequest, ""),
		"invalid character 'N'": func(t *fakeRequest) { t.sendResult(`{"structuredContent":{"mean":NaN}}`) },
	} {
		f.setHandler("tools/call", response)
		_, err := callTool(t, s, "work")
		assertMaskedError(t, err, node.ServerUnreachable, expected)
	}
}

func TestCall_AcceptsWrongContentTypeOrEventName(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	s, _ := attachSession(t, f.buildAttachment())
	f.setHandler("tools/call", func(t *fakeRequest) { t.writeBody("text/html", `{"id":`+t.id+`,"result":{"content":"ok"}}`) })
	assertCallResult(t, s, "work", "ok")

	f.setHandler("tools/call", func(t *fakeRequest) {
		t.writeBody("text/event-stream", "event: error\ndata: "+t.formatError(1, "out of stock")+"\n\n")
	})
	_, err := callTool(t, s, "work")
	assertMaskedError(t, err, node.ToolError, "out of stock")
}
