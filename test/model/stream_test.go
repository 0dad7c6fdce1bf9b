//go:build model && unix

package model_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestServe_StreamsTurnTextInSeveralEvents(t *testing.T) {
	forEachAPI(t, func(t *testing.T, f fixture) {
		f.Run(exitSucceeded, "workflow", "apply", f.WriteFile("question.yaml",
			`{name: question, nodes: [{id: assistant, type: agent, params: {prompt: "What is the capital of France?", model: `+f.modelParams+`}}]}`))
		token, server := f.CreateAdminToken(), f.Serve()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		sendRequest := func(method, path, body string, expectedStatus int) gjson.Result {
			t.Helper()
			status, response, err := server.SendRequest(ctx, method, "/api/v1"+path, token, body)
			if err != nil || status != expectedStatus {
				t.Fatalf("%s %s: status %d, expected %d; error: %v\n%s", method, path, status, expectedStatus, err, response.Raw)
			}
			return response
		}

		run := sendRequest(http.MethodPost, "/workflows/question/runs", "{}", http.StatusAccepted)
		runPath := "/runs/" + run.Get("id").Str
		stream := sendRequest(http.MethodGet, runPath+"/events", "", http.StatusOK).Raw
		timeline := sendRequest(http.MethodGet, runPath+"/timeline", "", http.StatusOK)
		if timeline.Get("status").Str != "succeeded" {
			t.Fatalf(`timeline = %s, expected status "succeeded"`, timeline.Raw)
		}

		turnStep := timeline.Get(`steps.#(kind=="turn")`)
		chunks := collectTextChunks(stream, turnStep)
		if len(chunks) < 3 {
			t.Errorf("text arrived in %d events, expected at least 3:\n%s", len(chunks), stream)
		}
		if actual, expected := strings.Join(chunks, ""), turnStep.Get("text").Str; actual != expected {
			t.Errorf("concatenated text events = %q, expected the turn step's text %q", actual, expected)
		}
	})
}

// collectTextChunks returns the text of each "text" event for step, starting at the last event with offset 0.
func collectTextChunks(stream string, step gjson.Result) (chunks []string) {
	for event := range strings.SplitSeq(stream, "\n\n") {
		fields := map[string]string{}
		for line := range strings.Lines(event) {
			name, value, _ := strings.Cut(line, ":")
			fields[name] = strings.TrimSpace(value)
		}
		data := gjson.Parse(fields["data"])
		if fields["event"] != "text" || data.Get("node").Str != step.Get("node").Str || data.Get("turn").Int() != step.Get("turn").Int() {
			continue
		}
		if data.Get("offset").Int() == 0 {
			chunks = nil
		}
		chunks = append(chunks, data.Get("text").Str)
	}
	return chunks
}
