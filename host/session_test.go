package host_test

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

func TestExecute_CompletesInFlightWriteAfterSessionReplacement(t *testing.T) {
	h, started, release := newHost(t), make(chan struct{}), make(chan struct{})
	server := mcptest.Start(t, saveTool, mcptest.Tool{Name: "slow", Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		close(started)
		<-release
		return mcptest.NewTextResult("done")
	}})
	tools := attachBlocks(t, h, host.Scope{}, newBlock(server, ``))
	slow, fast := requirePending(t, tools, "slow", `{}`), requirePending(t, tools, "save", `{}`)
	var first sync.WaitGroup
	first.Go(func() { slow, _ = tools.Execute(t.Context(), slow, approvedDecision) })
	<-started
	var refused atomic.Bool
	server.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		if !refused.Swap(true) {
			w.WriteHeader(http.StatusForbidden)
			return false
		}
		return true
	})
	assertAttempt(t, check.Must(tools.Execute(t.Context(), fast, approvedDecision)), "")
	close(release)
	first.Wait()
	assertAttempt(t, slow, "")
	if tools.Close(); server.SessionCount() != 0 {
		t.Errorf("got %d open sessions, expected 0", server.SessionCount())
	}
}

func TestCall_SharesConnectErrorAcrossConcurrentCalls(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool)
	tools := attachBlocks(t, h, openScope, newBlock(server, `"timeoutSeconds":2`))
	tools.Close()
	var requests atomic.Int32
	server.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
		requests.Add(1)
		<-t.Context().Done()
		return false
	})
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if a, err := tools.Call(t.Context(), host.Call{Tool: "desk__find"}); err != nil || a.Code != node.Timeout {
				t.Errorf("got code %s, error %v, expected timeout", a.Code, err)
			}
		})
	}
	if calls.Wait(); requests.Load() > 10 {
		t.Errorf("got %d requests, expected at most 10", requests.Load())
	}
}

func TestRestore_MasksSecretsOfOtherBlocks(t *testing.T) {
	const token = "the-other-block's-token"
	h, echoing, other := newHost(t), mcptest.Start(t, findTool), mcptest.Start(t, saveTool)
	scope, authenticated := host.Scope{Directory: host.Connections{"key": host.Bearer(other.URL, token)}}, newBlock(other, `"connection":"key"`)
	authenticated.ID = "other"
	restored := h.Restore(scope, attachBlocks(t, h, scope, newBlock(echoing, ``), authenticated).Frozen())
	defer restored.Close()
	assertAttempt(t, callTool(t, restored, "find", `{"q":"`+token+`"}`), "", "[secret]")
}
