package mcpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/app/apptest"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

var admin = access.Local()

// fixture is one host with the registered server "desk", which has the read tool "find" and the write tool "send".
type fixture struct {
	*app.App
	t        *testing.T
	config   app.Config
	timing   mcpserver.Timing
	endpoint *mcpserver.Endpoint
	url      string
	upstream *mcptest.Server
	// inFlight counts the HTTP requests that the endpoint is handling.
	inFlight *atomic.Int32
}

func newFixture(t *testing.T, timing mcpserver.Timing) *fixture {
	t.Helper()
	t.Parallel()
	return newFixtureWithDatabase(t, "", timing)
}

func newFixtureWithDatabase(t *testing.T, databaseURL string, timing mcpserver.Timing) *fixture {
	t.Helper()
	first := fixture{t: t, timing: timing, config: app.Config{Home: t.TempDir(), DatabaseURL: databaseURL, Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))}}
	first.upstream = mcptest.Start(t, mcptest.Tool{Name: "find", ReadOnly: true}, mcptest.Tool{Name: "send", Writes: true})
	f := first.startHost()
	check.Must(f.Access.AddUser(t.Context(), admin, access.NewUser{Name: "agent", Role: "admin"}))
	check.Must(f.Gateway.Registry.AddServer(t.Context(), admin, registry.Draft{Name: "desk", URL: f.upstream.URL}))
	return f
}

// startHost starts another host on the same database and home directory.
func (f *fixture) startHost() *fixture {
	next := *f
	next.App, next.inFlight = apptest.Open(f.t, f.config), new(atomic.Int32)
	next.endpoint = mcpserver.NewWithTiming(next.App, f.timing)
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp/{server}", func(w http.ResponseWriter, req *http.Request) {
		next.inFlight.Add(1)
		defer next.inFlight.Add(-1)
		next.endpoint.ServeHTTP(w, req)
	})
	httpServer := httptest.NewServer(mux)
	next.url = httpServer.URL + "/mcp/desk"
	f.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		next.endpoint.Close(ctx)
		httpServer.Close()
	})
	return &next
}

func (f *fixture) createToken(environment string) string {
	return check.Must(f.Access.CreateToken(f.t.Context(), admin, access.NewToken{User: "agent", Server: "desk", Environment: environment})).Secret
}

func (f *fixture) setParams(extraParams string) {
	check.Must(mcpserver.SetParams(f.t.Context(), f.App, admin, json.RawMessage(`{"server":"desk",`+extraParams+`}`)))
}

func (f *fixture) listApprovals(status approval.Status) []approval.Approval {
	return check.Must(f.Approvals.List(f.t.Context(), admin, approval.Filter{Status: status})).Items
}

// waitForApproval waits until exactly one approval is pending, and returns it.
func (f *fixture) waitForApproval() approval.Approval {
	f.t.Helper()
	proctest.WaitUntil(f.t, "one pending approval", func() bool { return len(f.listApprovals(approval.Pending)) == 1 })
	return f.listApprovals(approval.Pending)[0]
}

func (f *fixture) decideApproval(approve bool) {
	f.t.Helper()
	check.Must(f.Approvals.Decide(f.t.Context(), admin, f.waitForApproval().ID, approve, "not today"))
}

func (f *fixture) listCalls(status host.Status) []history.Call {
	return check.Must(f.History.List(f.t.Context(), admin, history.Filter{Status: status, Limit: 200})).Items
}

func (f *fixture) waitForCalls(status host.Status, n int) []history.Call {
	f.t.Helper()
	proctest.WaitUntil(f.t, fmt.Sprint(n, " calls with status ", status), func() bool { return len(f.listCalls(status)) == n })
	return f.listCalls(status)
}

func (f *fixture) queryInt(query string) int {
	n, _, err := database.QueryOne(f.t.Context(), f.DB, database.Value[int], query)
	return check.Must(n, err)
}

func (f *fixture) assertSentCount(expected int) {
	f.t.Helper()
	if got := len(f.upstream.Calls()); got != expected {
		f.t.Fatalf("got %d upstream calls, expected %d", got, expected)
	}
}

