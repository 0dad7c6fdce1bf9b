package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/apperror/apperrortest"
	"github.com/mcpblock/mcpblock/host/internal/capacity"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// startBlockingServer returns a server whose tool "find" blocks until unblock is called.
func startBlockingServer(t *testing.T) (server *mcptest.Server, unblock func()) {
	unblocked, unblock := context.WithCancel(t.Context())
	return mcptest.Start(t, mcptest.Tool{Name: "find", ReadOnly: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		<-unblocked.Done()
		return mcptest.NewTextResult("found")
	}}), unblock
}

func (f fixture) applyCallWorkflow(name, url, tool string) {
	f.applyWorkflow(fmt.Sprintf(`{name: %s, nodes: [{id: desk, type: mcp-tool, params: {url: %q}}, {id: call, type: mcp-call, tools: [desk], params: {tool: %s}}]}`, name, url, tool))
}

// largeInput has the weight of 128 runs, so that three runs of a workflow use up its share.
var largeInput = json.RawMessage(`"` + strings.Repeat("x", engine.MaxInputBytes-2) + `"`)

func TestQueue_StoresRunsBeyondCapacityForAnyHost(t *testing.T) {
	forEachBackend(t, func(t *testing.T, first fixture) {
		first.stopServing()
		first.config.MaxQueuedRuns = 3
		f := startFixture(t, first.config)
		hung, unblock := startBlockingServer(t)
		f.applyCallWorkflow("hung", hung.URL, "find")
		f.applyCallWorkflow("work", mcptest.Start(t, saveTool).URL, "save")
		startHungRun := func(key string, input json.RawMessage) (engine.RunHandle, error) {
			return f.Engine.StartRun(t.Context(), admin, engine.Request{Workflow: "hung", IdempotencyKey: key, Input: input})
		}
		for range 3 {
			check.Must(startHungRun("", largeInput))
		}
		var queuedIDs []string
		for _, key := range []string{"a", "b", "c"} {
			queuedIDs = append(queuedIDs, check.Must(startHungRun(key, nil)).ID)
			assertReport(t, check.Must(f.Runs.GetReport(t.Context(), admin, queuedIDs[len(queuedIDs)-1])), runstore.Queued)
		}
		proctest.WaitUntil(t, "the queue depth is 3", func() bool { return f.Engine.GetLoad().Queued == 3 })
		check.Equal(t, "queue depths", fmt.Sprint(check.Must(f.Runs.ListQueueDepths(t.Context(), admin))), "[{hung 3}]")
		_, err := startHungRun("d", nil)
		apperrortest.CheckKind(t, err, apperror.Busy, "limit of 3 queued runs")
		check.Equal(t, "run of a repeated key", check.Must(startHungRun("a", nil)).ID, queuedIDs[0])
		assertReport(t, f.approveAndWait(f.runWorkflow(admin, "")), runstore.Succeeded)

		check.Must(f.Engine.CancelRun(t.Context(), admin, queuedIDs[2]))
		startFixture(t, f.config)
		proctest.WaitUntil(t, "another host starts the queued runs", func() bool { return len(hung.Calls()) == 5 })
		unblock()
		assertReport(t, f.waitForRun(queuedIDs[0]), runstore.Succeeded)
		assertReport(t, f.waitForRun(queuedIDs[1]), runstore.Succeeded)
		assertReport(t, f.waitForRun(queuedIDs[2]), runstore.Cancelled)
	})
}

func TestThrottle_StalledServerDoesNotDelayOtherBranches(t *testing.T) {
	f, stalled, healthy := newSQLiteFixture(t), mcptest.Start(t, findTool), mcptest.Start(t, saveTool)
	f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
	key := capacity.NewKey(capacity.ServerCalls, stalled.URL)
	for range key.Limit() {
		defer check.Must(f.Limiter.Acquire(t.Context(), capacity.Request{Key: key}))()
	}
	f.applyWorkflow(fmt.Sprintf(`{name: work, nodes: [
		{id: stalled, type: mcp-tool, params: {url: %q}}, {id: find, type: mcp-call, tools: [stalled], params: {tool: find}},
		{id: healthy, type: mcp-tool, params: {url: %q}}, {id: save, type: mcp-call, tools: [healthy], params: {tool: save}}]}`, stalled.URL, healthy.URL))
	id := check.Must(f.Engine.StartRun(t.Context(), admin, engine.Request{Workflow: "work"})).ID
	proctest.WaitUntil(t, "the run is released", func() bool { return len(check.Must(f.Runs.ListBlockingResources(t.Context()))) == 1 })
	// A waiter keeps the dispatcher from resuming the run for the stalled server.
	go func() { _, _ = f.Limiter.Acquire(t.Context(), capacity.Request{Key: key}) }()

	healthy.RejectCalls(1, "6")
	check.Must(f.Approvals.Decide(t.Context(), admin, check.Must(f.Runs.GetReport(t.Context(), admin, id)).Approvals[0].ID, true, ""))
	proctest.WaitUntil(t, "the approved write is retried", func() bool { return len(healthy.Calls()) == 1 })
	check.Equal(t, "calls sent without capacity", len(stalled.Calls()), 0)
}

func TestThrottle_ReleasesRunsOfAStalledServerAndRepeatsChecks(t *testing.T) {
	f := newSQLiteFixture(t)
	f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
	server := mcptest.Start(t, findTool)
	key := capacity.NewKey(capacity.ServerCalls, server.URL)
	var releases []func()
	for range key.Limit() {
		releases = append(releases, check.Must(f.Limiter.Acquire(t.Context(), capacity.Request{Key: key})))
	}
	f.applyCallWorkflow("work", server.URL, "find")
	releasedID := check.Must(f.Engine.StartRun(t.Context(), admin, engine.Request{Workflow: "work"})).ID
	heldID := check.Must(f.Engine.StartRun(t.Context(), f.addUser("leaver", "builder"), engine.Request{Workflow: "work", HoldDuration: new(time.Hour)})).ID
	proctest.WaitUntil(t, "a run is released", func() bool { return len(check.Must(f.Runs.ListBlockingResources(t.Context()))) == 1 })
	check.Equal(t, "calls sent without capacity", len(server.Calls()), 0)

	check.NoError(t, f.Access.DeleteUser(t.Context(), admin, "leaver"))
	for _, release := range releases {
		release()
	}
	assertReport(t, f.waitForRun(releasedID), runstore.Succeeded)
	assertReport(t, f.waitForRun(heldID), runstore.Failed, "forbidden")
	check.Equal(t, "calls sent", len(server.Calls()), 1)
}
