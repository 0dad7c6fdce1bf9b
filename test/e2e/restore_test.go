//go:build unix

package e2e_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestRestore_HoldsRunsApprovalsAndNotices(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		u, backup := clitest.New(t), filepath.Join(t.TempDir(), "backup.db")
		testRestore(t, u, func() { u.Run(0, "backup", backup) }, func() {
			check.NoError(t, os.WriteFile(filepath.Join(u.Home, "mcpblock.db"), check.Must(os.ReadFile(backup)), 0o600))
		})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		u, server := clitest.New(t), pgtest.StartServer(t)
		u.Env = []string{"MCPBLOCK_VAULT_KEY=test-vault-key-01", "MCPBLOCK_DATABASE_URL=" + server.URL("postgres")}
		testRestore(t, u, func() { server.RunProgram("pg_dump", "--format=custom", "--file=dump") }, func() {
			server.RunProgram("createdb", "restored")
			server.RunProgram("pg_restore", "--dbname=restored", "dump")
			u.Env[1] = "MCPBLOCK_DATABASE_URL=" + server.URL("restored")
		})
	})
}

// testRestore backs up an approved run, an approved /mcp call and a running run, lets them finish, and restores them.
func testRestore(t *testing.T, u *clitest.User, backUp, restore func()) {
	server, blocker, events := mcptest.Start(t, saveTool), newBarrier(t), make(chan string, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		events <- gjson.GetBytes(check.Must(io.ReadAll(r.Body)), "event").Str
	}))
	t.Cleanup(webhook.Close)
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if blocker.wait(); r.Turn == 1 {
			return modeltest.Calls(newSaveCall(`{"by":"open"}`))
		}
		return modeltest.Reply{Text: "done"}
	})
	u.Run(0, "server", "add", "Desk", "--url", server.URL)
	token, host := u.CreateAdminToken(), u.Serve()
	clientCtx, disconnect := context.WithCancel(t.Context())
	go func() { _, _ = callSaveOverMCP(clientCtx, host, token) }()
	getPendingID := func() string { return u.Run(0, "approval", "list", "--json").Get(`#(run%"mcp:*").id`).Str }
	proctest.WaitUntil(t, "the client's approval", func() bool { return getPendingID() != "" })
	host.Kill()
	disconnect()
	clientApproval := getPendingID()
	u.Run(0, "approval", "approve", clientApproval)
	u.Start(webhook.URL, "settings", "--notify-url").RequireExitCode(0)
	approved := u.Run(3, "run", u.WriteFile("w.yaml", modeltest.Script(t, modeltest.Calls(newSaveCall(`{"by":"approved"}`))).Workflow(server.URL, "")), "--json")
	approvedID := approved.Get("id").Str
	u.Run(0, "approval", "approve", approved.Get("approvals.0.id").Str)
	running := u.Start("", "run", u.WriteFile("open.yaml", model.Workflow(server.URL, "")), "--env", "development", "--json")
	<-blocker.reached

	backUp()
	blocker.release()
	runningID := running.RequireExitCode(0).Get("id").Str
	host = u.Serve()
	waitForStatus(t, u, approvedID, "succeeded")
	check.Must(callSaveOverMCP(t.Context(), host, token))
	check.Equal(t, "calls before the restore", len(server.Calls()), 3)
	host.Kill()
	for len(events) > 0 {
		<-events
	}
	restore()

	host = u.Serve()
	check.Contains(t, host.Stderr(), "the database was restored")
	check.Equal(t, "first notice", <-events, "database_restored") // notices are sent oldest first
	check.Equal(t, "error codes", u.Run(0, "runs", "list", "--needs-attention", "--json").Get("items.#.error.code").Raw, `["restored","restored"]`)
	check.Contains(t, u.Run(0, "runs", "show", approvedID).Stdout(), "needs attention", "may have continued after the backup")
	check.Equal(t, "whyCodes", u.Run(0, "approval", "list", "--json").Get("#.whyCode").Raw, `["possible_repeat_after_restore","possible_repeat_after_restore"]`)

	u.Run(0, "approval", "deny", clientApproval)
	check.Equal(t, "client's result is an error", check.Must(callSaveOverMCP(t.Context(), host, token)).IsError, true)
	u.Run(0, "approval", "approve", approved.Get("approvals.0.id").Str) // the run stays held
	resumed := u.Run(3, "resume", runningID, "--json")
	check.Contains(t, resumed.Get("approvals.0.why").Str, "may already have been sent")
	check.Equal(t, "second notice", <-events, "approval_pending")
	u.Run(0, "approval", "approve", resumed.Get("approvals.0.id").Str)
	waitForStatus(t, u, runningID, "succeeded")
	check.Equal(t, "code of the held run", u.Run(0, "runs", "show", approvedID, "--json").Get("error.code").Str, "restored")
	u.Run(0, "runs", "cancel", approvedID)
	check.Equal(t, "calls after the restore", strings.Join(strings.Fields(formatReceivedCalls(server))[3:], " "), `save{"by":"open"}`)
}

func TestRestore_DetectsBackupOfReleasedVersion(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	restoreStoredBackup(t, u, "testdata/format-6")
	check.Equal(t, "error codes", u.Run(0, "runs", "list", "--needs-attention", "--json").Get("items.#.error.code").Raw, `["restored"]`)
	check.Equal(t, "whyCodes", u.Run(0, "approval", "list", "--json").Get("#.whyCode").Raw, `["possible_repeat_after_restore"]`)
}

func TestMarkRestored_RequiresNewApproval(t *testing.T) {
	t.Parallel()
	u, server := clitest.New(t), mcptest.Start(t, saveTool)
	waiting := u.Run(3, "run", u.WriteFile("w.yaml", modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`))).Workflow(server.URL, "")), "--json")
	u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
	check.Equal(t, "heldRuns", u.Run(0, "mark-restored", "--json").Get("heldRuns").Int(), 1)
	u.Run(0, "approval", "approve", u.Run(3, "resume", waiting.Get("id").Str, "--json").Get("approvals.0.id").Str)
	u.Run(0, "resume", waiting.Get("id").Str)
	check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
}
