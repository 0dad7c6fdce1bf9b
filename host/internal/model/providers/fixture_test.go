// Package providers_test tests every provider through a conversation, against a stand-in that enforces each API's rules.
package providers_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/providers"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/node"
)

const testKey = "not-a-real-key-123456"

var findTool = model.Tool{Name: "desk__find", Description: "Finds <tickets>.", InputSchema: []byte(`{"type":"object","properties":{"id":{"type":"integer"}}}`)}

func decodeConfig(tb testing.TB, params string) (config model.Config) {
	tb.Helper()
	if err := model.Fields.Decode([]byte(params), &config).Err(); err != nil {
		tb.Fatal(err)
	}
	return config
}

// newSetup returns the setup of an agent with one tool, for server's current Params.
func newSetup(tb testing.TB, server *modeltest.Model) model.Setup {
	tb.Helper()
	return model.Setup{Config: decodeConfig(tb, server.Params), Network: node.Network{Private: true}, Tools: []model.Tool{findTool}}
}

func addConnection(setup model.Setup) model.Setup {
	setup.Config.Connection = "mine"
	setup.Credential = node.Credential{Origins: []string{node.Origin(setup.Config.BaseURL)}, Headers: map[string]string{"Authorization": "Bearer " + testKey}, Secrets: []string{testKey}}
	return setup
}

// session is a conversation and what a user has seen of it.
type session struct {
	*model.Conversation
	tb         testing.TB
	transcript []model.Message
	// text is the streamed text of the latest turn, and fragments are all that were ever received.
	text      string
	fragments []string
	onText    func()
}

// openSession starts a conversation with transcript as it is read back from storage, or else with one user message.
func openSession(tb testing.TB, setup model.Setup, transcript ...model.Message) *session {
	tb.Helper()
	provider, err := providers.New(setup)
	if err != nil {
		tb.Fatal(err)
	}
	restored := []model.Message{{User: "Hello."}}
	if transcript != nil {
		stored, _ := json.Marshal(transcript)
		restored = nil
		if err := json.Unmarshal(stored, &restored); err != nil {
			tb.Fatal(err)
		}
	}
	s := &session{Conversation: model.NewConversation(provider, setup.Config), tb: tb}
	s.appendMessages(restored...)
	return s
}

func (s *session) appendMessages(messages ...model.Message) {
	s.transcript = append(s.transcript, messages...)
	s.Append(messages...)
}

func (s *session) tryTurn() (turn model.Turn, err error) {
	s.text = ""
	err = s.Generate(s.tb.Context(), &turn, func(offset int, text string) {
		if s.text, s.fragments = s.text[:offset]+text, append(s.fragments, text); s.onText != nil {
			s.onText()
		}
	})
	return turn, err
}

// runTurn generates a turn and appends it, with content as the result of each call.
func (s *session) runTurn(content ...node.Part) model.Turn {
	s.tb.Helper()
	turn, err := s.tryTurn()
	if err != nil {
		s.tb.Fatal(err)
	}
	check.Equal(s.tb, "streamed text", s.text, turn.Reply.Text)
	s.appendMessages(append(turn.Corrections, model.Message{Reply: turn.Reply})...)
	var results []model.Result
	for _, call := range turn.Reply.Calls {
		results = append(results, model.Result{CallID: call.ID, Result: node.Result{Content: content}})
	}
	if results != nil {
		s.appendMessages(model.Message{Results: results})
	}
	return turn
}

// expectFailure generates a turn that must fail with kind and a message that has each of parts.
func (s *session) expectFailure(kind model.ErrorKind, parts ...string) model.Error {
	s.tb.Helper()
	turn, err := s.tryTurn()
	failure, ok := errors.AsType[*model.Error](err)
	if !ok || failure.Kind != kind || turn.Reply != nil || s.text != "" {
		s.tb.Fatalf("got the reply %+v, the text %q and the error %#v, expected an error of kind %d", turn.Reply, s.text, err, kind)
	}
	check.Contains(s.tb, failure.Message, parts...)
	return *failure
}

// assertBody compares the JSON at each path of a request. "" stands for a missing key.
func assertBody(tb testing.TB, request modeltest.Request, expected map[string]string) {
	tb.Helper()
	for path, value := range expected {
		check.Equal(tb, path, request.Get(path).Raw, value)
	}
}

func newCallReply(arguments string) modeltest.Reply {
	return modeltest.Calls(modeltest.Call{findTool.Name, arguments})
}

func newErrorReply(status int, message string) modeltest.Reply {
	return modeltest.Raw(status, fmt.Sprintf(`{"error":{"message":%q}}`, message))
}

func newCompletionReply(reason, message string) modeltest.Reply {
	return modeltest.Raw(http.StatusOK, fmt.Sprintf(`{"choices":[{"finish_reason":%q,"message":%s}]}`, reason, message))
}

func abortResponse(*http.Request) { panic(http.ErrAbortHandler) }

func waitForDisconnect(r *http.Request) { <-r.Context().Done() }

func formatCalls(reply *model.Reply) string {
	var calls []string
	for _, call := range reply.Calls {
		calls = append(calls, call.Name+" "+call.Arguments)
	}
	return strings.Join(calls, "; ")
}
