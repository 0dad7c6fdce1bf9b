package providers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/node"
)

func TestGenerate_RetriesDefectiveReplyBoundedTimes(t *testing.T) {
	t.Parallel()
	deletes := []modeltest.Call{{"desk__delete", `{}`}}
	for _, tt := range []struct {
		name              string
		api               modeltest.API
		reply             modeltest.Reply
		cause, correction string
	}{
		{"resource shortage", modeltest.Chat, modeltest.Reply{Text: "Half", StopReason: "insufficient_system_resource"}, "insufficient_system_resource", ""},
		{"paused turn", modeltest.Messages, modeltest.Reply{Text: "Half", StopReason: "pause_turn"}, "pause_turn", ""},
		{"failed enforcement", modeltest.Messages, modeltest.Reply{Calls: deletes, StopReason: "schema_enforcement_failed"}, "schema_enforcement_failed", ""},
		{"reasoning deadline", modeltest.Responses, modeltest.Reply{Text: "Half", StopReason: "reasoning_deadline_exceeded"}, "reasoning_deadline_exceeded", ""},
		{"unexplained error", modeltest.Chat, modeltest.Events(`{"error":"runner crashed"}`), "runner crashed", ""},
		{"chat token limit", modeltest.Chat, modeltest.Reply{Calls: deletes, StopReason: "length"}, "raise model.maxTokens", "token limit"},
		{"responses token limit", modeltest.Responses, modeltest.Reply{Calls: deletes, StopReason: "max_output_tokens"}, "raise model.maxTokens", "token limit"},
		{"messages token limit", modeltest.Messages, modeltest.Reply{Calls: deletes, StopReason: "max_tokens"}, "raise model.maxTokens", "token limit"},
		{"null content", modeltest.Chat, newCompletionReply("stop", `{"content":null}`), "neither text nor a tool call", "was empty"},
		{"only thinking", modeltest.Messages, modeltest.Reply{}, "neither text nor a tool call", "was empty"},
		{"unclosed reasoning", modeltest.Chat, modeltest.Reply{Text: "<think>Hm"}, "neither text nor a tool call", "was empty"},
		{"only commentary", modeltest.Responses, modeltest.Raw(http.StatusOK, `{"output":[{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"I will look."}]}]}`), "neither text", "was empty"},
		{"tagged call as text", modeltest.Chat, modeltest.Reply{Text: `Sure. <tool_call>{"name":"other","arguments":{}}</tool_call>`}, "tool call as text", "No tool was called"},
		{"Mistral call as text", modeltest.Chat, modeltest.Reply{Text: `[TOOL_CALLS]desk__find[ARGS]{}`}, "tool call as text", "No tool was called"},
		{"bare call as text", modeltest.Responses, modeltest.Reply{Text: "```json\n" + `{"name":"desk__find","parameters":{}}` + "\n```"}, "tool call as text", "No tool was called"},
		{"announced call missing", modeltest.Chat, modeltest.Reply{Text: "I will look.", StopReason: "tool_calls"}, "no valid tool call", "No tool was called"},
		{"Gemini malformed call", modeltest.Chat, newCompletionReply("function_call_filter: MALFORMED_FUNCTION_CALL", `{}`), "MALFORMED_FUNCTION_CALL", "No tool was called"},
		{"Groq rejected call", modeltest.Chat, modeltest.Raw(http.StatusBadRequest, `{"error":{"code":"tool_use_failed","message":"Failed to call a function."}}`), "Failed to call", "malformed"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			recovering := modeltest.Sequence(t, tt.reply).Use(tt.api, "")
			s := openSession(t, newSetup(t, recovering))
			turn := s.runTurn()
			check.Equal(t, "reply", turn.Reply.Text+formatCalls(turn.Reply), "done")
			check.Contains(t, turn.Defects, tt.cause)
			check.Contains(t, recovering.Last().Prompt, tt.correction)
			check.Equal(t, "request repeated unchanged", recovering.Last().Body == recovering.Requests()[0].Body, tt.correction == "")
			corrected := recovering.Last()
			s.appendMessages(model.Message{User: "Next."})
			s.runTurn()
			check.Equal(t, "stable prefix", extendsPrefix(recovering.Last(), corrected), true)

			if tt.correction == "" && tt.api != modeltest.Messages {
				return // the others with a backoff between attempts cover this
			}
			failing := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return tt.reply }).Use(tt.api, "")
			openSession(t, newSetup(t, failing)).expectFailure(model.Permanent, tt.cause, "4 unusable replies")
			check.Equal(t, "requests", len(failing.Requests()), 4)
		})
	}
}

