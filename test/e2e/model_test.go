package e2e_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// blockUntil returns a BeforeStop function that holds a stream open until release is closed.
func blockUntil(release <-chan struct{}) func(*http.Request) {
	return func(r *http.Request) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}
}

func TestRun_KeepsReasoningAndPrefixAcrossProcesses(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		tool := mcptest.Tool{Name: "find", Description: "Finds <a> & <b>.", Schema: `{"type": "object", "description": "x < y"}`, ReadOnly: true}
		u, server := clitest.New(t), mcptest.Start(t, tool, saveTool)
		model := modeltest.Script(t, modeltest.Calls(newFindCall(`{"q":"<é>"}`)), modeltest.Calls(newSaveCall(`{}`))).Use(api, `"options": {"metadata": {"tag": "<x>"}}`)
		waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--json")
		u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
		done := u.Run(0, "resume", waiting.Get("id").Str, "--json")
		check.Equal(t, "usage", done.Get("usage|@ugly").Raw, `{"inputTokens":30,"outputTokens":9,"cachedInputTokens":12,"reasoningTokens":6}`)
		check.Contains(t, u.Run(0, "runs", "show", waiting.Get("id").Str).Stdout(), "30 in (12 cached), 9 out (6 reasoning)")

		requests := model.Requests()
		check.Equal(t, "model request count", len(requests), 3)
		check.Equal(t, "reasoning item count", requests[2].ReasoningCount, 2)
		check.Equal(t, "request extends the previous one", strings.HasPrefix(requests[2].Body, strings.TrimSuffix(requests[1].Body, "]}")), true)
	})
}

func TestChat_ContinuesClaudeConversationAfterToolsChange(t *testing.T) {
	t.Parallel()
	u, server := clitest.New(t), mcptest.Start(t, findTool)
	model := modeltest.Script(t, modeltest.Calls(newFindCall(`{}`))).Use(modeltest.Messages, `"temperature": 0.2`)
	file := u.WriteFile("w.yaml", model.Workflow(server.URL, ""))
	check.Contains(t, u.Run(0, "validate", file).Stderr(), "warning", "model.temperature", "is not sent")
	u.Start("first\nsecond", "chat", file, "--conversation", "c").RequireExitCode(0)
	check.Equal(t, "reasoning item count", model.Last().ReasoningCount, 3)
	server.SetTools(saveTool)
	u.Start("third", "chat", file, "--conversation", "c").RequireExitCode(0)
	check.Equal(t, "reasoning item count", model.Last().ReasoningCount, 1)
	check.Equal(t, "model request count", len(model.Requests()), 6)
}

func TestRun_StreamsMaskedTextToStandardError(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		const token = "token-of-the-desk"
		release := make(chan struct{})
		u, server := clitest.New(t), mcptest.Start(t, findTool)
		model := modeltest.Script(t, modeltest.Reply{Text: "It is " + token + ".\r\nApprove?", BeforeStop: blockUntil(release)}).Use(api, "")
		u.Start(token, "connection", "add", "desk", "--type", "bearer", "--origin", strings.TrimSuffix(server.URL, "/mcp")).RequireExitCode(0)
		running := u.Start("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "connection: desk")))
		proctest.WaitUntil(t, "the text is shown", func() bool { return strings.HasSuffix(running.Stderr(), "│ It is [secret].\n│ Approve?") })
		close(release)
		check.Equal(t, "stdout", running.RequireExitCode(0).Stdout(), "It is [secret].\nApprove?\n")
		check.Equal(t, "occurrences of the text on stderr", strings.Count(running.Stderr(), "Approve?"), 1)
		files, _ := filepath.Glob(filepath.Join(u.Home, "mcpblock.db*"))
		for _, file := range files {
			stored, _ := os.ReadFile(file)
			check.Equal(t, "stored data contains the token", strings.Contains(string(stored), token), false)
		}
	})
}

func TestServe_StreamsTextEventsWithoutStoringThem(t *testing.T) {
	t.Parallel()
	text, release := strings.Repeat("Élan. ", 100), make(chan struct{})
	u, server, model := clitest.New(t), mcptest.Start(t, findTool), modeltest.Script(t, modeltest.Reply{Text: text, BeforeStop: blockUntil(release)})
	u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", model.Workflow(server.URL, "")))
	token, host := u.CreateAdminToken(), u.Serve()
	_, run, _ := host.SendRequest(t.Context(), http.MethodPost, "/api/v1/workflows/work/runs", token, "")
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, host.URL+"/api/v1/runs/"+run.Get("id").Str+"/events", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()

	var streamed, previousLine string
	var last gjson.Result
	for lines := bufio.NewScanner(response.Body); lines.Scan() && lines.Text() != "event: end"; previousLine = lines.Text() {
		data, isData := strings.CutPrefix(lines.Text(), "data: ")
		if event := gjson.Parse(data); previousLine == "event: text" {
			if streamed = streamed[:event.Get("offset").Int()] + event.Get("text").Str; streamed == text {
				close(release)
			}
		} else if isData {
			last = event
		}
	}
	check.Equal(t, "output", last.Get("output").Str, text)
	if revision := last.Get("revision").Int(); revision > 4 {
		t.Errorf("the run was committed %d times", revision)
	}
}

