package anthropic

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/dialect"
	"github.com/mcpblock/mcpblock/host/internal/model/wire"
	"github.com/mcpblock/mcpblock/node"
)

// The API requires max_tokens. Claude models think by default, which counts against it.
const (
	defaultMaxTokens       = 8192
	defaultClaudeMaxTokens = 32000
)

// format implements [wire.Format].
type format struct {
	setup    model.Setup
	isClaude bool
}

func (*format) Traits() wire.Traits {
	return wire.Traits{NativeKey: "anthropic", BindsReasoningToPrefix: true}
}

func (f *format) EncodeHead(omitted wire.FeatureSet) []byte {
	settings := wire.NewSettings(f.setup.Config, omitted)
	maxTokens := defaultMaxTokens
	if f.isClaude && !omitted[wire.RaisedTokenLimit] {
		maxTokens = defaultClaudeMaxTokens
	}
	// max_tokens includes a thinking budget, and must exceed it.
	settings.Set("max_tokens", cmp.Or(f.setup.Config.MaxTokens, max(maxTokens, defaultMaxTokens+int(settings.Get("thinking.budget_tokens").Int()))))
	if answer, ok := wire.SelectAnswerSchema(f.setup, omitted, f.isClaude); ok {
		settings.SetDefault("output_config.format", fmt.Sprintf(`{"type":"json_schema","schema":%s}`, answer.JSON))
	}

	// The top-level key caches the growing transcript. Breakpoints after the tools
	// and the system prompt let other runs of the agent read those from the cache.
	if !omitted[wire.PromptCaching] {
		settings.SetDefault("cache_control", `{"type":"ephemeral"}`)
	}
	var breakpoint string
	if control := settings.Get("cache_control"); control.Type != gjson.Null {
		breakpoint = `,"cache_control":` + control.Raw
	}
	if system := wire.BuildSystemPrompt(f.setup); system != "" {
		settings.Set("system", `[{"type":"text","text":`+wire.QuoteJSON(system)+breakpoint+`}]`)
	}
	tools := wire.EncodeTools(f.setup.Tools, dialect.Anthropic, appendTool)
	if len(tools) > 0 {
		tools = append(tools[:len(tools)-len("}")], breakpoint+"}"...)
	}
	return settings.OpenList(tools, "messages")
}

func appendTool(out []byte, tool model.Tool) []byte {
	out = wire.AppendString(append(out, `{"name":`...), tool.Name)
	out = wire.AppendString(append(out, `,"description":`...), tool.Description)
	return append(append(append(out, `,"input_schema":`...), tool.InputSchema...), '}')
}

func (*format) EncodeReply(reply model.Reply) []byte {
	blocks := appendTextBlock(nil, reply.Text)
	for _, call := range reply.Calls {
		blocks = append(wire.AppendSeparator(blocks), normalizeToolUse(`{"type":"tool_use"}`, call)...)
	}
	return encodeAssistantMessage(blocks)
}

func encodeAssistantMessage(blocks []byte) []byte {
	if blocks == nil {
		blocks = appendTextBlock(nil, wire.NoReply)
	}
	return fmt.Appendf(nil, `{"role":"assistant","content":[%s]}`, blocks)
}

// appendTextBlock skips blank text, which the API rejects.
func appendTextBlock(out []byte, text string) []byte {
	if strings.TrimSpace(text) == "" {
		return out
	}
	return append(wire.AppendString(append(wire.AppendSeparator(out), `{"type":"text","text":`...), text), '}')
}

// normalizeToolUse returns a tool_use block with the fields that a request needs, and all others unchanged.
func normalizeToolUse(raw string, call model.Call) string {
	call = wire.SanitizeCall(call)
	raw, _ = sjson.SetRaw(wire.SetString(wire.SetString(raw, "id", wire.SanitizeIdentifier(call.ID)), "name", call.Name), "input", call.Arguments)
	return raw
}

func (*format) EncodeResults(results []model.Result) []byte {
	out := []byte(`{"role":"user","content":[`)
	for _, r := range results {
		out = wire.AppendString(append(wire.AppendSeparator(out), `{"type":"tool_result","tool_use_id":`...), wire.SanitizeIdentifier(r.CallID))
		if r.Result.IsError {
			out = append(out, `,"is_error":true`...)
		}
		out = append(out, `,"content":[`...)
		start := len(out)
		for _, part := range r.Result.Content {
			switch {
			case part.Type != node.ImagePart:
				out = appendTextBlock(out, part.Text)
			case r.Result.IsError: // an error may hold only text
				out = appendTextBlock(out, model.DescribeOmittedImage(part))
			default:
				out = fmt.Appendf(wire.AppendSeparator(out), `{"type":"image","source":{"type":"base64","media_type":%q,"data":`, part.MIMEType)
				out = append(wire.AppendString(out, part.Data), "}}"...)
			}
		}
		if len(out) == start {
			out = appendTextBlock(out, wire.DescribeEmptyResult(r))
		}
		out = append(out, "]}"...)
	}
	return append(out, "]}"...)
}
