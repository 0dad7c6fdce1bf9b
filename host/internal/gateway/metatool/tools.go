package metatool

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/node"
)

const (
	overviewTool = "getMcpGatewayOverview"
	listTool     = "mcpListServers"
	discoverTool = "mcpDiscoverTools"
	callTool     = "mcpCallTool"
	readTool     = "mcpReadResource"
)

// buildMetaTools returns the gateway's own tools that are in kits.
func buildMetaTools(block string, kits []string) []host.Tool {
	const serverID = `"server_id":{"type":"string","description":"The server's id, from ` + listTool + `."}`
	var tools []host.Tool
	for _, t := range []struct{ kit, name, description, properties, required string }{{
		"examine", overviewTool,
		"Summarises the connected MCP servers: how many are active, inactive or failing, and which responded most recently. Call it first to see what is there.",
		``, ``,
	}, {
		"list", listTool,
		"Lists the MCP servers with their id, status, transport and number of tools.",
		`"status":{"type":"string","enum":["active","inactive","error"],"description":"Only servers with this status."}`, ``,
	}, {
		"list", discoverTool,
		"Connects to an MCP server and returns its tools, with their descriptions and input schemas, and its resources.",
		serverID + `,"query":{"type":"string","description":"Only those whose name or description has one of these words."},` +
			`"offset":{"type":"integer","minimum":0,"description":"The next_offset of an earlier response, for the rest of a long list."}`,
		`"server_id"`,
	}, {
		"execute", callTool,
		"Calls a tool on an MCP server, once a person has confirmed. Credentials are supplied for you.",
		serverID + `,"tool_name":{"type":"string","description":"The tool's name, from ` + discoverTool + `."},` +
			`"arguments":{"type":"object","additionalProperties":true,"description":"The tool's arguments, as its input schema describes them."}`,
		`"server_id","tool_name"`,
	}, {
		"execute", readTool,
		"Reads a resource that an MCP server lists, or one that fits a URI template that it lists.",
		serverID + fmt.Sprintf(`,"uri":{"type":"string","maxLength":%d,"description":"The resource's URI, such as file:///notes.txt."}`, maxURILength),
		`"server_id","uri"`,
	}} {
		if !slices.Contains(kits, t.kit) {
			continue
		}
		if t.required != "" {
			t.required = `"required":[` + t.required + `],`
		}
		tool := host.Tool{Block: block, ExposedName: t.name, Effect: node.Write,
			Name: t.name, Description: t.description,
			InputSchema: json.RawMessage(`{"type":"object","properties":{` + t.properties + `},` + t.required + `"additionalProperties":false}`)}
		if t.name != callTool {
			tool.Effect, tool.Annotations = node.Read, json.RawMessage(`{"readOnlyHint":true}`)
		}
		tools = append(tools, tool)
	}
	return tools
}