// blockSendTool makes the tool "send" block until unblock is called.
func (f *fixture) blockSendTool() (unblock func()) {
	blockCtx, unblock := context.WithCancel(f.t.Context())
	f.upstream.SetTools(mcptest.Tool{Name: "send", Writes: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		<-blockCtx.Done()
		return mcptest.NewTextResult("sent")
	}})
	return unblock
}

// rawClient is an MCP client that exposes raw HTTP responses.
type rawClient struct {
	t                   *testing.T
	url, token, session string
	lastID              atomic.Int32
}

func (f *fixture) connect(token string) *rawClient {
	f.t.Helper()
	client := &rawClient{t: f.t, url: f.url, token: token}
	response, body := client.roundTrip(f.t.Context(), http.MethodPost, initializeRequest)
	if client.session = response.Header.Get("Mcp-Session-Id"); !strings.Contains(body, `"tools":{}`) {
		f.t.Fatalf("initialize: %s %s", response.Status, body)
	}
	client.roundTrip(f.t.Context(), http.MethodPost, initializedNotification)
	return client
}

const (
	initializeRequest       = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	initializedNotification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	listToolsRequest        = `{"jsonrpc":"2.0","id":"list","method":"tools/list"}`
)

func newCallRequest(id int32, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{"progressToken":"p"}}}`, id, tool, arguments)
}

func (client *rawClient) sendRequest(ctx context.Context, method, body string) (*http.Response, error) {
	request := check.Must(http.NewRequestWithContext(ctx, method, client.url, strings.NewReader(body)))
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Authorization": {"Bearer " + client.token}, "Mcp-Session-Id": {client.session},
	}
	return http.DefaultTransport.RoundTrip(request)
}

type responseHeader struct {
	Status     string
	StatusCode int
	Header     http.Header
}

func (client *rawClient) roundTrip(ctx context.Context, method, body string) (responseHeader, string) {
	response, err := client.sendRequest(ctx, method, body)
	if err != nil {
		return responseHeader{}, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return responseHeader{response.Status, response.StatusCode, response.Header}, string(text)
}

func (client *rawClient) listTools() string {
	_, body := client.roundTrip(client.t.Context(), http.MethodPost, listToolsRequest)
	return body
}

// callTool returns the whole response stream of a call.
func (client *rawClient) callTool(tool, arguments string) string {
	return <-client.startCall(client.t.Context(), tool, arguments)
}

func (client *rawClient) startCall(ctx context.Context, tool, arguments string) <-chan string {
	responseCh, id := make(chan string, 1), client.lastID.Add(1)
	go func() {
		_, body := client.roundTrip(ctx, http.MethodPost, newCallRequest(id, tool, arguments))
		responseCh <- body
	}()
	return responseCh
}

// startPendingCall starts a call, and returns once the response headers arrive with the first progress notification.
func (client *rawClient) startPendingCall(tool, arguments string) <-chan string {
	response := check.Must(client.sendRequest(client.t.Context(), http.MethodPost, newCallRequest(client.lastID.Add(1), tool, arguments))) //nolint:bodyclose // closed once it is read
	responseCh := make(chan string, 1)
	go func() {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		responseCh <- string(text)
	}()
	return responseCh
}

// callAndDisconnect starts a call, disconnects when wait returns, and waits for the endpoint's handler to return.
func (f *fixture) callAndDisconnect(client *rawClient, tool, arguments string, wait func()) {
	ctx, disconnect := context.WithCancel(f.t.Context())
	responseCh := client.startCall(ctx, tool, arguments)
	wait()
	disconnect()
	<-responseCh
	proctest.WaitUntil(f.t, "the request to end", func() bool { return f.inFlight.Load() == 0 })
}

// parseLastResult returns the result in the last message of a stream.
func parseLastResult(stream string) gjson.Result {
	messages := strings.Split(stream, "\ndata: ")
	return gjson.Get(messages[len(messages)-1], "result")
}

// assertMatches checks that text contains each pattern, or does not contain it if the pattern starts with "!".
func assertMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if substring, negated := strings.CutPrefix(pattern, "!"); strings.Contains(text, substring) == negated {
			t.Errorf("got %.2000s, expected a match for %s", text, pattern)
		}
	}
}
