package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestCallRetry_SurvivesKill(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		server, model := mcptest.Start(t, saveTool), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
		waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--json")
		run := waiting.Get("id").Str
		u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
		server.RejectCalls(1, "4")
		resumed := u.Start("", "resume", run)
		proctest.WaitUntil(t, "the retry", func() bool { return strings.Contains(resumed.Stderr(), "call of save, attempt 1 failed") })
		resumed.Kill()
		check.Contains(t, u.Run(0, "runs", "show", run).Stdout(), "retrying a call", "HTTP 429", "retrying until")

		done := u.Run(0, "resume", run, "--json")
		check.Equal(t, "outcome", done.Get("[calls.0.status,calls.0.decision.by,needsAttention]").Raw, `["succeeded","local",false]`)
		check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
	})
}

func TestCall_DroppedWriteIsAcknowledged(t *testing.T) {
	t.Parallel()
	u, server := clitest.New(t), mcptest.Start(t, saveTool)
	run := u.Run(3, "call", u.WriteFile("p.json", fmt.Sprintf(`{"url":%q}`, server.URL)), "save", "{}", "--json").Get("run").Str
	u.Run(0, "approval", "approve", u.Run(0, "approval", "list", "--json").Get("0.id").Str)
	server.RejectCalls(1, "3600")
	check.Contains(t, u.Run(1, "resume", run).Stderr(), "runs acknowledge "+run)
	u.Run(0, "runs", "acknowledge", run, "--note", "Sent by mail.")
	check.Contains(t, u.Run(0, "runs", "show", run).Stdout(), "Acknowledged by local", "Sent by mail.")
	check.Equal(t, "runs that need attention", u.Run(0, "runs", "list", "--needs-attention", "--json").Get("items.#").Int(), 0)
	check.Equal(t, "unknown outcomes", u.Run(0, "history", "unknown", "--json").Get("@ugly").Raw, "[]")
}
