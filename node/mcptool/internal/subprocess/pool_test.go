package subprocess_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/subprocess"
)

type (
	pool  = subprocess.Pool[*mcp.ClientSession]
	lease = subprocess.Lease[*mcp.ClientSession]
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newPool(tb testing.TB) *pool {
	p := subprocess.NewPool(func(ctx context.Context, r io.ReadCloser, w io.WriteCloser, legacy bool) (*mcp.ClientSession, error) {
		var options mcp.ClientSessionOptions
		if legacy {
			options.ProtocolVersion = "2025-11-25"
		}
		client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		return client.Connect(ctx, &mcp.IOTransport{Reader: r, Writer: w, MaxLineLength: -1}, &options)
	})
	tb.Cleanup(func() { p.Close() })
	return p
}

func newServerConfig(t *testing.T, args ...string) (node.Server, proctest.PIDLog) {
	pidLog := proctest.NewPIDLog(t)
	return node.Server{Name: "depot", Command: &node.Command{
		Path: testbin.BuildProgram(t, "./node/mcptool/internal/subprocess/testdata/server"),
		Args: append([]string{"-journal", string(pidLog)}, args...),
	}}, pidLog
}

func acquireLease(t *testing.T, p *pool, s node.Server) *lease {
	t.Helper()
	l, err := p.Acquire(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func callTool(t *testing.T, l *lease, tool string) string {
	t.Helper()
	result, err := l.Client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool})
	if err != nil {
		t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func getPID(t *testing.T, l *lease) int {
	t.Helper()
	n, _ := strconv.Atoi(callTool(t, l, "pid"))
	return n
}

func TestMessageReader_DropsNonJSONRPCLines(t *testing.T) {
	t.Parallel()
	s, pidLog := newServerConfig(t, "-noisy")
	if got, started := getPID(t, acquireLease(t, newPool(t), s)), pidLog.WaitForPIDs(t, 1); !slices.Equal(started, []int{got}) {
		t.Errorf("process %d responded; %v were started", got, started)
	}
}

func TestAcquire_ReportsStartFailures(t *testing.T) {
	t.Parallel()
	const token = "s3cr3t-t0ken"
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"plain": 0o600, "garbage": 0o700} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("text"), mode); err != nil {
			t.Fatal(err)
		}
	}
	for name, test := range map[string]struct {
		mutate   func(*node.Command)
		expected []string
	}{
		"not on PATH":    {func(c *node.Command) { c.Path = "no-such-launcher" }, []string{`"no-such-launcher" is not on PATH`}},
		"a shell line":   {func(c *node.Command) { c.Path = "npx -y @depot/server" }, []string{"there is no shell"}},
		"no such file":   {func(c *node.Command) { c.Path = filepath.Join(dir, "absent") }, []string{"does not exist"}},
		"not executable": {func(c *node.Command) { c.Path = filepath.Join(dir, "plain") }, []string{"not an executable"}},
		"not a program":  {func(c *node.Command) { c.Path = filepath.Join(dir, "garbage") }, []string{"could not be run"}},
		"no directory":   {func(c *node.Command) { c.Dir = filepath.Join(dir, "absent") }, []string{"working directory"}},
		"a bad variable": {func(c *node.Command) { c.Env["A=B"] = "" }, []string{`"A=B" cannot be an environment variable`}},
		"an early exit": {func(c *node.Command) { c.Args = []string{"-noisy", "-fail"} },
			[]string{"exited before it responded (exit status 7)", "the token [secret] has expired"}},
		"JSON-RPC error": {func(c *node.Command) { c.Args = []string{"-refuse"} }, []string{"handshake", "no licence"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := newServerConfig(t)
			s.Command.Env = map[string]string{"TOKEN": token}
			test.mutate(s.Command)
			_, err := newPool(t).Acquire(t.Context(), s)
			e := check.NodeError(t, err, node.ServerUnreachable, append(test.expected, `"depot"`)...)
			if !e.Unsent || strings.Contains(e.Message, token) || len(e.Message) > 4<<10 {
				t.Errorf("expected a short, masked error that is marked unsent, got %#v", e)
			}
		})
	}
}

func TestAcquire_CancellationStopsProcess(t *testing.T) {
	t.Parallel()
	s, pidLog := newServerConfig(t, "-gate", filepath.Join(t.TempDir(), "never"))
	p := newPool(t)
	ctx, cancel := context.WithCancel(t.Context())
	startErr := make(chan error, 1)
	go func() {
		_, err := p.Acquire(ctx, s)
		startErr <- err
	}()
	started := pidLog.WaitForPIDs(t, 1)
	cancel()
	check.NodeError(t, <-startErr, node.Timeout, "has not responded")
	proctest.WaitForExit(t, started...)
}

