// Package e2e_test tests the built binaries end to end, with real MCP servers and a fake model.
package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

var (
	findTool = mcptest.Tool{Name: "find", ReadOnly: true}
	saveTool = mcptest.Tool{Name: "save", Writes: true}
)

func newFindCall(args string) modeltest.Call { return modeltest.Call{"desk__find", args} }
func newSaveCall(args string) modeltest.Call { return modeltest.Call{"desk__save", args} }

// formatReceivedCalls lists the calls that s received.
func formatReceivedCalls(s *mcptest.Server) string {
	var calls []string
	for _, call := range s.Calls() {
		calls = append(calls, call.Tool+call.Arguments)
	}
	return strings.Join(calls, " ")
}

func TestDemo_Succeeds(t *testing.T) {
	t.Parallel()
	demo := exec.Command(filepath.Join(testbin.Root(), "examples", "demo.sh"))
	demo.Env = append(os.Environ(), "BIN="+filepath.Dir(testbin.BuildHost(t)), "HELPDESK="+testbin.BuildProgram(t, "./examples/helpdesk"))
	out, err := demo.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	check.Contains(t, string(out), "succeeded search", "invalid_arguments", "limit_reached", "cut from", "approved by local", "last turn of the script")
}

func TestExamples_AreValid(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"triage.yaml", "tickets.json"} {
		clitest.New(t).Run(0, "validate", filepath.Join(testbin.Root(), "examples", file))
	}
}

func TestApprovals_PersistAcrossProcesses(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		const largeIDArguments = `{"ticket":4611686018427387905}`
		server := mcptest.Start(t, findTool, saveTool)
		model := modeltest.Script(t, modeltest.Calls(newFindCall(`{"n":1}`)), modeltest.Calls(newSaveCall(largeIDArguments), newSaveCall(`{"n":2}`), newFindCall(`{"n":3}`)), modeltest.Calls(newFindCall(`{"n":4}`)))
		waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "maxCallsPerTool: 2")), "--json")
		run := waiting.Get("id").Str
		check.Equal(t, "status", waiting.Get("status").Str, "waiting")
		check.Equal(t, "received calls", formatReceivedCalls(server), `find{"n":1} find{"n":3}`)
		check.Equal(t, "session count", server.SessionCount(), 0)
		u.Run(3, "resume", run)

		list := u.Run(0, "approval", "list", "--json")
		check.Equal(t, "0.arguments.ticket", list.Get("0.arguments.ticket").Raw, "4611686018427387905")
		check.Equal(t, "0.run and 0.tool", list.Get("0.run").Str+list.Get("0.tool").Str, run+"save")
		u.Run(0, "approval", "approve", list.Get("0.id").Str)
		check.Contains(t, u.Run(1, "approval", "deny", list.Get("0.id").Str).Stderr(), "already approved by local")
		u.Run(3, "resume", run)
		u.Run(0, "approval", "deny", list.Get("1.id").Str, "--reason", "the wrong queue")
		server.SetTools(mcptest.Tool{Name: "late"})

		done := u.Run(0, "resume", run, "--json")
		check.Equal(t, "output", done.Get("output").Str, "done")
		check.Equal(t, "calls.#.code", done.Get("calls.#.code").Raw, `["approval_denied","limit_reached"]`)
		check.Equal(t, "calls.1.decision.by", done.Get("calls.1.decision.by").Str, "local")
		check.Equal(t, "usage.inputTokens", done.Get("usage.inputTokens").Int(), 40)
		check.Equal(t, "received calls", formatReceivedCalls(server), `find{"n":1} find{"n":3} save`+largeIDArguments)
		check.Equal(t, "model request count", len(model.Requests()), 4)
		check.Equal(t, "offered tools", fmt.Sprint(model.Last().Tools), "[desk__find desk__save]")
		check.Contains(t, strings.Join(model.Last().Results, "\n"), `find got {"n":1}`, largeIDArguments, "approval_denied", "the wrong queue", "limit_reached")
		check.Equal(t, "stdout", u.Run(0, "resume", run).Stdout(), "done\n")
	})
}

