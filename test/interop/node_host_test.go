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
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

func newNodeHostCommand(t *testing.T, plugin, url, tool, arguments string) *exec.Cmd {
	script := filepath.Join(testbin.Root(), "examples", "node-host", "host.js")
	cmd := exec.CommandContext(t.Context(), "node", script, plugin, fmt.Sprintf(`{"url":%q}`, url), tool, arguments)
	cmd.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(testbin.Root(), "test", "interop", "node_modules"))
	return cmd
}

func TestNodeHost_ListsAndCallsTools(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Tool{Name: "fetch"}, mcptest.Tool{Name: "search"})
	out, err := newNodeHostCommand(t, testbin.BuildPlugin(t), server.URL, "search", `{"ticket":4611686018427387905}`).CombinedOutput()
	expected := `{"tools":["fetch","search"],"isError":false,"texts":["search got {\"ticket\":4611686018427387905}"]}` + "\n"
	if err != nil || string(out) != expected {
		t.Errorf("got %s%v\nexpected %s", out, err, expected)
	}
	if open := server.SessionCount(); open != 0 {
		t.Errorf("%d sessions are still open", open)
	}

	out, err = newNodeHostCommand(t, testbin.BuildPlugin(t), "ftp://127.0.0.1", "search", "{}").CombinedOutput()
	if err == nil || !strings.HasPrefix(string(out), `"url: `) {
		t.Errorf("bad params returned %s%v", out, err)
	}
}

func TestNodeHost_TerminatesPluginOnExit(t *testing.T) {
	t.Parallel()
	called := make(chan struct{})
	server := mcptest.Start(t, mcptest.Tool{Name: "wait", Run: func(ctx context.Context, _ json.RawMessage) *mcp.CallToolResult {
		close(called)
		select {
		case <-ctx.Done():
		case <-t.Context().Done():
		}
		return mcptest.NewTextResult("")
	}})
	pidLog, wrapper := proctest.NewPIDLog(t), filepath.Join(t.TempDir(), "plugin")
	proctest.WriteScript(t, wrapper, pidLog, fmt.Sprintf("exec '%s'", testbin.BuildPlugin(t)))
	cmd := newNodeHostCommand(t, wrapper, server.URL, "wait", "{}")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case <-called:
	case err := <-exited:
		t.Fatalf("the host exited before its call: %v", err)
	}
	proctest.Kill(t, cmd.Process.Pid)
	proctest.WaitForExit(t, pidLog.WaitForPIDs(t, 1)...)
}
