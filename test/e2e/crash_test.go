//go:build unix

package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// barrier blocks the first request that reaches it, until it is released.
type barrier struct {
	once              sync.Once
	reached, released chan struct{}
	release           func()
}

func newBarrier(t *testing.T) *barrier {
	s := &barrier{reached: make(chan struct{}), released: make(chan struct{})}
	s.release = sync.OnceFunc(func() { close(s.released) })
	context.AfterFunc(t.Context(), s.release)
	return s
}

func (s *barrier) wait() {
	first := false
	s.once.Do(func() { first = true })
	if first {
		close(s.reached)
		<-s.released
	}
}

// wrapTool makes tool block on arguments that contain "slow".
func (s *barrier) wrapTool(tool mcptest.Tool) mcptest.Tool {
	tool.Run = func(_ context.Context, args json.RawMessage) *mcp.CallToolResult {
		if strings.Contains(string(args), "slow") {
			s.wait()
		}
		return mcptest.NewTextResult("done with " + string(args))
	}
	return tool
}

func getOnlyRunID(u *clitest.User) string {
	return u.Run(0, "runs", "list", "--json").Get("items.0.id").Str
}

func TestCrash_MarksInFlightWriteUnknown(t *testing.T) {
	for _, killTarget := range []string{"host", "plugin"} {
		t.Run(killTarget, func(t *testing.T) {
			clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
				blocker := newBarrier(t)
				server := mcptest.Start(t, blocker.wrapTool(saveTool))
				model := modeltest.Script(t, modeltest.Calls(newSaveCall(`{"n":1}`)), modeltest.Calls(newSaveCall(`{"n":2,"slow":true}`)),
					modeltest.Calls(newSaveCall(`{"slow": true, "n": 2.0}`)), modeltest.Calls(newSaveCall(`{"n":4}`)))
				running := u.Start("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "maxCallsPerTool: 3")), "--env", "development", "--json")
				<-blocker.reached
				run, plugins := getOnlyRunID(u), running.PluginPIDs()
				if killTarget == "host" {
					running.Kill()
					proctest.WaitForExit(t, plugins...)
					running = u.Start("", "resume", run, "--json")
				} else {
					proctest.Kill(t, plugins[0])
				}
				running.RequireExitCode(3)
				check.Equal(t, "calls.#.status", running.Get("calls.#.status|@ugly").Raw, `["succeeded","unknown","pending"]`)
				check.Equal(t, "needsAttention", running.Get("needsAttention").Bool(), true)
				check.Contains(t, model.Last().Results[1], "outcome_unknown")
				check.Equal(t, "call count", len(server.Calls()), 2)

				u.Run(0, "approval", "approve", running.Get("approvals.0.id").Str)
				check.Equal(t, "calls.3.code", u.Run(0, "resume", run, "--json").Get("calls.3.code").Str, "limit_reached")
				check.Equal(t, "call count", len(server.Calls()), 3)
				check.Equal(t, "model request count", len(model.Requests()), 5)
			})
		})
	}
}

func TestResume_DoesNotRepeatCompletedCalls(t *testing.T) {
	t.Parallel()
	u, blocker, server := clitest.New(t), newBarrier(t), mcptest.Start(t, findTool, saveTool)
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if r.Turn == 3 {
			blocker.wait()
		}
		return []modeltest.Reply{modeltest.Calls(newSaveCall(`{}`)), modeltest.Calls(newFindCall(`{}`)), modeltest.Calls(newFindCall(`{}`)), {Text: "done"}}[r.Turn-1]
	})
	running := u.Start("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "maxCallsPerTool: 1")), "--env", "development")
	<-blocker.reached
	running.Kill()
	check.Equal(t, "calls.#.status", u.Run(0, "resume", getOnlyRunID(u), "--json").Get("calls.#.status|@ugly").Raw, `["succeeded","succeeded","refused"]`)
	check.Equal(t, "received calls", formatReceivedCalls(server), "save{} find{}")
}

