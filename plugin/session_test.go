package plugin_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
)

var _ interface {
	node.Block
	node.ProcessSupervisor
} = (*plugin.Client)(nil)

// assertErrorFields checks the code and the flags of err, and that its message contains expected.Message.
func assertErrorFields(t *testing.T, err error, expected node.Error) {
	t.Helper()
	got := check.NodeError(t, err, expected.Code, expected.Message)
	got.Message = expected.Message
	if got != expected {
		t.Errorf("got  %#v\nexpected %#v", got, expected)
	}
}

func TestCall_ReturnsErrorCodeAndFlags(t *testing.T) {
	t.Parallel()
	c := loadPlugin(t, getTestExecutable(t), plugin.Options{})
	for name, test := range map[string]struct {
		call     node.Call
		timeout  time.Duration
		expected node.Error
	}{
		"flags are preserved": {node.Call{Tool: "challenge"}, time.Minute,
			node.Error{Code: node.AuthFailed, Message: "no\xff", Unsent: true, Challenge: "Bearer"}},
		"an error without a code may have run": {node.Call{Tool: "other"}, time.Minute,
			node.Error{Code: node.ServerUnreachable, Message: "no such tool"}},
		"a panic may have run, and its value stays hidden": {node.Call{Tool: "panic"}, time.Minute,
			node.Error{Code: node.ServerUnreachable, Message: "panicked with a value of type string"}},
		"a block that ignores the deadline": {node.Call{Tool: "hang"}, 200 * time.Millisecond,
			node.Error{Code: node.Timeout}},
		"expired deadline": {node.Call{Tool: "exit"}, -1,
			node.Error{Code: node.Timeout, Unsent: true}},
		"too late to send": {node.Call{Tool: "exit", SendBy: time.Now()}, time.Minute,
			node.Error{Code: node.Timeout, Unsent: true, Message: "too late"}},
		"response exceeds the limit": {node.Call{Tool: "megabytes", Arguments: []byte("129")}, time.Minute,
			node.Error{Code: node.ResultTooLarge, Message: "128 MiB"}},
		"request exceeds the limit": {node.Call{Tool: "exit", Arguments: make([]byte, 129<<20)}, time.Minute,
			node.Error{Code: node.InvalidArguments, Unsent: true, Message: "128 MiB"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := attachSession(t, c, testParams{})
			ctx, cancel := context.WithTimeout(t.Context(), test.timeout)
			defer cancel()
			_, err := s.Call(ctx, test.call)
			assertErrorFields(t, err, test.expected)
			if got := callTool(t, s, "echo", "next"); got != "next" {
				t.Errorf("the next call returned %q", got)
			}
		})
	}
}

func TestCall_ReturnsBlockTimeoutError(t *testing.T) {
	t.Parallel()
	s := attachSession(t, loadPlugin(t, getTestExecutable(t), plugin.Options{}), testParams{})
	proctest.WaitUntil(t, "the block's error arrives", func() bool { // a busy machine may miss the grace
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		_, err := s.Call(ctx, node.Call{Tool: "wait"})
		return *node.AsError(err, "") == node.Error{Code: node.Timeout, Message: "still connecting", Unsent: true}
	})
}

func TestCall_PropagatesCancellation(t *testing.T) {
	t.Parallel()
	logFile := filepath.Join(t.TempDir(), "log")
	s := attachSession(t, loadPlugin(t, getTestExecutable(t), plugin.Options{}), testParams{LogFile: logFile})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	errs := make(chan error, 1)
	go func() {
		_, err := s.Call(ctx, node.Call{Tool: "wait"})
		errs <- err
	}()
	proctest.WaitUntil(t, "the call has begun", func() bool { return readFile(logFile) == "wait\n" })
	cancel()
	assertErrorFields(t, <-errs, node.Error{Code: node.Timeout, Message: "cancelled"})
	proctest.WaitUntil(t, "the block's call returns", func() bool { return readFile(logFile) == "wait\nreleased\n" })

	if err := s.Close(ctx); err != nil || !strings.HasSuffix(readFile(logFile), "closed\n") {
		t.Errorf("closing after the cancellation: %v, with the log file %q", err, readFile(logFile))
	}
	_, err := s.Call(t.Context(), node.Call{Tool: "echo"})
	assertErrorFields(t, err, node.Error{Code: node.ServerUnreachable, Unsent: true, SessionLost: true})
}

func TestSession_TransfersLargeAndNonUTF8Messages(t *testing.T) {
	t.Parallel()
	s := attachSession(t, loadPlugin(t, getTestExecutable(t), plugin.Options{}), testParams{})
	for _, text := range []string{`{"b":4611686018427387905, "a":1e400}`, "caf\xe9", strings.Repeat(megabyte, 32)} {
		if got := callTool(t, s, "echo", text); got != text {
			t.Errorf("sent %.40q, got back %.40q", text, got)
		}
	}
	if listing, err := s.List(t.Context()); err != nil || len(listing.Tools) != 10_000 {
		t.Errorf("listed %d tools: %v", len(listing.Tools), err)
	}
}

func TestClient_HandlesUnimplementedInterfaces(t *testing.T) {
	t.Parallel()
	c := loadPlugin(t, getTestExecutable(t), plugin.Options{})
	s := attachSession(t, c, testParams{})
	if err := s.(node.Authorizer).Authorize(t.Context(), node.Credential{}); err != nil {
		t.Error(err)
	}
	if resources, err := s.(node.Library).Resources(t.Context()); err != nil || len(resources) != 0 {
		t.Errorf("Resources = %v, %v", resources, err)
	}
	_, err := s.(node.Library).ReadResource(t.Context(), "note://1")
	assertErrorFields(t, err, node.Error{Code: node.ToolError, Message: "no resources", Unsent: true})
	if states, err := c.Keep(t.Context(), []node.Server{{Name: "files"}}); err != nil || len(states) != 1 || states[0].Phase != node.Stopped {
		t.Errorf("Keep = %v, %v", states, err)
	}
	if status, err := c.ProbeSandbox(t.Context(), ""); err != nil || status.Mechanism != node.SandboxNone || status.Reason == "" {
		t.Errorf("ProbeSandbox = %v, %v", status, err)
	}
}
