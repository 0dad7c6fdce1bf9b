package host_test

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

var largeText = strings.Repeat("a line of \"text\"\n", 40_000)

func returnLargeText(context.Context, json.RawMessage) *mcp.CallToolResult {
	return mcptest.NewTextResult(largeText)
}

// hasBudgetWaiter reports whether an empty reservation queues behind another.
func hasBudgetWaiter(h *host.Host) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_, err := h.ReserveResultBytes(ctx, 0)
	return err != nil
}

func startCall(ctx context.Context, tools *host.Toolset, tool string) <-chan host.Attempt {
	done := make(chan host.Attempt, 1)
	go func() {
		a, _ := tools.Call(ctx, host.Call{Tool: "desk__" + tool, Arguments: []byte("{}"), Whole: true})
		done <- a
	}()
	return done
}

func TestResultBudget_DelaysOnlyLargeResults(t *testing.T) {
	h := newHost(t)
	for _, c := range []struct {
		name, tool     string
		isCancelled    bool
		expectedStatus host.Status
	}{
		{"a write survives the loss of its server", "write", false, host.Succeeded},
		{"a cancelled write keeps its outcome", "write", true, host.Succeeded},
		{"a cancelled read is interrupted", "read", true, host.Interrupted},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := mcptest.Start(t, findTool, mcptest.Tool{Name: "write", Writes: true, Run: returnLargeText}, mcptest.Tool{Name: "read", ReadOnly: true, Run: returnLargeText})
			tools := attachBlocks(t, h, openScope, newBlock(server, ""))
			release := check.Must(h.ReserveResultBytes(t.Context(), math.MaxInt))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			done := startCall(ctx, tools, c.tool)
			proctest.WaitUntil(t, "the result to wait for the budget", func() bool { return hasBudgetWaiter(h) })
			assertAttempt(t, callTool(t, tools, "find", "{}"), "")
			check.Equal(t, "finished calls", len(done), 0)

			if server.Stop(); c.isCancelled {
				cancel()
				defer release()
			} else {
				release()
			}
			a := <-done
			check.Equal(t, "status", a.Status, c.expectedStatus)
			if a.Status == host.Succeeded && a.Whole.Text() != largeText {
				t.Errorf("got %d bytes of text, expected %d", len(a.Whole.Text()), len(largeText))
			}
		})
	}
}

func TestResultBudget_IsNotHeldByIncompleteResponse(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool)
	tools := attachBlocks(t, h, openScope, newBlock(server, ""))
	written := make(chan struct{})
	server.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		server.SetInterceptor(nil)
		_, _ = w.Write([]byte(`{"result":{"content":[{"text":"` + strings.Repeat("x", 16<<20)))
		close(written)
		<-r.Context().Done()
		return false
	})
	done := startCall(t.Context(), tools, "find")
	<-written
	check.Must(h.ReserveResultBytes(t.Context(), math.MaxInt))()
	check.Equal(t, "finished calls", len(done), 0)
}
