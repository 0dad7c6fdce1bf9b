package mcptool_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool"
)

func TestAttach_OpensSeparateSessions(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Tool{Name: "open_cart"}, mcptest.Tool{Name: "add_item"})
	block := mcptool.New()
	for range 2 {
		s, _, err := block.Attach(t.Context(), newAttachment(server.URL))
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close(t.Context())
		assertCallResult(t, s, "open_cart", "open_cart got {}")
		assertCallResult(t, s, "add_item", "add_item got {}")
	}
	if c := server.Calls(); c[0].Session != c[1].Session || c[2].Session != c[3].Session || c[0].Session == c[2].Session || server.ListRequestCount() != 2 {
		t.Errorf("got %+v and %d listings", c, server.ListRequestCount())
	}
}

// It is not parallel, since it counts goroutines. Each open socket has two.
func TestClose_LeaksNoSessionsOrGoroutines(t *testing.T) {
	var cancelRun atomic.Pointer[context.CancelFunc]
	server := mcptest.Start(t, mcptest.Tool{Name: "works"}, mcptest.Tool{Name: "stalls", Run: func(ctx context.Context, _ json.RawMessage) *mcp.CallToolResult {
		(*cancelRun.Load())()
		<-ctx.Done()
		return mcptest.NewTextResult("cancelled")
	}})
	legacy := startFakeServer(t, modeSSE)
	baseline, block := goleak.IgnoreCurrent(), mcptool.New()
	for i := range 200 {
		a := newAttachment(server.URL)
		if i%10 == 0 {
			a = legacy.buildAttachment()
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancelRun.Store(&cancel)
		s, _, err := block.Attach(ctx, a)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = s.Call(ctx, node.Call{Tool: []string{"works", "absent", "stalls"}[i%3]})
		cancel()
		_ = s.Close(ctx) // with a context that has ended
	}
	proctest.WaitUntil(t, "every session is deleted", func() bool { return server.SessionCount() == 0 })
	proctest.WaitUntil(t, "the goroutines have ended", func() bool {
		closeIdleConnections()
		return goleak.Find(baseline) == nil
	})
}

func TestClose_CancelsInFlightCall(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		f.setHandler(http.MethodDelete, blockUntilCancelled)
		s, _ := attachSession(t, f.buildAttachment())
		closed := make(chan error)
		f.setHandler("tools/call", func(request *fakeRequest) {
			go func() { closed <- s.Close(t.Context()) }()
			blockUntilCancelled(request)
		})
		_, err := callTool(t, s, "work")
		if e := assertMaskedError(t, err, node.ServerUnreachable, "closed"); e.Unsent {
			t.Errorf("got %+v", e)
		}
		if err := <-closed; err != nil || len(f.requestsFor("notifications/cancelled")) != 1 {
			t.Errorf("got %v and %d cancellations", err, len(f.requestsFor("notifications/cancelled")))
		}
	})
}

func countConnections(n *atomic.Int32) func(net.Conn, http.ConnState) {
	return func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			n.Add(1)
		}
	}
}

func TestCall_ReusesConnections(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := newFakeServer(t, m)
		var connections atomic.Int32
		f.server.Config.ConnState = countConnections(&connections)
		f.server.Start()
		f.URL = f.server.URL + f.URL
		s, _ := attachSession(t, f.buildAttachment())
		const calls = 200
		for range calls {
			assertCallResult(t, s, "work", "done")
		}
		// A call may start while the last one's stream is still ending.
		if n := connections.Load(); n > calls/2 {
			t.Errorf("%d calls opened %d connections", calls, n)
		}
	})
}