func TestResume_ResendsInterruptedReadAndCountsItOnce(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			u, blocker := clitest.New(t), newBarrier(t)
			server := mcptest.Start(t, blocker.wrapTool(findTool))
			model := modeltest.Script(t, modeltest.Calls(newFindCall(`{"slow":1}`)), modeltest.Calls(newFindCall(`{}`), newFindCall(`{}`)))
			running := u.Start("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "maxCallsPerTool: 2")))
			<-blocker.reached
			_ = running.Signal(signal)
			running.Wait()
			u.Run(0, "resume", getOnlyRunID(u))
			check.Equal(t, "received calls", formatReceivedCalls(server), `find{"slow":1} find{"slow":1} find{}`)
			check.Contains(t, model.Last().Results[2], "limit_reached")
		})
	}
}

func TestResume_DoesNotRepeatCompletedParallelRead(t *testing.T) {
	t.Parallel()
	u, blocker := clitest.New(t), newBarrier(t)
	server, model := mcptest.Start(t, blocker.wrapTool(findTool)), modeltest.Script(t, modeltest.Calls(newFindCall(`{}`), newFindCall(`{"slow":1}`)))
	running := u.Start("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")))
	<-blocker.reached
	proctest.WaitUntil(t, "the quick read to be in history", func() bool { return u.Run(0, "history", "--json").Get("items.#").Int() == 1 })
	running.Kill()
	u.Run(0, "resume", getOnlyRunID(u))
	check.Equal(t, "matching received calls", strings.Count(formatReceivedCalls(server), "find{}"), 1)
	check.Equal(t, "model request count", len(model.Requests()), 2)
}

func TestResume_MasksModelKeyAndRecoversFromMissingKey(t *testing.T) {
	t.Parallel()
	const key = "sk-the-models-own-key"
	u, model := clitest.New(t), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
	server := mcptest.Start(t, mcptest.Tool{Name: "save", Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return mcptest.NewTextResult("found " + key)
	}})
	withKey := []string{"OPENAI_API_KEY=" + key, "OPENAI_BASE_URL=" + gjson.Get(model.Params, "baseUrl").Str}
	u.Env, model.Params = withKey, "{provider: openai, name: stand-in}"
	waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--json")
	u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
	u.Env = nil // with no key, no request is sent to the provider
	check.Contains(t, u.Run(1, "resume", getOnlyRunID(u)).Stderr(), "OPENAI_API_KEY", "has not finished")
	check.Equal(t, "received calls", formatReceivedCalls(server), "")
	u.Env = withKey
	check.Contains(t, u.Run(0, "resume", getOnlyRunID(u), "--json").Stdout(), "found [secret]")
	check.Contains(t, model.Last().Results[0], "found [secret]")
}

func TestResume_RecoversFromWrongVaultKey(t *testing.T) {
	t.Parallel()
	u, server, model := clitest.New(t), mcptest.Start(t, saveTool), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
	u.Start("the-servers-token", "connection", "add", "desk", "--type", "bearer", "--origin", server.URL).RequireExitCode(0)
	u.Run(0, "approval", "approve", u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "connection: desk")), "--json").Get("approvals.0.id").Str)
	u.Env = []string{"MCPBLOCK_VAULT_KEY=another key altogether"}
	check.Contains(t, u.Run(1, "resume", getOnlyRunID(u)).Stderr(), "key")
	u.Env = nil
	u.Run(0, "resume", getOnlyRunID(u))
	check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
}

func TestResume_RejectsRunOwnedByLiveProcess(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		blocker := newBarrier(t)
		server, model := mcptest.Start(t, blocker.wrapTool(saveTool)), modeltest.Script(t, modeltest.Calls(newSaveCall(`{"slow":1}`)))
		running := u.Start("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--env", "development", "--json")
		<-blocker.reached
		check.Contains(t, u.Run(1, "resume", getOnlyRunID(u)).Stderr(), "another process")
		blocker.release()
		check.Equal(t, "calls.0.status", running.RequireExitCode(0).Get("calls.0.status").Str, "succeeded")
		check.Equal(t, "call count", len(server.Calls()), 1)
	})
}

