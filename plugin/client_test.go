//go:build unix

package plugin_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
)

func TestLoad_ReportsInvalidBinary(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ body, expected string }{
		"crashes":          {"echo 'missing library' >&2; exit 4", "(exit status 4) before its handshake; last output:\nmissing library"},
		"another program":  {"echo 'usage: frob FILE'; sleep 60", `it printed "usage: frob FILE"`},
		"unbounded output": {`yes | tr -d '\n'`, "instead of a handshake"},
		"another version":  {"echo '1|2|unix|/absent|grpc|'; sleep 60", `version "2" and this host uses "1"`},
		"not gRPC":         {"echo '1|1|unix|/absent|netrpc|'; sleep 60", "netrpc"},
		"does not listen":  {`echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/absent|grpc|"; sleep 60`, "reading its spec"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, logFile := filepath.Join(t.TempDir(), "mcpblock-bad"), proctest.NewPIDLog(t)
			proctest.WriteScript(t, path, logFile, test.body)
			_, err := plugin.Load(t.Context(), path, plugin.Options{})
			if err == nil || !strings.Contains(err.Error(), test.expected) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, expected the path and %q", err, test.expected)
			}
			proctest.WaitForExit(t, logFile.WaitForPIDs(t, 1)...)
		})
	}
	t.Run("absent", func(t *testing.T) {
		if _, err := plugin.Load(t.Context(), filepath.Join(t.TempDir(), "absent"), plugin.Options{}); err == nil || !strings.Contains(err.Error(), "no such file") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("hangs", func(t *testing.T) {
		path, logFile := filepath.Join(t.TempDir(), "mcpblock-bad"), proctest.NewPIDLog(t)
		proctest.WriteScript(t, path, logFile, fmt.Sprintf("sleep 60 & echo $! >>'%s'; wait", logFile))
		ctx, cancel := context.WithCancel(t.Context())
		errs := make(chan error, 1)
		go func() {
			_, err := plugin.Load(ctx, path, plugin.Options{})
			errs <- err
		}()
		pids := logFile.WaitForPIDs(t, 2)
		cancel()
		if err := <-errs; err == nil || !strings.Contains(err.Error(), "no handshake") {
			t.Errorf("got %v", err)
		}
		proctest.WaitForExit(t, pids...)
	})
}

func TestClient_VerifiesChecksumOnEachStart(t *testing.T) {
	t.Parallel()
	path, logFile := filepath.Join(t.TempDir(), "mcpblock-probe"), proctest.NewPIDLog(t)
	originalScript := fmt.Sprintf("exec '%s'", getTestExecutable(t))
	proctest.WriteScript(t, path, logFile, originalScript)
	pin := plugin.Options{SHA256: strings.ToUpper(proctest.SHA256(t, path))}
	c := loadPlugin(t, path, pin)

	proctest.WriteScript(t, path, logFile, originalScript+" # altered")
	proctest.Kill(t, getPluginPID(t, c))
	proctest.WaitForExit(t, logFile.WaitForPIDs(t, 1)...)
	_, err := c.Configure(t.Context(), nil)
	assertErrorFields(t, err, node.Error{Code: node.ServerUnreachable, Unsent: true, Message: "not the pinned"})
	if _, err := plugin.Load(t.Context(), path, pin); err == nil || len(logFile.WaitForPIDs(t, 1)) != 1 {
		t.Errorf("the altered file was run; Load returned %v", err)
	}

	proctest.WriteScript(t, path, logFile, originalScript)
	if got, expected := getPluginPID(t, c), logFile.WaitForPIDs(t, 2)[1]; got != expected {
		t.Errorf("got a response from PID %d, expected %d", got, expected)
	}
}

func TestClient_RestartsOnceWithoutRetryingCall(t *testing.T) {
	t.Parallel()
	path, starts, calls := filepath.Join(t.TempDir(), "mcpblock-probe"), proctest.NewPIDLog(t), filepath.Join(t.TempDir(), "calls")
	proctest.WriteScript(t, path, starts, fmt.Sprintf("exec '%s'", getTestExecutable(t)))
	c := loadPlugin(t, path, plugin.Options{})
	s := attachSession(t, c, testParams{LogFile: calls})

	_, err := s.Call(t.Context(), node.Call{Tool: "exit"})
	assertErrorFields(t, err, node.Error{Code: node.ServerUnreachable, SessionLost: true})
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() { getPluginPID(t, c) })
	}
	callers.Wait()
	newSession := attachSession(t, c, testParams{}) // its id is the same as the old session's

	_, err = s.Call(t.Context(), node.Call{Tool: "echo"})
	assertErrorFields(t, err, node.Error{Code: node.ServerUnreachable, SessionLost: true, Unsent: true})
	if err := s.Close(t.Context()); err != nil {
		t.Error(err)
	}
	if got := callTool(t, newSession, "sessions", ""); got != "1 opened, 0 closed" || readFile(calls) != "exit\n" || len(starts.WaitForPIDs(t, 2)) != 2 {
		t.Errorf("sessions: %s; calls: %q; starts: %v", got, readFile(calls), starts.WaitForPIDs(t, 2))
	}
}

