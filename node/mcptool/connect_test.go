package mcptool_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

func TestHandshake_FallsBackToInitialize(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]func(*fakeRequest){
		"unknown method": nil, "400": statusHandler(400, "no session"), "403": statusHandler(403, ""), "404": statusHandler(404, ""), "500": statusHandler(500, ""),
		"202": statusHandler(202, ""), "no response": blockUntilCancelled, "dropped connection": dropConnection,
		"an empty result":     func(t *fakeRequest) { t.sendResult(`{}`) },
		"older versions only": func(t *fakeRequest) { t.sendResult(`{"supportedVersions":["2025-11-25"]}`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startFakeServer(t, modeStream)
			f.setHandler("server/discover", handler)
			f.setHandler(http.MethodGet, blockUntilCancelled)
			for range 2 {
				s, _ := attachSession(t, f.buildAttachment())
				assertCallResult(t, s, "work", "done")
			}
			if n := len(f.requestsFor("server/discover")); n != 1 {
				t.Errorf("got %d server/discover requests, expected 1 and then a cache hit", n)
			}
			if n := len(f.requestsFor(http.MethodGet)) + len(f.requestsFor("notifications/cancelled")); n > 0 {
				t.Errorf("got %d GET or cancellation requests, expected 0", n)
			}
			if offered := f.requestsFor("initialize")[0].getField("params.capabilities").Raw; offered != "{}" {
				t.Errorf("advertised %s", offered)
			}
			if h := f.requestsFor("tools/call")[0].Request.Header; h.Get("Mcp-Protocol-Version") != "2025-06-18" || h.Get("Mcp-Session-Id") != "one" {
				t.Errorf("the call had the headers %v", h)
			}
		})
	}
}

const discoverResult = `{"supportedVersions":["2099-01-01","2026-07-28"],"capabilities":{"tools":{}}}`

func requireModernProtocol(f *fakeServer) {
	f.setResult("server/discover", discoverResult)
	f.setHandler("initialize", func(t *fakeRequest) { t.sendStatus(400, t.formatError(-32022, "unsupported version")) })
}

func TestHandshake_DetectsProtocolUpgrade(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		attachSession(t, f.buildAttachment())
		requireModernProtocol(f)
		s, _ := attachSession(t, f.buildAttachment())
		assertCallResult(t, s, "work", "done")
		if sent := f.requestsFor("tools/call")[0]; !strings.Contains(sent.getField("params._meta").Raw, "2026-07-28") {
			t.Errorf("the call was %s", sent.body)
		}
	})
}

func TestHandshake_RetriesDiscoverForSlowServer(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	requireModernProtocol(f)
	f.setHandler("server/discover", func(t *fakeRequest) {
		time.Sleep(2 * time.Second)
		t.sendResult(discoverResult)
	})
	s, _ := attachSession(t, f.buildAttachment())
	assertCallResult(t, s, "work", "done")
}

func TestHandshake_ReportsDiscoverAuthFailure(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	requireModernProtocol(f)
	f.setHandler("server/discover", statusHandler(http.StatusUnauthorized, ""))
	_, _, err := tryAttach(t, f.buildAttachment())
	assertMaskedError(t, err, node.AuthFailed)
}

func TestCall_IsNotRetriedOnModernProtocol(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	requireModernProtocol(f)
	f.setResult("tools/list", `{"ttlMs":3600000,"tools":[{"name":"work"}]}`)
	s, _ := attachSession(t, f.buildAttachment())
	f.setResult("tools/list", `{"tools":[{"name":"work","inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}}]}`)
	for i, response := range []func(*fakeRequest){
		func(t *fakeRequest) { t.sendStatus(400, t.formatError(-32020, "header mismatch")) },
		func(t *fakeRequest) { t.sendResult(`{"resultType":"input_required","requestState":"again"}`) },
	} {
		f.setHandler("tools/call", response)
		_, err := callTool(t, s, "work")
		if assertMaskedError(t, err, node.ToolError); len(f.requestsFor("tools/call")) != i+1 || len(f.requestsFor("tools/list")) != 1 {
			t.Errorf("got %d calls and %d listings", len(f.requestsFor("tools/call")), len(f.requestsFor("tools/list")))
		}
	}
	if listing, err := s.List(t.Context()); err != nil || !strings.Contains(string(listing.Tools[0].InputSchema), "x-mcp-header") {
		t.Errorf("the list came from a cache: %+v, %v", listing, err)
	}
}