func TestCancel_RecordsResultOfInFlightWrite(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		blocker := newBarrier(t)
		server, model := mcptest.Start(t, blocker.wrapTool(saveTool)), modeltest.Script(t, modeltest.Calls(newSaveCall(`{"slow":1}`)), modeltest.Calls(newSaveCall(`{}`)))
		running := u.Start("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--env", "development", "--json")
		<-blocker.reached
		u.Run(0, "runs", "cancel", getOnlyRunID(u))
		blocker.release()
		check.Equal(t, "[status,calls.0.status]", running.RequireExitCode(1).Get("[status,calls.0.status]").Raw, `["cancelled","succeeded"]`)
		check.Equal(t, "call count", len(server.Calls()), 1)
		check.Equal(t, "session count", server.SessionCount(), 0)

		waiting := u.Run(3, "run", "w.yaml", "--json")
		u.Run(0, "runs", "cancel", waiting.Get("id").Str)
		u.Run(1, "approval", "approve", waiting.Get("approvals.0.id").Str)
		check.Equal(t, "[status,calls.0.status]", u.Run(1, "resume", waiting.Get("id").Str, "--json").Get("[status,calls.0.status]").Raw, `["cancelled","refused"]`)
	})
}

func TestConcurrentCommands_ShareNewDataDirectory(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		server, model := mcptest.Start(t, saveTool), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
		file := u.WriteFile("w.yaml", model.Workflow(server.URL, ""))
		var runs, resumes []*clitest.Process
		for range 6 {
			runs = append(runs, u.Start("", "run", file, "--json"))
		}
		for _, run := range runs {
			u.Run(0, "approval", "approve", run.RequireExitCode(3).Get("approvals.0.id").Str)
			resumes = append(resumes, u.Start("", "resume", run.Get("id").Str), u.Start("", "resume", run.Get("id").Str))
		}
		for _, resume := range resumes {
			if resume.Wait() != 0 {
				check.Contains(t, resume.Stderr(), "another process")
			}
		}
		check.Equal(t, "call count", len(server.Calls()), 6)
		check.Equal(t, "items.#", u.Run(0, "runs", "list", "--status", "succeeded", "--json").Get("items.#").Int(), 6)
	})
}

func TestBranches_RunInParallelAndReplayInOrder(t *testing.T) {
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		blocker := newBarrier(t)
		server := mcptest.Start(t, blocker.wrapTool(findTool), saveTool)
		model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
			return map[string]modeltest.Reply{
				"1 count": modeltest.Calls(newFindCall(`{"by":"agent"}`)), "2 count": {Text: "two"},
			}[fmt.Sprint(r.Turn, " ", r.Prompt)]
		})
		file := u.WriteFile("w.yaml", fmt.Sprintf(`name: graph
nodes:
  - {id: desk, type: mcp-tool, params: {url: %q}}
  - {id: write, type: mcp-call, tools: [desk], params: {tool: save, arguments: {id: "{{ input.id }}"}}}
  - {id: ask, type: agent, tools: [desk], params: {model: %s, prompt: count}}
  - {id: check, type: if, needs: [ask], params: {condition: "{{ nodes.ask == 'two' }}"}}
  - {id: read, type: mcp-call, needs: [check.true], tools: [desk], params: {tool: find, arguments: {slow: true}}}
  - {id: never, type: mcp-call, needs: [check.false], tools: [desk], params: {tool: find, arguments: {never: true}}}
  - {id: join, type: set, needs: [write, read, never], params: {values: ["{{ nodes.write.text }}", "{{ nodes.read.text }}"]}}
`, server.URL, model.Params))
		running := u.Start("", "run", file, "--input", `{"id": 4611686018427387905}`)
		<-blocker.reached // while the write waits for approval
		running.Kill()
		waiting := u.Run(3, "resume", getOnlyRunID(u), "--json")
		u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
		done := u.Run(0, "resume", getOnlyRunID(u), "--json")
		check.Equal(t, "output.0 and output.1", done.Get("output.0").Str+" / "+done.Get("output.1").Str, `save got {"id":4611686018427387905} / done with {"slow":true}`)
		check.Equal(t, "received calls", formatReceivedCalls(server), `find{"by":"agent"} find{"slow":true} find{"slow":true} save{"id":4611686018427387905}`)
		check.Equal(t, "model request count", len(model.Requests()), 2)
	})
}
