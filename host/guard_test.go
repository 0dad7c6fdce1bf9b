package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

func TestCall_AppliesApprovalPolicy(t *testing.T) {
	h := newHost(t)
	for approval, row := range map[string][3]host.Verdict{
		"environment": {host.Runs, host.Runs, host.Asks},
		"always":      {host.Asks, host.Asks, host.Asks},
		"never":       {host.Runs, host.Runs, host.Refuses},
	} {
		for column, expected := range row {
			t.Run(fmt.Sprint(approval, column), func(t *testing.T) {
				server, approverCalled := mcptest.Start(t, findTool, saveTool), false
				scope := host.Scope{Environment: host.Environment{Open: column == 1}, Approver: func(context.Context, host.Attempt) (host.Decision, error) {
					approverCalled = true
					assertCallCount(t, server, 0)
					return approvedDecision, nil
				}}
				a := callTool(t, attachBlocks(t, h, scope, newBlock(server, `"approval":"`+approval+`"`)), []string{"find", "save", "save"}[column], `{}`)
				if approverCalled != (expected == host.Asks) {
					t.Errorf("got approverCalled = %v, expected verdict %s", approverCalled, expected)
				}
				if expected == host.Refuses {
					assertAttempt(t, a, node.WriteRefused)
					assertCallCount(t, server, 0)
				} else {
					assertAttempt(t, a, "")
					assertCallCount(t, server, 1)
				}
			})
		}
	}
}

func TestExecute_DoesNotSendUnapprovedCall(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, saveTool)
	for code, approver := range map[node.Code]host.Approver{
		node.ApprovalDenied: nil,
		node.ApprovalExpired: func(ctx context.Context, _ host.Attempt) (host.Decision, error) {
			<-ctx.Done()
			return host.Decision{}, ctx.Err()
		},
	} {
		params := map[node.Code]string{node.ApprovalExpired: `"approvalTimeoutMinutes":0.001`}[code]
		assertAttempt(t, callTool(t, attachBlocks(t, h, host.Scope{Approver: approver}, newBlock(server, params)), "save", `{}`), code)
	}
	tools := attachBlocks(t, h, host.Scope{}, newBlock(server, `"maxCallsPerTool":1`))
	assertAttempt(t, check.Must(tools.Execute(t.Context(), requirePending(t, tools, "save", `{}`), host.Decision{Reason: "wrong ticket"})), node.ApprovalDenied, "wrong ticket")

	expired := requirePending(t, tools, "save", `{}`) // the denied call did not count against maxCallsPerTool
	assertAttempt(t, check.Must(tools.Execute(t.Context(), expired, host.Decision{Approved: true, At: expired.Expires.Add(1)})), node.ApprovalExpired)

	forged := host.Attempt{Block: "desk", Tool: "save", Address: server.URL, Arguments: []byte(`{}`), Status: host.Ready}
	assertAttempt(t, check.Must(tools.Execute(t.Context(), forged, host.Decision{})), node.ApprovalDenied)
	assertCallCount(t, server, 0)
}

func TestCall_ValidatesAndPreservesArguments(t *testing.T) {
	h := newHost(t)
	server := mcptest.Start(t, mcptest.Tool{Name: "order", Schema: `{"type":"object","required":["sku"],"additionalProperties":false,
		"properties":{"sku":{"type":"string"},"qty":{"type":"integer","minimum":1,"maximum":1e30}}}`})
	ledger := &host.MemoryLedger{}
	tools := attachBlocks(t, h, host.Scope{Ledger: ledger, Approver: func(_ context.Context, a host.Attempt) (host.Decision, error) {
		if !strings.Contains(string(a.Arguments), "4611686018427387905") {
			t.Errorf("the approver received arguments %s, expected the exact integer", a.Arguments)
		}
		return approvedDecision, nil
	}}, newBlock(server, ``))

	assertAttempt(t, callTool(t, tools, "order", `{"qty":0}`), node.InvalidArguments, "sku", "/qty")
	for _, invalid := range []string{`sku: A1`, `{"sku":"A","sku":"B"}`, `{"sku":"A","qty":1e9999999}`, `[]`, "{\"sku\":\"\xff\"}"} {
		assertAttempt(t, callTool(t, tools, "order", invalid), node.InvalidArguments)
	}
	const exact = `{"qty":4611686018427387905,"sku":"A1"}`
	assertAttempt(t, callTool(t, tools, "order", exact), "", exact)
	if calls := server.Calls(); len(calls) != 1 || calls[0].Arguments != exact {
		t.Errorf("the server received %+v, expected 1 call with %s", calls, exact)
	}
	if history, err := json.Marshal(ledger.History()); err != nil || len(ledger.History()) != 7 || !strings.Contains(string(history), exact) {
		t.Errorf("got history %s, error %v, expected 7 attempts with exact arguments", history, err)
	}
}

