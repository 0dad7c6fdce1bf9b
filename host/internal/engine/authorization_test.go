package engine_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
)

func TestCall_RejectsPolicyParamsWithoutEditPermission(t *testing.T) {
	f := newSQLiteFixture(t)
	caller := access.Actor{User: "caller", Permissions: []access.Permission{access.ExecuteTools}}
	policyBlock := host.Block{ID: "b", Type: "mcp-tool", Params: json.RawMessage(`{"server":"Desk","effect":"read","include":"selected","tools":["delete"]}`)}
	if _, err := f.Engine.StartCall(t.Context(), caller, engine.CallRequest{Block: policyBlock, Tool: "delete"}); !errors.Is(err, apperror.Forbidden) {
		t.Errorf("got error %v, expected Forbidden", err)
	}
}

func TestRunAccess_DependsOnPermissionsAndTokenScope(t *testing.T) {
	f, server := newSQLiteFixture(t), mcptest.Start(t, saveTool)
	f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, ""))
	id := f.runWorkflow(admin, "").ID
	runPermissions := []access.Permission{access.RunWorkflows}
	for name, c := range map[string]struct {
		actor   access.Actor
		canView bool
	}{
		"other user with RunWorkflows":  {access.Actor{User: "other", Permissions: runPermissions}, false},
		"other user with Approve":       {access.Actor{User: "other", Permissions: append(runPermissions, access.Approve)}, true},
		"token for another environment": {access.Actor{User: admin.User, UserID: admin.UserID, Token: "t", Permissions: runPermissions, Environment: "development"}, false},
		"token for another workflow":    {access.Actor{User: admin.User, UserID: admin.UserID, Token: "t", Permissions: runPermissions, Workflow: "other"}, false},
	} {
		_, err := f.Runs.GetReport(t.Context(), c.actor, id)
		if listed := check.Must(f.Runs.ListRuns(t.Context(), c.actor, runstore.Filter{})).Items; (err == nil) != c.canView || (len(listed) == 1) != c.canView {
			t.Errorf("%s: got error %v and %d listed runs, expected canView = %t", name, err, len(listed), c.canView)
		}
		if _, err := f.Engine.CancelRun(t.Context(), c.actor, id); err == nil {
			t.Fatalf("%s: Cancel succeeded, expected an error", name)
		}
	}
}
