//go:build unix

package e2e_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestCrash_DoesNotResendAssertedRead(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		blocker := newBarrier(t)
		server := mcptest.Start(t, blocker.wrapTool(mcptest.Tool{Name: "refund"}))
		model := modeltest.Script(t, modeltest.Calls(modeltest.Call{"desk__refund", `{"slow":true}`}))
		file := u.WriteFile("w.yaml", model.Workflow(server.URL, "effect: read, include: selected, tools: [refund]"))
		running := u.Start("", "run", file, "--env", "development")
		<-blocker.reached
		plugins := running.PluginPIDs()
		running.Kill()
		proctest.WaitForExit(t, plugins...)
		resumed := u.Run(0, "resume", getOnlyRunID(u), "--json")
		check.Equal(t, "calls.0.code", resumed.Get("calls.0.code").Str, "outcome_unknown")
		check.Equal(t, "call count", len(server.Calls()), 1)
	})
}

func TestServerTools_MarksReviewedToolsAsReads(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		server := mcptest.Start(t, mcptest.Tool{Name: "get_invoice", Description: "Returns an invoice."}, mcptest.Tool{Name: "get_plan"},
			mcptest.Tool{Name: "get_and_delete", Writes: true}, mcptest.Tool{Name: "refund"})
		u.Run(0, "server", "add", "Billing", "--url", server.URL)
		params := u.WriteFile("billing.yaml", "server: Billing")
		runServerTools := func(status int, flags ...string) *clitest.Process {
			return u.Run(status, append([]string{"server", "tools", "Billing"}, flags...)...)
		}
		check.Contains(t, u.Run(0, "tools", params).Stdout(), "--mark-read")
		check.Contains(t, runServerTools(2, "--mark-read", "get_invoce").Stderr(), `did you mean "get_invoice"`)
		check.Contains(t, runServerTools(2, "--mark-read", "get_*").Stderr(), "Returns an invoice.", "Mark 2 tools", "--yes")
		check.Contains(t, runServerTools(0, "--mark-read", "get_*", "--yes").Stdout(), "marked read by local")
		check.Equal(t, "unmarked tools", runServerTools(0, "--unmarked", "--json").Get("tools.#.name|@ugly").Raw, `["refund"]`)
		u.Run(0, "call", params, "get_invoice", "{}")

		server.SetTools(mcptest.Tool{Name: "get_invoice", Description: "Returns an invoice, and voids it."})
		check.Contains(t, u.Run(3, "call", params, "get_invoice", "{}").Stderr(), "lost its read mark")
		check.Contains(t, runServerTools(1, "--mark-read", "get_invoice").Stderr(), "and voids it", "nothing was marked")
		runServerTools(0, "--mark-read", "get_invoice", "--digest", runServerTools(0, "--json").Get("digest").Str)
		check.Contains(t, runServerTools(0, "--unmark-read", "*").Stderr(), "Unmarked 2 tools.")
		check.Equal(t, "call count", len(server.Calls()), 1)
	})
}
