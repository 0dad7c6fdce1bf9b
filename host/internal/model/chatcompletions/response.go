package chatcompletions

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/wire"
)

// The finish reasons of a complete reply, in lower case. A response that is not
// streamed is complete by its syntax, so it may lack one.
var (
	answerReasons = []string{"stop", "", "eos", "eos_token", "end_turn", "stop_sequence", "complete"}
	callReasons   = []string{"tool_calls", "function_call", "tool_call", "tool_use"}
)

// ParseResponse implements [wire.Format].
func (*Format) ParseResponse(body gjson.Result, ids *wire.CallIDs) (model.Reply, []byte, *model.Error) {
	choice := body.Get("choices.0")
	message := choice.Get("message")
	reply := model.Reply{Text: wire.JoinText(message.Get("content"), "text"), Usage: parseUsage(body.Get("usage"))}
	var calls []byte
	for _, raw := range message.Get("tool_calls").Array() {
		if raw.IsObject() {
			call := model.Call{ID: ids.Assign(raw.Get("id").Str), Name: raw.Get("function.name").Str, Arguments: wire.GetStringOrJSON(raw.Get("function.arguments"))}
			reply.Calls, calls = append(reply.Calls, call), append(wire.AppendSeparator(calls), normalizeToolCall(raw.Raw, call)...)
		}
	}

	reason := choice.Get("finish_reason").Str
	switch normalized, refusal := strings.ToLower(reason), message.Get("refusal").Str; {
	case !choice.IsObject():
		return reply, nil, wire.NewFormatError(body)
	case normalized == "length", normalized == "model_length", normalized == "max_tokens":
		return reply, nil, wire.NewTruncationError()
	case refusal != "":
		return reply, nil, wire.NewRefusalError(refusal)
	case strings.HasPrefix(normalized, "content_filter"):
		return reply, nil, wire.NewRefusalError("the provider's content filter stopped it")
	case strings.Contains(normalized, "malformed_function_call"), calls == nil && slices.Contains(callReasons, normalized):
		return reply, nil, wire.NewMissingCallError("the reply has no valid tool call, with the stop reason " + wire.QuoteJSON(model.Excerpt(reason)))
	case !slices.Contains(answerReasons, normalized) && !slices.Contains(callReasons, normalized):
		return reply, nil, wire.NewStopReasonError(reason)
	case !message.IsObject():
		return reply, nil, wire.NewFormatError(body)
	}

	native := wire.SetString(message.Raw, "role", "assistant")
	if calls != nil {
		native, _ = sjson.SetRaw(native, "tool_calls", "["+string(calls)+"]")
	} else {
		native, _ = sjson.Delete(native, "tool_calls") // an empty list is rejected
	}
	return reply, []byte(native), nil
}

func parseUsage(usage gjson.Result) model.Usage {
	counts := model.Usage{
		InputTokens:       wire.GetCount(usage, "prompt_tokens"),
		OutputTokens:      wire.GetCount(usage, "completion_tokens"),
		CachedInputTokens: max(wire.GetCount(usage, "prompt_tokens_details.cached_tokens"), wire.GetCount(usage, "prompt_cache_hit_tokens")),
		ReasoningTokens:   wire.GetCount(usage, "completion_tokens_details.reasoning_tokens"),
	}
	// Gemini and xAI count reasoning in the total but not in completion_tokens.
	if uncounted := wire.GetCount(usage, "total_tokens") - counts.InputTokens - counts.OutputTokens; uncounted > 0 && counts.InputTokens > 0 {
		counts.OutputTokens, counts.ReasoningTokens = counts.OutputTokens+uncounted, max(counts.ReasoningTokens, uncounted)
	}
	return counts
}
