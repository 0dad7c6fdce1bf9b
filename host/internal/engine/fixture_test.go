package engine_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/app/apptest"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

var (
	admin         = access.Local()
	findTool      = mcptest.Tool{Name: "find", ReadOnly: true}
	saveTool      = mcptest.Tool{Name: "save", Writes: true}
	findCallReply = modeltest.Calls(modeltest.Call{"desk__find", `{}`})
	saveCallReply = modeltest.Calls(modeltest.Call{"desk__save", `{}`})
)

// fixture is a host whose engine is serving.
type fixture struct {
	*app.App
	t           *testing.T
	config      app.Config
	stopServing func()
}

func startFixture(t *testing.T, c app.Config, extraTypes ...nodetype.Type) fixture {
	t.Helper()
	f := fixture{App: apptest.Open(t, c, extraTypes...), t: t, config: c}
	f.config.Home = f.DB.Home
	serveCtx, stop := context.WithCancel(t.Context())
	f.stopServing = stop
	t.Cleanup(check.Must(f.Serve(serveCtx)))
	return f
}

func newSQLiteFixture(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	return startFixture(t, app.Config{})
}

func forEachBackend(t *testing.T, test func(*testing.T, fixture)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newSQLiteFixture(t)) })
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, startFixture(t, app.Config{DatabaseURL: pgtest.Start(t), VaultKey: "test-vault-key-01"}))
	})
}

func (f fixture) applyWorkflow(source string) {
	f.t.Helper()
	check.Must(f.Workflows.Apply(f.t.Context(), admin, repository.Draft{Source: source}))
}

func (f fixture) updateSettings(c settings.Change) {
	f.t.Helper()
	check.Must(f.Settings.Update(f.t.Context(), admin, c))
}

// runWorkflow runs the workflow "work" until it ends or waits.
func (f fixture) runWorkflow(a access.Actor, input string) runstore.Report {
	f.t.Helper()
	return f.waitForRun(check.Must(f.Engine.StartRun(f.t.Context(), a, engine.Request{Workflow: "work", Input: json.RawMessage(input)})).ID)
}

func (f fixture) waitForRun(id string) runstore.Report {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), proctest.Timeout)
	defer cancel()
	return check.Must(f.Runs.WaitForRun(ctx, admin, id))
}

// approveAndWait approves the first pending approval of r, and waits until the run ends or waits again.
func (f fixture) approveAndWait(r runstore.Report) runstore.Report {
	f.t.Helper()
	assertReport(f.t, r, runstore.Waiting)
	check.Must(f.Approvals.Decide(f.t.Context(), admin, r.Approvals[0].ID, true, ""))
	return f.waitForRun(r.ID)
}

func (f fixture) addUser(name, role string) access.Actor {
	f.t.Helper()
	check.Must(f.Access.AddUser(f.t.Context(), admin, access.NewUser{Name: name, Role: role}))
	return check.Must(f.Access.Actor(f.t.Context(), name, ""))
}

func (f fixture) listRuns() []runstore.Run {
	f.t.Helper()
	return check.Must(f.Runs.ListRuns(f.t.Context(), admin, runstore.Filter{Limit: 1000})).Items
}

// assertReport checks that r has expectedStatus and that its JSON contains each of substrings.
func assertReport(t *testing.T, r runstore.Report, expectedStatus runstore.Status, substrings ...string) {
	t.Helper()
	encoded, _ := json.Marshal(r)
	if r.Status != expectedStatus {
		t.Fatalf("got report %s, expected status %s", encoded, expectedStatus)
	}
	for _, substring := range substrings {
		if !strings.Contains(string(encoded), substring) {
			t.Errorf("got report %s, expected it to contain %q", encoded, substring)
		}
	}
}
