package providers_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/node"
)

func TestStream_DeliversTextBeforeReplyEnds(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		received := make(chan struct{})
		server := modeltest.Sequence(t, modeltest.Reply{Text: "The first words.", BeforeStop: func(r *http.Request) {
			select {
			case <-received:
			case <-r.Context().Done():
			}
		}}).Use(api, "")
		s := openSession(t, newSetup(t, server))
		s.onText = sync.OnceFunc(func() { close(received) })
		s.runTurn()
		check.Equal(t, "fragments", len(s.fragments), 6)
	})
}

func TestStream_MasksSecretsSplitAcrossChunks(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		const toolSecret = "token-of-a-tool-server"
		server := modeltest.Sequence(t, modeltest.Reply{Text: "Use " + testKey + " or " + toolSecret + ", not", Calls: []modeltest.Call{{findTool.Name, `{"key":"` + testKey + `"}`}}})
		setup := addConnection(newSetup(t, server.Use(api, "")))
		setup.Secrets = []string{toolSecret}
		s := openSession(t, setup)
		reply := s.runTurn().Reply
		check.Equal(t, "fragments", strings.Join(s.fragments, ""), "Use [secret] or [secret], not")
		check.Equal(t, "calls", formatCalls(reply), `desk__find {"key":"[secret]"}`)
		for _, native := range reply.Native {
			check.Equal(t, "a secret in the native reply", strings.Contains(string(native), testKey) || strings.Contains(string(native), toolSecret), false)
		}
	})
}

func TestStream_ReportsStallOrBreakAsTransient(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		calls := []modeltest.Call{{"desk__delete", `{"id":1}`}}
		server := modeltest.Sequence(t,
			modeltest.Reply{Text: "Half", Calls: calls, BeforeStop: abortResponse},
			modeltest.Reply{Text: "Half", Calls: calls, BeforeStop: waitForDisconnect},
			modeltest.Events(`{"type":"ping"}`),
			modeltest.Raw(http.StatusOK, `data: {"choices":[{"del`),
			modeltest.Raw(http.StatusOK, `{"choices":[{"mess`),
			modeltest.Raw(http.StatusOK, ``),
		).Use(api, `"idleTimeoutSeconds": 0.5`)
		s := openSession(t, newSetup(t, server))
		for _, expected := range []string{"interrupted", "no data arrived for 500ms", "ended before the reply was complete", "malformed event", "incomplete JSON", "interrupted"} {
			s.expectFailure(model.Transient, expected)
		}
		check.Equal(t, "reply", s.runTurn().Reply.Text, "done")
	})
}

func TestStream_DoublesIdleTimeoutAfterStall(t *testing.T) {
	t.Parallel()
	silent := modeltest.Reply{Handler: func(_ http.ResponseWriter, r *http.Request) { waitForDisconnect(r) }}
	server := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return silent })
	s := openSession(t, newSetup(t, server.Use(modeltest.Chat, `"idleTimeoutSeconds": 0.01`)))
	check.Equal(t, "code", s.expectFailure(model.Transient, "no data arrived for 50ms").Code, node.Timeout)
	s.expectFailure(model.Transient, "no data arrived for 100ms")
}

func TestStream_EndsWithItsContext(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		ctx, cancel := context.WithCancel(t.Context())
		server := modeltest.Sequence(t, modeltest.Reply{Text: "Half", BeforeStop: waitForDisconnect}).Use(api, "")
		err := openSession(t, newSetup(t, server)).Generate(ctx, &model.Turn{}, func(int, string) { cancel() })
		check.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	})
}

func TestStream_ReusesConnection(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		server := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
			return modeltest.Reply{Calls: []modeltest.Call{{findTool.Name, `{}`}}, BeforeStop: func(*http.Request) { time.Sleep(time.Millisecond) }}
		}).Use(api, "")
		s, connections := openSession(t, newSetup(t, server)), map[string]bool{}
		for range 30 {
			s.runTurn()
			connections[server.Last().RemoteAddr] = true
		}
		if len(connections) > 15 {
			t.Errorf("30 turns used %d connections", len(connections))
		}
	})
}

