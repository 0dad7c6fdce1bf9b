package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/gateway"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
)

const token = "token-0123456789"

var admin = access.Local()

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == stdioFlag {
		serveStdio()
		return
	}
	m.Run()
}

// fixture is one host: a gateway, its database and a plugin process of its own.
type fixture struct {
	*gateway.Gateway
	t        testing.TB
	db       *database.DB
	accounts *access.Service
	vault    *vault.Vault
	plugins  *host.Host
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newFixtureWithDB(t, databasetest.SQLite(t))
}

func newFixtureWithDB(t testing.TB, db *database.DB) *fixture {
	t.Helper()
	r := &fixture{t: t, db: db, accounts: access.New(db)}
	r.vault = vault.New(db, r.accounts, "")
	r.plugins = host.New(host.Options{PluginDirs: []string{filepath.Dir(testbin.BuildPlugin(t))}, Builtin: []node.Block{gateway.Block()}})
	t.Cleanup(func() { _ = r.plugins.Close() })
	r.Gateway = gateway.New(db, r.accounts, r.vault, r.plugins)
	return r
}

func assertEqual[T any](t testing.TB, description string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", description, diff)
	}
}

func assertErrorKind(t testing.TB, err, kind error, substrings ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, expected an error of kind %v", err, kind)
	}
	check.Contains(t, err, substrings...)
}

func marshalJSON(v any) string { return string(check.Must(json.Marshal(v))) }

// startTicketServer starts a server with a read, a write, a tool that deletes and one with no hint.
func startTicketServer(t testing.TB) *mcptest.Server {
	return mcptest.Start(t,
		mcptest.Tool{Name: "search", Description: "Finds tickets.", ReadOnly: true},
		mcptest.Tool{Name: "close", Writes: true, Schema: `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`},
		mcptest.Tool{Name: "purge", Writes: true},
		mcptest.Tool{Name: "note"},
	)
}

// requireHeaders makes s return 401 to requests without headers, given as name and value pairs.
func requireHeaders(s *mcptest.Server, headers ...string) {
	s.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		for i := 0; i < len(headers); i += 2 {
			if r.Header.Get(headers[i]) != headers[i+1] {
				http.Error(w, "who are you?", http.StatusUnauthorized)
				return false
			}
		}
		return true
	})
}

func newBearerAuth(token string) *gateway.Auth {
	return &gateway.Auth{Type: vault.Bearer, Secret: vault.Secret{Token: token}}
}

func (r *fixture) addServer(s gateway.Settings, auth ...*gateway.Auth) gateway.Detail {
	d := gateway.Draft{Settings: s}
	if len(auth) > 0 {
		d.Auth = auth[0]
	}
	return check.Must(r.Add(r.t.Context(), admin, d))
}

func (r *fixture) editServer(name string, c gateway.Change) gateway.Detail {
	return check.Must(r.Edit(r.t.Context(), admin, name, c))
}

func (r *fixture) getServer(name string) gateway.Detail {
	return check.Must(r.Get(r.t.Context(), admin, name))
}

func (r *fixture) testServer(name string) gateway.Report {
	return check.Must(r.Test(r.t.Context(), admin, name))
}

func (r *fixture) execSQL(statement string, args ...any) {
	check.Must(r.db.Exec(r.t.Context(), statement, args...))
}

// addUser adds a user with a role of the same name, and sets that role's permissions if any are given.
func (r *fixture) addUser(name string, permissions ...access.Permission) access.Actor {
	ctx := r.t.Context()
	if len(permissions) > 0 {
		check.Must(r.accounts.SetRole(ctx, admin, access.Role{Name: name, Permissions: permissions}))
	}
	check.Must(r.accounts.AddUser(ctx, admin, access.NewUser{Name: name, Role: name}))
	return check.Must(r.accounts.Actor(ctx, name, ""))
}

// startServing runs Serve until the test ends or stop is called.
func (r *fixture) startServing() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { r.Serve(ctx) })
	stop = func() { cancel(); wg.Wait() }
	r.t.Cleanup(stop)
	return stop
}

var (
	inProduction  = gateway.Caller{User: access.LocalUser, Environment: "production"}
	inDevelopment = gateway.Caller{User: access.LocalUser, Environment: "development"}
)

func (r *fixture) newScope(c gateway.Caller) host.Scope {
	return host.Scope{
		Run: "run", Node: "agent", Directory: r.Directory(c), Ledger: &host.MemoryLedger{},
		Environment: host.Environment{Name: c.Environment, Open: c.Environment == "development"},
	}
}

func mcpTool(id, params string, args ...any) host.Block {
	return host.Block{ID: id, Type: "mcp-tool", Params: fmt.Appendf(nil, params, args...)}
}

func (r *fixture) attachBlock(c gateway.Caller, params string, args ...any) (*host.Toolset, error) {
	set, err := r.plugins.Attach(r.t.Context(), r.newScope(c), mcpTool("block", params, args...))
	if err == nil {
		r.t.Cleanup(set.Close)
	}
	return set, err
}

func toolNames(tools []host.Tool) (all []string) {
	for _, tool := range tools {
		all = append(all, tool.Name)
	}
	return all
}

// callOutcome calls a tool of the block and returns its error code, "pending" or "succeeded".
func (r *fixture) callOutcome(set *host.Toolset, tool string) string {
	a := check.Must(set.Check(r.t.Context(), host.Call{Block: "block", Tool: tool, Arguments: []byte(`{"id":1}`)}))
	if a.Status == host.Ready {
		a = check.Must(set.Execute(r.t.Context(), a, host.Decision{}))
	}
	return attemptOutcome(a)
}

func attemptOutcome(a host.Attempt) string {
	if a.Code != "" {
		return string(a.Code)
	}
	return string(a.Status)
}
