package httpapi_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/app/apptest"
	"github.com/mcpblock/mcpblock/host/internal/httpapi"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/host/internal/telemetry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

func quoteJSON(text string) string { return string(check.Must(json.Marshal(text))) }

// syncBuffer is a string buffer that is safe for concurrent use.
type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (n *syncBuffer) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.Write(p)
}

func (n *syncBuffer) String() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.String()
}

// client is an HTTP test client that uses a real connection.
type client struct {
	t          testing.TB
	baseURL    string
	httpClient *http.Client
	header     http.Header
	// responseLog records every response.
	responseLog *syncBuffer
}

func newClient(t testing.TB, base string) client {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	return client{t, base, &http.Client{Transport: transport}, http.Header{}, &syncBuffer{}}
}

func (c client) withHeader(name, value string) client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func (c client) withToken(token string) client { return c.withHeader("Authorization", "Bearer "+token) }

// withCookieJar returns a client that uses cookies instead of a token.
func (c client) withCookieJar() client {
	c.header, c.httpClient = http.Header{}, &http.Client{Transport: c.httpClient.Transport, Jar: check.Must(cookiejar.New(nil))}
	return c
}

type httpResponse struct {
	status int
	header http.Header
	body   string
}

func (r httpResponse) getField(path string) string { return gjson.Get(r.body, path).String() }

// openRequest sends "METHOD path". A path with no leading slash is under /api/v1.
func (c client) openRequest(line, body string) (*http.Response, error) {
	method, target, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(target, "/") {
		target = "/api/v1/" + target
	}
	request := check.Must(http.NewRequestWithContext(c.t.Context(), method, c.baseURL+target, strings.NewReader(body)))
	request.Header, request.Host = c.header.Clone(), c.header.Get("Host")
	return c.httpClient.Do(request)
}

func (c client) sendRequest(line, body string) httpResponse {
	c.t.Helper()
	response, err := c.openRequest(line, body)
	if err != nil {
		c.t.Errorf("%s: %v", line, err)
		return httpResponse{}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Errorf("%s: %v", line, err)
	}
	fmt.Fprintf(c.responseLog, "%s: %v %s\n", line, response.Header, text)
	return httpResponse{response.StatusCode, response.Header, string(text)}
}

// expectStatus sends a request, and checks the response status and that the body contains each of parts.
func (c client) expectStatus(status int, line, body string, parts ...string) httpResponse {
	c.t.Helper()
	r := c.sendRequest(line, body)
	if r.status != status {
		c.t.Errorf("%s: status %d, expected %d: %.1000s", line, r.status, status, r.body)
	}
	check.Contains(c.t, r.body, parts...)
	return r
}

func (c client) applyWorkflow(source string, args ...any) {
	c.t.Helper()
	c.expectStatus(200, "POST workflows", `{"source":`+quoteJSON(fmt.Sprintf(source, args...))+`}`)
}

// startServer starts a server in this process, and returns its administrator, root.
func startServer(t testing.TB, o httpapi.Options) (client, *app.App) {
	t.Helper()
	a := apptest.Open(t, app.Config{})
	listener := check.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	target := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	o.URL, o.Metrics = cmp.Or(o.URL, target), telemetry.NewMetrics(a.Engine.GetLoad)
	o.MCP = mcpserver.New(a, o.Metrics.Observe)
	a.Engine.SetObserver(o.Metrics.Observe)
	waitForBackgroundTasks := check.Must(a.Serve(t.Context()))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := httpapi.New(a, o).Serve(t.Context(), listener); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		serving.Wait()
		waitForBackgroundTasks()
		o.MCP.Close(t.Context())
	})
	check.Must(a.Access.AddUser(t.Context(), access.Local(), access.NewUser{Name: "root", Role: "admin"}))
	return newClient(t, target.String()).withToken(check.Must(a.Access.CreateToken(t.Context(), access.Local(), access.NewToken{User: "root"})).Secret), a
}

const (
	echoWorkflow = `
name: echo
triggers: [{id: inbox, type: webhook}]
nodes: [{id: out, type: set, params: {values: "{{ input }}"}}]`
	// callWorkflow takes its name, a tool and a block's params.
	callWorkflow = `
name: %s
triggers: [{id: inbox, type: webhook}]
nodes:
  - {id: out, type: mcp-call, params: {tool: %s, arguments: "{{ input }}"}, tools: [desk]}
  - {id: desk, type: mcp-tool, params: {%s}}`
)

// startMCPServer starts an MCP server with a read and a write.
func startMCPServer(t testing.TB) *mcptest.Server {
	return mcptest.Start(t, mcptest.Tool{Name: "search", ReadOnly: true}, mcptest.Tool{Name: "close", Writes: true})
}

// startSlowMCPServer starts an MCP server whose tool "slow" blocks until release is called.
func startSlowMCPServer(t testing.TB) (server *mcptest.Server, release func()) {
	released, release := context.WithCancel(t.Context())
	return mcptest.Start(t, mcptest.Tool{Name: "slow", ReadOnly: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		<-released.Done()
		return mcptest.NewTextResult("at last")
	}}), release
}