func TestApproval_ExpiresAcrossRestarts(t *testing.T) {
	t.Parallel()
	u, server, model := clitest.New(t), mcptest.Start(t, saveTool), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
	waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "approvalTimeoutMinutes: 0.04")), "--json")
	proctest.WaitUntil(t, "the approval to expire", func() bool { return u.Run(0, "approval", "list", "--json").Get("#").Int() == 0 })
	check.Contains(t, u.Run(1, "approval", "approve", waiting.Get("approvals.0.id").Str).Stderr(), "expired")
	check.Equal(t, "needsAttention", u.Run(0, "resume", waiting.Get("id").Str, "--json").Get("needsAttention").Bool(), true)
	check.Contains(t, model.Last().Results[0], "approval_expired")
	check.Equal(t, "received calls", formatReceivedCalls(server), "")
}

func TestRun_ReportsStartupErrorsBeforeModelRequest(t *testing.T) {
	t.Parallel()
	u, server, model := clitest.New(t), mcptest.Start(t, findTool), modeltest.Script(t)
	failed := u.Run(1, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "include: selected, tools: [fnid]")), "--json")
	check.Equal(t, "error.code", failed.Get("error.code").Str, "tool_not_found")
	check.Contains(t, failed.Get("error.message").Str, "desk", `"find"`)
	bad := u.Run(2, "run", u.WriteFile("bad.yaml", model.Workflow(server.URL, "efect: read, timeoutSeconds: 301")))
	check.Contains(t, bad.Stderr(), "bad.yaml:4", `"effect"`, "timeoutSeconds")
	check.Contains(t, u.Run(2, "run", "w.yaml", "--input", `{"a":`).Stderr(), "not valid JSON")
	check.Contains(t, u.Run(2, "run", "w.yaml", "--env", "staging").Stderr(), "production")
	for _, invalidArgs := range [][]string{{"run"}, {"run", "absent.yaml"}, {"rnu"}, {"approval", "lsit"}, {"run", "w.yaml", "--fast"}} {
		u.Run(2, invalidArgs...)
	}
	check.Equal(t, "model request count", len(model.Requests()), 0)
}

func TestToolsAndCall_ApplyGuard(t *testing.T) {
	t.Parallel()
	u, server := clitest.New(t), mcptest.Start(t, findTool, saveTool)
	params := u.WriteFile("Jira Cloud.json", fmt.Sprintf(`{"url": %q}`, server.URL))
	check.Equal(t, "#.[name,exposedName,effect]", u.Run(0, "tools", params, "--json").Get(`#.[name,exposedName,effect]|@ugly`).Raw, `[["find","jira_cloud__find","read"],["save","jira_cloud__save","write"]]`)

	const template = `{"q":"{{ input }}"}`
	check.Equal(t, "stdout", u.Run(0, "call", params, "find", template).Stdout(), "find got "+template+"\n")
	for code, args := range map[string][]string{"tool_not_found": {"fnid"}, "invalid_arguments": {"find", "{not json"}} {
		refused := u.Run(1, append([]string{"call", "--json", params}, args...)...)
		check.Equal(t, "code and isError", refused.Get("code").Str+refused.Get("isError").Raw, code+"true")
		check.Contains(t, refused.Get("content.0.text").Str, code)
	}
	u.Run(0, "call", params, "save", `{"n":1}`, "--env", "development")
	run := u.Run(3, "call", params, "save", `{"n":2}`, "--json").Get("run").Str
	u.Run(0, "approval", "approve", u.Run(0, "approval", "list", "--json").Get("0.id").Str)
	check.Contains(t, u.Run(0, "resume", run).Stdout(), "save got")
	check.Equal(t, "received calls", formatReceivedCalls(server), "find"+template+` save{"n":1} save{"n":2}`)

	check.Equal(t, "items.#", u.Run(0, "history", "--json", "--status", "refused").Get("items.#").Int(), 2)
	check.Equal(t, "exported line count", strings.Count(u.Run(0, "history", "export", "--tool", "save", "--since", "1h").Stdout(), "\n"), 2)
}

