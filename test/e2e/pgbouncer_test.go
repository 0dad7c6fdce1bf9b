//go:build unix

package e2e_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
)

func TestServe_WorksBehindPgBouncerInSessionMode(t *testing.T) {
	t.Parallel()
	u, server := clitest.New(t), mcptest.Start(t, saveTool)
	u.Env = []string{"MCPBLOCK_DATABASE_URL=" + pgtest.StartServer(t).StartPgBouncer("pool_mode = session")}
	u.Serve()
	waiting := u.Run(3, "run", u.WriteFile("w.yaml", modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`))).Workflow(server.URL, "")), "--json")
	u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
	waitForStatus(t, u, waiting.Get("id").Str, "succeeded")
	check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
}
