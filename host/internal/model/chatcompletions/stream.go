package chatcompletions

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/model/wire"
)

// accumulator merges the deltas of a stream into one message. It keeps unknown
// fields, since Gemini, DeepSeek and OpenRouter each require their own in later requests.
type accumulator struct {
	message                          wire.Object
	calls                            []*toolCall
	callsByIndex                     map[int64]*toolCall
	reasoningDetails                 []*wire.Object
	finishReason, usage, fingerprint string
	outputStarted                    bool
}

type toolCall struct{ fields, function wire.Object }

func (c *toolCall) Encode() string {
	c.fields.Set("function", c.function.Encode())
	return c.fields.Encode()
}

// NewAccumulator implements [wire.Format].
func (*Format) NewAccumulator() wire.Accumulator {
	a := &accumulator{callsByIndex: map[int64]*toolCall{}}
	a.message.Set("role", `"assistant"`)
	a.message.Set("content", "null")
	return a
}

func (a *accumulator) Add(chunk gjson.Result) (text string, generating bool) {
	if usage := chunk.Get("usage"); usage.IsObject() {
		a.usage = usage.Raw
	}
	choice := chunk.Get("choices.0")
	if reason := choice.Get("finish_reason"); reason.Str != "" {
		a.finishReason, a.fingerprint = reason.Raw, chunk.Get("system_fingerprint").Raw
	}
	for key, value := range choice.Get("delta").ForEach {
		if key.Type != gjson.String || value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "role", "index", "channel", "token_id": // these describe the chunk
			continue
		case "content":
			if text = wire.JoinText(value, "text"); value.Type != gjson.String {
				value = gjson.Parse(wire.QuoteJSON(text))
			}
			a.message.Extend(key.Str, value)
		case "tool_calls":
			for _, delta := range value.Array() {
				a.addToolCall(delta)
			}
		case "reasoning_details":
			for _, delta := range value.Array() {
				a.addReasoningDetail(delta)
			}
		default:
			a.message.Extend(key.Str, value)
		}
		a.outputStarted = a.outputStarted || len(value.Raw) > len(`""`)
	}
	return text, a.outputStarted
}

// addToolCall merges a delta into its call. Gemini sends no index, and other
// servers give every call index 0, so a delta with a name may begin a new call.
func (a *accumulator) addToolCall(delta gjson.Result) {
	if !delta.IsObject() {
		return
	}
	index, id, name, arguments := delta.Get("index"), delta.Get("id").Str, delta.Get("function.name"), delta.Get("function.arguments")
	call := a.callsByIndex[index.Int()]
	if index.Type != gjson.Number && len(a.calls) > 0 {
		call = a.calls[len(a.calls)-1]
	}
	if call != nil && name.Str != "" && call.function.Get("name").Str != "" {
		known, added := wire.GetStringOrJSON(call.function.Get("arguments")), wire.GetStringOrJSON(arguments)
		sameName := name.Str == call.function.Get("name").Str
		switch {
		case id != "" && id != call.fields.Get("id").Str:
			call = nil
		case gjson.Valid(known) && sameName && added == known:
			return // a final chunk repeats the whole call
		case gjson.Valid(known) && (added != "" || !sameName):
			call = nil
		}
	}
	if call == nil {
		call = &toolCall{}
		a.calls, a.callsByIndex[index.Int()] = append(a.calls, call), call
	}
	for key, value := range delta.ForEach {
		if key.Str != "index" && key.Str != "function" && value.Type != gjson.Null && value.Raw != `""` {
			call.fields.Set(key.Str, value.Raw)
		}
	}
	if name.Str != call.function.Get("name").Str {
		call.function.Extend("name", name)
	}
	if arguments.Raw != `""` {
		call.function.Extend("arguments", arguments)
	}
}

// addReasoningDetail merges the fragments of one of OpenRouter's reasoning blocks.
func (a *accumulator) addReasoningDetail(delta gjson.Result) {
	continues := func(last *wire.Object) bool {
		return !delta.Get("data").Exists() && last.Get("type").Raw == delta.Get("type").Raw && last.Get("index").Raw == delta.Get("index").Raw
	}
	if len(a.reasoningDetails) == 0 || !continues(a.reasoningDetails[len(a.reasoningDetails)-1]) {
		a.reasoningDetails = append(a.reasoningDetails, &wire.Object{})
	}
	detail := a.reasoningDetails[len(a.reasoningDetails)-1]
	for key, value := range delta.ForEach {
		if key.Str == "text" || key.Str == "summary" || key.Str == "signature" {
			detail.Extend(key.Str, value)
		} else if value.Type != gjson.Null {
			detail.Set(key.Str, value.Raw)
		}
	}
}

func (a *accumulator) Assemble() []byte {
	if a.finishReason == "" {
		return nil
	}
	if a.reasoningDetails != nil {
		a.message.Set("reasoning_details", wire.EncodeArray(a.reasoningDetails))
	}
	if a.calls != nil {
		a.message.Set("tool_calls", wire.EncodeArray(a.calls))
	}
	return fmt.Appendf(nil, `{"choices":[{"finish_reason":%s,"message":%s}],"usage":%s,"system_fingerprint":%s}`,
		a.finishReason, a.message.Encode(), cmp.Or(a.usage, "null"), cmp.Or(a.fingerprint, "null"))
}
