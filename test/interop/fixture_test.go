//go:build interop && unix

package interop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
)

// step is a scripted call, and its expected result.
type step struct {
	tool, arguments string
	code            node.Code
	expectedText    string
	imageCount      int
}

// runSteps runs a workflow whose agent makes the calls in steps, one per turn, with the built binaries.
func runSteps(t *testing.T, transport, url string, steps ...step) {
	t.Helper()
	home := t.TempDir()
	type object = map[string]any
	params := object{"url": url, "transport": transport, "timeoutSeconds": 120}

	var tools []struct{ Name, ExposedName string }
	runJSON(t, home, &tools, "tools", params)
	exposed := map[string]string{}
	for _, tool := range tools {
		exposed[tool.Name] = tool.ExposedName
	}
	var turns []object
	for _, s := range steps {
		if exposed[s.tool] == "" {
			t.Fatalf("%s is not among %v", s.tool, tools)
		}
		_, name, _ := strings.Cut(exposed[s.tool], "__") // a params file has a prefix of its own
		turns = append(turns, object{"calls": []object{{"tool": "server__" + name, "arguments": cmp.Or(s.arguments, "{}")}}})
	}

	var run struct {
		Status string
		Calls  []host.Attempt
	}
	runJSON(t, home, &run, "run", object{"name": "interop", "nodes": []object{
		{"id": "agent", "type": "agent", "tools": []string{"server"}, "params": object{
			"prompt": "Go.", "model": object{"provider": "script", "turns": append(turns, object{"say": "Done."})},
		}},
		{"id": "server", "type": "mcp-tool", "params": params},
	}}, "--env", "development")
	if run.Status != "succeeded" || len(run.Calls) != len(steps) {
		t.Fatalf("got %+v", run)
	}
	for _, call := range run.Calls {
		expected, text, images := steps[call.Turn-1], call.Result.Text(), 0
		for _, part := range call.Result.Content {
			if part.Type == node.ImagePart {
				images++
			}
		}
		if call.Tool != expected.tool || call.Code != expected.code || !strings.Contains(text, expected.expectedText) || images != expected.imageCount {
			t.Errorf("got %s: %q with %d images and %q\nexpected %+v", call.Tool, call.Code, images, text, expected)
		}
	}
}

// runJSON runs a command of mcpblock on a file that holds document.
func runJSON(t *testing.T, home string, target any, command string, document any, flags ...string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file.json")
	text, err := json.Marshal(document)
	if err == nil {
		err = os.WriteFile(file, text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testbin.BuildHost(t), append([]string{command, file, "--json"}, flags...)...)
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "MCPBLOCK_HOME="+home, "MCPBLOCK_DATABASE_URL="), &stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, target)
	}
	if err != nil {
		t.Fatalf("mcpblock %s: %v\n%s%s", command, err, &stderr, out)
	}
}

func newNpmCommand(t *testing.T, script string, args ...string) *exec.Cmd {
	interopDirectory := filepath.Join(testbin.Root(), "test", "interop")
	return exec.CommandContext(t.Context(), "node",
		append([]string{"--require", filepath.Join(interopDirectory, "loopback.cjs"), filepath.Join(interopDirectory, "node_modules", script)}, args...)...)
}

// startServerProcess starts a server on a free port until the test ends, and returns its origin.
func startServerProcess(t *testing.T, command func(port string) *exec.Cmd) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_ = listener.Close()
	_, port, _ := net.SplitHostPort(address)

	var output bytes.Buffer
	cmd := command(port)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &output, &output
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it closes its browser
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			t.Logf("the server printed:\n%s", &output)
		}
	})
	proctest.WaitUntilWithTimeout(t, "the server listens on "+address, 2*time.Minute, func() bool {
		select {
		case <-exited:
			t.Fatal("the server exited; has `npm ci` been run?")
		default:
		}
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
		}
		return err == nil
	})
	return "http://" + address
}