func TestRun_CorrectsDefectiveRepliesThenFails(t *testing.T) {
	t.Parallel()
	u, server := clitest.New(t), mcptest.Start(t, saveTool)
	callAsText := modeltest.Reply{Text: `<tool_call>{"name":"desk__save","arguments":{"n":1}}</tool_call>`}
	model := modeltest.Sequence(t, callAsText, modeltest.Calls(newSaveCall(`{"n":2}`)), modeltest.Reply{}, callAsText, modeltest.Reply{}, modeltest.Reply{})
	waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--json")
	run := waiting.Get("id").Str
	u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
	failed := u.Run(1, "resume", run, "--json")
	check.Equal(t, "error.code", failed.Get("error.code").Str, "model_failed")
	check.Contains(t, failed.Get("error.message").Str, "neither text nor a tool call", "4 unusable replies")
	check.Equal(t, "usage.inputTokens", failed.Get("usage.inputTokens").Int(), 60)
	check.Equal(t, "received calls", formatReceivedCalls(server), `save{"n":2}`)
	check.Contains(t, model.Last().Body, "No tool was called")
	check.Contains(t, u.Run(0, "runs", "show", run).Stdout(), "a reply was discarded", "tool call as text")
}

func TestRun_AcceptsAnswerAfterInlineReasoning(t *testing.T) {
	t.Parallel()
	u, model := clitest.New(t), modeltest.Script(t, modeltest.Reply{Text: `<think>count</think>{"n":1}`})
	file := u.WriteFile("w.yaml", fmt.Sprintf(`{name: w, nodes: [{id: a, type: agent, params: {model: %s, prompt: Count., answerSchema: {required: [n]}}}]}`, model.Params))
	check.Equal(t, "output", u.Run(0, "run", file, "--json").Get("output|@ugly").Raw, `{"n":1}`)
	check.Equal(t, "model request count", len(model.Requests()), 1)
}

func TestRun_RepairsArgumentsBeforeApproval(t *testing.T) {
	t.Parallel()
	tool := saveTool
	tool.Schema = `{"type":"object","properties":{"depth":{"type":"integer"},"note":{"type":"string"}}}`
	const written = `{"depth":"3","note":null}`
	u, server, model := clitest.New(t), mcptest.Start(t, tool), modeltest.Script(t, modeltest.Calls(newSaveCall(written)))
	waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")))
	check.Contains(t, waiting.Stderr(), `"depth": 3`, "/depth: decoded from a JSON string; /note: null removed")
	pending := u.Run(0, "approval", "list", "--json")
	u.Run(0, "approval", "approve", pending.Get("0.id").Str)
	check.Contains(t, u.Run(0, "resume", pending.Get("0.run").Str).Stderr(), "arguments repaired")
	check.Equal(t, "received calls", formatReceivedCalls(server), `save{"depth":3}`)
	check.Equal(t, "items.0.[arguments,repaired.#]", u.Run(0, "history", "--json").Get("items.0.[arguments,repaired.#]|@ugly").Raw, `[{"depth":3},2]`)

	// Arguments that do not come from a model are never repaired.
	params := u.WriteFile("p.json", fmt.Sprintf(`{"url": %q}`, server.URL))
	check.Equal(t, "code", u.Run(1, "call", params, "save", written, "--json").Get("code").Str, "invalid_arguments")
}

func TestGateway_RepairsArgumentsOfCalledTool(t *testing.T) {
	t.Parallel()
	tool := findTool
	tool.Schema = `{"type":"object","properties":{"depth":{"type":"integer"}}}`
	u, server := clitest.New(t), mcptest.Start(t, tool)
	model := modeltest.Script(t, modeltest.Calls(modeltest.Call{"mcpCallTool", `{"server_id":"desk","tool_name":"find","arguments":"{\"depth\":\"3\"}"}`}))
	u.Run(0, "server", "add", "Desk", "--url", server.URL)
	u.Start("Search the desk.", "chat", "--model", "openai/stand-in", "--base-url", model.URL).RequireExitCode(3)
	pending := u.Run(0, "approval", "list", "--json")
	check.Equal(t, "0.[tool,arguments,repaired.#]", pending.Get("0.[tool,arguments,repaired.#]|@ugly").Raw, `["find",{"depth":3},2]`)
	u.Run(0, "approval", "approve", pending.Get("0.id").Str)
	u.Run(0, "resume", pending.Get("0.run").Str)
	check.Equal(t, "received calls", formatReceivedCalls(server), `find{"depth":3}`)
}
