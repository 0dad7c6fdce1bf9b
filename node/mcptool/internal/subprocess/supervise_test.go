package subprocess_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
)

func awaitPhase(t *testing.T, p *pool, s node.Server, phase node.Phase) (state node.ServerState) {
	t.Helper()
	proctest.WaitUntil(t, "the server is "+string(phase), func() bool {
		state = p.Supervise([]node.Server{s})[0]
		return state.Phase == phase
	})
	return state
}

func TestAcquire_ReturnsWarmProcess(t *testing.T) {
	t.Parallel()
	s, pidLog := newServerConfig(t)
	p := newPool(t)
	awaitPhase(t, p, s, node.Running)
	for n := 1; n <= 3; n++ {
		warm := pidLog.WaitForPIDs(t, n)[n-1]
		if got := getPID(t, acquireLease(t, p, s)); got != warm {
			t.Errorf("run %d got process %d, expected %d", n, got, warm)
		}
	}
}

func TestAcquire_TimeoutDoesNotAbortSupervisedStart(t *testing.T) {
	t.Parallel()
	readyFile := filepath.Join(t.TempDir(), "downloaded")
	s, pidLog := newServerConfig(t, "-gate", readyFile)
	p := newPool(t)
	awaitPhase(t, p, s, node.Starting)
	first := pidLog.WaitForPIDs(t, 1)[0]

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := p.Acquire(ctx, s)
	check.NodeError(t, err, node.Timeout, "downloading")
	if err := os.WriteFile(readyFile, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := getPID(t, acquireLease(t, p, s)); got != first {
		t.Errorf("got process %d, expected %d", got, first)
	}
}

func TestSupervise_RestartsCrashedServer(t *testing.T) {
	t.Parallel()
	for _, shared := range []bool{false, true} {
		s, pidLog := newServerConfig(t)
		s.Command.Shared = shared
		p := newPool(t)
		awaitPhase(t, p, s, node.Running)
		proctest.Kill(t, pidLog.WaitForPIDs(t, 1)[0])
		if second, got := pidLog.WaitForPIDs(t, 2)[1], getPID(t, acquireLease(t, p, s)); got != second {
			t.Errorf("got process %d, expected %d", got, second)
		}
	}
}

func TestSupervise_BacksOffAfterFailure(t *testing.T) {
	t.Parallel()
	s, pidLog := newServerConfig(t, "-fail")
	s.Command.Env = map[string]string{"TOKEN": "s3cr3t-t0ken"}
	p := newPool(t)
	startTime := time.Now()
	if state := awaitPhase(t, p, s, node.Stopped); !strings.Contains(state.Reason, "the token [secret] has expired") || state.Since.Before(startTime) {
		t.Errorf("the state is %+v", state)
	}
	pidLog.WaitForPIDs(t, 5) // two processes per attempt
	if waited := time.Since(startTime); waited < 750*time.Millisecond {
		t.Errorf("the third attempt started after %v, expected at least 750ms", waited)
	}
}

func TestSupervise_StopsLeasesOfRemovedOrChangedServer(t *testing.T) {
	t.Parallel()
	for name, changed := range map[string]bool{"removed": false, "changed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, pidLog := newServerConfig(t)
			unsaved, _ := newServerConfig(t)
			p := newPool(t)
			awaitPhase(t, p, s, node.Running)
			l, unsupervised := acquireLease(t, p, s), acquireLease(t, p, unsaved)
			old := pidLog.WaitForPIDs(t, 2)

			if changed {
				s.Command = &node.Command{Path: s.Command.Path, Args: s.Command.Args, Env: map[string]string{"SITE": "north"}}
				awaitPhase(t, p, s, node.Running)
				if environ := callTool(t, acquireLease(t, p, s), "environ"); !strings.Contains(environ, "SITE=north") {
					t.Errorf("the new process has the environment %q", environ)
				}
			} else {
				p.Supervise(nil)
			}
			proctest.WaitForExit(t, old...)
			check.NodeError(t, l.Err(), node.ServerUnreachable, "disabled, changed or removed")
			callTool(t, unsupervised, "pid") // same name, but never supervised
		})
	}
}

func TestPool_StartsNoProcessAfterClose(t *testing.T) {
	t.Parallel()
	s, _ := newServerConfig(t)
	p := newPool(t)
	p.Close()
	_, err := p.Acquire(t.Context(), s)
	check.NodeError(t, err, node.ServerUnreachable, "stopping")
	if state := p.Supervise([]node.Server{s})[0]; state.Phase != node.Stopped {
		t.Errorf("the state is %+v", state)
	}
}
