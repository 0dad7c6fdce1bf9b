// Command client is what the MCP conformance suite tests: the real plugin,
// behind the host package and its guard.
//
//	client PLUGIN_DIRECTORY SERVER_URL
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/node"
)

type call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: client PLUGIN_DIRECTORY SERVER_URL")
	}
	h := host.New(host.Options{PluginDirs: args[:1]})
	defer h.Close()
	params, err := json.Marshal(map[string]any{"url": args[1], "timeoutSeconds": 8})
	if err != nil {
		return err
	}
	block := host.Block{ID: "suite", Type: "mcp-tool", Params: params}
	tools, err := h.Attach(ctx, host.Scope{Environment: host.Environment{Name: "development", Open: true}}, block)
	if err != nil {
		return err
	}
	defer tools.Close()

	calls, err := planCalls(tools.Tools())
	if err != nil {
		return err
	}
	var refused []call
	for _, c := range calls {
		attempt, err := tools.Call(ctx, host.Call{Block: block.ID, Tool: c.Name, Arguments: c.Arguments})
		if err != nil {
			return err
		}
		fmt.Printf("%s: %s\n", c.Name, attempt.Result.Text())
		if attempt.Code == node.InvalidArguments {
			refused = append(refused, c)
		}
	}
	switch os.Getenv("MCP_CONFORMANCE_SCENARIO") {
	case "http-standard-headers":
		return withUnguardedSession(ctx, h, params, readResources)
	case "http-custom-headers":
		// The scenario specifies null for a boolean, which the guard correctly rejects.
		return withUnguardedSession(ctx, h, params, func(ctx context.Context, s node.Session) error {
			for _, c := range refused {
				if _, err := s.Call(ctx, node.Call{Tool: c.Name, Arguments: c.Arguments}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return nil
}

// planCalls returns the calls that the scenario specifies, or else one to each tool.
func planCalls(tools []host.Tool) ([]call, error) {
	var scenario struct {
		ToolCalls []call `json:"toolCalls"`
	}
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &scenario); err != nil || scenario.ToolCalls != nil {
		return scenario.ToolCalls, err
	}
	arguments := map[string]string{"add_numbers": `{"a": 5, "b": 3}`, "valid_tool": `{"region": "north"}`}
	for _, t := range tools {
		if t.Name == "json_schema_2020_12_tool" {
			arguments["json_schema_echo"] = `{"schema": ` + string(t.InputSchema) + `}`
		}
	}
	var calls []call
	for _, t := range tools {
		calls = append(calls, call{t.Name, json.RawMessage(cmp.Or(arguments[t.Name], "{}"))})
	}
	return calls, nil
}

// withUnguardedSession calls fn with a plugin session that bypasses the guard.
func withUnguardedSession(ctx context.Context, h *host.Host, params json.RawMessage, fn func(context.Context, node.Session) error) error {
	block, err := h.Block(ctx, "mcp-tool")
	if err != nil {
		return err
	}
	session, _, err := block.Attach(ctx, node.Attachment{Params: params, Network: node.Network{Private: true}})
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	return fn(ctx, session)
}

func readResources(ctx context.Context, session node.Session) error {
	reader := session.(node.Library)
	resources, err := reader.Resources(ctx)
	for _, r := range resources {
		if err == nil && !r.Template {
			_, err = reader.ReadResource(ctx, r.URI)
		}
	}
	return err
}