func TestClient_BacksOffAfterRepeatedCrashes(t *testing.T) {
	t.Parallel()
	c := loadPlugin(t, getTestExecutable(t), plugin.Options{})
	startTime := time.Now()
	for range 6 {
		proctest.Kill(t, getPluginPID(t, c))
	}
	getPluginPID(t, c)
	if elapsed := time.Since(startTime); elapsed < 700*time.Millisecond {
		t.Errorf("six restarts took only %v", elapsed)
	}
}

func TestClient_RestartsUnresponsivePlugin(t *testing.T) {
	t.Parallel()
	c := loadPlugin(t, getTestExecutable(t), plugin.Options{})
	s, stoppedPID := attachSession(t, c, testParams{}), getPluginPID(t, c)
	if err := syscall.Kill(stoppedPID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := s.Call(ctx, node.Call{Tool: "hang"})
	assertErrorFields(t, err, node.Error{Code: node.Timeout})
	proctest.WaitForExit(t, stoppedPID)
	callTool(t, attachSession(t, c, testParams{}), "echo", "")
}

func TestAttach_ClosesSessionWhenCancelled(t *testing.T) {
	t.Parallel()
	c := loadPlugin(t, getTestExecutable(t), plugin.Options{})
	watcher := attachSession(t, c, testParams{})
	var attaches sync.WaitGroup
	for i := range 200 {
		attaches.Go(func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			time.AfterFunc(time.Duration(i)*100*time.Microsecond, cancel) // before, at and after the reply
			if s, _, err := c.Attach(ctx, testParams{Delay: 5 * time.Millisecond}.attachment()); err == nil {
				s.Close(ctx)
			}
		})
	}
	attaches.Wait()
	proctest.WaitUntil(t, "only the watcher is open", func() bool {
		var opened, closed int
		_, err := fmt.Sscanf(callTool(t, watcher, "sessions", ""), "%d opened, %d closed", &opened, &closed)
		return err == nil && opened == closed+1
	})
}

func TestClose_ClosesSessionsWithoutWaitingForGrandchild(t *testing.T) {
	t.Parallel()
	logFile := filepath.Join(t.TempDir(), "log")
	c := loadPlugin(t, getTestExecutable(t), plugin.Options{})
	process := getPluginPID(t, c)
	grandchild, _ := strconv.Atoi(callTool(t, attachSession(t, c, testParams{LogFile: logFile}), "grandchild", ""))
	c.Close()
	if !proctest.HasExited(process) || proctest.HasExited(grandchild) || readFile(logFile) != "grandchild\nclosed\n" {
		t.Errorf("plugin gone: %t; grandchild gone: %t; log file: %q", proctest.HasExited(process), proctest.HasExited(grandchild), readFile(logFile))
	}
	proctest.Kill(t, grandchild)
	_, err := c.Configure(t.Context(), nil)
	assertErrorFields(t, err, node.Error{Code: node.ServerUnreachable, Unsent: true, Message: "closed"})
}

