package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

func TestServe_LimitsProcessesOfALocalServer(t *testing.T) {
	t.Parallel()
	const processLimit, runCount = 16, 24
	u := clitest.New(t)
	u.Run(0, "server", "add", "Local", "--", testbin.BuildProgram(t, "./node/mcptool/internal/subprocess/testdata/server"))
	replies, unblockModel := context.WithCancel(t.Context())
	model := modeltest.Script(t, modeltest.Reply{Calls: []modeltest.Call{{"local__where", `{}`}}, BeforeStop: func(*http.Request) { <-replies.Done() }})
	u.Run(0, "workflow", "apply", u.WriteFile("work.yaml", strings.Replace(model.Workflow("", ""), `url: ""`, "server: Local", 1)))
	token, host := u.CreateAdminToken(), u.Serve()
	for range runCount {
		_, run, err := host.SendRequest(t.Context(), "POST", "/api/v1/workflows/work/runs", token, "")
		check.Equal(t, "status", check.Must(run, err).Get("status").Str, "running")
	}
	getMetrics := func() string {
		_, metrics, err := host.SendRequest(t.Context(), "GET", "/metrics", token, "")
		return check.Must(metrics, err).Raw
	}
	proctest.WaitUntil(t, "the other runs wait for a process", func() bool {
		return strings.Contains(getMetrics(), fmt.Sprintln("mcpblock_runs_held", runCount-processLimit)) && len(model.Requests()) >= processLimit
	})
	check.Equal(t, "runs that have a process", len(model.Requests()), processLimit)

	// The first runs now wait for an approval, and must give up their processes.
	unblockModel()
	proctest.WaitUntil(t, "every run waits for its approval", func() bool {
		_, page, err := host.SendRequest(t.Context(), "GET", "/api/v1/runs?status=waiting", token, "")
		return len(check.Must(page, err).Get("items").Array()) == runCount
	})
}
