package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestRun_UsesOneSessionForEachBlock(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, findTool, saveTool)
	f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
	nodes := fmt.Sprintf(`{id: desk, type: mcp-tool, params: {url: %q}}, {id: write, type: mcp-call, tools: [desk], needs: [read0], params: {tool: save}},
		{id: last, type: mcp-call, tools: [desk], needs: [write], params: {tool: find}}`, server.URL)
	for i := range 20 {
		nodes += fmt.Sprintf(`, {id: read%d, type: mcp-call, tools: [desk], params: {tool: find}}`, i)
	}
	f.applyWorkflow(`{name: work, nodes: [` + nodes + `]}`)
	waiting := f.runWorkflow(admin, "")
	proctest.WaitUntil(t, "the waiting run closes its session", func() bool { return server.SessionCount() == 0 })
	assertReport(t, f.approveAndWait(waiting), runstore.Succeeded)
	callCounts := map[string]int{}
	for _, call := range server.Calls() {
		callCounts[call.Session]++
	}
	check.Equal(t, "calls in each session", fmt.Sprint(slices.Sorted(maps.Values(callCounts))), "[2 20]")
	proctest.WaitUntil(t, "the finished run closes its session", func() bool { return server.SessionCount() == 0 })
}

func TestConversation_WaitsForInFlightWriteOfCancelledRun(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		unblocked, unblock := context.WithCancel(ctx)
		server := mcptest.Start(t, mcptest.Tool{Name: "save", Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
			<-unblocked.Done()
			return mcptest.NewTextResult("saved")
		}})
		model := modeltest.Sequence(t, saveCallReply, modeltest.Reply{Text: "done"})
		f.applyWorkflow(model.Workflow(server.URL, ""))
		request := engine.Request{Workflow: "work", Conversation: "c", Environment: "development", Input: json.RawMessage(`{"task":"Save."}`)}
		first := check.Must(f.Engine.StartRun(ctx, admin, request))
		proctest.WaitUntil(t, "the write is in flight", func() bool { return len(server.Calls()) == 1 })
		check.Must(f.Engine.CancelRun(ctx, admin, first.ID))
		second := check.Must(f.Engine.StartRun(ctx, admin, request))
		proctest.WaitUntil(t, "the second run connects", func() bool { return server.SessionCount() == 2 })
		time.AfterFunc(200*time.Millisecond, unblock) // the write's latency
		assertReport(t, f.waitForRun(second.ID), runstore.Succeeded)
		check.Equal(t, "result in the next prompt", model.Last().Results[0], "saved")
	})
}

func TestConversation_IncludesCallsOfCancelledRun(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		f, server := startFixture(t, app.Config{}), mcptest.Start(t, saveTool)
		model := modeltest.Sequence(t,
			modeltest.Calls(modeltest.Call{"desk__save", `{"n":1}`}), modeltest.Calls(modeltest.Call{"desk__save", `{"n":2}`}), modeltest.Reply{Text: "done"},
		).Use(api, "")
		f.applyWorkflow(model.Workflow(server.URL, ""))
		sendMessage := func(task string) runstore.Report {
			request := engine.Request{Workflow: "work", Conversation: "c", Input: json.RawMessage(`{"task":"` + task + `"}`)}
			return f.waitForRun(check.Must(f.Engine.StartRun(t.Context(), admin, request)).ID)
		}
		waiting := f.approveAndWait(sendMessage("Save both."))
		check.Must(f.Engine.CancelRun(t.Context(), admin, waiting.ID))
		assertReport(t, sendMessage("What happened?"), runstore.Succeeded)
		check.Contains(t, model.Last().Body, "Save both.")
		results := model.Last().Results
		check.Equal(t, "number of results", len(results), 2)
		check.Contains(t, results[0], `save got {"n":1}`)
		check.Contains(t, results[1], "cancelled before it was sent")
	})
}
