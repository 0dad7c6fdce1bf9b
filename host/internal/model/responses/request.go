// Package responses is the format of OpenAI's Responses API. It is used
// statelessly: nothing is stored at the provider, and each request carries the
// whole transcript with its encrypted reasoning.
package responses

import (
	"fmt"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/dialect"
	"github.com/mcpblock/mcpblock/host/internal/model/wire"
	"github.com/mcpblock/mcpblock/node"
)

// ReservedOptions are the request keys that the format controls.
var ReservedOptions = []string{"input", "instructions", "max_output_tokens", "previous_response_id", "conversation", "background"}

// Profile is what is known about the server and the model.
type Profile struct {
	Dialect dialect.Dialect
	// OpenAIModel says that the model is one of OpenAI's proprietary ones, on any server.
	OpenAIModel bool
}

// Format implements [wire.Format].
type Format struct {
	setup   model.Setup
	profile Profile
}

// New returns the format for one conversation.
func New(setup model.Setup, profile Profile) *Format { return &Format{setup, profile} }

// Traits implements [wire.Format].
func (*Format) Traits() wire.Traits { return wire.Traits{NativeKey: "responses"} }

// EncodeHead implements [wire.Format].
func (f *Format) EncodeHead(omitted wire.FeatureSet) []byte {
	config, settings := f.setup.Config, wire.NewSettings(f.setup.Config, omitted)
	system, tools := wire.BuildSystemPrompt(f.setup), wire.EncodeTools(f.setup.Tools, f.profile.Dialect, appendTool)
	translateChatOptions(settings)
	settings.Set("store", settings.Get("store").Bool())
	if !omitted[wire.EncryptedReasoning] {
		settings.SetDefault("include", `["reasoning.encrypted_content"]`)
	}
	if !omitted[wire.PromptCaching] {
		settings.SetDefault("prompt_cache_key", wire.QuoteJSON(wire.ComputeDigest(tools, []byte(system))))
	}
	if config.Temperature != nil {
		settings.Set("temperature", *config.Temperature)
	}
	if config.MaxTokens > 0 {
		settings.Set("max_output_tokens", config.MaxTokens)
	}
	if answer, ok := wire.SelectAnswerSchema(f.setup, omitted, f.profile.OpenAIModel); ok {
		settings.SetDefault("text.format", fmt.Sprintf(`{"type":"json_schema","name":"answer","strict":%t,"schema":%s}`, answer.AllRequired, answer.JSON))
	}
	if system != "" {
		settings.Set("instructions", wire.QuoteJSON(system))
	}
	return settings.OpenList(tools, "input")
}

// translateChatOptions rewrites the options that Chat Completions spells
// differently, so that a workflow need not know which API "auto" selects.
func translateChatOptions(settings *wire.Settings) {
	for _, move := range []struct{ from, to string }{
		{"reasoning_effort", "reasoning.effort"},
		{"verbosity", "text.verbosity"},
		{"tool_choice.function.name", "tool_choice.name"},
		{"response_format.json_schema", "text.format"},
		{"response_format.type", "text.format.type"},
	} {
		if value := settings.Get(move.from); value.Exists() {
			settings.SetDefault(move.to, value.Raw)
		}
	}
	for _, path := range []string{"reasoning_effort", "verbosity", "tool_choice.function", "response_format"} {
		settings.Delete(path)
	}
}

func appendTool(out []byte, tool model.Tool) []byte {
	if tool.InputSchema == nil {
		tool.InputSchema = []byte(`{"type":"object","properties":{}}`)
	}
	out = wire.AppendString(append(out, `{"type":"function","name":`...), tool.Name)
	out = wire.AppendString(append(out, `,"description":`...), tool.Description)
	// Without "strict": false, the API makes every optional property required.
	return append(append(append(out, `,"parameters":`...), tool.InputSchema...), `,"strict":false}`...)
}

// EncodeReply implements [wire.Format].
func (*Format) EncodeReply(reply model.Reply) (out []byte) {
	text := wire.OrPlaceholder(reply.Text, "")
	if text != "" || len(reply.Calls) == 0 {
		out = wire.AppendString([]byte(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":`), wire.OrPlaceholder(text, wire.NoReply))
		out = append(out, "}]}"...)
	}
	for _, call := range reply.Calls {
		out = append(wire.AppendSeparator(out), normalizeFunctionCall(`{"type":"function_call"}`, call)...)
	}
	return out
}

// normalizeFunctionCall returns an item's JSON with the fields that a request needs, and all others unchanged.
func normalizeFunctionCall(raw string, call model.Call) string {
	call = wire.SanitizeCall(call)
	return wire.SetString(wire.SetString(wire.SetString(raw, "call_id", call.ID), "name", call.Name), "arguments", call.Arguments)
}

// EncodeResults implements [wire.Format].
func (*Format) EncodeResults(results []model.Result) (out []byte) {
	for _, r := range results {
		out = wire.AppendString(append(wire.AppendSeparator(out), `{"type":"function_call_output","call_id":`...), r.CallID)
		out = append(appendOutput(append(out, `,"output":`...), r), '}')
	}
	return out
}

// appendOutput uses a list of parts only for images, since a string is the form that every server accepts.
func appendOutput(out []byte, r model.Result) []byte {
	if !slices.ContainsFunc(r.Result.Content, func(part node.Part) bool { return part.Type == node.ImagePart }) {
		return wire.AppendString(out, wire.OrPlaceholder(r.Result.Text(), wire.DescribeEmptyResult(r)))
	}
	out = append(out, '[')
	for _, part := range r.Result.Content {
		if out = wire.AppendSeparator(out); part.Type == node.ImagePart {
			out = wire.AppendString(append(out, `{"type":"input_image","detail":"auto","image_url":`...), "data:"+part.MIMEType+";base64,"+part.Data)
		} else {
			out = wire.AppendString(append(out, `{"type":"input_text","text":`...), part.Text)
		}
		out = append(out, '}')
	}
	return append(out, ']')
}
