package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
)

// One tool for each effect annotation, and a shared scope and decision.
var (
	findTool         = mcptest.Tool{Name: "find", ReadOnly: true}
	saveTool         = mcptest.Tool{Name: "save", Writes: true}
	unannotatedTool  = mcptest.Tool{Name: "unannotated"}
	openScope        = host.Scope{Environment: host.Environment{Name: "development", Open: true}}
	approvedDecision = host.Decision{Approved: true, By: "tester"}
)

// newHost returns a host that runs the real plugin as a subprocess.
func newHost(t *testing.T) *host.Host {
	t.Helper()
	t.Parallel()
	h := host.New(host.Options{PluginDirs: []string{filepath.Dir(testbin.BuildPlugin(t))}})
	t.Cleanup(func() { _ = h.Close() })
	return h
}

// newBlock returns the block "desk" for server s. params holds additional JSON object members, without braces.
func newBlock(s *mcptest.Server, params string) host.Block {
	return host.Block{ID: "desk", Type: "mcp-tool", Params: json.RawMessage(strings.Replace(fmt.Sprintf(`{"url":%q,%s}`, s.URL, params), ",}", "}", 1))}
}

func attachBlocks(t *testing.T, h *host.Host, scope host.Scope, blocks ...host.Block) *host.Toolset {
	t.Helper()
	tools, err := h.Attach(t.Context(), scope, blocks...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tools.Close)
	return tools
}

func callTool(t *testing.T, tools *host.Toolset, tool, arguments string) host.Attempt {
	t.Helper()
	return check.Must(tools.Call(t.Context(), host.Call{Tool: "desk__" + tool, Arguments: []byte(arguments)}))
}

func requirePending(t *testing.T, tools *host.Toolset, tool, arguments string) host.Attempt {
	t.Helper()
	a := check.Must(tools.Check(t.Context(), host.Call{Tool: "desk__" + tool, Arguments: []byte(arguments)}))
	if a.Status != host.Pending {
		t.Fatalf("%s: got status %s, expected pending: %s", tool, a.Status, a.Result.Text())
	}
	return a
}

// assertAttempt checks that a is final with code ("" for success), and that its result contains code and substrings.
func assertAttempt(t *testing.T, a host.Attempt, code node.Code, substrings ...string) {
	t.Helper()
	text := a.Result.Text()
	if a.Code != code || a.Result.IsError != (code != "") || !a.Status.Final() {
		t.Errorf("%s: got %s %q, expected %q: %.300s", a.Tool, a.Status, a.Code, code, text)
	}
	check.Contains(t, text, append(substrings, string(code))...)
}

func assertCallCount(t *testing.T, s *mcptest.Server, expected int) {
	t.Helper()
	check.Equal(t, "calls that the server received", len(s.Calls()), expected)
}

type directoryFunc func(host.Target) (host.Grant, error)

func (d directoryFunc) Resolve(_ context.Context, t host.Target) (host.Grant, error) {
	grant, err := d(t)
	grant.Network.Private = true
	return grant, err
}
