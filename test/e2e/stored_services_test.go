package e2e_test

import (
	"bytes"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	_ "modernc.org/sqlite"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

var newServicesDirectory = flag.String("store-services", "", "write a data directory with triggers, servers and pending approvals, of this name, to testdata")

const (
	storedServicesAddress = "127.0.0.1:18476"
	triggeredWorkflow     = `name: triggered
triggers: [{id: hook, type: webhook}, {id: tick, type: cron, params: {schedule: "* * * * * *", input: {n: 1}}}]
nodes: [{id: echo, type: set, params: {values: "n is {{ input.n }}"}}]
`
	// Its second call repeats the first, whose outcome is unknown.
	repeatingWorkflow = `name: repeating
nodes:
  - {id: desk, type: mcp-tool, params: {server: Desk, approvalTimeoutMinutes: 525600}}
  - id: assistant
    type: agent
    tools: [desk]
    params:
      prompt: "{{ input.message }}"
      model:
        provider: script
        turns:
          - calls: [{tool: desk__save, arguments: {by: run}}]
          - calls: [{tool: desk__save, arguments: {by: run}}]
          - say: first answer
          - say: second answer
`
)

// newServicesUser returns a user with the stored local server on PATH.
func newServicesUser(t *testing.T) *clitest.User {
	u := clitest.New(t)
	u.Env = []string{"PATH=" + filepath.Dir(testbin.BuildProgram(t, "./node/mcptool/internal/subprocess/testdata/server"))}
	return u
}

// callSaveOverMCP calls Desk's save through /mcp, always with the same arguments.
func callSaveOverMCP(ctx context.Context, host clitest.Server, token string) (*mcp.CallToolResult, error) {
	client := oauth2.NewClient(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(ctx, &mcp.StreamableClientTransport{Endpoint: host.URL + "/mcp/Desk", HTTPClient: client}, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.CallTool(ctx, &mcp.CallToolParams{Name: "save", Arguments: map[string]string{"by": "client"}})
}

// Each directory has an enabled webhook and schedule, a pinned server, a local server, and
// two pending approvals that repeat a write with an unknown outcome: one in a conversation and one from /mcp.
func TestStoredServices_Continue(t *testing.T) {
	t.Parallel()
	if *newServicesDirectory != "" {
		t.Run("writing", storeServices)
	}
	directories, _ := filepath.Glob("testdata/services-*")
	check.Equal(t, "data directories exist", len(directories) > 0, true)
	for _, directory := range directories {
		t.Run(filepath.Base(directory), func(t *testing.T) {
			u, server := newServicesUser(t), mcptest.Start(t, mcptest.Tool{Name: "find", Description: "Changed since the pin.", ReadOnly: true}, saveTool)
			startProxy(t, storedServicesAddress, server.URL)
			loadDataDirectory(t, u, directory)
			secrets, _ := os.ReadFile(filepath.Join(directory, "secrets.json"))

			check.Contains(t, u.Run(1, "call", u.WriteFile("desk.json", `{"server":"Desk"}`), "find", "--json").Stdout(), "tool_changed")
			check.Contains(t, u.Run(0, "server", "show", "Local").Stdout(), "TOKEN")
			u.Run(0, "server", "test", "Local")

			pending := u.Run(0, "approval", "list", "--json")
			check.Equal(t, "#.whyCode", pending.Get("#.whyCode").Raw, `["repeat_of_unknown_outcome","repeat_of_unknown_outcome"]`)
			for _, id := range pending.Get("#.id").Array() {
				u.Run(0, "approval", "approve", id.Str)
			}
			check.Equal(t, "stdout", u.Run(0, "resume", pending.Get("0.run").Str).Stdout(), "first answer\n")
			check.Equal(t, "stdout", u.Start("again", "chat", u.WriteFile("w.yaml", repeatingWorkflow), "--conversation", "stored").RequireExitCode(0).Stdout(), "second answer\n")

			host := u.Serve()
			if result, err := callSaveOverMCP(t.Context(), host, gjson.GetBytes(secrets, "token").Str); err != nil || result.IsError {
				t.Errorf("the approved call returned %+v, %v", result, err)
			}
			check.Equal(t, "received calls", formatReceivedCalls(server), `save{"by":"run"} save{"by":"client"}`)
			_, run, _ := host.SendRequest(t.Context(), http.MethodPost, "/hooks/triggered/hook?wait=true", gjson.GetBytes(secrets, "webhook").Str, `{"n":2}`)
			check.Equal(t, "output", run.Get("output").Str, "n is 2")
			proctest.WaitUntil(t, "the schedule fires", func() bool {
				return u.Run(0, "runs", "list", "--json").Get(`items.#(trigger=="tick")`).Exists()
			})
		})
	}
}

func storeServices(t *testing.T) {
	u, directory := newServicesUser(t), filepath.Join("testdata", *newServicesDirectory)
	server := mcptest.Start(t, findTool, saveTool)
	server.SetInterceptor(func(_ http.ResponseWriter, r *http.Request) bool {
		if isToolCall(r) {
			panic(http.ErrAbortHandler)
		}
		return true
	})
	startProxy(t, storedServicesAddress, server.URL)
	u.Run(0, "server", "add", "Desk", "--url", "http://"+storedServicesAddress+"/mcp")
	u.Run(0, "server", "pin", "Desk")
	u.Run(0, "server", "add", "Local", "--var", "TOKEN="+storedSecret, "--", "server")
	u.Run(0, "endpoint", "set", u.WriteFile("endpoint.json", `{"server":"Desk","approvalTimeoutMinutes":525600}`))
	u.Start("first", "chat", u.WriteFile("w.yaml", repeatingWorkflow), "--conversation", "stored", "--env", "development").RequireExitCode(3)

	u.Run(0, "user", "add", "client", "--role", "admin")
	token := u.Run(0, "token", "create", "client", "--server", "Desk", "--env", "development", "--json").Get("secret").Str
	host := u.Serve()
	if result, err := callSaveOverMCP(t.Context(), host, token); err != nil || !result.IsError {
		t.Fatalf("the interrupted call returned %+v, %v", result, err)
	}
	go func() { _, _ = callSaveOverMCP(t.Context(), host, token) }() // it waits until the host is killed
	proctest.WaitUntil(t, "both approvals are pending", func() bool { return u.Run(0, "approval", "list", "--json").Get("#").Int() == 2 })
	host.Kill()

	u.Run(0, "workflow", "apply", u.WriteFile("triggered.yaml", triggeredWorkflow))
	webhook := u.Run(0, "workflow", "enable", "triggered", "--json").Get("webhooks.0.secret").Str
	extendApprovals(t, filepath.Join(u.Home, "mcpblock.db"))
	saveDataDirectory(t, u, directory)
	if err := os.WriteFile(filepath.Join(directory, "secrets.json"), fmt.Appendf(nil, `{"token": %q, "webhook": %q}`+"\n", token, webhook), 0o600); err != nil {
		t.Fatal(err)
	}
}

func isToolCall(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return gjson.GetBytes(body, "method").Str == "tools/call"
}

// extendApprovals adds 100 years to the pending approvals' expiry, whose maximum is one year.
func extendApprovals(t *testing.T, file string) {
	db, err := sql.Open("sqlite", file)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	year := time.Now().Add(525600 * time.Minute).Year()
	if _, err := db.ExecContext(t.Context(), fmt.Sprintf(`
		UPDATE approvals SET expires_at = expires_at + %[3]d, due_at = due_at + %[3]d;
		UPDATE calls SET entry = REPLACE(entry, '"expires":"%[1]d', '"expires":"%[2]d');
		UPDATE endpoint_tickets SET body = REPLACE(body, '"expires":"%[1]d', '"expires":"%[2]d'), due_at = due_at + %[3]d`,
		year, year+100, (100*365*24*time.Hour).Microseconds())); err != nil {
		t.Fatal(err)
	}
}
