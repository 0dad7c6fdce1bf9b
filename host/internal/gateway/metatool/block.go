package metatool

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// BlockType is the type of the sub-block that gives an agent the gateway's tools.
const BlockType = "mcp-gateway"

const (
	offerMentioned = "mentioned"
	offerAlways    = "always"
)

// Configure validates and interprets the params of the sub-block. All errors are in the Diagnostics of the result.
func Configure(params json.RawMessage) node.Config {
	p, diagnostics := parseParams(params)
	return node.Config{Policy: p.buildPolicy(), Diagnostics: diagnostics}
}

// Spec describes the sub-block. It is not a [node.Block]: its tools come from [Provider.NewKit].
func Spec() node.Spec {
	return node.Spec{
		Type: BlockType, Label: "MCP Gateway", SubBlock: true,
		Summary: "Lets an agent find the registered servers and use their tools and resources.",
		Help: "The agent gets five small tools in place of every tool of every server. " +
			"It lists the servers, discovers the tools of one, and calls them. A person confirms each such call.\n\n" +
			"A server's allow-list, floors and pins apply. So do the rules of any MCP Tool block on the same agent that reaches the same server.",
		Fields: buildParamFields(),
		Examples: []node.Example{
			{Title: "Every server, when the prompt mentions one", Params: json.RawMessage(`{}`)},
			{Title: "One server, always", Params: json.RawMessage(`{"servers":["Production GitHub"],"offer":"always"}`)},
			{Title: "Look, but do not call", Params: json.RawMessage(`{"kits":["examine","list"]}`)},
		},
	}
}

func buildParamFields() schema.Fields {
	number := func(n float64) json.RawMessage {
		text, _ := json.Marshal(n)
		return text
	}
	defaults := node.DefaultPolicy()
	return schema.Fields{
		{Key: "servers", Label: "Servers", Kind: schema.List, Help: "The registered servers that the agent may use. Leave it out for all."},
		{
			Key: "kits", Label: "Kits", Kind: schema.List, Default: json.RawMessage(`["examine","list","execute"]`), Help: "Which of the five tools the agent gets.",
			Options: []schema.Option{
				{Value: "examine", Label: "Examine", Help: overviewTool},
				{Value: "list", Label: "List", Help: listTool + " and " + discoverTool},
				{Value: "execute", Label: "Execute", Help: callTool + " and " + readTool},
			},
		},
		{
			Key: "offer", Label: "Offer the tools", Kind: schema.Choice, Default: json.RawMessage(`"mentioned"`), Help: "When the model is given the tools.",
			Options: []schema.Option{
				{Value: offerMentioned, Label: "When mentioned", Help: "The prompt has @mcp, or mentions MCP or a registered server."},
				{Value: offerAlways, Label: "Always"},
			},
		},
		{
			Key: "timeoutSeconds", Label: "Timeout", Kind: schema.Number, Default: number(defaults.Timeout.Seconds()), Above: new(0.0), Max: new(300.0),
			Advanced: true, Help: "Seconds allowed for reaching a server and for each call.",
		},
		{
			Key: "approvalTimeoutMinutes", Label: "Approval timeout", Kind: schema.Number, Default: number(defaults.ApprovalTimeout.Minutes()),
			Above: new(0.0), Max: new(525600.0), Advanced: true, Help: "Minutes that a call may wait for a person. Expiry denies it.",
		},
		{
			Key: "maxCallsPerTool", Label: "Call limit", Kind: schema.Integer, Default: number(float64(defaults.MaxCallsPerTool)), Min: new(1.0),
			Advanced: true, Help: "Calls allowed in one agent run, to each gateway tool and to each tool of a server.",
		},
		{
			Key: "maxResultKB", Label: "Result cap", Kind: schema.Integer, Default: number(float64(defaults.MaxResultBytes >> 10)), Min: new(1.0), Max: new(1048576.0),
			Advanced: true, Help: "The most that the model gets from one call, in units of 1,024 bytes.",
		},
	}
}

// limitParams are the params shared with the MCP Tool block and forwarded to it.
type limitParams struct {
	TimeoutSeconds         float64 `json:"timeoutSeconds"`
	ApprovalTimeoutMinutes float64 `json:"approvalTimeoutMinutes,omitempty"`
	MaxCallsPerTool        int     `json:"maxCallsPerTool,omitempty"`
	MaxResultKB            int     `json:"maxResultKB,omitempty"`
}

// newToolBlock returns an MCP Tool block on a registered server.
func (b limitParams) newToolBlock(id, server string) host.Block {
	params, _ := json.Marshal(struct {
		Server string `json:"server"`
		limitParams
	}{server, b})
	return host.Block{ID: id, Type: registry.ToolBlockType, Params: params}
}

func (b limitParams) buildPolicy() node.Policy {
	p := node.DefaultPolicy()
	p.Timeout = time.Duration(b.TimeoutSeconds * float64(time.Second))
	p.ApprovalTimeout = time.Duration(b.ApprovalTimeoutMinutes * float64(time.Minute))
	p.MaxCallsPerTool, p.MaxResultBytes = b.MaxCallsPerTool, b.MaxResultKB<<10
	return p
}

type params struct {
	Servers []string `json:"servers"`
	Kits    []string `json:"kits"`
	Offer   string   `json:"offer"`
	limitParams
}

func parseParams(raw json.RawMessage) (params, schema.Diagnostics) {
	if len(raw) == 0 {
		raw = json.RawMessage(`{}`)
	}
	var p params
	diagnostics := buildParamFields().Decode(raw, &p)
	if len(p.Servers) == 0 && gjson.GetBytes(raw, "servers").Type != gjson.Null {
		diagnostics.Errorf("servers", "names no server; name one, or leave the key out for all")
	}
	if len(p.Kits) == 0 {
		diagnostics.Errorf("kits", "names no kit, so the agent would get no tools")
	}
	return p, diagnostics
}

// requireValidParams is [parseParams] with the diagnostics converted to an InvalidParams error.
func requireValidParams(raw json.RawMessage) (params, error) {
	p, diagnostics := parseParams(raw)
	return p, registry.ToNodeError(node.InvalidParams, diagnostics.Err())
}

// allowsServer reports whether the params let the agent use the server with a prefix.
func (p params) allowsServer(prefix string) bool {
	return len(p.Servers) == 0 || slices.ContainsFunc(p.Servers, func(name string) bool { return host.Prefix(name) == prefix })
}
