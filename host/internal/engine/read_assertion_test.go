package engine_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

const refundWorkflow = `name: work
nodes:
  - {id: pay, type: mcp-call, tools: [desk], params: {tool: refund}}
  - {id: desk, type: mcp-tool, params: {server: Billing, effect: read, include: selected, tools: [refund]}}
`

func TestReadAssertion_BelongsToUserWhoSavedVersion(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		server := mcptest.Start(t, mcptest.Tool{Name: "refund"})
		check.Must(f.Gateway.Registry.AddServer(t.Context(), admin, registry.Draft{Name: "Billing", URL: server.URL}))
		builder, lead := f.addUser("bo", "builder"), f.addUser("lee", "admin")
		saveAs := func(a access.Actor) {
			check.Must(f.Workflows.Apply(t.Context(), a, repository.Draft{Source: refundWorkflow + "# by " + a.User + "\n"}))
		}

		saveAs(builder)
		assertReport(t, f.runWorkflow(builder, ""), runstore.Waiting)
		waiting := f.runWorkflow(lead, "")
		assertReport(t, waiting, runstore.Waiting)
		check.Contains(t, waiting.Approvals[0].Why, `bo, who saved version 1 of the workflow, lacks the permission "approve"`)
		check.Equal(t, "call count", len(server.Calls()), 0)
		assertReport(t, f.approveAndWait(waiting), runstore.Succeeded)

		saveAs(lead)
		assertReport(t, f.runWorkflow(builder, ""), runstore.Succeeded)
		f.addUser("successor", "admin")
		check.NoError(t, f.Access.DeleteUser(t.Context(), admin, lead.User))
		f.addUser(lead.User, "admin")
		assertReport(t, f.runWorkflow(builder, ""), runstore.Waiting)
		check.Equal(t, "call count", len(server.Calls()), 2)
	})
}
