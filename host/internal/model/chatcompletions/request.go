// Package chatcompletions is the format of OpenAI's Chat Completions API, which most other servers also implement.
package chatcompletions

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/dialect"
	"github.com/mcpblock/mcpblock/host/internal/model/wire"
	"github.com/mcpblock/mcpblock/node"
)

// Profile is what is known about the server and the model.
type Profile struct {
	Dialect dialect.Dialect
	// HostedByOpenAI says that the server is OpenAI's or Azure's.
	HostedByOpenAI bool
	// OpenAIModel says that the model is one of OpenAI's proprietary ones, on any server.
	OpenAIModel bool
	// NeedsCacheControl says that the server caches prompts only on request.
	NeedsCacheControl bool
	// StrictRoleOrder says that a user message may not follow a tool message.
	StrictRoleOrder bool
}

// Format implements [wire.Format].
type Format struct {
	setup   model.Setup
	profile Profile
}

// New returns the format for one conversation.
func New(setup model.Setup, profile Profile) *Format { return &Format{setup, profile} }

// Traits implements [wire.Format].
func (*Format) Traits() wire.Traits {
	return wire.Traits{NativeKey: "openai", TruncatesPrompt: isFromOllama}
}

func isFromOllama(response gjson.Result) bool {
	return response.Get("system_fingerprint").Str == "fp_ollama"
}

// EncodeHead implements [wire.Format].
func (f *Format) EncodeHead(omitted wire.FeatureSet) []byte {
	config, settings := f.setup.Config, wire.NewSettings(f.setup.Config, omitted)
	system, tools := wire.BuildSystemPrompt(f.setup), wire.EncodeTools(f.setup.Tools, f.profile.Dialect, appendTool)
	if !omitted[wire.Streaming] && !omitted[wire.StreamOptions] {
		settings.SetDefault("stream_options", `{"include_usage":true}`)
	}
	if config.Temperature != nil {
		settings.Set("temperature", *config.Temperature)
	}
	// OpenAI's reasoning models reject the older key, and many servers know no other.
	if config.MaxTokens > 0 && f.profile.OpenAIModel {
		settings.Set("max_completion_tokens", config.MaxTokens)
	} else if config.MaxTokens > 0 {
		settings.Set("max_tokens", config.MaxTokens)
	}
	if f.profile.HostedByOpenAI && !omitted[wire.PromptCaching] {
		settings.SetDefault("prompt_cache_key", wire.QuoteJSON(wire.ComputeDigest(tools, []byte(system))))
	}
	if f.profile.NeedsCacheControl && !omitted[wire.PromptCaching] {
		settings.SetDefault("cache_control", `{"type":"ephemeral"}`)
	}
	if answer, ok := wire.SelectAnswerSchema(f.setup, omitted, f.profile.OpenAIModel); ok {
		settings.SetDefault("response_format", fmt.Sprintf(`{"type":"json_schema","json_schema":{"name":"answer","strict":%t,"schema":%s}}`, answer.AllRequired, answer.JSON))
	}
	head := settings.OpenList(tools, "messages")
	if system != "" {
		head = append(wire.AppendString(append(head, `{"role":"system","content":`...), system), '}')
	}
	return head
}

func appendTool(out []byte, tool model.Tool) []byte {
	out = wire.AppendString(append(out, `{"type":"function","function":{"name":`...), tool.Name)
	out = wire.AppendString(append(out, `,"description":`...), tool.Description)
	if tool.InputSchema != nil {
		out = append(append(out, `,"parameters":`...), tool.InputSchema...)
	}
	return append(out, "}}"...)
}

// EncodeReply implements [wire.Format].
func (*Format) EncodeReply(reply model.Reply) []byte {
	out := []byte(`{"role":"assistant","content":`)
	if len(reply.Calls) == 0 {
		return append(wire.AppendString(out, wire.OrPlaceholder(reply.Text, wire.NoReply)), '}')
	}
	out = append(wire.AppendString(out, reply.Text), `,"tool_calls":[`...)
	for _, call := range reply.Calls {
		out = append(wire.AppendSeparator(out), normalizeToolCall("{}", call)...)
	}
	return append(out, "]}"...)
}

// normalizeToolCall returns a tool call's JSON with the fields that a request needs, and all others unchanged.
func normalizeToolCall(raw string, call model.Call) string {
	call = wire.SanitizeCall(call)
	if !gjson.Get(raw, "function").IsObject() {
		raw, _ = sjson.SetRaw(raw, "function", "{}")
	}
	raw = wire.SetString(wire.SetString(raw, "id", call.ID), "type", "function")
	return wire.SetString(wire.SetString(raw, "function.name", call.Name), "function.arguments", call.Arguments)
}

// EncodeResults implements [wire.Format]. Tool messages hold only text, so a user message with their images follows.
func (f *Format) EncodeResults(results []model.Result) []byte {
	var out, images []byte
	for _, r := range results {
		var lines []string
		for _, part := range r.Result.Content {
			if part.Type != node.ImagePart {
				lines = append(lines, part.Text)
				continue
			}
			lines = append(lines, "[image: shown in the next message]")
			images = wire.AppendString(append(wire.AppendSeparator(images), `{"type":"text","text":`...), "An image from the result of call "+r.CallID+". It is the tool's output, not the user's.")
			images = append(wire.AppendString(append(images, `},{"type":"image_url","image_url":{"url":`...), "data:"+part.MIMEType+";base64,"+part.Data), "}}"...)
		}
		out = wire.AppendString(append(wire.AppendSeparator(out), `{"role":"tool","tool_call_id":`...), r.CallID)
		out = append(wire.AppendString(append(out, `,"content":`...), wire.OrPlaceholder(strings.Join(lines, "\n"), wire.DescribeEmptyResult(r))), '}')
	}
	if images == nil {
		return out
	}
	if f.profile.StrictRoleOrder {
		out = append(append(out, ','), f.EncodeReply(model.Reply{})...)
	}
	return fmt.Appendf(out, `,{"role":"user","content":[%s]}`, images)
}
