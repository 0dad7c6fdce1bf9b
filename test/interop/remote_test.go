//go:build interop && unix

package interop

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node"
)

func TestEverythingServer_Interoperates(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ transport, mode, path string }{{"http", "streamableHttp", "/mcp"}, {"sse", "sse", "/sse"}} {
		t.Run(c.transport, func(t *testing.T) {
			t.Parallel()
			origin := startServerProcess(t, func(port string) *exec.Cmd {
				cmd := newNpmCommand(t, "@modelcontextprotocol/server-everything/dist/index.js", c.mode)
				cmd.Env = append(cmd.Environ(), "PORT="+port)
				return cmd
			})
			runSteps(t, c.transport, origin+c.path,
				step{tool: "echo", arguments: `{"message":"héllo <b>"}`, expectedText: "Echo: héllo <b>"},
				step{tool: "get-sum", arguments: `{"a":2,"b":40}`, expectedText: "42"},
				step{tool: "get-sum", arguments: `{"a":"two"}`, code: node.InvalidArguments, expectedText: "/a"},
				step{tool: "get-structured-content", arguments: `{"location":"Chicago"}`, expectedText: "humidity"},
				step{tool: "get-tiny-image", imageCount: 1},
				step{tool: "get-resource-links", arguments: `{"count":2}`, expectedText: "[link: "},
				step{tool: "get-resource-reference", expectedText: "[resource: "},
				step{tool: "trigger-long-running-operation", arguments: `{"duration":1,"steps":2}`, expectedText: "completed"},
				step{tool: "simulate-research-query", arguments: `{"topic":"bolts"}`, code: node.ToolError, expectedText: "task"},
				step{tool: "toggle-simulated-logging", expectedText: "Started"}, // state is kept by session
				step{tool: "toggle-simulated-logging", expectedText: "Stopped"},
			)
		})
	}
}

func TestPlaywright_Interoperates(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><title>Depot</title><h1>Seven bolts left</h1>`)
	}))
	t.Cleanup(site.Close)
	origin := startServerProcess(t, func(port string) *exec.Cmd {
		// With the site as its proxy, the browser reaches nothing else.
		return newNpmCommand(t, "@playwright/mcp/cli.js", "--host", "127.0.0.1", "--port", port, "--allowed-hosts", "127.0.0.1:"+port,
			"--headless", "--isolated", "--no-sandbox", "--executable-path", chromium, "--proxy-server", site.URL)
	})
	runSteps(t, "http", origin+"/mcp",
		step{tool: "browser_navigate", arguments: `{"url":"` + site.URL + `"}`, expectedText: "Depot"},
		step{tool: "browser_wait_for", arguments: `{"time":6}`}, // longer than the server waits for a ping
		step{tool: "browser_snapshot", expectedText: "Seven bolts left"},
		step{tool: "browser_take_screenshot", arguments: `{"scale":"css"}`, imageCount: 1},
		step{tool: "browser_close"},
	)
}

func TestFastMCP_Interoperates(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("testdata/depot.py")
	if err != nil {
		t.Fatal(err)
	}
	// The server redirects /mcp/ to /mcp.
	for transport, path := range map[string]string{"http": "/mcp/", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			origin := startServerProcess(t, func(port string) *exec.Cmd {
				cmd := exec.CommandContext(t.Context(), "fastmcp", "run", script, "--no-banner", "--transport", transport, "--host", "127.0.0.1", "--port", port)
				cmd.Env = append(cmd.Environ(), "FASTMCP_CHECK_FOR_UPDATES=off", "PYTHONDONTWRITEBYTECODE=1")
				return cmd
			})
			runSteps(t, transport, origin+path,
				step{tool: "weigh", arguments: `{"box":{"kg":1.5,"inside":[{"kg":2}]},"ratio":null}`, expectedText: "3.5"},
				step{tool: "weigh", arguments: `{"box":{"kg":1,"inside":[{}]}}`, code: node.InvalidArguments, expectedText: "/box/inside/0"},
				step{tool: "reserve", arguments: `{"ticket":4611686018427387905}`, expectedText: "réservé 4611686018427387905"},
				step{tool: "fail", code: node.ToolError, expectedText: "out of stock"},
				step{tool: "confirm", code: node.ToolError, expectedText: "elicitation"},
			)
		})
	}
}

func TestGoSDK_InteroperatesOnLatestRevision(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "depot"}, &mcp.ServerOptions{SupportedProtocolVersions: []string{"2026-07-28"}})
	server.AddTool(&mcp.Tool{Name: "find", InputSchema: json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: []string{req.ProtocolVersion(), req.Extra.Header.Get("Mcp-Param-Region")}}, nil
		})
	server.AddTool(&mcp.Tool{Name: "confirm", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": &mcp.ElicitParams{Message: "Sure?"}}}, nil
		})
	httpServer := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(httpServer.Close)
	runSteps(t, "http", httpServer.URL,
		step{tool: "find", arguments: `{"region":"north"}`, expectedText: `["2026-07-28","north"]`},
		step{tool: "confirm", code: node.ToolError, expectedText: "does not support"},
	)
}
