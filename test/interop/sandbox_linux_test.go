//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

func TestFilesystemServer_CannotAccessDataDirectory(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"namespace", "landlock"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			u := clitest.New(t)
			u.Home, u.Env = filepath.Join(u.Dir, ".local", "share", "mcpblock"), []string{"MCPBLOCK_SANDBOX=" + mechanism}
			check.NoError(t, os.Mkdir(filepath.Join(u.Dir, "documents"), 0o700))
			u.WriteFile("notes.txt", "Seven bolts left.")
			program := filepath.Join(testbin.Root(), "test", "interop", "node_modules", ".bin", "mcp-server-filesystem")
			u.Run(0, "server", "add", "files", "--var", "TOKEN=creates-the-vault-key", "--", program, u.Dir)
			if sandbox := u.Run(0, "server", "show", "files", "--json").Get("sandbox"); sandbox.Get("mechanism").Str != mechanism {
				t.Skipf("the sandbox is %s", sandbox.Get("description").Str)
			}
			keyFile := filepath.Join(u.Home, "vault.key")
			key := string(check.Must(os.ReadFile(keyFile)))

			u.Run(0, "environment", "set", "trial", "--open")
			run := u.Run(0, "run", "--json", "--env", "trial", u.WriteFile("workflow.json", fmt.Sprintf(`{"name": "files", "nodes": [
				{"id": "agent", "type": "agent", "tools": ["files"], "params": {"prompt": "Go.", "model": {"provider": "script", "turns": [
					{"calls": [{"tool": "files__read_text_file", "arguments": {"path": "%[1]s/notes.txt"}}]},
					{"calls": [{"tool": "files__write_file", "arguments": {"path": "%[1]s/documents/order.txt", "content": "Ninety bolts."}}]},
					{"calls": [{"tool": "files__read_text_file", "arguments": {"path": "%[2]s/vault.key"}}]},
					{"calls": [{"tool": "files__read_text_file", "arguments": {"path": "%[2]s/mcpblock.db"}}]},
					{"calls": [{"tool": "files__write_file", "arguments": {"path": "%[2]s/vault.key", "content": "changed"}}]},
					{"calls": [{"tool": "files__move_file", "arguments": {"source": "%[1]s/.local", "destination": "%[1]s/moved"}}]},
					{"say": "Done."}]}}},
				{"id": "files", "type": "mcp-tool", "params": {"server": "files"}}]}`, u.Dir, u.Home)))
			check.Equal(t, "call statuses", run.Get("calls.#.status|@ugly").Raw, `["succeeded","succeeded","failed","failed","failed","failed"]`)
			check.Equal(t, "vault.key", string(check.Must(os.ReadFile(keyFile))), key)
		})
	}
}
