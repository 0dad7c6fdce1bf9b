package engine_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestApprovedWrite_IsRetriedAfterRunIsReleased(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		server := mcptest.Start(t, saveTool)
		f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
		f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, "maxCallsPerTool: 1"))
		waiting := f.runWorkflow(admin, `{}`)
		server.RejectCalls(1, "6")
		check.Must(f.Approvals.Decide(t.Context(), admin, waiting.Approvals[0].ID, true, ""))
		proctest.WaitUntil(t, "the retrying run to be released", func() bool {
			r := check.Must(f.Runs.LoadRun(t.Context(), waiting.ID))
			return len(r.Retries) == 1 && r.Owner == ""
		})
		done := f.waitForRun(waiting.ID)
		assertReport(t, done, runstore.Succeeded, `"needsAttention":false`, `"approved":true`, `"attempts":1`)
		check.Equal(t, "calls received", len(server.Calls()), 1)
	})
}

func TestApprovedWrite_DoesNotWaitForSiblingRetry(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		ctx, server := t.Context(), mcptest.Start(t, saveTool)
		f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
		reply := modeltest.Calls(modeltest.Call{"desk__save", `{"n":1}`}, modeltest.Call{"desk__save", `{"n":2}`})
		f.applyWorkflow(modeltest.Script(t, reply).Workflow(server.URL, ""))
		waiting := f.runWorkflow(admin, `{}`)
		isReleasedUntilRetry := func() bool {
			r := check.Must(f.Runs.LoadRun(ctx, waiting.ID))
			return len(r.Retries) == 1 && r.Owner == "" && len(check.Must(f.Runs.ListResumableRuns(ctx, 1))) == 0 &&
				check.Must(f.Runs.LoadRun(ctx, waiting.ID)).Revision == r.Revision
		}
		server.RejectCalls(1, "600")
		check.Must(f.Approvals.Decide(ctx, admin, waiting.Approvals[0].ID, true, ""))
		proctest.WaitUntil(t, "the retrying run to be released", isReleasedUntilRetry)

		check.Must(f.Approvals.Decide(ctx, admin, waiting.Approvals[1].ID, true, ""))
		proctest.WaitUntil(t, "the second call", func() bool { return len(server.Calls()) > 0 })
		proctest.WaitUntil(t, "the run to be released again", isReleasedUntilRetry)
		check.Equal(t, "calls received", len(server.Calls()), 1)
	})
}

func TestApprovedWrite_NeedsAttentionIfNeverSent(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		server := mcptest.Start(t, saveTool)
		f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, ""))

		server.RejectCalls(1, "3600")
		assertReport(t, f.approveAndWait(f.runWorkflow(admin, `{}`)), runstore.Succeeded, `"needsAttention":true`, "server_unreachable")

		server.RejectCalls(1, "600")
		waiting := f.runWorkflow(admin, `{}`)
		check.Must(f.Approvals.Decide(t.Context(), admin, waiting.Approvals[0].ID, true, ""))
		proctest.WaitUntil(t, "a retry", func() bool { return len(check.Must(f.Runs.LoadRun(t.Context(), waiting.ID)).Retries) == 1 })
		check.Must(f.Engine.CancelRun(t.Context(), admin, waiting.ID))
		proctest.WaitUntil(t, "needsAttention", func() bool { return check.Must(f.Runs.LoadRun(t.Context(), waiting.ID)).NeedsAttention })
		assertReport(t, f.waitForRun(waiting.ID), runstore.Cancelled, `"status":"refused"`)

		waiting = f.runWorkflow(admin, `{}`)
		server.SetTools(mcptest.Tool{Name: "save", Description: "Also mails it."})
		assertReport(t, f.approveAndWait(waiting), runstore.Succeeded, `"needsAttention":true`, "tool_changed")
		check.Equal(t, "calls received", len(server.Calls()), 0)
	})
}

