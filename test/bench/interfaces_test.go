//go:build bench && linux

package bench_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

var serveStdio = flag.Bool("stdio", false, "run as an MCP server instead of running tests")

func TestMain(m *testing.M) {
	if flag.Parse(); *serveStdio {
		_ = newSDKServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	m.Run()
}

// newSDKServer returns one server for all three transports, since ./target supports only HTTP.
func newSDKServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	mcp.AddTool(s, &mcp.Tool{Name: "search", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, args struct {
			Query string `json:"query"`
			Bytes int    `json:"bytes"`
		},
		) (*mcp.CallToolResult, any, error) {
			return mcptest.NewTextResult(strings.Repeat("x", args.Bytes+200)), nil, nil
		})
	return s
}

type staticDirectory node.Server

func (s staticDirectory) Resolve(context.Context, host.Target) (host.Grant, error) {
	return host.Grant{Server: (*node.Server)(&s), Network: node.Network{Private: true}}, nil
}

// TestWideTransports_ReportsLatency times the same server over each transport.
func TestWideTransports_ReportsLatency(t *testing.T) {
	server, g := newSDKServer(), newEmbeddedHost(t, "")
	startServer := func(handler http.Handler) string {
		httpServer := httptest.NewServer(handler)
		t.Cleanup(httpServer.Close)
		return httpServer.URL
	}
	for _, c := range []struct {
		transport string
		server    staticDirectory
	}{
		{"HTTP", staticDirectory{Transport: "http", URL: startServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))}},
		{"SSE", staticDirectory{Transport: "sse", URL: startServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil))}},
		{"stdio", staticDirectory{Command: &node.Command{Path: os.Args[0], Args: []string{"-stdio"}}}},
	} {
		c.server.Name = "bench"
		attach := func() *host.Toolset {
			block := host.Block{ID: "bench", Type: "mcp-tool", Params: json.RawMessage(`{"server": "bench", "maxCallsPerTool": 100000}`)}
			tools, err := g.Attach(t.Context(), host.Scope{Directory: c.server}, block)
			if err != nil {
				t.Fatal(err)
			}
			return tools
		}
		reportMetric(c.transport+": attach and close", measureMedianMs(20, func() { attach().Close() }), "ms")
		tools := attach()
		reportMetric(c.transport+": a call", measureMedianMs(500, g.newCallFunc(tools, 0)), "ms")
		reportMetric(c.transport+": a 1 MB result", measureMedianMs(10, g.newCallFunc(tools, 1<<20)), "ms")
		tools.Close()
	}
}

// TestWideGateway_ReportsLatency times the registry and the MCP endpoint, on a small server and a large one.
func TestWideGateway_ReportsLatency(t *testing.T) {
	u, target := clitest.New(t), startTarget(t)
	serve := startBenchHost(t, u, target)
	for _, tools := range []int{40, 1000} {
		name, size := fmt.Sprint("s", tools), fmt.Sprintf("%d tools: ", tools)
		u.Run(0, "server", "add", name, "--url", fmt.Sprintf("%s/mcp?tools=%d", target, tools))
		u.Run(0, "endpoint", "set", u.WriteFile("p.json", fmt.Sprintf(`{"server": %q, "maxCallsPerTool": 100000}`, name)))
		for _, verb := range []string{"test", "pin", "show"} {
			reportMetric(size+"mcpblock server "+verb, measureMedianMs(4, func() { u.Run(0, "server", verb, name) }), "ms")
		}
		block := fmt.Sprintf(`{"type": "mcp-tool", "params": {"server": %q}`, name)
		for _, r := range [][3]string{
			{"GET", "/servers/" + name}, {"POST", "/servers/" + name + "/test"},
			{"POST", "/blocks/survey", block + "}"}, {"POST", "/blocks/call?wait=true", block + `, "tool": "search", "arguments": {"query": "q"}}`},
		} {
			reportMetric(size+r[0]+" "+r[1], measureMedianMs(10, func() { serve.assertResponse(r[0], "/api/v1"+r[1], r[2], "") }), "ms")
		}

		client := http.Client{Transport: bearerTransport(serve.token)}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(t.Context(),
			&mcp.StreamableClientTransport{Endpoint: serve.URL + "/mcp/" + name, HTTPClient: &client}, nil)
		if err != nil {
			t.Fatal(err)
		}
		call := func() {
			if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "search", Arguments: json.RawMessage(`{"query":"q"}`)}); err != nil || result.IsError {
				t.Error(result, err)
			}
		}
		reportMetric(size+"a call through /mcp", measureMedianMs(200, call), "ms")
		reportMetric(size+"the same, 32 at once", measureThroughput(2000, call), "calls/s")
		_ = session.Close()
	}
}

type bearerTransport string

var sharedTransport = &http.Transport{MaxIdleConnsPerHost: 64}

func (b bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return sharedTransport.RoundTrip(r)
}
