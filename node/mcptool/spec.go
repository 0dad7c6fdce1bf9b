package mcptool

import (
	"encoding/json"
	"strconv"
	"sync"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

const (
	transportHTTP = "http"
	transportSSE  = "sse"

	includeAll      = "all"
	includeSelected = "selected"
	includeExcept   = "except"
)

const help = `Connect this block to an agent's Tools input. It has no input or output of its own: results go to the model.

The list of tools is read from the server when the agent starts, and frozen for that run: names, descriptions and schemas. Each call is then checked. The tool must be in that list, its arguments must match the server's schema, the user must have permission, the tool must be below maxCallsPerTool, and a person must approve if the block or the environment requires it.

The run fails at the start if the server cannot be reached or a selected tool is absent. Invalid arguments and tool errors are returned to the model, and the run continues.

Keep secrets in a connection, never in the URL or the headers. Params are literal: they take no expression, so no input can change the limits.`

var spec = sync.OnceValue(func() node.Spec {
	return node.Spec{
		Type:     "mcp-tool",
		Label:    "MCP Tool",
		Summary:  "Gives an agent the tools of an MCP server, within the permissions, limits and approvals that you set.",
		Help:     help,
		SubBlock: true,
		Fields:   append(serverFields(), policyFields()...),
		Examples: []node.Example{
			{Title: "Two tools of a server", Params: json.RawMessage(`{"url": "https://mcp.example.com/mcp", "include": "selected", "tools": ["search", "fetch"]}`)},
			{Title: "Reads only, with a stored token", Params: json.RawMessage(`{"url": "https://mcp.example.com/mcp", "connection": "example", "effect": "read"}`)},
			{Title: "A registered server, with every call approved", Params: json.RawMessage(`{"server": "tickets", "include": "except", "tools": ["delete_ticket"], "approval": "always", "maxCallsPerTool": 5}`)},
			{Title: "An older SSE server that may be down", Params: json.RawMessage(`{"transport": "sse", "url": "https://mcp.example.com/sse", "optional": true}`)},
		},
	}
})

func serverFields() schema.Fields {
	unregistered := []schema.Condition{{Key: "server", In: []string{""}}}
	return schema.Fields{
		{
			Key: "server", Label: "Registered server", Kind: schema.Server,
			Help: "Replaces url, transport and connection.",
		},
		{
			Key: "url", Label: "Server URL", Kind: schema.URL, Required: true, ShowIf: unregistered,
			Placeholder: "https://mcp.example.com/mcp", Help: "The URL of the MCP endpoint.",
		},
		{
			Key: "transport", Label: "Transport", Kind: schema.Choice, Default: jsonString(transportHTTP), ShowIf: unregistered,
			Help: "The MCP transport. The URL of an SSE server usually ends in /sse.",
			Options: []schema.Option{
				{Value: transportHTTP, Label: "HTTP (streamable, recommended)"},
				{Value: transportSSE, Label: "SSE (the older transport)"},
			},
		},
		{
			Key: "connection", Label: "Authentication", Kind: schema.Connection, ShowIf: unregistered,
			Help: "The stored token, API key or password, if the server needs one.",
		},
		{
			Key: "headers", Label: "Extra headers", Kind: schema.Pairs, Advanced: true,
			Help: "Sent with every request. Secrets belong in a connection.",
		},
		{
			Key: "timeoutSeconds", Label: "Timeout (seconds)", Kind: schema.Number, Advanced: true,
			Default: jsonNumber(node.DefaultPolicy().Timeout.Seconds()), Above: new(0.0), Max: new(300.0),
			Help: "The timeout for connecting and listing tools, and for each call. Waiting for an approval does not count.",
		},
		{
			Key: "include", Label: "Tools offered to the agent", Kind: schema.Choice, Default: jsonString(includeAll),
			Help: "Which of the server's tools the agent is given.",
			Options: []schema.Option{
				{Value: includeAll, Label: "All the server's tools"},
				{Value: includeSelected, Label: "Only these"},
				{Value: includeExcept, Label: "All except these", Help: "Tools that the server adds later are offered too."},
			},
		},
		{
			Key: "tools", Label: "Tools", Kind: schema.Tools, Help: "Tool names as the server lists them.",
			ShowIf: []schema.Condition{{Key: "include", In: []string{includeSelected, includeExcept}}},
		},
	}
}

func policyFields() schema.Fields {
	const minutesInYear = 365 * 24 * 60.0
	defaults := node.DefaultPolicy()
	return schema.Fields{
		{
			Key: "effect", Label: "Effect of the tools", Kind: schema.Choice, Default: jsonString(defaults.Effect),
			Help: "Whether a tool counts as a read or a write. A write in a protected environment never runs without an approval.",
			Options: []schema.Option{
				{Value: string(node.Auto), Label: "From the server's annotations", Help: "A read if the server marks the tool read-only, else a write."},
				{Value: string(node.Read), Label: "Read only", Help: "Offers only tools marked read-only, and unmarked ones that you select by name. In a protected environment those stay writes unless you may approve."},
				{Value: string(node.Write), Label: "Write", Help: "Every tool counts as a write."},
			},
		},
		{
			Key: "approval", Label: "Human approval", Kind: schema.Choice, Default: jsonString(defaults.Approval),
			Help: "When a call requires human approval.",
			Options: []schema.Option{
				{Value: string(node.ByEnvironment), Label: "By environment", Help: "Asks for writes in a protected environment."},
				{Value: string(node.Always), Label: "Always", Help: "Asks before every call."},
				{Value: string(node.Never), Label: "Never", Help: "A write in a protected environment is refused."},
			},
		},
		{
			Key: "approvalTimeoutMinutes", Label: "Approval timeout (minutes)", Kind: schema.Number, Advanced: true,
			Default: jsonNumber(defaults.ApprovalTimeout.Minutes()), Above: new(0.0), Max: new(minutesInYear),
			ShowIf: []schema.Condition{{Key: "approval", In: []string{string(node.ByEnvironment), string(node.Always)}}},
			Help:   "A call whose approval is still pending after this timeout is denied.",
		},
		{
			Key: "maxCallsPerTool", Label: "Maximum calls per tool", Kind: schema.Integer, Advanced: true,
			Default: jsonNumber(defaults.MaxCallsPerTool), Min: new(1.0), Max: new(1e9),
			Help: "Counted for each tool, in each run of the agent.",
		},
		{
			Key: "maxResultKB", Label: "Maximum result size for the model (KB)", Kind: schema.Integer, Advanced: true,
			Default: jsonNumber(defaults.MaxResultBytes >> 10), Min: new(1.0), Max: new(float64(1 << 20)),
			Help: "Longer text is truncated to this size, including the truncation notice. A KB is 1,024 bytes.",
		},
		{
			Key: "optional", Label: "Continue without this server", Kind: schema.Boolean, Advanced: true, Default: json.RawMessage("false"),
			Help: "Makes a server that is down at the start a warning, not a failure.",
		},
	}
}

func jsonString[T ~string](text T) json.RawMessage {
	return json.RawMessage(strconv.Quote(string(text)))
}

func jsonNumber[T int | float64](n T) json.RawMessage {
	return strconv.AppendFloat(nil, float64(n), 'f', -1, 64)
}