func TestCall_EnforcesLimitUnderConcurrency(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool, saveTool)
	tools := attachBlocks(t, h, openScope, newBlock(server, `"maxCallsPerTool":3`))
	var calls sync.WaitGroup
	var refused atomic.Int32
	for range 10 {
		calls.Go(func() {
			if a, err := tools.Call(t.Context(), host.Call{Tool: "desk__save"}); err == nil && a.Code == node.LimitReached {
				refused.Add(1)
			}
		})
	}
	calls.Wait()
	assertCallCount(t, server, 3)
	if refused.Load() != 7 {
		t.Errorf("got %d refused calls, expected 7", refused.Load())
	}
	assertAttempt(t, callTool(t, tools, "find", `{}`), "")
}

func TestExecute_SendsDeserializedAttemptOnce(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, saveTool)
	first := attachBlocks(t, h, host.Scope{}, newBlock(server, ``))
	var stored struct {
		Frozen  host.Frozen
		Attempt host.Attempt
	}
	stored.Frozen, stored.Attempt = first.Frozen(), requirePending(t, first, "save", `{"id":4611686018427387905}`)
	encoded, _ := json.Marshal(stored)
	first.Close()
	stored.Frozen, stored.Attempt = host.Frozen{}, host.Attempt{}
	if err := json.Unmarshal(encoded, &stored); err != nil {
		t.Fatal(err)
	}
	restored := h.Restore(host.Scope{}, stored.Frozen)
	defer restored.Close()
	for range 2 {
		assertAttempt(t, check.Must(restored.Execute(t.Context(), stored.Attempt, approvedDecision)), "", "4611686018427387905")
	}
	assertCallCount(t, server, 1)
}

func TestExecute_RevalidatesAfterApproval(t *testing.T) {
	h := newHost(t)
	type fixture struct {
		*mcptest.Server
		grant host.Grant
		err   error
	}
	for name, c := range map[string]struct {
		change    func(*fixture)
		code      node.Code
		substring string
	}{
		"no change":          {func(*fixture) {}, "", ""},
		"other tool removed": {func(f *fixture) { f.MCP.RemoveTools("find") }, "", ""},
		"sessions lost":      {func(f *fixture) { f.CloseSessions() }, "", "was reset"},
		"sessions lost and other tool removed": {func(f *fixture) {
			f.MCP.RemoveTools("find")
			f.CloseSessions()
		}, "", "was reset"},
		"tool changed":       {func(f *fixture) { f.SetTools(mcptest.Tool{Name: "save", Writes: true, Description: "Also mails it."}) }, node.ToolChanged, ""},
		"tool removed":       {func(f *fixture) { f.MCP.RemoveTools("save") }, node.ToolChanged, ""},
		"server stopped":     {func(f *fixture) { f.Stop() }, node.ServerUnreachable, ""},
		"permission revoked": {func(f *fixture) { f.err = node.Errorf(node.Forbidden, "revoked") }, node.Forbidden, "revoked"},
		"connection changed": {func(f *fixture) { f.grant.Connection = "another" }, node.ToolChanged, ""},
		"tool blocked by rule": {func(f *fixture) {
			f.grant.Review = func(context.Context, []node.Tool) ([]host.Rule, error) {
				return []host.Rule{{Refusal: node.Errorf(node.Forbidden, "blocked")}}, nil
			}
		}, node.Forbidden, "blocked"},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{Server: mcptest.Start(t, findTool, saveTool)}
			scope := host.Scope{RetryTimeout: -1, Directory: directoryFunc(func(host.Target) (host.Grant, error) { return f.grant, f.err })}
			tools := attachBlocks(t, h, scope, newBlock(f.Server, `"include":"selected","tools":["find","save"]`))
			pending := requirePending(t, tools, "save", `{}`)
			c.change(f)
			a := check.Must(tools.Execute(t.Context(), pending, approvedDecision))
			assertAttempt(t, a, c.code, c.substring)
			if c.substring == "" && strings.Contains(a.Result.Text(), "reset") {
				t.Errorf("unexpected reset notice: %s", a.Result.Text())
			}
			assertCallCount(t, f.Server, map[bool]int{true: 1}[c.code == ""])
		})
	}
}

