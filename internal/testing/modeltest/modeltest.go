// Package modeltest is a fake model server for the Chat Completions, Responses and Messages APIs. Each test scripts its
// replies. It rejects requests that violate the providers' documented rules.
package modeltest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// API is the last segment of an API's path.
type API string

// The APIs.
const (
	Chat      API = "completions"
	Responses API = "responses"
	Messages  API = "messages"
)

// APIs lists every API.
var APIs = []API{Chat, Responses, Messages}

// Call is a tool's exposed name and its arguments.
type Call [2]string

// Reply is the response to one request. It is streamed if the request asks for that.
type Reply struct {
	Text  string
	Calls []Call
	// StopReason replaces the reason of a complete reply. For Responses it is the reason of an incomplete one.
	StopReason string
	// BeforeStop, if set, runs in a stream after the text and the calls were sent.
	BeforeStop func(*http.Request)
	// Handler, if set, writes the whole response.
	Handler http.HandlerFunc
}

// Calls returns a reply that calls tools.
func Calls(calls ...Call) Reply { return Reply{Calls: calls} }

// Raw returns a reply with exactly this status and body, and headers as names and values.
func Raw(status int, body string, headers ...string) Reply {
	return Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}}
}

// Events returns a reply that streams exactly these events.
func Events(data ...string) Reply {
	return Raw(http.StatusOK, "data: "+strings.Join(data, "\n\ndata: ")+"\n\n", "Content-Type", "text/event-stream")
}

// Model is a running endpoint.
type Model struct {
	// URL is its base URL.
	URL string
	// Params is an agent's "model" param for it, over Chat Completions unless [Model.Use] changed that.
	Params string

	server   *httptest.Server
	mu       sync.Mutex
	requests []Request
}

// Script serves a model that gives one of replies for each turn, and then replies "done".
func Script(tb testing.TB, replies ...Reply) *Model {
	tb.Helper()
	return Start(tb, func(r Request) Reply { return selectReply(replies, r.Turn-1) })
}

// Sequence serves a model that gives one of replies for each request, and then replies "done".
func Sequence(tb testing.TB, replies ...Reply) *Model {
	tb.Helper()
	return Start(tb, func(r Request) Reply { return selectReply(replies, r.Index) })
}

func selectReply(replies []Reply, index int) Reply {
	if index >= len(replies) {
		return Reply{Text: "done"}
	}
	return replies[index]
}

// Start serves a model whose replies come from getReply, until the test ends.
func Start(tb testing.TB, getReply func(Request) Reply) *Model {
	tb.Helper()
	m := &Model{}
	m.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		request := parseRequest(r, string(body))
		m.mu.Lock()
		request.Index = len(m.requests)
		m.requests = append(m.requests, request)
		m.mu.Unlock()
		if request.Violation != nil {
			Raw(http.StatusBadRequest, fmt.Sprintf(`{"error":{"message":%s}}`, quoteJSON(request.Violation.Error()))).Handler(w, r)
			return
		}
		writeReply(w, r, request, getReply(request))
	}))
	tb.Cleanup(m.Stop)
	m.URL = m.server.URL + "/v1"
	return m.Use(Chat, "")
}

// Use sets Params for an API, with further params as JSON members, and returns m.
func (m *Model) Use(api API, params string) *Model {
	provider := map[API]string{Chat: `"openai"`, Responses: `"openai", "api": "responses"`, Messages: `"anthropic"`}[api]
	if params != "" {
		provider += ", " + params
	}
	m.Params = fmt.Sprintf(`{"provider": %s, "name": "stand-in", "baseUrl": %q}`, provider, m.URL)
	return m
}

// Stop closes the listener and every connection.
func (m *Model) Stop() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// Requests returns the requests so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Last returns the latest request.
func (m *Model) Last() Request {
	requests := m.Requests()
	return requests[len(requests)-1]
}

// Workflow returns a workflow of one agent with this model and one block, "desk", for the server at url.
// params are further params of the block, as the inside of a YAML mapping.
func (m *Model) Workflow(url, params string) string {
	return fmt.Sprintf(`name: work
nodes:
  - {id: assistant, type: agent, tools: [desk], params: {model: %s, prompt: "{{ input.task ?? 'Go.' }}"}}
  - {id: desk, type: mcp-tool, params: {url: %q, %s}}
`, m.Params, url, params)
}

// RunForEachAPI marks t as parallel, and runs test as a parallel subtest for each of [APIs].
func RunForEachAPI(t *testing.T, test func(*testing.T, API)) {
	t.Helper()
	t.Parallel()
	for _, api := range APIs {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}
