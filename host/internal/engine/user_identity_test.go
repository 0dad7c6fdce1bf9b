package engine_test

import (
	"errors"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
)

func TestUserWithReusedName_InheritsNothing(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		ctx, server := t.Context(), mcptest.Start(t, saveTool)
		f.applyWorkflow(modeltest.Script(t, saveCallReply).Workflow(server.URL, ""))
		f.addUser("root", "admin")
		request := engine.Request{Workflow: "work", IdempotencyKey: "key", Conversation: "chat"}
		deleted := f.addUser("ann", "admin")
		waiting := f.waitForRun(check.Must(f.Engine.StartRun(ctx, deleted, request)).ID)
		check.NoError(t, f.Access.DeleteUser(ctx, admin, "ann"))
		current := f.addUser("ann", "admin")

		runner := current
		runner.Permissions = []access.Permission{access.RunWorkflows}
		check.Equal(t, "listed runs", len(check.Must(f.Runs.ListRuns(ctx, runner, runstore.Filter{})).Items), 0)
		check.Equal(t, "run is not found", errors.Is(check.ErrorOf(f.Runs.GetReport(ctx, runner, waiting.ID)), apperror.NotFound), true)
		runner.Permissions = append(runner.Permissions, access.Approve)
		check.Equal(t, "cancelling is forbidden", errors.Is(check.ErrorOf(f.Engine.CancelRun(ctx, runner, waiting.ID)), apperror.Forbidden), true)

		ended := f.approveAndWait(waiting)
		check.Equal(t, "received calls", len(server.Calls()), 0)
		check.Contains(t, ended.Calls[0].Result, "another account")
		check.Equal(t, "userId of the call", ended.Calls[0].UserID, deleted.UserID)
		decided := check.Must(f.Approvals.Get(ctx, admin, waiting.Approvals[0].ID))
		check.Equal(t, "userId and decidedById", decided.UserID+" "+decided.DecidedByID, deleted.UserID+" local")

		check.ErrorContains(t, check.ErrorOf(f.Engine.StartRun(ctx, current, request)), "belongs to another user")
		request.Conversation = ""
		check.Equal(t, "key returns the earlier run", check.Must(f.Engine.StartRun(ctx, current, request)).ID == waiting.ID, false)
	})
}