func TestCall_ReplacesLostSession(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool, saveTool)
	tools := attachBlocks(t, h, openScope, newBlock(server, ``))
	for _, newTool := range []string{"find", "save"} {
		server.CloseSessions()
		assertAttempt(t, callTool(t, tools, newTool, `{}`), "", "was reset")
	}
	assertCallCount(t, server, 2)
}

func TestCall_RequiresApprovalToRepeatUnknownWrite(t *testing.T) {
	h := newHost(t)
	for name, fail := range map[string]func(context.Context, *mcptest.Server){
		"drop":    func(_ context.Context, s *mcptest.Server) { s.CloseConnections() },
		"timeout": func(ctx context.Context, _ *mcptest.Server) { <-ctx.Done() },
	} {
		t.Run(name, func(t *testing.T) {
			server := mcptest.Start(t)
			run := func(ctx context.Context, args json.RawMessage) *mcp.CallToolResult {
				if strings.Contains(string(args), "fail") {
					fail(ctx, server)
				}
				return mcptest.NewTextResult("done")
			}
			server.SetTools(mcptest.Tool{Name: "save", Run: run}, mcptest.Tool{Name: "find", ReadOnly: true, Run: run})
			tools := attachBlocks(t, h, openScope, newBlock(server, `"timeoutSeconds":1.5`))

			assertAttempt(t, callTool(t, tools, "save", `{"n":10,"do":"fail"}`), node.OutcomeUnknown)
			assertCallCount(t, server, 1)
			if repeated := requirePending(t, tools, "save", `{"do": "fail", "n": 1.0e1}`); !strings.Contains(repeated.Why, "unknown") {
				t.Errorf("got Why %q, expected it to mention the unknown outcome", repeated.Why)
			}
			assertAttempt(t, callTool(t, tools, "save", `{"n":11}`), "")
			if read := callTool(t, tools, "find", `{"do":"fail"}`); read.Status != host.Failed || read.Code == node.OutcomeUnknown {
				t.Errorf("got read status %s, code %s, expected failed with a known outcome", read.Status, read.Code)
			}
		})
	}
}

func TestExecute_RejectsApprovalPredatingUnknownOutcome(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t)
	server.SetTools(mcptest.Tool{Name: "save", Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		server.CloseConnections()
		return mcptest.NewTextResult("lost")
	}})
	tools := attachBlocks(t, h, host.Scope{}, newBlock(server, ``))
	first, second := requirePending(t, tools, "save", `{}`), requirePending(t, tools, "save", `{}`)
	assertAttempt(t, check.Must(tools.Execute(t.Context(), first, approvedDecision)), node.OutcomeUnknown)
	assertAttempt(t, check.Must(tools.Execute(t.Context(), second, approvedDecision)), node.ApprovalDenied, "sent before")
	assertCallCount(t, server, 1)
}

func TestCall_ReportsUnfinishedClaimAsUnknown(t *testing.T) {
	h, server, ledger := newHost(t), mcptest.Start(t, saveTool), &host.MemoryLedger{}
	scope := openScope
	scope.Ledger = ledger
	tools, write := attachBlocks(t, h, scope, newBlock(server, ``)), host.Call{Tool: "desk__save", Turn: 3, Position: 1}
	claimed := check.Must(tools.Check(t.Context(), write))
	claimed.Status = host.Claimed
	if _, err := ledger.Claim(t.Context(), claimed); err != nil {
		t.Fatal(err)
	}
	assertAttempt(t, check.Must(tools.Call(t.Context(), write)), node.OutcomeUnknown)
	assertCallCount(t, server, 0)
}