func TestGenerate_CountsUsageOfDiscardedReplies(t *testing.T) {
	server := modeltest.Sequence(t, modeltest.Reply{}, modeltest.Reply{})
	check.Equal(t, "input tokens", openSession(t, newSetup(t, server)).runTurn().SumUsage().InputTokens, 30)
}

func TestResponses_DetectsTruncationReportedAsCompleted(t *testing.T) {
	server := modeltest.Sequence(t).Use(modeltest.Responses, `"maxTokens": 3`)
	openSession(t, newSetup(t, server)).expectFailure(model.Permanent, "raise model.maxTokens")
}

func TestGenerate_RemovesReasoningAndKeepsOtherText(t *testing.T) {
	const answerSchema = `{"required":["n"]}`
	for _, tt := range []struct{ text, answerSchema, expected string }{
		{`<think>count</think>{"n":1}`, answerSchema, `{"n":1}`},
		{"<think>\n```json\n{}\n```\n</think>\n\nHere:\n```json\n{\"n\": 1}\n```", answerSchema, `{"n": 1}`},
		{`{"n":"<tool_call>{}"}`, answerSchema, ""},
		{"\n<thought>a</thought> <think>b</think>\n\nAnswer.", "", "Answer."},
		{"The prompt opened the tag.\n</think>\n\nAnswer.", "", "Answer."},
		{"<", "", ""},
		{" <b>Bold</b> and <think>quoted</think>", "", ""},
		{"Qwen writes `<tool_call>{...}</tool_call>`, as in:\n```\n<tool_call>{}\n```", "", ""},
		{"The <tool_call> tag is one of several.", "", ""},
		{`{"name":"printer","arguments":[]}`, "", ""},
	} {
		setup := newSetup(t, modeltest.Sequence(t, modeltest.Reply{Text: tt.text}))
		if tt.answerSchema != "" {
			setup.AnswerSchema = []byte(tt.answerSchema)
		}
		if tt.expected == "" {
			tt.expected = tt.text
		}
		s := openSession(t, setup)
		check.Equal(t, tt.text, s.runTurn().Reply.Text, tt.expected)
		if streamed := strings.Join(s.fragments, ""); strings.HasPrefix(tt.text, "<think>") && strings.Contains(streamed, "think") {
			t.Errorf("reasoning was streamed: %q", streamed)
		}
	}
}

func TestChat_DetectsPromptThatOllamaTruncated(t *testing.T) {
	newReply := func(fingerprint string, promptTokens int) modeltest.Reply {
		return modeltest.Events(
			fmt.Sprintf(`{"system_fingerprint":%q,"choices":[{"finish_reason":"stop","delta":{"tool_calls":[{"function":{"name":"a"}}]}}]}`, fingerprint),
			fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d}}`, promptTokens))
	}
	result := node.Part{Type: node.TextPart, Text: strings.Repeat("word ", 500)}
	for _, tt := range []struct {
		fingerprint  string
		promptTokens int
		truncated    bool
	}{{"fp_ollama", 3600, false}, {"fp_ollama", 4096, true}, {"fp_ollama", 3100, true}, {"fp_other", 4096, false}} {
		s := openSession(t, newSetup(t, modeltest.Sequence(t, newReply(tt.fingerprint, 3000), newReply(tt.fingerprint, tt.promptTokens))))
		if s.runTurn(result); tt.truncated {
			s.expectFailure(model.Permanent, "context window", "OLLAMA_CONTEXT_LENGTH")
		} else {
			s.runTurn()
		}
	}
}
