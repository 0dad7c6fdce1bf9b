package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// reportAccessScript appends to the file $2 a line that names what it can read, and then starts the server $3. $1 is the
// data directory. The script's ancestors are the supervisor, the plugin and the host.
const reportAccessScript = `
get_parent() { sed -n 's/^PPid:\s*//p' /proc/$1/status; }
plugin=$(get_parent $PPID)
host=$(get_parent $plugin)
readable=
for file in notes.txt "$1/vault.key" "$1/mcpblock.db" /proc/$plugin/environ /proc/$host/environ; do
	cat "$file" > /dev/null && readable="$readable ${file##*/}"
done
echo $readable >> "$2"
exec "$3"`

func TestLocalServer_IsSandboxed(t *testing.T) {
	t.Parallel()
	for mechanism, test := range map[string]struct{ description, readable string }{
		"":         {"cannot access the data directory", "notes.txt"},
		"landlock": {"Landlock", "notes.txt"},
		"none":     {"not enforced", "notes.txt vault.key mcpblock.db environ environ"},
	} {
		t.Run("MCPBLOCK_SANDBOX="+mechanism, func(t *testing.T) {
			t.Parallel()
			u := clitest.New(t)
			u.Env = []string{"MCPBLOCK_SANDBOX=" + mechanism}
			u.WriteFile("notes.txt", "text")
			report := filepath.Join(u.Dir, u.WriteFile("report.txt", ""))
			server := testbin.BuildProgram(t, "./node/mcptool/internal/subprocess/testdata/server")
			u.Run(0, "server", "add", "files", "--var", "TOKEN=creates-the-vault-key", "--", "sh", u.WriteFile("server.sh", reportAccessScript), u.Home, report, server)
			if sandbox := u.Run(0, "server", "show", "files", "--json").Get("sandbox"); mechanism != "none" && (sandbox.Get("mechanism").Str == "" || sandbox.Get("mechanism").Str == "none") {
				t.Skipf("the sandbox is %s", sandbox.Get("description").Str)
			}
			check.Contains(t, u.Run(0, "server", "show", "files").Stdout(), "Sandbox ", test.description)

			readReport := func() string { return string(check.Must(os.ReadFile(report))) }
			u.Run(0, "server", "test", "files")
			testReport := readReport()
			u.Serve()
			proctest.WaitUntil(t, "serve to start the server", func() bool { return readReport() != testReport })
			for line := range strings.Lines(readReport()) {
				check.Equal(t, "readable files", line, test.readable+"\n")
			}
		})
	}
}

func TestSandboxVariable_RejectsUnknownMechanism(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Env = []string{"MCPBLOCK_SANDBOX=off"}
	check.Contains(t, u.Run(2, "server", "list").Stderr(), "MCPBLOCK_SANDBOX must be", `"off"`)
}
