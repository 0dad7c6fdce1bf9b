package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestWaitingRun_KeepsSessionForHoldDuration(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		server, model := mcptest.Start(t, findTool, saveTool), modeltest.Script(t, findCallReply, saveCallReply)
		f.applyWorkflow(model.Workflow(server.URL, ""))
		assertReport(t, f.approveAndWait(f.runWorkflow(admin, "")), runstore.Succeeded)
		if calls := server.Calls(); calls[0].Session != calls[1].Session || strings.Contains(model.Last().Body, "was reset") {
			t.Errorf("got calls %+v, expected one session and no reset", calls)
		}

		f.updateSettings(settings.Change{SessionHoldMinutes: new(0.002)})
		waiting := f.runWorkflow(admin, "")
		proctest.WaitUntil(t, "the run to be released", func() bool {
			load := f.Engine.GetLoad()
			return server.SessionCount()+load.Active+load.Idle == 0
		})
		assertReport(t, f.approveAndWait(waiting), runstore.Succeeded, "was reset")
	})
}

func TestRun_KeepsInitialWorkflowVersion(t *testing.T) {
	f := newSQLiteFixture(t)
	f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
	server := mcptest.Start(t, saveTool)
	f.applyWorkflow(modeltest.Script(t, saveCallReply, modeltest.Reply{Text: "from the first"}).Workflow(server.URL, ""))
	waiting := f.runWorkflow(admin, "")
	f.applyWorkflow(modeltest.Script(t, modeltest.Reply{Text: "from the second"}).Workflow(server.URL, ""))
	assertReport(t, f.approveAndWait(waiting), runstore.Succeeded, "from the first", `"version":1`)
	assertReport(t, f.runWorkflow(admin, ""), runstore.Succeeded, "from the second", `"version":2`)
}

func TestServe_ExpiresApproval(t *testing.T) {
	for _, hold := range []float64{0, 5} {
		t.Run(fmt.Sprint("hold ", hold), func(t *testing.T) {
			f, server := newSQLiteFixture(t), mcptest.Start(t, saveTool)
			f.updateSettings(settings.Change{SessionHoldMinutes: &hold})
			f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, "approvalTimeoutMinutes: 0.01"))
			id := f.runWorkflow(admin, "").ID
			proctest.WaitUntil(t, "the run to end", func() bool { return f.waitForRun(id).Status.Final() })
			assertReport(t, f.waitForRun(id), runstore.Succeeded, "approval_expired", `"needsAttention":true`)
		})
	}
}

func TestRun_UsesCurrentPermissions(t *testing.T) {
	f, server, model := newSQLiteFixture(t), mcptest.Start(t, saveTool), modeltest.Script(t, saveCallReply)
	f.applyWorkflow(model.Workflow(server.URL, ""))
	builder := f.addUser("builder", "builder")
	assertReport(t, f.runWorkflow(builder, ""), runstore.Failed, "forbidden", "private address")
	check.Must(f.Access.AllowOrigin(t.Context(), admin, server.URL))
	assertReport(t, f.runWorkflow(builder, ""), runstore.Failed, "forbidden", "assistant") // the model is on loopback too
	var params struct{ BaseURL string }
	_ = json.Unmarshal([]byte(model.Params), &params)
	check.Must(f.Access.AllowOrigin(t.Context(), admin, params.BaseURL))

	if _, err := f.Engine.StartRun(t.Context(), builder, engine.Request{Workflow: "work", Environment: "development"}); !errors.Is(err, apperror.Forbidden) {
		t.Errorf("got error %v, expected Forbidden for a builder in an open environment", err)
	}
	waiting := f.runWorkflow(builder, "")
	check.Must(f.Access.UpdateUser(t.Context(), admin, "builder", access.UserChange{Role: new("viewer")}))
	if done := f.approveAndWait(waiting); done.Calls[0].Code != "forbidden" || len(server.Calls()) != 0 {
		t.Errorf("got calls %+v, expected code forbidden and no server calls", done.Calls)
	}
}

