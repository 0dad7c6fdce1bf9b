package host_test

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

func TestExecute_RetriesUnderSameApprovalAndCountsOnce(t *testing.T) {
	h, server, ledger := newHost(t), mcptest.Start(t, saveTool), &host.MemoryLedger{}
	tools := attachBlocks(t, h, host.Scope{Ledger: ledger}, newBlock(server, `"maxCallsPerTool":1`))
	pending := requirePending(t, tools, "save", `{}`)
	server.RejectCalls(1, "1")
	started := time.Now()
	a := check.Must(tools.Execute(t.Context(), pending, approvedDecision))
	assertAttempt(t, a, "")
	check.Equal(t, "kept Retry-After", time.Since(started) >= time.Second, true)
	check.Equal(t, "approver", a.Decision.By, "tester")
	check.Equal(t, "history entries", len(ledger.History()), 1)
	assertAttempt(t, check.Must(tools.Execute(t.Context(), pending, approvedDecision)), "")
	assertCallCount(t, server, 1)
	assertAttempt(t, callTool(t, tools, "save", `{}`), node.LimitReached)
}

func TestExecuteOnce_RepeatsChecksBeforeRetry(t *testing.T) {
	h := newHost(t)
	for _, code := range []node.Code{node.Forbidden, node.ToolChanged} {
		server := mcptest.Start(t, saveTool)
		var denial error
		tools := attachBlocks(t, h, host.Scope{Directory: directoryFunc(func(host.Target) (host.Grant, error) { return host.Grant{}, denial })}, newBlock(server, ""))
		server.RejectCalls(1, "0")
		a := check.Must(tools.ExecuteOnce(t.Context(), requirePending(t, tools, "save", `{}`), approvedDecision, time.Minute))
		check.Equal(t, "status", a.Status, host.Retrying)
		if code == node.Forbidden {
			denial = node.Errorf(code, "revoked")
		} else {
			server.SetTools(mcptest.Tool{Name: "save", Description: "Also mails it."})
		}
		assertAttempt(t, check.Must(tools.Execute(t.Context(), a, host.Decision{})), code)
		assertCallCount(t, server, 0)
	}
}

func TestExecuteOnce_RetriesFailedReconnect(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, saveTool)
	tools := attachBlocks(t, h, host.Scope{}, newBlock(server, ""))
	var isUp atomic.Bool
	server.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		if isUp.Load() {
			return true
		}
		w.WriteHeader(http.StatusInternalServerError)
		return false
	})
	a := check.Must(tools.ExecuteOnce(t.Context(), requirePending(t, tools, "save", `{}`), approvedDecision, time.Minute))
	check.Equal(t, "status", a.Status, host.Retrying)
	isUp.Store(true)
	assertAttempt(t, check.Must(tools.Execute(t.Context(), a, host.Decision{})), "")
	assertCallCount(t, server, 1)
}

func TestCall_StopsRetryingAtDeadline(t *testing.T) {
	h, server, scope := newHost(t), mcptest.Start(t, findTool, saveTool), openScope
	scope.RetryTimeout = 300 * time.Millisecond
	tools := attachBlocks(t, h, scope, newBlock(server, ""))
	server.RejectCalls(math.MaxInt32, "3600")
	assertAttempt(t, callTool(t, tools, "find", `{}`), node.ServerUnreachable, "exceeds the")

	server.RejectCalls(math.MaxInt32, "20")
	ctx, cancel := context.WithTimeout(t.Context(), 19*time.Second)
	defer cancel()
	assertAttempt(t, check.Must(tools.Call(ctx, host.Call{Tool: "desk__find"})), node.ServerUnreachable, "caller's deadline")

	server.RejectCalls(math.MaxInt32, "0")
	a := callTool(t, tools, "save", `{}`)
	assertAttempt(t, a, node.ServerUnreachable, "did not run in")
	check.Equal(t, "sent", a.Sent, false)
}

func TestCall_WriteWithInvalidOutputSucceedsWithWarning(t *testing.T) {
	h := newHost(t)
	server := mcptest.Start(t, mcptest.Tool{Name: "save", OutputSchema: `{"type":"object","required":["id"]}`, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return &mcp.CallToolResult{StructuredContent: map[string]int{"other": 1}}
	}})
	a := callTool(t, attachBlocks(t, h, openScope, newBlock(server, "")), "save", `{}`)
	assertAttempt(t, a, "", "the write succeeded", `"other":1`)
	check.Contains(t, a.Warning, "outputSchema")
}

func TestAttach_RetriesAServerThatIsDownOnlyIfAsked(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, saveTool)
	var requestCount atomic.Int32
	server.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		isUp := requestCount.Add(1) > 20 // more than one start tries
		if !isUp {
			w.WriteHeader(http.StatusBadGateway)
		}
		return isUp
	})
	check.ErrorContains(t, check.ErrorOf(h.Attach(t.Context(), host.Scope{}, newBlock(server, ""))), "502")
	requestCount.Store(10)
	check.Equal(t, "tools", len(attachBlocks(t, h, host.Scope{RetryAttach: true}, newBlock(server, "")).Tools()), 1)
}

// expiringLedger gives the first claim a send deadline that has passed.
type expiringLedger struct {
	host.MemoryLedger
	claimCount int
}

func (l *expiringLedger) Claim(ctx context.Context, a host.Attempt) (sendBy time.Time, err error) {
	if l.claimCount++; l.claimCount == 1 {
		sendBy = time.Now()
	}
	return sendBy, check.ErrorOf(l.MemoryLedger.Claim(ctx, a))
}

func TestExecute_RetriesAWriteThatMissedItsSendDeadline(t *testing.T) {
	server, ledger := mcptest.Start(t, saveTool), &expiringLedger{}
	tools := attachBlocks(t, newHost(t), host.Scope{Ledger: ledger, Environment: host.Environment{Open: true}}, newBlock(server, ""))
	assertAttempt(t, callTool(t, tools, "save", `{}`), "")
	check.Equal(t, "claims", ledger.claimCount, 2)
	assertCallCount(t, server, 1)
}
