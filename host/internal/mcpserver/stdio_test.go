package mcpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// startProxy runs a proxy on a new endpoint for the upstream server's URL, as "mcpblock proxy" does.
func (f *fixture) startProxy(ctx context.Context, environment string, in io.Reader, out io.Writer) <-chan error {
	done, e := make(chan error, 1), mcpserver.NewWithTiming(f.App, f.timing)
	go func() {
		err := e.Proxy(ctx, admin, mcpserver.Proxy{
			Block:       host.Block{ID: "desk", Type: mcpserver.BlockType, Params: json.RawMessage(fmt.Sprintf(`{"url":%q,"maxCallsPerTool":2}`, f.upstream.URL))},
			Environment: environment, In: in, Out: out, Started: func(host.FrozenBlock) {},
		})
		e.Close(context.Background())
		done <- err
	}()
	return done
}

// dialProxy connects an SDK client to a new proxy. disconnect closes the proxy's input and waits for it to exit.
func (f *fixture) dialProxy(environment string) (session *mcp.ClientSession, disconnect func()) {
	in, toProxy := io.Pipe()
	fromProxy, out := io.Pipe()
	done := f.startProxy(f.t.Context(), environment, in, out)
	session = check.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(f.t.Context(), &mcp.IOTransport{Reader: fromProxy, Writer: toProxy}, nil))
	return session, func() {
		_ = toProxy.Close()
		check.Must(0, <-done)
		_ = out.Close()
	}
}

func TestProxy_HandlesPipedRequestsAndPersistsCallCount(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	for _, expected := range []string{"find got", "find got", "limit_reached"} {
		var out strings.Builder
		in := strings.Join([]string{initializeRequest, initializedNotification, listToolsRequest, newCallRequest(1, "find", `{}`), ""}, "\r\n")
		check.Must(0, <-f.startProxy(t.Context(), "", strings.NewReader(in), &out))
		assertMatches(t, out.String(), `"name":"send"`, expected)
	}
	proctest.WaitUntil(t, "the server's sessions to end", func() bool { return f.upstream.SessionCount() == 0 })
	assertMatches(t, f.waitForCalls(host.Succeeded, 2)[0].Run, "proxy:")
}

func TestProxy_ReusesApprovalAfterRestart(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	notices := make(chan string, 1)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { notices <- string(check.Must(io.ReadAll(req.Body))) }))
	defer webhook.Close()
	check.Must(f.Settings.Update(t.Context(), admin, settings.Change{NotifyURL: &webhook.URL}))

	send := &mcp.CallToolParams{Name: "send"}
	first, disconnect := f.dialProxy("")
	go func() { _, _ = first.CallTool(t.Context(), send) }()
	assertMatches(t, <-notices, "approval_pending", f.waitForApproval().ID)
	disconnect()
	f.decideApproval(true)
	f.assertSentCount(0)

	second, disconnect := f.dialProxy("")
	defer disconnect()
	assertMatches(t, check.Must(second.CallTool(t.Context(), send)).Content[0].(*mcp.TextContent).Text, "send got")
	f.assertSentCount(1)
}

func TestProxy_CompletesWriteAfterSignal(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	unblock := f.blockSendTool()
	ctx, signal := context.WithCancel(t.Context())
	in, toProxy := io.Pipe()
	defer toProxy.Close()
	done := f.startProxy(ctx, "development", in, io.Discard)
	check.Must(fmt.Fprintf(toProxy, "%s\n%s\n", initializeRequest, newCallRequest(1, "send", `{}`)))
	f.waitForCalls(host.Claimed, 1)
	signal()
	unblock()
	check.Must(0, <-done)

	session, disconnect := f.dialProxy("development")
	defer disconnect()
	assertMatches(t, string(check.Must(json.Marshal(check.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "send"}))))), `"text":"sent"`, replayNotice)
	f.assertSentCount(1)
}

func TestProxy_RejectsMalformedLineAndContinues(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	const ping = `{"jsonrpc":"2.0","id":5,"method":"ping"}`
	in, expected := "\uFEFF"+initializeRequest+" \r\n\n", ""
	for _, c := range []struct{ line, expected string }{
		{"hunter2", "[null,-32700]"},
		{`{"jsonrpc":"2.0","id":2,"method":`, "[null,-32700]"},
		{ping + ping, "[null,-32700]"},
		{`{"id":"a","method":"ping"}`, `["a",-32600]`},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "[null,-32600]"},
		{"null", "[null,-32600]"},
		{"7", "[null,-32600]"},
		{"[]", "[null,-32600]"},
		{"[" + ping + "," + ping + "]", "[null,-32600]"},
		{newCallRequest(3, "find", `{"q":"`+strings.Repeat("a", mcpserver.MaxMessageBytes)+`"}`), "[3,-32600]"},
	} {
		in, expected = in+c.line+"\n", expected+c.expected
	}
	var out strings.Builder
	check.Must(0, <-f.startProxy(t.Context(), "", strings.NewReader(in+"["+ping+"]\n"+newCallRequest(4, "find", `{}`)), &out))
	var got strings.Builder
	for line := range strings.Lines(out.String()) {
		if gjson.Get(line, "error").Exists() {
			got.WriteString(gjson.Get(line, "[id,error.code]").Raw)
		}
	}
	if got.String() != expected {
		t.Errorf("got %s, expected %s", &got, expected)
	}
	assertMatches(t, out.String(), "find got", `[{"jsonrpc":"2.0","id":5,"result":{}}]`, "!hunter2")
	f.assertSentCount(1)
}