func TestEnvironment_NoSelfApprovalRejectsRunUser(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, saveTool)
	f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, ""))
	check.Must(f.Access.SetEnvironment(t.Context(), admin, access.Environment{Name: "production", Protected: true, NoSelfApproval: true}))
	starter := f.addUser("starter", "admin")
	waiting := f.runWorkflow(starter, "")
	if _, err := f.Approvals.Decide(t.Context(), starter, waiting.Approvals[0].ID, true, ""); !errors.Is(err, apperror.Forbidden) {
		t.Errorf("got error %v, expected Forbidden", err)
	}
	assertReport(t, f.approveAndWait(waiting), runstore.Succeeded, `"by":"local"`, `"user":"starter"`)
}

func TestAgent_EnforcesMaxTurnsAndAnswerSchema(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, findTool)
	runWithParams := func(model *modeltest.Model, params string) runstore.Report {
		f.applyWorkflow(strings.Replace(model.Workflow(server.URL, ""), "prompt:", params+", prompt:", 1))
		return f.runWorkflow(admin, "")
	}
	loopingModel := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return findCallReply })
	assertReport(t, runWithParams(loopingModel, "maxTurns: 3"), runstore.Failed, "turn_limit")
	if n := len(loopingModel.Requests()); n != 3 {
		t.Errorf("got %d model requests, expected 3", n)
	}

	const schema = "answerSchema: {type: object, required: [n]}"
	correctingModel := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Prompt, "fits the schema") {
			return modeltest.Reply{Text: `{"n": 4611686018427387905}`}
		}
		return modeltest.Reply{Text: `{"m": 1}`}
	})
	assertReport(t, runWithParams(correctingModel, schema), runstore.Succeeded, `"output":{"n":4611686018427387905}`)
	assertReport(t, runWithParams(modeltest.Script(t), schema+", maxTurns: 2"), runstore.Failed, "turn_limit", "not JSON")
}

func TestRun_FailedBranchStopsOtherBranches(t *testing.T) {
	f, fail := newSQLiteFixture(t), make(chan struct{})
	server := mcptest.Start(t, saveTool, mcptest.Tool{Name: "find", ReadOnly: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		<-fail
		return &mcp.CallToolResult{IsError: true, Content: mcptest.NewTextResult("out of order").Content}
	}})
	f.applyWorkflow(fmt.Sprintf(`{name: work, nodes: [{id: desk, type: mcp-tool, params: {url: %q}},
		{id: write, type: mcp-call, tools: [desk], params: {tool: save}}, {id: read, type: mcp-call, tools: [desk], params: {tool: find}}]}`, server.URL))
	id := check.Must(f.Engine.StartRun(t.Context(), admin, engine.Request{Workflow: "work"})).ID
	var report runstore.Report
	proctest.WaitUntil(t, "the approval", func() bool {
		report = check.Must(f.Runs.GetReport(t.Context(), admin, id))
		return len(report.Approvals) == 1
	})
	assertReport(t, report, runstore.Running)
	close(fail)
	assertReport(t, f.waitForRun(id), runstore.Failed, "tool_error", "out of order", "cancelled before it was sent")
	if _, err := f.Approvals.Decide(t.Context(), admin, report.Approvals[0].ID, true, ""); !errors.Is(err, apperror.Conflict) {
		t.Errorf("got error %v, expected Conflict", err)
	}
}

func TestCancel_ConcurrentWithResumeReleasesRunOnce(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, saveTool)
	f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
	f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, ""))
	isIdle := func() bool {
		load := f.Engine.GetLoad()
		return load.Active == 0 && load.Idle == 0
	}
	for range 20 {
		waiting := f.runWorkflow(admin, "")
		proctest.WaitUntil(t, "the run to be released", isIdle)
		check.Must(f.Approvals.Decide(t.Context(), admin, waiting.Approvals[0].ID, false, ""))
		var wg sync.WaitGroup
		wg.Go(func() { _, _ = f.Engine.CancelRun(t.Context(), admin, waiting.ID) })
		wg.Go(func() { _, _ = f.Engine.ResumeRun(t.Context(), admin, waiting.ID, engine.RunOptions{}) })
		wg.Wait()
	}
	proctest.WaitUntil(t, "every run to be released, once", isIdle)
}