func TestRun_AcceptsInputFileWithBOMAndComments(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	file := u.WriteFile("w.yaml", `{name: echo, nodes: [{id: a, type: set, params: {values: "{{ input.n }}"}}]}`)
	saved := u.WriteFile("saved.json", "\uFEFF{\r\n  // the ticket\r\n  \"n\": 4611686018427387905,\r\n}\r\n")
	check.Equal(t, "stdout", u.Run(0, "run", file, "--input", "@"+saved).Stdout(), "4611686018427387905\n")
	check.Contains(t, u.Run(2, "run", file, "--input", "@"+u.WriteFile("empty.json", "")).Stderr(), "empty.json")
	check.Contains(t, u.Run(2, "run", file, "--input", "@"+u.WriteFile("bad.json", "{\n\"n\": NaN}")).Stderr(), "bad.json:2")
}

func TestOutput_StripsControlCharacters(t *testing.T) {
	t.Parallel()
	const controlSequences = "\x1b]0;title\a\x1b[2J\u009b31m\u202e\rX"
	quoted, _ := json.Marshal(map[string]string{"note": controlSequences})
	u := clitest.New(t)
	server := mcptest.Start(t, saveTool, mcptest.Tool{Name: "find", Description: controlSequences, ReadOnly: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return &mcp.CallToolResult{IsError: true, Content: mcptest.NewTextResult(controlSequences).Content}
	}})
	model := modeltest.Script(t, modeltest.Reply{Text: controlSequences, Calls: []modeltest.Call{newFindCall(`{}`), {controlSequences, controlSequences}, newSaveCall(string(quoted))}}, modeltest.Reply{Text: controlSequences})
	params := u.WriteFile("p.json", fmt.Sprintf(`{"url": %q}`, server.URL))
	processes := []*clitest.Process{u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, ""))), u.Run(0, "approval", "list")}
	list := u.Run(0, "approval", "list", "--json")
	check.Equal(t, "0.arguments.note", list.Get("0.arguments.note").Str, controlSequences)
	run := list.Get("0.run").Str
	processes = append(processes, list, u.Run(0, "approval", "approve", list.Get("0.id").Str), u.Run(0, "resume", run), u.Run(0, "runs", "show", run),
		u.Run(0, "runs", "tools", run), u.Run(0, "history"), u.Run(0, "history", "export"), u.Run(0, "tools", params), u.Run(1, "call", params, "find"))
	for _, p := range processes {
		if text := p.Stdout() + p.Stderr(); strings.ContainsAny(text, "\x1b\a\r\u009b\u202e") {
			t.Errorf("output contains control characters: %q", text)
		}
	}
}

func TestChat_SharesTranscriptAndResetsLimits(t *testing.T) {
	t.Parallel()
	u, server, model := clitest.New(t), mcptest.Start(t, findTool), modeltest.Script(t, modeltest.Calls(newFindCall(`{}`)))
	file := u.WriteFile("w.yaml", model.Workflow(server.URL, "maxCallsPerTool: 1"))
	check.Equal(t, "stdout", u.Start("first message\n\nsecond {{ 1+1 }}\n", "chat", file, "--conversation", "c").RequireExitCode(0).Stdout(), "done\ndone\n")
	u.Start("third message", "chat", file, "--conversation", "c").RequireExitCode(0)
	check.Contains(t, model.Last().Body, "first message", "second {{ 1+1 }}", "third message")
	check.Equal(t, "call count", len(server.Calls()), 3)
	check.Equal(t, "list request count", server.ListRequestCount(), 3)
	u.Start("another", "chat", file).RequireExitCode(0)
	check.Equal(t, "tool result count", len(model.Last().Results), 1)
}

func TestBackup_CanBeRestored(t *testing.T) {
	t.Parallel()
	u, server, model := clitest.New(t), mcptest.Start(t, saveTool), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
	waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--json")
	restored := t.TempDir()
	u.Run(0, "backup", filepath.Join(restored, "mcpblock.db"))
	u.Run(1, "backup", filepath.Join(restored, "mcpblock.db"))
	u.Home = restored
	u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
	u.Run(0, "resume", waiting.Get("id").Str)
	check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
}
