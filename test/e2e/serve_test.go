//go:build unix

package e2e_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func waitForStatus(t *testing.T, u *clitest.User, run, status string) {
	t.Helper()
	proctest.WaitUntil(t, "the run to be "+status, func() bool { return u.Run(0, "runs", "show", run, "--json").Get("status").Str == status })
}

func TestServe_ResumesRunAfterApproval(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		server, model := mcptest.Start(t, saveTool), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
		u.Serve()
		waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--json")
		u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
		waitForStatus(t, u, waiting.Get("id").Str, "succeeded")
		check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
	})
}

func TestServe_DrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	u, blocker := clitest.New(t), newBarrier(t)
	server, model := mcptest.Start(t, blocker.wrapTool(saveTool)), modeltest.Script(t, modeltest.Calls(newSaveCall(`{"slow":1}`)))
	u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", model.Workflow(server.URL, "")))
	token, host := u.CreateAdminToken(), u.Serve()
	responses := make(chan string)
	go func() {
		_, response, _ := host.SendRequest(t.Context(), http.MethodPost, "/api/v1/workflows/work/runs?wait=true", token, `{"env":"development"}`)
		responses <- response.Get("[status,calls.0.status]").Raw
	}()
	<-blocker.reached
	_ = host.Signal(syscall.SIGTERM)
	proctest.WaitUntil(t, "serve to stop being healthy", func() bool {
		status, _, _ := host.SendRequest(t.Context(), http.MethodGet, "/healthz", "", "")
		return status != http.StatusOK
	})
	blocker.release()
	check.Equal(t, "call statuses", <-responses, `["succeeded","succeeded"]`)
	host.RequireExitCode(0)
}

func TestPausedHost_SendsNoWriteAfterLeaseExpiry(t *testing.T) {
	t.Parallel()
	machineA, machineB, blocker := clitest.New(t), clitest.New(t), newBarrier(t) // with no shared directory, as on two machines
	machineA.Env = []string{"MCPBLOCK_DATABASE_URL=" + pgtest.Start(t), "MCPBLOCK_HOST_TIMEOUT=3s"}
	machineB.Env = machineA.Env
	server := mcptest.Start(t, saveTool)
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if blocker.wait(); r.Turn == 1 {
			return modeltest.Calls(newSaveCall(`{}`))
		}
		return modeltest.Reply{Text: "done"}
	})
	paused := machineA.Start("", "run", machineA.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--env", "development", "--json")
	<-blocker.reached
	_ = paused.Signal(syscall.SIGSTOP)
	blocker.release() // the reply that requests the write is buffered until the host resumes
	machineB.Serve()
	waitForStatus(t, machineB, getOnlyRunID(machineB), "succeeded")
	_ = paused.Signal(syscall.SIGCONT)
	check.Equal(t, "status", paused.RequireExitCode(0).Get("status").Str, "succeeded")
	check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
}