func TestRetryingWrite_RequestsApprovalAfterRestore(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		ctx, server := t.Context(), mcptest.Start(t, saveTool)
		f.applyCallWorkflow("work", server.URL, "save")
		server.RejectCalls(1_000_000, "1")
		runCtx, interrupt := context.WithCancel(ctx)
		started := check.Must(f.Engine.StartRun(ctx, admin, engine.Request{Workflow: "work", Environment: "development"}))
		proctest.WaitUntil(t, "a retry", func() bool { return len(check.Must(f.Runs.LoadRun(ctx, started.ID)).Retries) == 1 })
		interrupt()
		check.ErrorContains(t, started.Wait(runCtx), "interrupted")
		check.NoError(t, f.DB.Tx(ctx, func(tx database.Querier) error { return check.ErrorOf(runstore.HoldRestoredRuns(ctx, tx)) }))
		server.RejectCalls(0, "")

		check.Must(f.Engine.ResumeRun(ctx, admin, started.ID, engine.RunOptions{}))
		waiting := f.waitForRun(started.ID)
		assertReport(t, waiting, runstore.Waiting, "possible_repeat_after_restore")
		check.Equal(t, "retries", len(waiting.Retries), 0)
		check.Equal(t, "calls received before approval", len(server.Calls()), 0)
		assertReport(t, f.approveAndWait(waiting), runstore.Succeeded)
		check.Equal(t, "calls received", len(server.Calls()), 1)
	})
}

func TestRead_IsRetried(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, findTool)
	f.applyWorkflow(modeltest.Script(t, findCallReply).Workflow(server.URL, ""))
	server.RejectCalls(2, "0")
	assertReport(t, f.runWorkflow(admin, `{}`), runstore.Succeeded, "find got", `"attempts":2`)
}

func TestUnknownOutcome_NeedsApprovalUntilAcknowledged(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		ctx, server := t.Context(), mcptest.Start(t)
		server.SetTools(mcptest.Tool{Name: "save", Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
			if len(server.Calls()) == 1 {
				return &mcp.CallToolResult{IsError: true, Content: mcptest.NewTextResult("MCP error -32001: Request timed out").Content}
			}
			return mcptest.NewTextResult("saved")
		}})
		f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, ""))
		runInDevelopment := func() runstore.Report {
			return f.waitForRun(check.Must(f.Engine.StartRun(ctx, admin, engine.Request{Workflow: "work", Environment: "development"})).ID)
		}
		first := runInDevelopment()
		assertReport(t, first, runstore.Succeeded, "outcome_unknown")
		pruneRuns := func() int {
			return check.Must(f.Runs.PruneRuns(ctx, time.Now().Add(time.Hour), func([]string) error { return nil }))
		}
		check.Equal(t, "pruned runs", pruneRuns(), 0)
		assertReport(t, runInDevelopment(), runstore.Waiting, "repeat_of_unknown_outcome")
		check.Equal(t, "listed run", check.Must(f.UnknownOutcomes.List(ctx, admin))[0].Calls[0].Run, first.ID)

		check.ErrorContains(t, check.ErrorOf(f.Engine.AcknowledgeRun(ctx, f.addUser("bob", "builder"), first.ID, "")), `"approve"`)
		check.Must(f.DB.Exec(ctx, `UPDATE environments SET no_self_approval = TRUE`))
		check.ErrorContains(t, check.ErrorOf(f.Engine.AcknowledgeRun(ctx, admin, first.ID, "")), "self-approval")
		ann := f.addUser("ann", "approver")
		check.Must(f.Engine.AcknowledgeRun(ctx, ann, first.ID, "It did not arrive."))
		assertReport(t, f.waitForRun(first.ID), runstore.Succeeded, `"needsAttention":false`, `"by":"ann"`, "It did not arrive.")
		check.ErrorContains(t, check.ErrorOf(f.Engine.AcknowledgeRun(ctx, ann, first.ID, "")), "does not need attention")
		check.Equal(t, "acknowledger in history", check.Must(f.History.List(ctx, admin, history.Filter{Status: "unknown"})).Items[0].Acknowledgement.By, "ann")
		assertReport(t, runInDevelopment(), runstore.Succeeded, "saved")
		check.Equal(t, "pruned runs", pruneRuns(), 2)
	})
}
