//go:build interop && unix

package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// installation is a data directory and the built binaries.
type installation struct {
	t    *testing.T
	home string
}

func (i installation) newCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "MCPBLOCK_HOME="+i.home, "MCPBLOCK_DATABASE_URL=")
	cmd.Stderr = i.t.Output()
	return cmd
}

func (i installation) runCLI(args ...string) string {
	i.t.Helper()
	out, err := i.newCommand(testbin.BuildHost(i.t), args...).Output()
	if err != nil {
		i.t.Fatalf("%v: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}

func (i installation) writeParams(format string, args ...any) string {
	i.t.Helper()
	path := filepath.Join(i.home, "params.json")
	if err := os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600); err != nil {
		i.t.Fatal(err)
	}
	return path
}

// startServer returns the URL of a host that runs until the test ends.
func (i installation) startServer() string {
	i.t.Helper()
	cmd := i.newCommand(testbin.BuildHost(i.t), "serve", "--listen", "127.0.0.1:0", "--json")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		i.t.Fatal(err)
	}
	i.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil {
			i.t.Errorf("serve: %v", err)
		}
	})
	var listenInfo struct{ Address string }
	if err := json.NewDecoder(out).Decode(&listenInfo); err != nil {
		i.t.Fatal(err)
	}
	return listenInfo.Address
}

func TestTypeScriptClient_CallsGuardedTools(t *testing.T) {
	const limits = `"include":"except","tools":["purge"],"maxCallsPerTool":3,"maxResultKB":4`
	for name, prepare := range map[string]func(i installation, url string) (target, token string){
		"http": func(i installation, url string) (string, string) {
			i.runCLI("server", "add", "depot", "--url", url)
			i.runCLI("endpoint", "set", i.writeParams(`{"server":"depot",%s}`, limits))
			i.runCLI("user", "add", "agent", "--role", "builder")
			return i.startServer() + "/mcp/depot", i.runCLI("token", "create", "agent", "--server", "depot")
		},
		"stdio": func(i installation, url string) (string, string) {
			return i.writeParams(`{"url":%q,%s}`, url, limits), ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const outputSchema = `{"type":"object","required":["parts"]}`
			respondWithParts := func(value any) func(context.Context, json.RawMessage) *mcp.CallToolResult {
				return func(context.Context, json.RawMessage) *mcp.CallToolResult {
					return &mcp.CallToolResult{StructuredContent: map[string]any{"parts": value}}
				}
			}
			upstream := mcptest.Start(t,
				mcptest.Tool{Name: "count", ReadOnly: true, Schema: `{"type":"object","required":["sku"]}`, OutputSchema: outputSchema, Run: respondWithParts(7)},
				mcptest.Tool{Name: "dump", ReadOnly: true, OutputSchema: outputSchema, Run: respondWithParts(strings.Repeat("é", 50_000))},
				mcptest.Tool{Name: "send"}, mcptest.Tool{Name: "purge"})
			i := installation{t, t.TempDir()}
			target, token := prepare(i, upstream.URL)
			client := i.newCommand("node", filepath.Join("testdata", "client.mjs"), testbin.BuildHost(t), target)
			client.Env = append(client.Env, "MCP_TOKEN="+token)
			if err := client.Run(); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, call := range upstream.Calls() {
				got = append(got, call.Tool)
			}
			if expected := "[count count count dump send]"; fmt.Sprint(got) != expected || upstream.SessionCount() != 0 {
				t.Errorf("the server got %v and has %d sessions, expected %s and none", got, upstream.SessionCount(), expected)
			}
		})
	}
}

func TestProxy_DoesNotRepeatWriteAfterKill(t *testing.T) {
	t.Parallel()
	arrived := make(chan struct{}, 2)
	upstream := mcptest.Start(t, mcptest.Tool{Name: "send", Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		arrived <- struct{}{}
		<-t.Context().Done()
		return mcptest.NewTextResult("sent")
	}})
	i := installation{t, t.TempDir()}
	start := func() (*exec.Cmd, *mcp.ClientSession) {
		proxy := i.newCommand(testbin.BuildHost(t), "proxy", i.writeParams(`{"url":%q}`, upstream.URL), "--env", "development")
		session, err := mcp.NewClient(&mcp.Implementation{Name: "interop"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: proxy}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return proxy, session
	}
	send := &mcp.CallToolParams{Name: "send"}
	proxy, session := start()
	go func() {
		<-arrived
		_ = proxy.Process.Kill()
	}()
	if _, err := session.CallTool(t.Context(), send); err == nil {
		t.Fatal("a killed proxy returned a result")
	}
	_ = session.Close()

	_, session = start()
	result, err := session.CallTool(t.Context(), send)
	if err != nil || !strings.HasPrefix(result.Content[0].(*mcp.TextContent).Text, "outcome_unknown") || len(upstream.Calls()) != 1 {
		t.Errorf("got %+v, %v after %d writes", result, err, len(upstream.Calls()))
	}
	if err := session.Close(); err != nil {
		t.Errorf("closing the proxy's stdin: %v", err)
	}
}