func TestConversation_RequiresApprovalToRepeatUnknownOutcome(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t)
	server.SetTools(mcptest.Tool{Name: "save", Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		server.CloseConnections()
		return mcptest.NewTextResult("lost")
	}})
	f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, ""))
	sendMessage := func() runstore.Report {
		return f.waitForRun(check.Must(f.Engine.StartRun(t.Context(), admin, engine.Request{Workflow: "work", Environment: "development", Conversation: "c"})).ID)
	}
	assertReport(t, sendMessage(), runstore.Succeeded, "outcome_unknown")
	assertReport(t, sendMessage(), runstore.Waiting, "was sent before")
}

func TestRun_DoesNotBlockOnSessionClose(t *testing.T) {
	f, server, allowDelete := newSQLiteFixture(t), mcptest.Start(t, findTool), make(chan struct{})
	var requestCancelled atomic.Bool
	server.SetInterceptor(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			select {
			case <-allowDelete:
			case <-r.Context().Done():
				requestCancelled.Store(true)
			}
		}
		return true
	})
	f.applyWorkflow(modeltest.Script(t, findCallReply).Workflow(server.URL, ""))
	if assertReport(t, f.runWorkflow(admin, ""), runstore.Succeeded); requestCancelled.Load() {
		t.Error("the run blocked until the DELETE request was cancelled, expected it to end first")
	}
	close(allowDelete)
	proctest.WaitUntil(t, "the session to end", func() bool { return server.SessionCount() == 0 })
}

func TestFollow_SendsEachUpdate(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, findTool, saveTool)
	f.applyWorkflow(modeltest.Script(t, findCallReply, saveCallReply).Workflow(server.URL, ""))
	waiting := f.runWorkflow(admin, `{"task":"Tidy up."}`)
	var updates []runstore.Timeline
	err := f.Runs.FollowRun(t.Context(), admin, waiting.ID, func(update runstore.Timeline) error {
		if updates = append(updates, update); len(updates) == 1 {
			f.approveAndWait(waiting)
		}
		return nil
	})
	first, last := updates[0], updates[len(updates)-1]
	if err != nil || len(first.Steps) != 3 || len(first.Calls) != 2 || len(last.Steps) != 2 || len(last.Calls) != 1 || string(last.Output) != `"done"` {
		t.Fatalf("got updates %+v and error %v, expected 3 steps and 2 calls first, then 2 steps, 1 call and the output", updates, err)
	}
	if frozen := check.Must(f.Runs.GetFrozenTools(t.Context(), admin, waiting.ID, first.Steps[0].Frozen)); len(frozen.Blocks[0].Tools) != 2 {
		t.Errorf("got frozen list %+v, expected 2 tools", frozen)
	}
}

// Not parallel, since it counts the goroutines of the process.
func TestRun_LeaksNoSessionsOrGoroutines(t *testing.T) {
	f, server := startFixture(t, app.Config{}), mcptest.Start(t, findTool, saveTool)
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if r.Prompt == "cancel" {
			return saveCallReply
		} else if r.Turn == 1 || r.Prompt == "fail" {
			return findCallReply
		}
		return modeltest.Reply{Text: "done"}
	})
	f.applyWorkflow(strings.Replace(model.Workflow(server.URL, ""), "prompt:", "maxTurns: 2, prompt:", 1))
	runIteration := func() {
		assertReport(t, f.runWorkflow(admin, `{"task":"succeed"}`), runstore.Succeeded)
		assertReport(t, f.runWorkflow(admin, `{"task":"fail"}`), runstore.Failed)
		check.Must(f.Engine.CancelRun(t.Context(), admin, f.runWorkflow(admin, `{"task":"cancel"}`).ID))
	}
	runIteration()
	baseline := runtime.NumGoroutine()
	for range 66 {
		runIteration()
	}
	proctest.WaitUntil(t, "sessions and goroutines to end", func() bool {
		load := f.Engine.GetLoad()
		return server.SessionCount()+load.Active+load.Idle == 0 && runtime.NumGoroutine() <= baseline+20 // idle connections
	})
}