func TestAcquire_PassesEnvironmentDirectoryAndArguments(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "hidden")
	t.Setenv("PLUGIN_PROTOCOL_VERSIONS", "hidden")
	t.Setenv("HTTPS_PROXY", "http://user:hidden@127.0.0.1:1")
	t.Setenv("LANG", "C.UTF-8")
	args := []string{"$HOME; echo", "", `a "b" *`}
	s, _ := newServerConfig(t, args...)
	c := s.Command
	c.Dir, _ = filepath.EvalSymlinks(t.TempDir())
	c.Path, c.Env = filepath.Base(c.Path), map[string]string{"PATH": filepath.Dir(c.Path), "TOKEN": "a=b"}
	l := acquireLease(t, newPool(t), s)

	environ := callTool(t, l, "environ")
	variables := strings.Split(environ, "\n")
	if strings.Contains(environ, "hidden") || !slices.Contains(variables, "TOKEN=a=b") || !slices.Contains(variables, "LANG=C.UTF-8") {
		t.Errorf("its environment is %q", variables)
	}
	if got, expected := callTool(t, l, "where"), c.Dir+"\n"+strings.Join(args, "\n"); got != expected {
		t.Errorf("its directory and arguments are %q, expected %q", got, expected)
	}
}

func TestPool_CachesLegacyHandshake(t *testing.T) {
	t.Parallel()
	s, pidLog := newServerConfig(t, "-discover", "exit")
	p := newPool(t)
	first, second := getPID(t, acquireLease(t, p, s)), getPID(t, acquireLease(t, p, s))
	if started := pidLog.WaitForPIDs(t, 3); !slices.Equal(started[1:], []int{first, second}) {
		t.Errorf("started %v, expected one that exited, then %d and %d", started, first, second)
	}
}

func TestMessageReader_EnforcesLineLimit(t *testing.T) {
	t.Parallel()
	s, _ := newServerConfig(t)
	l := acquireLease(t, newPool(t), s)
	if got := len(callTool(t, l, "large")); got != 2<<20 {
		t.Errorf("got %d bytes", got)
	}
	if _, err := l.Client.CallTool(t.Context(), &mcp.CallToolParams{Name: "babble"}); err == nil {
		t.Fatal("got no error, expected one for a call without a response")
	}
	check.NodeError(t, l.Err(), node.ServerUnreachable, "128 MiB")
}

func TestLease_ErrReportsExitCause(t *testing.T) {
	t.Parallel()
	s, _ := newServerConfig(t)
	l := acquireLease(t, newPool(t), s)
	if err := l.Err(); err != nil {
		t.Fatal(err)
	}
	if _, err := l.Client.CallTool(t.Context(), &mcp.CallToolParams{Name: "crash"}); err == nil {
		t.Fatal("the call succeeded")
	}
	if e := check.NodeError(t, l.Err(), node.ServerUnreachable, "exit status 9", "out of cheese"); !e.SessionLost || e.Unsent {
		t.Errorf("got %#v, expected a lost session whose call may have run", e)
	}
}

func TestAcquire_ReusesProcessOnlyWhenShared(t *testing.T) {
	t.Parallel()
	const runs = 6
	for name, test := range map[string]struct {
		supervised, shared bool
		processCount       int
	}{
		"exclusive":             {false, false, runs},
		"supervised, exclusive": {true, false, runs},
		"shared":                {false, true, 1},
		"supervised, shared":    {true, true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := newServerConfig(t)
			s.Command.Shared = test.shared
			p := newPool(t)
			if test.supervised {
				p.Supervise([]node.Server{s})
			}
			leases := make([]*lease, runs)
			var acquiring sync.WaitGroup
			for i := range leases {
				acquiring.Go(func() {
					var err error
					if leases[i], err = p.Acquire(t.Context(), s); err != nil {
						t.Error(err)
					}
				})
			}
			if acquiring.Wait(); t.Failed() {
				return
			}
			var pids []int
			for _, l := range leases {
				pids = append(pids, getPID(t, l))
				l.Release()
				l.Release()
			}
			if pids = slices.Compact(slices.Sorted(slices.Values(pids))); len(pids) != test.processCount {
				t.Errorf("the runs used the processes %v, expected %d", pids, test.processCount)
			}
			if !test.supervised || !test.shared {
				proctest.WaitForExit(t, pids...)
			} else if again := getPID(t, acquireLease(t, p, s)); again != pids[0] {
				t.Errorf("a later run got process %d, expected %d", again, pids[0])
			}
		})
	}
}

func TestPool_TerminatesAllDescendants(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*pool, *lease, []int){
		"a release": func(_ *pool, l *lease, _ []int) { l.Release() },
		"a crash":   func(_ *pool, _ *lease, pids []int) { proctest.Kill(t, pids[0]) },
		"closing": func(p *pool, _ *lease, pids []int) {
			p.Close()
			if slices.ContainsFunc(pids, func(pid int) bool { return !proctest.HasExited(pid) }) {
				t.Errorf("some of %v outlived Close", pids)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, pidLog := newServerConfig(t, "-stubborn", "3")
			p := newPool(t)
			l := acquireLease(t, p, s)
			pids := pidLog.WaitForPIDs(t, 3)
			end(p, l, pids)
			proctest.WaitForExit(t, pids...)
		})
	}
}
