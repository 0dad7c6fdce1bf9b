//go:build interop && unix

package interop

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

func TestServerImport_RunsLocalServers(t *testing.T) {
	t.Parallel()
	home, workDirectory := t.TempDir(), t.TempDir()
	runCLI := func(status int, input string, args ...string) gjson.Result {
		t.Helper()
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), testbin.BuildHost(t), append(args, "--json")...)
		cmd.Env, cmd.Stdin, cmd.Stderr = append(cmd.Environ(), "MCPBLOCK_HOME="+home, "MCPBLOCK_DATABASE_URL="), strings.NewReader(input), &stderr
		out, err := cmd.Output()
		if cmd.ProcessState.ExitCode() != status {
			t.Fatalf("mcpblock %q: %v, expected status %d\n%s%s", args, err, status, &stderr, out)
		}
		return gjson.ParseBytes(out)
	}
	writeFile := func(path, text string) string {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	stock, order := writeFile(filepath.Join(workDirectory, "stock.txt"), "Seven bolts left."), filepath.Join(workDirectory, "order.txt")

	// In this directory, npx finds the packages that `npm ci` installed and downloads nothing.
	interopDirectory := filepath.Join(testbin.Root(), "test", "interop")
	runCLI(0, fmt.Sprintf(`{
	  "mcpServers": {
	    "filesystem": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "/path/to/allowed/dir"], "cwd": %q}
	  }
	}`, interopDirectory), "server", "import", "-", "--value", "/path/to/allowed/dir="+workDirectory)
	runCLI(0, fmt.Sprintf(`"memory": { // a fragment
	  "command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"], "cwd": %q,
	  "env": {"MEMORY_FILE_PATH": %q}, "excludeTools": ["delete_entities"],
	},`, interopDirectory, filepath.Join(workDirectory, "memory.jsonl")), "server", "import", "-")
	if got := runCLI(0, "", "server", "test", "memory").Get(`tools.#(blocked==true)#.name`).Raw; got != `["delete_entities"]` {
		t.Errorf("blocked: %s", got)
	}

	workflowFile := writeFile(filepath.Join(home, "order.json"), fmt.Sprintf(`{"name": "order", "nodes": [
		{"id": "agent", "type": "agent", "tools": ["files", "notes"], "params": {"prompt": "Order bolts.", "model": {"provider": "script", "turns": [
			{"calls": [{"tool": "filesystem__read_text_file", "arguments": {"path": %q}}, {"tool": "memory__read_graph"}]},
			{"calls": [{"tool": "filesystem__write_file", "arguments": {"path": %q, "content": "Ninety bolts."}}]},
			{"say": "Ordered."}]}}},
		{"id": "files", "type": "mcp-tool", "params": {"server": "filesystem"}},
		{"id": "notes", "type": "mcp-tool", "params": {"server": "memory"}}]}`, stock, order))
	run := runCLI(3, "", "run", workflowFile)
	if read := run.Get(`calls.#(tool=="read_text_file")`).Raw; !strings.Contains(read, "Seven bolts left.") {
		t.Errorf("the read: %s", read)
	}
	if _, err := os.Stat(order); err == nil {
		t.Error("the file was written before approval")
	}

	runCLI(0, "", "approval", "approve", runCLI(0, "", "approval", "list").Get("0.id").Str)
	run = runCLI(0, "", "resume", run.Get("id").Str)
	if written, _ := os.ReadFile(order); string(written) != "Ninety bolts." || run.Get("calls.#.status|@ugly").Raw != `["succeeded","succeeded","succeeded"]` {
		t.Errorf("the file contains %q after %s", written, run.Raw)
	}
}
