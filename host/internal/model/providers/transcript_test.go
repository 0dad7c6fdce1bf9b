package providers_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/node"
)

const largeArguments = `{"id":4611686018427387905,"a":1.50,"html":"<b>"}`

func assertNoViolation(t *testing.T, server *modeltest.Model) {
	t.Helper()
	for _, request := range server.Requests() {
		if request.Violation != nil {
			t.Errorf("request %d was rejected: %v", request.Index, request.Violation)
		}
	}
}

func extendsPrefix(later, earlier modeltest.Request) bool {
	return strings.HasPrefix(later.Body, strings.TrimSuffix(earlier.Body, "]}"))
}

func TestGenerate_KeepsReasoningAndPrefixAcrossRestart(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		reply := modeltest.Reply{Text: "Looking for 🖨 <x>.", Calls: []modeltest.Call{{findTool.Name, largeArguments}, {findTool.Name, `{}`}}}
		server := modeltest.Script(t, reply, reply).Use(api, "")
		live := openSession(t, newSetup(t, server))
		turn := live.runTurn(node.Part{Type: node.TextPart, Text: "Open & <urgent>."})
		check.Equal(t, "text", turn.Reply.Text, reply.Text)
		check.Equal(t, "calls", formatCalls(turn.Reply), "desk__find "+largeArguments+"; desk__find {}")
		check.Equal(t, "usage", turn.SumUsage(), model.Usage{InputTokens: 10, OutputTokens: 3, CachedInputTokens: 4, ReasoningTokens: 2})
		live.runTurn()
		restarted := openSession(t, newSetup(t, server), live.transcript...)
		live.runTurn()
		restarted.runTurn()

		requests := server.Requests()
		check.Equal(t, "request after the restart", requests[3].Body, requests[2].Body)
		check.Equal(t, "reasoning sent back", requests[3].ReasoningCount, 2)
		check.Equal(t, "stable prefix", extendsPrefix(requests[1], requests[0]) && extendsPrefix(requests[2], requests[1]), true)
		assertNoViolation(t, server)
	})
}

func TestGenerate_ContinuesTranscriptOfAnotherAPI(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		server := modeltest.Script(t, newCallReply(largeArguments)).Use(api, "")
		first := openSession(t, newSetup(t, server))
		first.runTurn(node.Part{Type: node.TextPart, Text: "Open."})
		for _, next := range modeltest.APIs {
			openSession(t, newSetup(t, server.Use(next, "")), first.transcript...).runTurn()
			check.Contains(t, server.Last().Body, "4611686018427387905", "Open.")
		}
		assertNoViolation(t, server)
	})
}

func TestGenerate_CompletesTranscriptOfFailedRun(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		server := modeltest.Sequence(t).Use(api, "")
		openCall := model.Message{Reply: &model.Reply{Calls: []model.Call{{ID: "a:1", Name: "multi.parallel", Arguments: "{oops"}}}}
		openSession(t, newSetup(t, server), model.Message{User: "Unanswered."}, model.Message{User: "Again."}, openCall, model.Message{User: "Stop."}).runTurn()
		check.Contains(t, server.Last().Results, "No result was recorded")
	})
}

func TestAnthropic_DropsOnlyStaleThinkingWhenToolsChange(t *testing.T) {
	server := modeltest.Script(t, newCallReply(`{}`)).Use(modeltest.Messages, "")
	first := openSession(t, newSetup(t, server))
	first.runTurn()
	first.runTurn()

	changed := newSetup(t, server)
	changed.Tools = append(changed.Tools, model.Tool{Name: "desk__added", InputSchema: []byte(`{}`)})
	second := openSession(t, changed, append(first.transcript, model.Message{User: "Next."})...)
	second.runTurn()
	check.Equal(t, "thinking after the change", server.Last().ReasoningCount, 0)
	openSession(t, changed, second.transcript...).runTurn()
	check.Equal(t, "thinking made since the change", server.Last().ReasoningCount, 1)
	assertNoViolation(t, server)
}

