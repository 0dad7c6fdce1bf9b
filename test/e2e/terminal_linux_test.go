package e2e_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
)

const approvalPrompt = "Approve?"

func TestApprovalPrompt_ReadsDecisionFromTerminal(t *testing.T) {
	t.Parallel()
	u, server := clitest.New(t), mcptest.Start(t, saveTool)
	model := modeltest.Script(t, modeltest.Calls(newSaveCall(`{"n":1}`)), modeltest.Calls(newSaveCall(`{"n":4611686018427387905}`)), modeltest.Calls(newSaveCall(`{"n":3}`)))
	// Input typed before a prompt is discarded.
	terminal := u.StartOnTerminal("y\ny\n", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")))
	terminal.RespondToPrompt(approvalPrompt, 1, "the wrong queue\n")
	terminal.RespondToPrompt(approvalPrompt, 2, "y\n")
	terminal.RespondToPrompt(approvalPrompt, 3, "\n")
	check.Equal(t, "stdout", terminal.RequireExitCode(0).Stdout(), "done\n")
	check.Contains(t, terminal.Stderr(), server.URL, "write", `"n": 4611686018427387905`)
	check.Contains(t, model.Last().Results[0], "the wrong queue")
	check.Equal(t, "received calls", formatReceivedCalls(server), `save{"n":4611686018427387905}`)
}

func TestApprovalPrompt_EndsOnEOFOrExternalDecision(t *testing.T) {
	t.Parallel()
	u, server, model := clitest.New(t), mcptest.Start(t, saveTool), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
	first := u.StartOnTerminal("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--json")
	first.RespondToPrompt(approvalPrompt, 1, "\x04") // Ctrl-D
	resumed := u.StartOnTerminal("", "resume", first.RequireExitCode(3).Get("id").Str)
	resumed.RespondToPrompt(approvalPrompt, 1, "")
	u.Run(0, "approval", "approve", first.Get("approvals.0.id").Str)
	resumed.RequireExitCode(0)
	check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
}
