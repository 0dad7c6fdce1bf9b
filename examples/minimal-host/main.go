// Command minimal-host makes one guarded call to an MCP server, and prompts on the
// terminal before a write.
//
//	minimal-host PLUGIN_DIR URL TOOL ARGUMENTS_JSON
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/mcpblock/mcpblock/host"
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: minimal-host PLUGIN_DIR URL TOOL ARGUMENTS_JSON")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatalf("%q", err)
	}
}

func run(ctx context.Context, pluginDir, url, tool, arguments string) error {
	h := host.New(host.Options{PluginDirs: []string{pluginDir}})
	defer h.Close()

	params, _ := json.Marshal(map[string]any{"url": url, "include": "selected", "tools": []string{tool}})
	tools, err := h.Attach(ctx, host.Scope{Approver: promptForApproval}, host.Block{ID: "server", Type: "mcp-tool", Params: params})
	if err != nil {
		return err
	}
	defer tools.Close()

	// An engine would pass tools.Tools() to its model, and forward the model's tool calls.
	attempt, err := tools.Call(ctx, host.Call{Block: "server", Tool: tool, Arguments: []byte(arguments)})
	if err != nil {
		return err
	}
	fmt.Printf("%s: %q\n", attempt.Status, attempt.Result.Text()) // quoted, since server output is untrusted
	return nil
}

func promptForApproval(_ context.Context, pending host.Attempt) (host.Decision, error) {
	fmt.Printf("Call %q with %#q? [y/N] ", pending.Tool, pending.Arguments)
	var input string
	_, _ = fmt.Scanln(&input) // empty input denies the call
	return host.Decision{Approved: input == "y", By: "terminal"}, nil
}