func TestStream_AcceptsPlainJSON(t *testing.T) {
	for api, body := range map[modeltest.API]string{
		modeltest.Chat:      `{"choices":[{"message":{"content":"Whole."}}]}`,
		modeltest.Responses: `{"error":null,"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"Whole."}]}]}`,
		modeltest.Messages:  `{"stop_reason":"end_turn","content":[{"type":"text","text":"Whole."}]}`,
	} {
		for _, contentType := range []string{"application/json", "text/event-stream"} {
			server := modeltest.Sequence(t, modeltest.Raw(http.StatusOK, "\n \n"+body, "Content-Type", contentType)).Use(api, "")
			check.Equal(t, string(api), openSession(t, newSetup(t, server)).runTurn().Reply.Text, "Whole.")
		}
	}
}

func newChatStream(deltas ...string) modeltest.Reply {
	var events []string
	for _, delta := range deltas {
		events = append(events, `{"choices":[{"delta":`+delta+`}]}`)
	}
	return modeltest.Events(append(events, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]")...)
}

func TestChat_AssemblesCallsOfCompatibleServers(t *testing.T) {
	wrapCalls := func(calls ...string) modeltest.Reply {
		for i, call := range calls {
			calls[i] = `{"tool_calls":[` + call + `]}`
		}
		return newChatStream(calls...)
	}
	const wholeCall = `{"index":0,"id":"x","function":{"name":"a","arguments":"{\"n\":1}"}}`
	for _, tt := range []struct {
		name     string
		reply    modeltest.Reply
		expected string
	}{
		{"no index", wrapCalls(`{"id":"x","function":{"name":"a","arguments":"{\"n\""}}`, `{"function":{"arguments":":1}"}}`, `{"id":"y","function":{"name":"b","arguments":"{}"}}`), `a {"n":1}; b {}`},
		{"index 0 for all", wrapCalls(wholeCall, `{"index":0,"id":"y","function":{"name":"a","arguments":"{\"n\":1}"}}`), `a {"n":1}; a {"n":1}`},
		{"no ids", wrapCalls(`{"function":{"name":"a","arguments":"{}"}},{"id":"","function":{"name":"b","arguments":""}}`), "a {}; b "},
		{"interleaved", wrapCalls(`{"index":1,"id":"x","function":{"name":"a","arguments":"{"}}`, `{"index":2,"id":"y","function":{"name":"b","arguments":"{}"}}`, `{"index":1,"function":{"arguments":"}"}}`), "a {}; b {}"},
		{"name in every delta", wrapCalls(`{"index":0,"id":"x","function":{"name":"a","arguments":"{"}}`, `{"index":0,"id":"x","function":{"name":"a","arguments":"}"}}`), "a {}"},
		{"call repeated at the end", wrapCalls(wholeCall, wholeCall), `a {"n":1}`},
		{"arguments as an object", wrapCalls(`{"id":1,"function":{"name":"a","arguments":{"n":4611686018427387905}}}`), `a {"n":4611686018427387905}`},
		{"arguments that are not JSON", wrapCalls(`{"id":"x","function":{"name":"a","arguments":"{\"n\": oops"}}`), `a {"n": oops`},
		{"surrogate pair in two deltas", wrapCalls(`{"id":"x","function":{"name":"a","arguments":"\"\ud83d"}}`, `{"function":{"arguments":"\ude00\""}}`), `a "😀"`},
		{"plain, one id for all", newCompletionReply("stop", `{"tool_calls":[{"id":"0","function":{"name":"a.b"}},null,{"id":"0"}]}`), "a.b ;  "},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := openSession(t, newSetup(t, modeltest.Sequence(t, tt.reply, tt.reply)))
			check.Equal(t, "calls", formatCalls(s.runTurn().Reply), tt.expected)
			s.runTurn() // the same ids again
			s.runTurn()
		})
	}
}