func TestLoad_RestartsAProgramThatIsKilledWhileStarting(t *testing.T) {
	t.Parallel()
	path, logFile := filepath.Join(t.TempDir(), "mcpblock-killed"), proctest.NewPIDLog(t)
	proctest.WriteScript(t, path, logFile, fmt.Sprintf(`[ "$(wc -l <'%s')" -ge 3 ] || kill -9 $$; exec '%s'`, logFile, testbin.BuildPlugin(t)))
	check.Equal(t, "type", loadPlugin(t, path, plugin.Options{}).Spec().Type, "mcp-tool")
}

func TestLoad_FiltersEnvironmentAndRemovesSocketDir(t *testing.T) {
	t.Setenv("MCPBLOCK_VAULT_KEY", "hidden")
	t.Setenv("ANTHROPIC_API_KEY", "hidden")
	t.Setenv("https_proxy", "http://127.0.0.1:1")
	long := filepath.Join(t.TempDir(), strings.Repeat("long", 30)) // too long for a socket
	t.Setenv("TMPDIR", long)
	environ := callTool(t, attachSession(t, loadPlugin(t, getTestExecutable(t), plugin.Options{}), testParams{}), "environ", "")
	if strings.Contains(environ, "hidden") || !slices.Contains(strings.Split(environ, "\n"), "https_proxy=http://127.0.0.1:1") {
		t.Errorf("its environment is\n%s", environ)
	}
	_, socketDir, _ := strings.Cut(environ, "PLUGIN_UNIX_SOCKET_DIR=")
	socketDir, _, _ = strings.Cut(socketDir, "\n")
	if _, err := os.Stat(socketDir); socketDir == "" || err == nil {
		t.Errorf("socket directory %q was not removed", socketDir)
	}
}

func TestClient_LogsPluginOutput(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	c := loadPlugin(t, getTestExecutable(t), plugin.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	callTool(t, attachSession(t, c, testParams{}), "print", "")
	c.Close()
	if got := strings.Count(log.String(), "X"); got < len(megabyte) {
		t.Errorf("the log has %d of %d bytes", got, len(megabyte))
	}
}

func TestServe_IgnoresSignalsAndExitsWithHost(t *testing.T) {
	t.Parallel()
	logFile := filepath.Join(t.TempDir(), "log")
	host := exec.CommandContext(t.Context(), getTestExecutable(t))
	host.Env = append(os.Environ(), "TEST_HOST_LOG="+logFile)
	host.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, _ := host.StdinPipe()
	output, _ := host.StdoutPipe()
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(output)
	lines.Scan()
	process, err := strconv.Atoi(lines.Text())
	if err != nil {
		t.Fatal(err)
	}

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		for _, target := range []int{-host.Process.Pid, process} { // a service manager signals each process
			if err := syscall.Kill(target, signal); err != nil {
				t.Fatal(err)
			}
		}
		fmt.Fprintln(input, "still here")
		if lines.Scan(); lines.Text() != "still here <nil>" {
			t.Errorf("after %v the host printed %q", signal, lines.Text())
		}
	}

	proctest.Kill(t, host.Process.Pid)
	_ = host.Wait()
	proctest.WaitForExit(t, process)
	if got := readFile(logFile); got != "echo\necho\nclosed\n" {
		t.Errorf("the log file is %q", got)
	}
}

func TestServe_RemovesSocketDirWhenHostExitsDuringStartup(t *testing.T) {
	t.Parallel()
	temp, err := os.MkdirTemp("/tmp", "t") //nolint:usetesting // the test's own is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(temp)
	cmd := exec.CommandContext(t.Context(), getTestExecutable(t))
	cmd.Env = []string{"BLOCK_PLUGIN=mcpblock", "TMPDIR=" + temp}
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	input.Close()
	output.Close()
	if err := cmd.Run(); err != nil {
		t.Error(err)
	}
	if entries, _ := os.ReadDir(temp); len(entries) > 0 {
		t.Errorf("got entries %v, expected an empty directory", entries)
	}
}
