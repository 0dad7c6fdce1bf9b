package e2e_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

var newLocationsDirectory = flag.String("store-locations", "", "write a data directory with keys in URLs and arguments, of this name, to testdata")

const (
	storedLocationsAddress = "127.0.0.1:18479"
	uuidKey                = "3f2b8c1e-7d4a-4e9b-a6c5-0d1e2f3a4b5c"
	hexKey                 = "9f86d081884c7d659a2feaa0c55ad015"
	pathKey                = "MzY4YjQ0ZTEtOWI3Yy00ZDFmLWE2"
	keyedWorkflow          = `name: keyed
nodes:
  - {id: desk, type: mcp-tool, params: {server: Desk}}
  - {id: local, type: mcp-tool, params: {server: Local}}
  - {id: direct, type: mcp-tool, params: {url: "http://` + storedLocationsAddress + `/s/` + pathKey + `/mcp"}}
  - id: assistant
    type: agent
    tools: [desk, local, direct]
    params:
      prompt: Tidy up
      model:
        provider: script
        turns:
          - calls: [{tool: desk__find}, {tool: direct__find}]
          - calls: [{tool: desk__save, arguments: {id: 1}}, {tool: direct__save, arguments: {id: 2}}]
          - say: finished
`
)

// Each directory has keys in a server's URL, a server's argument and a stored block's URL, and a run that waits for two
// approvals. It has no vault key, since its version needed none for them.
func TestStoredLocations_AreEncryptedAndRunsFinish(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, findTool, saveTool)
	startProxy(t, storedLocationsAddress, server.URL)
	if *newLocationsDirectory != "" {
		u := newServicesUser(t)
		storeLocations(u)
		directory := check.Must(filepath.Abs(filepath.Join("testdata", *newLocationsDirectory)))
		check.NoError(t, os.Mkdir(directory, 0o750))
		u.Run(0, "backup", filepath.Join(directory, "mcpblock.db"))
		return
	}
	directories, _ := filepath.Glob("testdata/locations-*")
	check.Equal(t, "data directories exist", len(directories) > 0, true)
	for _, directory := range directories {
		t.Run(filepath.Base(directory), func(t *testing.T) {
			u := newServicesUser(t)
			loadDataDirectory(t, u, directory)
			verifyLocations(t, u)
		})
	}
	check.Contains(t, formatReceivedCalls(server), `save{"id":1}`, `save{"id":2}`)
}

func storeLocations(u *clitest.User) {
	u.Run(0, "server", "add", "Desk", "--url", "http://"+storedLocationsAddress+"/"+uuidKey)
	u.Run(0, "server", "add", "Local", "--", "server", hexKey)
	u.Run(0, "workflow", "apply", u.WriteFile("keyed.yaml", keyedWorkflow))
	for _, id := range u.Run(3, "run", "--stored", "keyed", "--json").Get("approvals.#.id").Array() {
		u.Run(0, "approval", "approve", id.Str) // or it would expire
	}
}

func verifyLocations(t *testing.T, u *clitest.User) {
	finishRun := func(run string) {
		done := u.Run(0, "resume", run, "--json")
		check.Equal(t, "calls.#.status", done.Get("calls.#.status|@ugly").Raw, `["succeeded","succeeded","succeeded","succeeded"]`)
		check.NotContains(t, u.Run(0, "runs", "show", run, "--json").Stdout(), uuidKey, hexKey, pathKey)
	}
	finishRun(u.Run(0, "runs", "list", "--status", "waiting", "--json").Get("items.0.id").Str)
	waiting := u.Run(3, "run", "--stored", "keyed", "--json")
	for _, id := range waiting.Get("approvals.#.id").Array() {
		u.Run(0, "approval", "approve", id.Str)
	}
	finishRun(waiting.Get("id").Str)

	check.NotContains(t, u.Run(0, "history", "export").Stdout()+u.Run(0, "approval", "list", "--status", "approved", "--json").Stdout(), uuidKey, pathKey)
	check.Contains(t, u.Run(0, "server", "show", "Desk").Stdout()+u.Run(0, "server", "show", "Local").Stdout(), uuidKey, hexKey)
	for _, file := range check.Must(filepath.Glob(filepath.Join(u.Home, "mcpblock.db*"))) {
		data := string(check.Must(os.ReadFile(file)))
		check.Equal(t, file+" has a server's key", strings.Contains(data, uuidKey) || strings.Contains(data, hexKey), false)
		check.Equal(t, file+" has the block's key as an address", strings.Contains(data, `"address":"http://`+storedLocationsAddress+`/s/`+pathKey), false)
	}

	rejection := u.Run(2, "workflow", "apply", u.WriteFile("keyed.yaml", keyedWorkflow)).Stderr()
	check.Contains(t, rejection, "contains a key", "mcpblock server add NAME --url URL")
	check.NotContains(t, rejection, pathKey)

	u.Run(0, "workflow", "delete", "keyed", "--yes")
	u.Run(0, "server", "edit", "Desk", "--rename", "Archive")
	u.Run(0, "server", "add", "Desk", "--url", "http://"+storedLocationsAddress+"/mcp")
	listServerNames := func(server string) string {
		return fmt.Sprint(u.Run(0, "history", "--server", server, "--json").Get("items.#.server").Array())
	}
	check.Equal(t, "history of the new server", listServerNames("Desk"), "[]")
	check.Equal(t, "history of the renamed server", listServerNames("Archive"), "[Archive Archive Archive Archive]")
	u.Run(0, "server", "delete", "Archive", "--yes")
	check.Equal(t, "history of the deleted server", listServerNames("Archive"), "[Desk Desk Desk Desk]")
}
