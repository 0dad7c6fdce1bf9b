//go:build unix

package embed_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
)

// TestMain lets the test binary act as a host that can be killed.
func TestMain(m *testing.M) {
	if os.Getenv("TEST_RUN_AS_HOST") == "" {
		m.Run()
		return
	}
	block, err := plugin.Load(context.Background(), os.Args[1], plugin.Options{})
	if err == nil {
		_, _, err = block.Attach(context.Background(), newAttachment(&node.Command{Path: os.Args[2], Args: os.Args[3:]}))
	}
	if err != nil {
		panic(err)
	}
	time.Sleep(time.Minute)
}

func newAttachment(c *node.Command) node.Attachment {
	return node.Attachment{Params: json.RawMessage(`{"server":"depot"}`), Server: &node.Server{Name: "depot", Command: c}}
}

func newServerCommand(t *testing.T, args ...string) (*node.Command, proctest.PIDLog) {
	pidLog := proctest.NewPIDLog(t)
	return &node.Command{
		Path: testbin.BuildProgram(t, "./node/mcptool/internal/subprocess/testdata/server"),
		Args: append([]string{"-journal", string(pidLog)}, args...),
	}, pidLog
}

// wrapPluginWithPIDLog returns the path of the real plugin, wrapped in a script that logs its PID.
func wrapPluginWithPIDLog(t *testing.T) (string, proctest.PIDLog) {
	path, pidLog := filepath.Join(t.TempDir(), "plugin"), proctest.NewPIDLog(t)
	proctest.WriteScript(t, path, pidLog, fmt.Sprintf("exec '%s'", testbin.BuildPlugin(t)))
	return path, pidLog
}

func loadPlugin(t *testing.T, path string) *plugin.Client {
	t.Helper()
	block, err := plugin.Load(t.Context(), path, plugin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { block.Close() })
	return block
}

func attachServer(t *testing.T, block node.Block, c *node.Command) node.Session {
	t.Helper()
	session, _, err := block.Attach(t.Context(), newAttachment(c))
	if err != nil {
		t.Fatal(err)
	}
	return session
}

// newUnresponsiveServer returns a server with a child and a grandchild. All three ignore SIGTERM and EOF on stdin.
func newUnresponsiveServer(t *testing.T) (*node.Command, proctest.PIDLog) {
	return newServerCommand(t, "-stubborn", "3")
}

func TestSessionClose_KillsUnresponsiveProcessTree(t *testing.T) {
	t.Parallel()
	block := loadPlugin(t, testbin.BuildPlugin(t))
	c, pidLog := newUnresponsiveServer(t)
	for n := 1; n <= 20; n++ {
		session := attachServer(t, block, c)
		pidLog.WaitForPIDs(t, 3*n)
		if err := session.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	proctest.WaitForExit(t, pidLog.WaitForPIDs(t, 60)...)
}

func TestPluginKill_LeavesNoOrphanProcesses(t *testing.T) {
	t.Parallel()
	path, plugins := wrapPluginWithPIDLog(t)
	block := loadPlugin(t, path)
	c, pidLog := newUnresponsiveServer(t)
	supervised := []node.Server{*newAttachment(c).Server}
	if _, err := block.Keep(t.Context(), supervised); err != nil {
		t.Fatal(err)
	}
	attachServer(t, block, c)
	serverPIDs := pidLog.WaitForPIDs(t, 6)
	proctest.Kill(t, plugins.WaitForPIDs(t, 1)[0])
	proctest.WaitForExit(t, serverPIDs...)

	proctest.WaitUntil(t, "a new plugin keeps the server started", func() bool {
		states, err := block.Keep(t.Context(), supervised)
		return err == nil && states[0].Phase == node.Running
	})
	all := pidLog.WaitForPIDs(t, 9)
	block.Close()
	proctest.WaitForExit(t, all...)
}

func TestHostKill_LeavesNoOrphanProcesses(t *testing.T) {
	t.Parallel()
	for name, killPlugin := range map[string]bool{"alone": false, "with the plugin": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, plugins := wrapPluginWithPIDLog(t)
			c, pidLog := newUnresponsiveServer(t)
			host := exec.CommandContext(t.Context(), os.Args[0], append([]string{path, c.Path}, c.Args...)...)
			host.Env, host.Stderr = append(os.Environ(), "TEST_RUN_AS_HOST=1"), os.Stderr
			if err := host.Start(); err != nil {
				t.Fatal(err)
			}
			servers, pluginPID := pidLog.WaitForPIDs(t, 3), plugins.WaitForPIDs(t, 1)[0]
			if killPlugin {
				proctest.Kill(t, pluginPID)
			}
			proctest.Kill(t, host.Process.Pid)
			_ = host.Wait()
			proctest.WaitForExit(t, append(servers, pluginPID)...)
		})
	}
}

func TestAttach_ConnectsToNonconformingServers(t *testing.T) {
	t.Parallel()
	block := loadPlugin(t, testbin.BuildPlugin(t))
	for _, serverFlag := range []string{"-noisy", "-discover=error", "-discover=silence", "-discover=exit"} {
		t.Run(serverFlag, func(t *testing.T) {
			t.Parallel()
			c, _ := newServerCommand(t, serverFlag)
			result, err := attachServer(t, block, c).Call(t.Context(), node.Call{Tool: "environ", Arguments: json.RawMessage(`{}`)})
			if environ := result.Text(); err != nil || !strings.Contains(environ, "PATH=") || strings.Contains(environ, "PLUGIN") {
				t.Errorf("server environment = %q (%v), expected PATH and no plugin variables", environ, err)
			}
		})
	}
}

func TestAttach_MasksOutputOfFailedStart(t *testing.T) {
	t.Parallel()
	c, _ := newServerCommand(t, "-noisy", "-fail")
	c.Env = map[string]string{"TOKEN": "s3cr3t-t0ken"}
	_, _, err := loadPlugin(t, testbin.BuildPlugin(t)).Attach(t.Context(), newAttachment(c))
	if err == nil || !strings.Contains(err.Error(), "exit status 7") || !strings.Contains(err.Error(), "the token [secret] has expired") {
		t.Errorf("got %v", err)
	}
}

func TestCall_FailsOnlyOversizedResponse(t *testing.T) {
	t.Parallel()
	c, _ := newServerCommand(t)
	session := attachServer(t, loadPlugin(t, testbin.BuildPlugin(t)), c)
	for _, step := range []struct {
		tool string
		code node.Code
	}{{"huge", node.ResultTooLarge}, {"large", ""}, {"endless", node.ResultTooLarge}} {
		var code node.Code
		_, err := session.Call(t.Context(), node.Call{Tool: step.tool, Arguments: json.RawMessage(`{}`)})
		if err != nil {
			code = node.AsError(err, "no code").Code
		}
		if code != step.code {
			t.Errorf("%s returned %v, expected the code %q", step.tool, err, step.code)
		}
	}
}
