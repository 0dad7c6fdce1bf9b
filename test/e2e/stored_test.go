package e2e_test

import (
	"database/sql"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

var newDataDirectory = flag.String("store", "", "write a new data directory of this name to testdata")

const (
	// storedAddress is the server address recorded in the stored data.
	storedAddress  = "127.0.0.1:18473"
	storedSecret   = "a-token-stored-long-ago"
	storedWorkflow = `name: stored
nodes:
  - {id: desk, type: mcp-tool, params: {server: Desk, maxCallsPerTool: 2}}
  - {id: beside, type: mcp-call, tools: [desk], params: {tool: find, arguments: {beside: true}}}
  - id: assistant
    type: agent
    tools: [desk]
    params:
      prompt: "{{ input.task }}"
      model:
        provider: script
        turns:
          - calls: [{tool: desk__find}, {tool: desk__find}]
          - calls: [{tool: desk__save, arguments: {id: 4611686018427387905}}]
          - calls: [{tool: desk__find}, {tool: desk__save, arguments: {id: 2}}]
          - say: finished
  - {id: end, type: set, needs: [assistant, beside], params: {values: "{{ input.task }}: {{ nodes.assistant }}, {{ nodes.beside.text }}"}}
`
)

// Each directory in testdata was written by an earlier version, and contains a connection, a server, a workflow and a
// waiting run. Every later version must be able to resume that run.
func TestStoredData_OpensAndResumesRun(t *testing.T) {
	t.Parallel()
	if *newDataDirectory != "" {
		t.Run("writing", storeDataDirectory)
	}
	directories, _ := filepath.Glob("testdata/format-*")
	if len(directories) == 0 {
		t.Fatal("no directory matches testdata/format-*")
	}
	for _, directory := range directories {
		t.Run(filepath.Base(directory), func(t *testing.T) {
			u, server := clitest.New(t), startStoredServer(t)
			loadDataDirectory(t, u, directory)
			check.Equal(t, "stdout", u.Run(0, "workflow", "export", "stored").Stdout(), storedWorkflow)
			run := u.Run(0, "runs", "list", "--status", "waiting", "--json").Get("items.0.id").Str
			u.Run(0, "approval", "approve", u.Run(3, "resume", run, "--json").Get("approvals.0.id").Str)
			done := u.Run(0, "resume", run, "--json")
			check.Equal(t, "output", done.Get("output").Str, `Tidy up: finished, find got {"beside":true}`)
			check.Equal(t, "calls.#.code", done.Get("calls.#.code|@ugly").Raw, `["limit_reached"]`)
			check.Equal(t, "received calls", formatReceivedCalls(server), `save{"id":4611686018427387905} save{"id":2}`)
			check.Equal(t, "Authorization header", server.Calls()[0].Header.Get("Authorization"), "Bearer "+storedSecret)
			check.Equal(t, "items.#", u.Run(0, "history", "--server", "Desk", "--json").Get("items.#").Int(), 6)
		})
	}
}

func startStoredServer(t *testing.T) *mcptest.Server {
	server := mcptest.Start(t, findTool, saveTool)
	startProxy(t, storedAddress, server.URL)
	return server
}

// startProxy serves the origin of targetURL at the fixed address that stored data names.
func startProxy(t *testing.T, address, targetURL string) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	target, _ := url.Parse(targetURL)
	proxy := &httptest.Server{Listener: listener, Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target.Host})}}
	proxy.Start()
	t.Cleanup(proxy.Close)
}

func storeDataDirectory(t *testing.T) {
	u, directory := clitest.New(t), filepath.Join("testdata", *newDataDirectory)
	startStoredServer(t)
	u.Start(storedSecret, "connection", "add", "desk", "--type", "bearer", "--origin", "http://"+storedAddress).RequireExitCode(0)
	u.Run(0, "server", "add", "Desk", "--url", "http://"+storedAddress+"/mcp", "--connection", "desk")
	u.Run(0, "server", "pin", "Desk")
	u.Run(0, "workflow", "apply", u.WriteFile("stored.yaml", storedWorkflow))
	waiting := u.Run(3, "run", "--stored", "stored", "--input", `{"task": "Tidy up"}`, "--json")
	u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str) // or it would expire
	saveDataDirectory(t, u, directory)
}

// loadDataDirectory makes directory the data directory that an earlier version left. Its database is stored as a
// backup, which differs only in having no write-ahead log.
func loadDataDirectory(t *testing.T, u *clitest.User, directory string) {
	restoreStoredBackup(t, u, directory)
	db := check.Must(sql.Open("sqlite", filepath.Join(u.Home, "mcpblock.db")))
	defer db.Close()
	// Data of a format that records its file's identity must not count as a copy.
	if _, err := db.ExecContext(t.Context(), `SELECT 1 FROM storage_identity`); err == nil {
		check.Must(db.ExecContext(t.Context(), `UPDATE storage_identity SET identity = ''`))
	}
	check.Must(db.ExecContext(t.Context(), `PRAGMA journal_mode = WAL`))
}

func restoreStoredBackup(t *testing.T, u *clitest.User, directory string) {
	if err := os.CopyFS(u.Home, os.DirFS(directory)); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(filepath.Join(u.Home, "vault.key"), 0o600); err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
}

func saveDataDirectory(t *testing.T, u *clitest.User, directory string) {
	copied := t.TempDir()
	u.Run(0, "backup", filepath.Join(copied, "mcpblock.db"))
	if err := os.Link(filepath.Join(u.Home, "vault.key"), filepath.Join(copied, "vault.key")); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(directory, os.DirFS(copied)); err != nil {
		t.Fatal(err)
	}
}
