// Package embed_test checks what other programs rely on: the example host, the
// example plugin, and local servers behind the real plugin process.
package embed_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	content, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestMinimalHost_WorksAsSeparateModule(t *testing.T) {
	t.Parallel()
	const modulePath = "github.com/mcpblock/mcpblock"
	dir := t.TempDir()
	for _, file := range []string{"examples/minimal-host/main.go", "go.mod", "go.sum"} {
		copyFile(t, filepath.Join(testbin.Root(), file), filepath.Join(dir, filepath.Base(file)))
	}
	runGo := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	// Starting from our own requirements replaces "go mod tidy", which needs a network.
	runGo("mod", "edit", "-module=example.com/engine", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+testbin.Root())
	runGo("build", "-ldflags=-s -w", "-buildvcs=false", ".")

	linked := runGo("list", "-deps", ".")
	forbidden := regexp.MustCompile(`(?m)^.*(database/sql$|sqlite|jackc/|dbos|openai|anthropic|modelcontextprotocol|node/mcptool|/host/internal/).*$`)
	if found := forbidden.FindAllString(linked, -1); len(found) > 0 || !strings.Contains(linked, modulePath+"/host\n") {
		t.Errorf("expected the binary to link package host, and none of %q", found)
	}

	for _, test := range []struct {
		name, tool, arguments, stdin, expected string
		expectedCalls                          int
	}{
		{"a read runs", "search", `{"q":"ink"}`, "", `^succeeded: "search got`, 1},
		{"bad arguments", "search", `{}`, "", `^refused: .*invalid_arguments`, 0},
		{"an approved write", "order", `{"qty":2}`, "y\n", "^Call \"order\" with `{\"qty\":2}`.* succeeded: ", 1},
		{"a denied write", "order", `{"qty":2}`, "", `^Call .* refused: .*approval_denied`, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := mcptest.Start(t, mcptest.Tool{Name: "order"},
				mcptest.Tool{Name: "search", ReadOnly: true, Schema: `{"type":"object","required":["q"]}`})
			cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "engine"), filepath.Dir(testbin.BuildPlugin(t)), server.URL, test.tool, test.arguments)
			cmd.Stdin = strings.NewReader(test.stdin)
			out, err := cmd.CombinedOutput()
			if callCount := len(server.Calls()); err != nil || callCount != test.expectedCalls || !regexp.MustCompile(test.expected).Match(out) {
				t.Errorf("the host sent %d calls and printed %s(%v); expected%d and %s", callCount, out, err, test.expectedCalls, test.expected)
			}
		})
	}
}
