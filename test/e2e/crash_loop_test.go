package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestServe_StopsOnlyTheRunThatKeepsKillingItsHost(t *testing.T) {
	t.Parallel()
	u, called := clitest.New(t), make(chan struct{}, 100)
	stopped, markStopped := context.WithCancel(t.Context())
	newTool := func(name string, onCall func()) mcptest.Tool {
		return mcptest.Tool{Name: name, ReadOnly: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
			onCall()
			<-stopped.Done()
			return mcptest.NewTextResult("done")
		}}
	}
	server := mcptest.Start(t, newTool("fatal", func() { called <- struct{}{} }), newTool("slow", func() {}))
	token, host, ids := u.CreateAdminToken(), u.Serve(), map[string]string{}
	for _, tool := range []string{"fatal", "slow"} {
		_, run, err := host.SendRequest(t.Context(), "POST", "/api/v1/runs", token, fmt.Sprintf(`{"workflow":{"name":%q,"nodes":[
			{"id":"desk","type":"mcp-tool","params":{"url":%q}},{"id":"call","type":"mcp-call","tools":["desk"],"params":{"tool":%[1]q}}]}}`, tool, server.URL))
		ids[tool] = check.Must(run, err).Get("id").Str
	}
	getRun := func(tool string) gjson.Result {
		_, run, err := host.SendRequest(t.Context(), "GET", "/api/v1/runs/"+ids[tool], token, "")
		return check.Must(run, err)
	}
	proctest.WaitUntil(t, "the run is stopped", func() bool {
		if len(called) > 0 {
			<-called
			host.Kill()
			host = u.Serve()
		}
		return getRun("fatal").Get("needsAttention").Bool()
	})
	markStopped()
	check.Contains(t, getRun("fatal").Get("error.message").Str, "died 10 times in a row")
	proctest.WaitUntil(t, "the other run succeeds", func() bool { return getRun("slow").Get("status").Str == "succeeded" })
	check.Equal(t, "attention flag of the other run", getRun("slow").Get("needsAttention").Bool(), false)
	u.Run(0, "resume", ids["fatal"])
}
