package providers_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/node"
)

func TestGenerate_ClassifiesTransientErrors(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		for _, tt := range []struct {
			reply      modeltest.Reply
			cause      string
			retryAfter time.Duration
		}{
			{modeltest.Raw(503, `<html>Down</html>`), "HTTP 503 Service Unavailable: <html>Down", 0},
			{modeltest.Raw(529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), "HTTP 529: Overloaded", 0},
			{modeltest.Raw(429, ``, "Retry-After", "7"), "HTTP 429", 7 * time.Second},
			{modeltest.Raw(429, ``, "Retry-After", "7", "Retry-After-Ms", "6500"), "HTTP 429", 6500 * time.Millisecond},
			{modeltest.Raw(429, ``, "Retry-After", "NaN"), "HTTP 429", 0},
			{modeltest.Raw(429, `[{"error":{"message":"You exceeded your current quota.","details":[{"violations":[{"quotaId":"RequestsPerMinute"}]},{"retryDelay": "8s"}]}}]`), "current quota", 8 * time.Second},
			{newErrorReply(429, "Rate limit reached. Please try again in 1m2.5s."), "Rate limit", 62500 * time.Millisecond},
			{newErrorReply(429, "Please retry after 6 seconds."), "retry after", 6 * time.Second},
			{modeltest.Raw(200, `{"error":{"code":502}}`), "in place of a reply", 0},
			{modeltest.Events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), "Overloaded", 0},
			{modeltest.Events(`{"type":"error","code":"server_error","message":"Try later."}`), "Try later.", 0},
			{modeltest.Events(`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Try again in 250ms."}}}`), "Try again", 250 * time.Millisecond},
			{modeltest.Reply{Handler: func(_ http.ResponseWriter, r *http.Request) { abortResponse(r) }}, "no response", 0},
		} {
			server := modeltest.Sequence(t, tt.reply).Use(api, "")
			setup := newSetup(t, server)
			setup.Config.Name += t.Name() + tt.cause + tt.retryAfter.String() // a reused port must not share a paused limiter
			failure := openSession(t, setup).expectFailure(model.Transient, tt.cause, "stand-in", node.Origin(server.URL))
			check.Equal(t, tt.cause, failure.RetryAfter, tt.retryAfter)
			check.Equal(t, "requests", len(server.Requests()), 1)
		}
	})
}

func TestGenerate_FailsAtOnceWithRemedy(t *testing.T) {
	t.Parallel()
	writeEndlessBody := func(w http.ResponseWriter, _ *http.Request) {
		for chunk := []byte(strings.Repeat("[", 1<<20)); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}
	for _, tt := range []struct {
		api      modeltest.API
		reply    modeltest.Reply
		code     node.Code
		expected string
	}{
		{modeltest.Chat, newErrorReply(401, "Incorrect API key."), node.AuthFailed, `check the key in connection "mine"`},
		{modeltest.Chat, modeltest.Raw(400, `[{"error":{"message":"Please pass a valid API key"}}]`), node.AuthFailed, "check the key"},
		{modeltest.Responses, modeltest.Raw(429, `{"error":{"code":"insufficient_quota"}}`), "", "add credit"},
		{modeltest.Responses, modeltest.Events(`{"type":"error","error":{"type":"insufficient_quota"}}`), "", "add credit"},
		{modeltest.Messages, modeltest.Raw(429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`), "", "add credit"},
		{modeltest.Chat, modeltest.Raw(429, `{"error":{"details":[{"violations":[{"quotaId": "GenerateRequestsPerDayPerProject"}]},{"retryDelay":"8s"}]}}`), "", "add credit"},
		{modeltest.Chat, newErrorReply(402, "Pay."), "", "add credit"},
		{modeltest.Chat, newErrorReply(429, "Request too large for this model on tokens per min."), "", "offer fewer tools"},
		{modeltest.Chat, modeltest.Raw(400, `{"error":{"type":"exceed_context_size_error"}}`), "", "context window"},
		{modeltest.Responses, modeltest.Events(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}`), "", "context window"},
		{modeltest.Messages, newErrorReply(400, "prompt is too long: 9 tokens > 8 maximum"), "", "context window"},
		{modeltest.Messages, modeltest.Reply{Text: "Half", StopReason: "model_context_window_exceeded"}, "", "context window"},
		{modeltest.Chat, newErrorReply(400, "Bad."), "", "HTTP 400 Bad Request: Bad.; check the agent's model params"},
		{modeltest.Chat, newErrorReply(500, "tools param requires --jinja flag"), "", "--jinja"},
		{modeltest.Chat, modeltest.Raw(404, `404 page not found`), "", "check model.name and baseUrl"},
		{modeltest.Chat, modeltest.Raw(200, `<html>Sign in</html>`), "", "not JSON"},
		{modeltest.Messages, newCompletionReply("stop", `{"content":"Hello."}`), "", "check model.provider"},
		{modeltest.Chat, newCompletionReply("stop", `{"refusal":"I will not.\u001b[2J"}`), "", "refused to answer: I will not. [2J"},
		{modeltest.Chat, modeltest.Reply{Text: "Half", StopReason: "content_filter"}, "", "content filter"},
		{modeltest.Responses, modeltest.Raw(200, `{"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`), "", "refused to answer: No."},
		{modeltest.Messages, modeltest.Reply{StopReason: "refusal"}, "", "refused to answer"},
		{modeltest.Chat, newCompletionReply("tool_calls", `{"tool_calls":[{}`+strings.Repeat(",{}", 1000)+`]}`), "", "the limit is 1000"},
		{modeltest.Chat, modeltest.Reply{Handler: writeEndlessBody}, node.ResultTooLarge, "longer than 32 MiB"},
	} {
		server := modeltest.Sequence(t, tt.reply).Use(tt.api, "")
		failure := openSession(t, addConnection(newSetup(t, server))).expectFailure(model.Permanent, tt.expected)
		check.Equal(t, tt.expected+": code", failure.Code, tt.code)
		check.Equal(t, tt.expected+": requests", len(server.Requests()), 1)
	}
}

func TestGenerate_DistinguishesWrongURLFromOutage(t *testing.T) {
	// Separate servers, because a pooled connection to a stopped server can fail after the dial.
	usedServer, unusedServer := modeltest.Sequence(t), modeltest.Sequence(t)
	used, unused := newSetup(t, usedServer), newSetup(t, unusedServer)
	unused.Config.Name = t.Name()
	openSession(t, used).runTurn()
	usedServer.Stop()
	unusedServer.Stop()
	openSession(t, unused).expectFailure(model.Unreachable, "that the server is running")
	openSession(t, used).expectFailure(model.Transient, "that the server is running")
}

func TestGenerate_PausesOtherConversationsOfEndpoint(t *testing.T) {
	server := modeltest.Sequence(t, modeltest.Raw(429, `{"error":"Slow down."}`, "Retry-After", "30"))
	setup := newSetup(t, server)
	setup.Config.Name = t.Name()
	openSession(t, setup).expectFailure(model.Transient)
	if delay := openSession(t, setup).expectFailure(model.Transient, "Slow down.").RetryAfter; delay <= 0 || delay > 30*time.Second {
		t.Errorf("the second conversation waits %v", delay)
	}
	check.Equal(t, "requests", len(server.Requests()), 1)
	openSession(t, addConnection(setup)).runTurn() // another key has its own limit
}
