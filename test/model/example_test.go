//go:build model && unix

package model_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

func TestTriageLocalExample_FetchesThenClosesTicket(t *testing.T) {
	workflow, err := os.ReadFile(filepath.Join(testbin.Root(), "examples", "triage-local.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	user, helpdeskURL := clitest.New(t), startHelpdesk(t)
	user.WriteFile(workflowFile, strings.NewReplacer("http://127.0.0.1:8081", inferenceURL, "http://127.0.0.1:8080/mcp", helpdeskURL).Replace(string(workflow)))
	user.WriteFile("tickets.json", `{"url": "`+helpdeskURL+`"}`)
	assertTicketState := func(expected string) {
		t.Helper()
		if ticket := user.Run(exitSucceeded, "call", "tickets.json", "fetch", `{"id":101}`).Stdout(); !strings.Contains(ticket, "("+expected+")") {
			t.Fatalf("ticket 101 = %q, expected state %q", ticket, expected)
		}
	}

	run := user.Run(exitWaiting, "run", workflowFile, "--json", "--input", encodeInput(t, "Fetch ticket 101, then close it with the note 'fixed'."))
	assertTicketState("open")
	user.Run(exitSucceeded, "approval", "approve", run.Get("approvals.0.id").Str)
	run = user.Run(exitSucceeded, "resume", run.Get("id").Str, "--json")
	assertTicketState("closed")

	const expected = `[[1,"fetch",101,"succeeded"],[2,"close",101,"succeeded"]]`
	if actual := run.Get("calls.#.[turn,tool,arguments.id,status]").Raw; actual != expected {
		t.Errorf("calls = %s, expected %s", actual, expected)
	}
}

// startHelpdesk runs examples/helpdesk until the test ends, and returns its URL.
func startHelpdesk(t *testing.T) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testbin.BuildProgram(t, "./examples/helpdesk"), "-listen", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(url)
}