func TestChat_SendsBackStreamedSignatures(t *testing.T) {
	const signature = `{"google":{"thought_signature":"c2ln"}}`
	server := modeltest.Sequence(t, newChatStream(
		`{"role":"assistant","channel":"analysis","reasoning_details":[{"type":"reasoning.text","index":0,"text":"First, "}]}`,
		`{"role":"assistant","reasoning_details":[{"type":"reasoning.text","index":0,"text":"find.","signature":"c2ln"},{"type":"reasoning.encrypted","index":0,"data":"eA=="}]}`,
		`{"content":[{"type":"text","text":"Look"}]}`, `{"content":"ing."}`,
		`{"tool_calls":[{"id":"x","function":{"name":"a","arguments":"{}"}}]}`, `{"tool_calls":[{"extra_content":`+signature+`}]}`,
	))
	s := openSession(t, newSetup(t, server))
	s.runTurn()
	s.runTurn()
	assertBody(t, server.Last(), map[string]string{
		"messages.1.role": `"assistant"`, "messages.1.content": `"Looking."`, "messages.1.channel": "", "messages.1.tool_calls.0.extra_content": signature,
		"messages.1.reasoning_details": `[{"type":"reasoning.text","index":0,"text":"First, find.","signature":"c2ln"},{"type":"reasoning.encrypted","index":0,"data":"eA=="}]`,
	})
}

func TestChat_StopsStreamingIfStreamsLackStopReason(t *testing.T) {
	t.Parallel()
	server := modeltest.Sequence(t, modeltest.Events(`{"choices":[{"delta":{"content":"Half"}}]}`, "[DONE]"))
	check.Equal(t, "reply", openSession(t, newSetup(t, server)).runTurn().Reply.Text, "done")
	assertBody(t, server.Last(), map[string]string{"stream": "false", "stream_options": ""})
}

func TestChat_CountsReasoningOutsideCompletionTokens(t *testing.T) {
	server := modeltest.Sequence(t, modeltest.Raw(http.StatusOK, `{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":42,"prompt_cache_hit_tokens":8}}`))
	check.Equal(t, "usage", openSession(t, newSetup(t, server)).runTurn().SumUsage(), model.Usage{InputTokens: 10, OutputTokens: 32, CachedInputTokens: 8, ReasoningTokens: 30})
}

func TestAnthropic_PassesOnMalformedInput(t *testing.T) {
	server := modeltest.Sequence(t, newCallReply(`{"id": oops`)).Use(modeltest.Messages, "")
	s := openSession(t, newSetup(t, server))
	check.Equal(t, "calls", formatCalls(s.runTurn().Reply), `desk__find {"id": oops`)
	s.runTurn()
}

// FuzzStream checks that whatever is accepted as a reply can be stored and sent back.
func FuzzStream(f *testing.F) {
	f.Add(uint8(0), `{"choices":[{"message":{"content":[{"type":"text","text":"a"}],"tool_calls":[{"id":"x","function":{"name":"a","arguments":"{}"}}]}}]}`)
	f.Add(uint8(0), `{"choices":[{"message":{"content":"cut \ud83d"}}]}`)
	f.Add(uint8(0), `{"choices":[{"message":{"content":"a","content":"b"}}]}`)
	f.Add(uint8(0), `data: {"choices":[{"finish_reason":"stop","delta":{"x":[1],"tool_calls":[{"index":0,"function":{"name":"a","arguments":"{}"}}]}}]}`)
	f.Add(uint8(1), `data: {"type":"response.completed","response":{"output":[{"type":"function_call","name":"a"}]}}`)
	f.Add(uint8(2), `data: {"type":"content_block_start","content_block":{"type":"tool_use","name":"a"}}`+"\n\n"+`data: {"type":"message_delta","delta":{"stop_reason":"tool_use"}}`)
	f.Fuzz(func(t *testing.T, apiIndex uint8, body string) {
		server := modeltest.Sequence(t, modeltest.Raw(http.StatusOK, body)).Use(modeltest.APIs[int(apiIndex)%len(modeltest.APIs)], "")
		s := openSession(t, newSetup(t, server))
		if turn, err := s.tryTurn(); err == nil {
			openSession(t, newSetup(t, server), s.transcript[0], model.Message{Reply: turn.Reply}, model.Message{User: "Next."}).runTurn()
		}
	})
}
