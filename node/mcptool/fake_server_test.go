package mcptool_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/node"
)

// responseMode is the transport and encoding of a fake server's responses.
type responseMode string

const (
	modeJSON   responseMode = "json"
	modeStream responseMode = "stream"
	modeSSE    responseMode = "sse"
)

func forEachMode(t *testing.T, test func(*testing.T, responseMode)) {
	t.Parallel()
	for _, m := range []responseMode{modeJSON, modeStream, modeSSE} {
		t.Run(string(m), func(t *testing.T) {
			t.Parallel()
			test(t, m)
		})
	}
}

// fakeServer is a 2025-11-25 server that sends raw bytes, including responses that no SDK would produce.
type fakeServer struct {
	URL    string
	mode   responseMode
	server *httptest.Server

	mu       sync.Mutex
	handlers map[string]func(*fakeRequest)
	requests []*fakeRequest
	streams  map[string]chan string // of SSE sessions
}

// fakeRequest is one HTTP request. method is the JSON-RPC method, "response" for a JSON-RPC response, or the HTTP
// method.
type fakeRequest struct {
	http.ResponseWriter
	*http.Request
	fake             *fakeServer
	method, id, body string
}

func startFakeServer(t testing.TB, m responseMode) *fakeServer {
	f := newFakeServer(t, m)
	f.server.Start()
	f.URL = f.server.URL + f.URL
	return f
}

func newFakeServer(t testing.TB, m responseMode) *fakeServer {
	// The block caches the protocol version by URL, and ports are reused.
	f := &fakeServer{URL: "/" + rand.Text() + "/mcp", mode: m, streams: map[string]chan string{}}
	f.handlers = map[string]func(*fakeRequest){
		"initialize": func(t *fakeRequest) {
			t.ResponseWriter.Header().Set("Mcp-Session-Id", "one")
			t.sendResult(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}`)
		},
		"tools/list": func(t *fakeRequest) { t.sendResult(`{"tools":[{"name":"work","inputSchema":{"type":"object"}}]}`) },
		"tools/call": func(t *fakeRequest) { t.sendText("done") },
	}
	if m == modeSSE {
		f.handlers[http.MethodGet] = f.serveSSE
	}
	f.server = httptest.NewUnstartedServer(f)
	t.Cleanup(f.stopServer)
	return f
}

func (f *fakeServer) stopServer() {
	f.server.CloseClientConnections()
	f.server.Close()
}

func (f *fakeServer) buildAttachment(more ...string) node.Attachment {
	if f.mode == modeSSE {
		more = append(more, `"transport":"sse"`)
	}
	return newAttachment(f.URL, more...)
}

// setHandler replaces the handler for method, and returns the previous handler.
func (f *fakeServer) setHandler(method string, handle func(*fakeRequest)) func(*fakeRequest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.handlers[method]
	f.handlers[method] = handle
	return before
}

func (f *fakeServer) setResult(method, result string) {
	f.setHandler(method, func(t *fakeRequest) { t.sendResult(result) })
}

// requestsFor returns the requests so far with this method, or all of them.
func (f *fakeServer) requestsFor(method string) (requests []*fakeRequest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, t := range f.requests {
		if method == "" || t.method == method {
			requests = append(requests, t)
		}
	}
	return requests
}

func (f *fakeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	t := &fakeRequest{ResponseWriter: w, Request: r, fake: f, body: string(body)}
	t.method, t.id = t.getField("method").Str, t.getField("id").Raw
	if r.Method != http.MethodPost {
		t.method = r.Method
	} else if t.method == "" {
		t.method = "response"
	}
	f.mu.Lock()
	f.requests = append(f.requests, t)
	handle := f.handlers[t.method]
	f.mu.Unlock()
	switch {
	case handle != nil:
		handle(t)
	case r.Method == http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case t.id == "" || t.method == "response":
		w.WriteHeader(http.StatusAccepted)
	default:
		t.sendError(-32601, "no such method")
	}
}

func (f *fakeServer) serveSSE(t *fakeRequest) {
	session, events := rand.Text(), make(chan string)
	f.mu.Lock()
	f.streams[session] = events
	f.mu.Unlock()
	t.writeBody("text/event-stream", ": hello\n\nevent: endpoint\ndata: messages?session="+session+"\n\n")
	for {
		select {
		case text := <-events:
			t.writeBody("", text)
		case <-t.Context().Done():
			return
		}
	}
}

func (t *fakeRequest) getField(path string) gjson.Result { return gjson.Get(t.body, path) }

func (t *fakeRequest) getHeader(name string) string { return t.Request.Header.Get(name) }

func (t *fakeRequest) writeBody(media, text string) {
	t.ResponseWriter.Header().Set("Content-Type", media)
	_, _ = io.WriteString(t.ResponseWriter, text)
	_ = http.NewResponseController(t.ResponseWriter).Flush()
}

// writeToStream writes text to the HTTP response or, in modeSSE, to the event stream.
func (t *fakeRequest) writeToStream(text string) {
	switch t.fake.mode {
	case modeJSON:
		t.writeBody("application/json; charset=utf-8", text)
	case modeStream:
		t.writeBody("text/event-stream", text)
	default:
		t.fake.mu.Lock()
		events := t.fake.streams[t.URL.Query().Get("session")]
		t.fake.mu.Unlock()
		select {
		case events <- text:
		case <-t.Context().Done():
		}
	}
}

func (t *fakeRequest) sendMessage(message string) {
	if t.fake.mode != modeJSON {
		message = "event: message\ndata: " + message + "\n\n"
	}
	t.writeToStream(message)
}

func (t *fakeRequest) sendResult(result string) {
	t.sendMessage(`{"jsonrpc":"2.0","id":` + t.id + `,"result":` + result + `}`)
}

func (t *fakeRequest) sendText(text string) {
	t.sendResult(`{"content":[{"type":"text","text":"` + text + `"}]}`)
}

func (t *fakeRequest) formatError(code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, t.id, code, message)
}

func (t *fakeRequest) sendError(code int, message string) {
	t.sendMessage(t.formatError(code, message))
}

func (t *fakeRequest) sendStatus(code int, body string) {
	t.WriteHeader(code)
	_, _ = io.WriteString(t.ResponseWriter, body)
}

func statusHandler(code int, body string) func(*fakeRequest) {
	return func(t *fakeRequest) { t.sendStatus(code, body) }
}

func redirectHandler(code int, to string) func(*fakeRequest) {
	return func(t *fakeRequest) { http.Redirect(t.ResponseWriter, t.Request, to, code) }
}

func blockUntilCancelled(t *fakeRequest) { <-t.Context().Done() }

func dropConnection(*fakeRequest) { panic(http.ErrAbortHandler) }