func TestCall_CopiesAnnotatedArgumentsToHeaders(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	requireModernProtocol(f)
	f.setResult("tools/list", `{"tools":[
		{"name":"créer","inputSchema":{"properties":{"region":{"type":"string","x-mcp-header":"Region"}}}},
		{"name":"broken","inputSchema":{"properties":{"a":{"type":"object","x-mcp-header":"A B"}}}}]}`)
	s, listing := attachSession(t, f.buildAttachment())
	if joinToolNames(listing.Tools) != "créer" || len(listing.SetAside) != 1 {
		t.Errorf("got %+v", listing)
	}
	f.setHandler("tools/list", statusHandler(500, ""))
	_, _ = s.List(t.Context()) // a failed List must not clear the header parameters
	if _, err := s.Call(t.Context(), node.Call{Tool: "créer", Arguments: json.RawMessage(`{"region": "north"}`)}); err != nil {
		t.Fatal(err)
	}
	sent := f.requestsFor("tools/call")[0]
	for name, expected := range map[string]string{"Mcp-Param-Region": "north", "Mcp-Method": "tools/call", "Mcp-Name": "=?base64?Y3LDqWVy?=", "Mcp-Protocol-Version": "2026-07-28"} {
		if got := sent.getHeader(name); got != expected {
			t.Errorf("%s is %q, expected %q", name, got, expected)
		}
	}
}

func newSDKServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "version", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcptest.NewTextResult(req.ProtocolVersion()), nil
		})
	return server
}

func TestAttach_ConnectsToSDKServers(t *testing.T) {
	t.Parallel()
	serve := func(*http.Request) *mcp.Server { return newSDKServer() }
	for name, c := range map[string]struct {
		handler            http.Handler
		transport, version string
	}{
		"sessions":  {mcp.NewStreamableHTTPHandler(serve, nil), "http", "2025-11-25"},
		"stateless": {mcp.NewStreamableHTTPHandler(serve, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}), "http", "2026-07-28"},
		"sse":       {mcp.NewSSEHandler(serve, nil), "sse", "2025-11-25"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(c.handler)
			t.Cleanup(server.Close)
			s, _ := attachSession(t, newAttachment(server.URL+"/"+rand.Text(), `"transport":"`+c.transport+`"`))
			assertCallResult(t, s, "version", c.version)

			other := map[string]string{"http": "sse", "sse": "http"}[c.transport]
			_, _, err := tryAttach(t, newAttachment(server.URL, `"transport":"`+other+`"`))
			assertMaskedError(t, err, node.ServerUnreachable, "set transport to "+c.transport)
		})
	}
}

