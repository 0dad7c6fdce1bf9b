package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestLargeResult_IsStoredOnceAndSurvivesReplay(t *testing.T) {
	text := strings.Repeat("0123456789", 50_000) + "end"
	forEachBackend(t, func(t *testing.T, f fixture) {
		server := mcptest.Start(t, saveTool, mcptest.Tool{Name: "find", ReadOnly: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
			return mcptest.NewTextResult(text)
		}})
		f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
		f.applyWorkflow(fmt.Sprintf(`{name: work, nodes: [{id: desk, type: mcp-tool, params: {url: %q}},
			{id: first, type: mcp-call, tools: [desk], params: {tool: find}},
			{id: write, type: mcp-call, needs: [first], tools: [desk], params: {tool: save, arguments: {suffix: "{{ nodes.first.text[-4:] }}"}}},
			{id: last, type: mcp-call, needs: [write], tools: [desk], params: {tool: find, arguments: {length: "{{ len(nodes.first.content[0].text) }}"}}}]}`, server.URL))
		waiting := f.runWorkflow(admin, "")
		proctest.WaitUntil(t, "the run to be released", func() bool { load := f.Engine.GetLoad(); return load.Active+load.Idle == 0 })
		report := f.approveAndWait(waiting)
		assertReport(t, report, runstore.Succeeded, `{"suffix":"9end"}`, `{"length":500003}`)
		check.Equal(t, "calls that the server received", len(server.Calls()), 3)

		timeline := string(check.Must(json.Marshal(check.Must(f.Runs.GetTimeline(t.Context(), admin, report.ID, 0)))))
		for _, path := range []string{"output.text", "output.content.0.text", "calls.0.whole.content.0.text", `steps.#(kind=="output").output.text`} {
			check.Equal(t, path+" equals the result", gjson.Get(timeline, path).Str == text, true)
		}
		truncated := report.Calls[0].Result.Content[0].Text
		check.Equal(t, "the truncated result is a prefix", len(truncated) > 60_000 && strings.HasPrefix(text, truncated), true)
		update := check.Must(f.Runs.GetTimeline(t.Context(), admin, report.ID, report.Revision))
		check.Equal(t, "the output of an update without calls equals the result", gjson.GetBytes(update.Output, "text").Str == text, true)

		checkpoints := "operation_outputs"
		if f.DB.Shared() {
			checkpoints = "dbos." + checkpoints
		}
		storedBytes := check.Must(database.QueryAll(t.Context(), f.DB, database.Value[int], `SELECT (SELECT SUM(length(result)) FROM calls) +
			(SELECT SUM(length(body)) FROM steps) + (SELECT SUM(length(output)) FROM run_data) + (SELECT SUM(length(output)) FROM `+checkpoints+`)`))[0]
		if maxBytes := 2*len(text) + 20_000; storedBytes > maxBytes {
			t.Errorf("got %d stored bytes for two results, expected at most %d", storedBytes, maxBytes)
		}
	})
}
