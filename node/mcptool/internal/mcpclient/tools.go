package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// Tool is a tool that the server lists.
type Tool struct {
	node.Tool
	// InvalidReason is empty unless the tool definition is unusable.
	InvalidReason string
}

// ListTools returns every tool that has a name, each name once, in the server's order.
func (c *Client) ListTools(ctx context.Context) (tools []Tool, warnings []string, err error) {
	listed, out := paginatedList[Tool]{key: "tools", readItem: readTool, requestPage: func(ctx context.Context, cursor string) error {
		_, err := c.sdk.ListTools(ctx, &mcp.ListToolsParams{Meta: buildTraceMeta(ctx), Cursor: cursor})
		return err
	}}.fetchAll(ctx, c)
	if isMethodNotFound(out) && !c.hasTools {
		return nil, []string{"the server offers no tools"}, nil
	}
	if out.Err != nil {
		failure := transport.WrapWithStage("listing tools", out.Err)
		if failure.Code == node.ToolError {
			failure.Code = node.ServerUnreachable
		}
		return nil, nil, failure
	}

	tools, unnamedCount := deduplicateTools(listed)
	if unnamedCount > 0 {
		warnings = append(warnings, fmt.Sprintf("%d of the server's tools cannot be used: they have no name", unnamedCount))
	}
	if c.transport.Kind() == transport.KindStreamable && c.isModernProtocol() {
		c.headerParams.registerTools(ctx, c.sdk, tools)
	}
	return tools, warnings, nil
}

func deduplicateTools(listed []Tool) (tools []Tool, unnamedCount int) {
	tools = listed[:0]
	indexByName := make(map[string]int, len(listed))
	for _, t := range listed {
		i, duplicate := indexByName[t.Name]
		switch {
		case t.Name == "":
			unnamedCount++
		case !duplicate:
			indexByName[t.Name] = len(tools)
			tools = append(tools, t)
		case tools[i].InvalidReason == "" && (t.InvalidReason != "" || !t.Equal(tools[i].Tool)):
			// It is undefined which definition would run, and one may be a write.
			tools[i].InvalidReason = "the server lists it twice, with different definitions"
		}
	}
	return tools, unnamedCount
}

func readTool(s *jsonscan.Scanner) (t Tool) {
	readString := func(key string) string {
		if kind := s.Peek(); kind != '"' && kind != 'n' {
			t.InvalidReason = "its " + key + " is not a string"
		}
		return s.ReadString()
	}
	readObject := func(key string) json.RawMessage {
		if kind := s.Peek(); kind != '{' && kind != 'n' {
			t.InvalidReason = "its " + key + " is not an object"
		}
		return s.ReadRaw()
	}
	for key := range s.Members() {
		switch key {
		case "name":
			t.Name = readString(key)
		case "title":
			t.Title = readString(key)
		case "description":
			t.Description = readString(key)
		case "inputSchema":
			t.InputSchema = readObject(key)
		case "outputSchema":
			t.OutputSchema = readObject(key)
		case "annotations":
			t.Annotations = readObject(key)
		}
	}
	if t.InputSchema == nil {
		t.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	return t
}
