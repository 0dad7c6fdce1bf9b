package engine_test

import (
	"fmt"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestMCPCall_ContinueOnErrorMakesFailureTheOutput(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, mcptest.Tool{Name: "find", ReadOnly: true, Schema: `{"type":"object","required":["id"]}`})
	runCall := func(continueOnError bool) runstore.Report {
		f.applyWorkflow(fmt.Sprintf(`{name: work, nodes: [
			{id: desk, type: mcp-tool, params: {url: %q}},
			{id: lookup, type: mcp-call, tools: [desk], params: {tool: find, continueOnError: %t}},
			{id: end, type: set, needs: [lookup], params: {values: "{{ nodes.lookup.isError }} {{ nodes.lookup.code }}"}}]}`, server.URL, continueOnError))
		return f.runWorkflow(admin, "")
	}
	assertReport(t, runCall(true), runstore.Succeeded, `"output":"true invalid_arguments"`)
	assertReport(t, runCall(false), runstore.Failed, `"error":{"code":"invalid_arguments","message":"lookup: /id: is required","node":"lookup"}`)
}

func TestRun_FailsAfterSixteenConsecutiveStalls(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, saveTool)
	f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
	f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, ""))
	waiting := f.runWorkflow(admin, "")
	isReleased := func(stallCount int) bool {
		_, found, err := database.QueryOne(t.Context(), f.DB, database.Value[string], `SELECT id FROM runs WHERE owner = '' AND stalls = $1`, stallCount)
		return check.Must(found, err)
	}
	proctest.WaitUntil(t, "the run is released", func() bool { return isReleased(0) })

	// Without its frozen list, every replay of the run stops.
	check.Must(f.DB.Exec(t.Context(), `DELETE FROM documents WHERE hash IN (SELECT document FROM steps)`))
	assertReport(t, f.approveAndWait(waiting), runstore.Running, "host_failed")
	proctest.WaitUntil(t, "the 15th stall", func() bool {
		check.Must(f.DB.Exec(t.Context(), `UPDATE runs SET stalls = 14, retry_at = 0 WHERE owner = '' AND stalls < 14`))
		return isReleased(15)
	})
	assertReport(t, f.waitForRun(waiting.ID), runstore.Running, "host_failed")
	check.Must(f.DB.Exec(t.Context(), `UPDATE runs SET retry_at = 0`))
	proctest.WaitUntil(t, "the run ends", func() bool { return f.waitForRun(waiting.ID).Status.Final() })
	assertReport(t, f.waitForRun(waiting.ID), runstore.Failed, "host_failed", "missing from the database")
	if len(server.Calls()) > 0 {
		t.Errorf("got server calls %v, expected none", server.Calls())
	}
}