func TestAttach_ErrorsIncludeStageAndCause(t *testing.T) {
	t.Parallel()
	login := func(t *fakeRequest) { t.writeBody("text/html; charset=utf-8", "<html>sign in") }
	stream := func(text string) func(*fakeRequest) {
		return func(t *fakeRequest) {
			t.writeBody("text/event-stream", text)
			blockUntilCancelled(t)
		}
	}
	echo := func(code int) func(*fakeRequest) {
		return func(t *fakeRequest) {
			t.ResponseWriter.Header().Set("WWW-Authenticate", `Bearer error_description="`+t.getHeader("Authorization")+`"`)
			t.sendStatus(code, "cannot serve "+t.RequestURI+" for "+t.getHeader("Authorization"))
		}
	}
	for name, c := range map[string]struct {
		mode            responseMode
		firstHandler    func(*fakeRequest)
		code            node.Code
		expectedMessage string
	}{
		"a login page":           {modeJSON, login, node.ServerUnreachable, "login page"},
		"a login page, SSE":      {modeSSE, login, node.ServerUnreachable, "login page"},
		"a buffered endpoint":    {modeSSE, stream(""), node.ServerUnreachable, "endpoint event was not received; a proxy may be buffering"},
		"buffered headers":       {modeSSE, blockUntilCancelled, node.Timeout, "a proxy may be buffering"},
		"an SSE server":          {modeJSON, stream("event: endpoint\ndata: /messages\n\n"), node.ServerUnreachable, "set transport to sse"},
		"another JSON API":       {modeJSON, func(t *fakeRequest) { t.sendMessage(`{"status":"ok"}`) }, node.ServerUnreachable, "no MCP response"},
		"no response":            {modeJSON, blockUntilCancelled, node.Timeout, "did not respond within"},
		"an unknown version":     {modeJSON, func(t *fakeRequest) { t.sendResult(`{"protocolVersion":"1999-01-01"}`) }, node.ServerUnreachable, "1999-01-01"},
		"JSON-RPC error":         {modeJSON, func(t *fakeRequest) { t.sendError(-32603, "licence expired for "+t.RequestURI) }, node.ServerUnreachable, "licence expired"},
		"redirect loop":          {modeJSON, redirectHandler(307, "/again"), node.ServerUnreachable, "more than 5 times"},
		"an echo of the request": {modeJSON, echo(404), node.ServerUnreachable, "404"},
		"a rejected token":       {modeJSON, echo(401), node.AuthFailed, "401"},
		"a rejected token, SSE":  {modeSSE, echo(401), node.AuthFailed, "401"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startFakeServer(t, c.mode)
			for _, method := range []string{"server/discover", "initialize", http.MethodGet} {
				f.setHandler(method, c.firstHandler)
			}
			f.URL += "?tenant=s3cr3t"
			a := f.buildAttachment()
			if c.code == node.Timeout {
				a = f.buildAttachment(`"timeoutSeconds":0.5`)
			}
			a.Credential = bearerCredential(f.URL, secret)
			_, _, err := tryAttach(t, a)
			if e := assertMaskedError(t, err, c.code, "connecting to "+f.server.URL, c.expectedMessage); !e.Unsent || e.SessionLost || (e.Challenge != "") != (c.code == node.AuthFailed) {
				t.Errorf("got %+v", e)
			}
		})
	}
}

func TestAttach_ReportsDialErrors(t *testing.T) {
	t.Parallel()
	plain, secure := startFakeServer(t, modeJSON), newFakeServer(t, modeJSON)
	var handshakes atomic.Int32
	secure.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.server.Config.ConnState = countConnections(&handshakes)
	secure.server.StartTLS()

	_, _, err := tryAttach(t, newAttachment(secure.server.URL+"?tenant=s3cr3t"))
	if assertMaskedError(t, err, node.ServerUnreachable, "SSL_CERT_FILE"); handshakes.Load() > 2 {
		t.Errorf("%d handshakes; expected at most one per protocol version", handshakes.Load())
	}
	_, _, err = tryAttach(t, newAttachment(strings.Replace(plain.URL, "http:", "https:", 1)))
	assertMaskedError(t, err, node.ServerUnreachable, "does not support TLS")

	public := plain.buildAttachment()
	public.Network = node.Network{}
	_, _, err = tryAttach(t, public)
	if assertMaskedError(t, err, node.Forbidden, "private address"); len(plain.requestsFor("")) > 0 {
		t.Error("a private address was reached")
	}
	_, _, err = tryAttach(t, node.Attachment{Params: json.RawMessage(`{"server":"tickets"}`)})
	assertMaskedError(t, err, node.InvalidParams, "tickets")

	plain.stopServer()
	_, _, err = tryAttach(t, newAttachment(plain.URL+"?tenant=s3cr3t"))
	assertMaskedError(t, err, node.ServerUnreachable, "refused")
}