func TestCall_MasksValidatesAndTruncatesResults(t *testing.T) {
	h := newHost(t)
	const token, schema = "s3cret/token+1", `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`
	newTool := func(name, output string, result *mcp.CallToolResult) mcptest.Tool {
		return mcptest.Tool{Name: name, Description: "Key " + token, ReadOnly: true, OutputSchema: output, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult { return result }}
	}
	long := strings.Repeat("é", 5<<19)
	server := mcptest.Start(t,
		newTool("fails", "", &mcp.CallToolResult{IsError: true}),
		newTool("long", "", mcptest.NewTextResult(long)),
		newTool("longFailure", "", &mcp.CallToolResult{IsError: true, Content: mcptest.NewTextResult(long).Content}),
		newTool("echoes", "", &mcp.CallToolResult{Content: mcptest.NewTextResult("you sent " + token).Content, StructuredContent: map[string]string{"key": token}}),
		newTool("validOutput", schema, &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"n":4611686018427387905}`)}),
		newTool("invalidOutput", schema, &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"n":"one"}`)}),
	)
	scope := host.Scope{Directory: host.Connections{"key": host.Bearer(server.URL, token)}}
	tools := attachBlocks(t, h, scope, newBlock(server, `"connection":"key","maxResultKB":16`))

	if a := callTool(t, tools, "fails", ``); a.Status != host.Failed || a.Code != node.ToolError {
		t.Errorf("got %s %s, expected failed tool_error", a.Status, a.Code)
	}
	for name, code := range map[string]node.Code{"long": "", "longFailure": node.ToolError} {
		a := callTool(t, tools, name, ``)
		assertAttempt(t, a, code, fmt.Sprint(len(long)))
		if encoded := a.Result.Text(); len(encoded) > 16<<10 || len(encoded) < 15<<10 || !utf8.ValidString(encoded) || strings.Count(encoded, "[result") != 1 {
			t.Errorf("%s: got %d bytes ending in %q, expected 15 to 16 KiB of UTF-8 with 1 truncation notice", name, len(encoded), encoded[len(encoded)-150:])
		}
	}
	if whole := check.Must(tools.Call(t.Context(), host.Call{Tool: "desk__long", Whole: true})).Whole; whole.Text() != long {
		t.Errorf("got %d bytes in Whole, expected %d", len(whole.Text()), len(long))
	}
	assertAttempt(t, callTool(t, tools, "validOutput", ``), "", "4611686018427387905")
	assertAttempt(t, callTool(t, tools, "invalidOutput", ``), node.ToolError, "outputSchema", "/n")

	echoed := check.Must(tools.Call(t.Context(), host.Call{Tool: "desk__echoes", Whole: true}))
	assertAttempt(t, echoed, "", "you sent [secret]")
	if stored, _ := json.Marshal([]any{echoed, tools.Frozen()}); strings.Contains(string(stored), "s3cret") {
		t.Errorf("unmasked secret in %s", stored)
	}
	if got := server.Calls()[0].Header.Get("Authorization"); got != "Bearer "+token {
		t.Errorf("got Authorization header %q, expected the bearer token", got)
	}
}

func TestCall_RenewsRejectedToken(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool, saveTool)
	var accepted, current atomic.Int32
	token := func(n int32) node.Credential { return host.Bearer(server.URL, fmt.Sprint("token-number-", n)) }
	server.SetInterceptor(func(rw http.ResponseWriter, r *http.Request) bool {
		ok := r.Header.Get("Authorization") == token(accepted.Load()).Headers["Authorization"]
		if !ok {
			rw.WriteHeader(http.StatusUnauthorized)
		}
		return ok
	})
	scope := openScope
	scope.Directory = directoryFunc(func(host.Target) (host.Grant, error) {
		return host.Grant{Credential: token(current.Load()), Renew: func(context.Context, string) (node.Credential, error) {
			return token(current.Add(1)), nil
		}}, nil
	})
	accepted.Add(1)
	tools := attachBlocks(t, h, scope, newBlock(server, ``))
	accepted.Add(1)
	assertAttempt(t, callTool(t, tools, "find", `{}`), "")
	accepted.Add(1)
	assertAttempt(t, callTool(t, tools, "save", `{}`), "")
	accepted.Store(-1)
	assertAttempt(t, callTool(t, tools, "save", `{}`), node.AuthFailed)
	assertCallCount(t, server, 2)
}

func TestWithLedger_SharesSessionAndSeparatesRecords(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, saveTool)
	var original, derived host.MemoryLedger
	scope := openScope
	scope.Ledger = &original
	tools := attachBlocks(t, h, scope, newBlock(server, `"maxCallsPerTool":1`))
	sessionCount := server.SessionCount()
	assertAttempt(t, callTool(t, tools.WithLedger(&derived), "save", `{}`), "")
	assertAttempt(t, callTool(t, tools.WithLedger(&derived), "save", `{}`), node.LimitReached)
	assertAttempt(t, callTool(t, tools, "save", `{}`), "")
	if len(original.History()) != 1 || len(derived.History()) != 2 || server.SessionCount() != sessionCount {
		t.Errorf("got %d and %d records and %d sessions, expected 1, 2 and %d", len(original.History()), len(derived.History()), server.SessionCount(), sessionCount)
	}
}
