package subprocess_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/sandbox"
)

func newSandbox(tb testing.TB, mechanism node.SandboxMechanism) node.Sandbox {
	if _, err := sandbox.Probe(mechanism); err != nil {
		tb.Skip(err)
	}
	return node.Sandbox{HiddenDirectories: []string{tb.TempDir()}, Mechanism: mechanism}
}

func TestPool_SupervisesSandboxedServer(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []node.SandboxMechanism{node.SandboxNamespace, node.SandboxLandlock} {
		t.Run(string(mechanism), func(t *testing.T) {
			t.Parallel()
			s, pidLog := newServerConfig(t, "-stubborn", "3")
			s.Command.Sandbox = newSandbox(t, mechanism)
			l := acquireLease(t, newPool(t), s)
			pids := pidLog.WaitForPIDs(t, 3)
			if _, err := l.Client.CallTool(t.Context(), &mcp.CallToolParams{Name: "crash"}); err == nil {
				t.Fatal("the call succeeded")
			}
			check.NodeError(t, l.Err(), node.ServerUnreachable, "exit status 9", "out of cheese")
			proctest.WaitForExit(t, pids...)
		})
	}
}

func BenchmarkAcquire(b *testing.B) {
	for _, mechanism := range []node.SandboxMechanism{node.SandboxNone, node.SandboxNamespace, node.SandboxLandlock} {
		b.Run(string(mechanism), func(b *testing.B) {
			p := newPool(b)
			s := node.Server{Name: "depot", Command: &node.Command{
				Path: testbin.BuildProgram(b, "./node/mcptool/internal/subprocess/testdata/server"), Sandbox: newSandbox(b, mechanism),
			}}
			for b.Loop() {
				check.Must(p.Acquire(b.Context(), s)).Release()
			}
		})
	}
}