func TestGenerate_ResendsWithoutReasoningThatServerRejects(t *testing.T) {
	for api, message := range map[modeltest.API]string{
		modeltest.Messages:  "messages.1.content.0: Invalid `signature` in `thinking` block.",
		modeltest.Responses: "The encrypted content for item rs_1 could not be verified.",
	} {
		server := modeltest.Sequence(t, newCallReply(`{}`), newErrorReply(http.StatusBadRequest, message), newCallReply(`{}`)).Use(api, "")
		s := openSession(t, newSetup(t, server))
		s.runTurn()
		s.runTurn()
		check.Equal(t, "reasoning in the repeated request", server.Last().ReasoningCount, 0)
		s.runTurn()
		check.Equal(t, "later reasoning", server.Last().ReasoningCount, 1)
		assertNoViolation(t, server)
	}
}

func newImagePart(t *testing.T, width int, mimeType string) node.Part {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
		t.Fatal(err)
	}
	return node.Part{Type: node.ImagePart, MIMEType: mimeType, Data: base64.StdEncoding.EncodeToString(data.Bytes())}
}

func TestGenerate_SendsOnlyValidImages(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		server := modeltest.Script(t, newCallReply(`{}`))
		mislabelled, oversized := newImagePart(t, 2, "image/jpeg"), newImagePart(t, 9000, "image/png")
		corrupt := node.Part{Type: node.ImagePart, MIMEType: "image/png", Data: "bm90IGFuIGltYWdl"}
		for params, expectedPlaceholders := range map[string]int{"": 2, `"textOnly": true`: 3} {
			s := openSession(t, newSetup(t, server.Use(api, params)))
			s.runTurn(mislabelled, oversized, corrupt)
			s.runTurn()
			body := server.Last().Body
			check.Equal(t, "placeholders", strings.Count(body, "not shown"), expectedPlaceholders)
			check.Equal(t, "image sent as PNG", strings.Contains(body, mislabelled.Data) && !strings.Contains(body, "image/jpeg"), params == "")
		}
	})
}

func TestGenerate_EvictsImagesInBatchesPastTwenty(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		server := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return newCallReply(`{}`) }).Use(api, "")
		s := openSession(t, newSetup(t, server))
		for width := range 26 {
			s.runTurn(newImagePart(t, width+1, "image/png"))
		}
		var imageCounts, prefixChanges []int
		requests := server.Requests()
		for i, request := range requests[1:] {
			if imageCounts = append(imageCounts, strings.Count(request.Body, "iVBOR")); !extendsPrefix(request, requests[i]) {
				prefixChanges = append(prefixChanges, i+1)
			}
		}
		check.Equal(t, "images from the 19th on", fmt.Sprint(imageCounts[18:]), "[19 20 10 11 12 13 14]")
		check.Equal(t, "images that changed the prefix", fmt.Sprint(prefixChanges), "[21]")
		check.Contains(t, server.Last().Body, newImagePart(t, 25, "").Data)
		assertNoViolation(t, server)
	})
}

func TestScript_ContinuesAfterRestart(t *testing.T) {
	setup := model.Setup{Config: decodeConfig(t, `{"provider":"script","turns":[
		{"say":"Looking.","calls":[{"tool":"get","arguments":{"id":4611686018427387905}},{"tool":"get","arguments":"{oops"},{"tool":"list"}]},
		{"say":{"n":1}}]}`)}
	first := openSession(t, setup)
	check.Equal(t, "calls", formatCalls(first.runTurn().Reply), `get {"id":4611686018427387905}; get {oops; list `)
	restarted := openSession(t, setup, first.transcript...)
	check.Equal(t, "second turn", restarted.runTurn().Reply.Text, `{"n":1}`)
	restarted.appendMessages(model.Message{User: "More."})
	restarted.expectFailure(model.Permanent, "no turn 3", "not a model")
}
