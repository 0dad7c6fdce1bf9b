package gatewaytest

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

// StdioFlag makes the test binary a local server.
const StdioFlag = "serve-stdio"

// RunTests is the TestMain of a package that uses [NewStdioSettings]. It serves MCP instead if the binary was started as
// a local server.
func RunTests(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == StdioFlag {
		serveStdio()
		return
	}
	m.Run()
}

// NewStdioSettings returns a local server that runs the test binary with args. The package's TestMain must call [RunTests].
func NewStdioSettings(name string, args ...string) registry.Settings {
	return registry.Settings{Name: name, Command: &registry.Command{Path: check.Must(os.Executable()), Args: append([]string{StdioFlag}, args...)}}
}

func serveStdio() {
	if _, err := os.Stat(os.Getenv("BROKEN_WHILE")); err == nil {
		fmt.Fprintln(os.Stderr, "the key", os.Getenv("KEY"), "has expired")
		os.Exit(3)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "local", Version: "1"}, nil)
	for name, output := range map[string]string{
		"pid":  strconv.Itoa(os.Getpid()),
		"echo": fmt.Sprintf("bytes=%d args=%q key=%s length=%d region=%s", len(strings.Join(os.Args[2:], "|")), os.Args[2:], os.Getenv("KEY"), len(os.Getenv("KEY")), os.Getenv("REGION")),
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				return mcptest.NewTextResult(output), nil, nil
			})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// CallLocalTool calls a tool of the server Local in a run of its own.
func (r *Fixture) CallLocalTool(tool string) string {
	set := check.Must(r.AttachBlock(InProduction, `{"server":"Local"}`))
	defer set.Close()
	return check.Must(set.Call(r.t.Context(), host.Call{Tool: "local__" + tool})).Result.Text()
}
