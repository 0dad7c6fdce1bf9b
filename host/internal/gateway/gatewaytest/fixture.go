// Package gatewaytest is the fixture that the tests of the gateway's packages share.
package gatewaytest

import (
	"context"
	"path/filepath"
	"sync"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/gateway"
	"github.com/mcpblock/mcpblock/host/internal/gateway/health"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// Admin has every permission.
var Admin = access.Local()

// Fixture is one host: a gateway, its database and a plugin process of its own.
type Fixture struct {
	*gateway.Gateway
	t        testing.TB
	DB       *database.DB
	Accounts *access.Service
	Vault    *vault.Vault
	Plugins  *host.Host
}

// New marks t as parallel, and returns a host with an SQLite database of its own.
func New(t *testing.T) *Fixture {
	t.Helper()
	t.Parallel()
	return NewWithDB(t, databasetest.SQLite(t))
}

// NewWithDB returns a host on db, which other hosts may share.
func NewWithDB(t testing.TB, db *database.DB) *Fixture {
	t.Helper()
	r := &Fixture{t: t, DB: db, Accounts: access.New(db)}
	r.Vault = vault.New(db, r.Accounts, "")
	r.Plugins = host.New(host.Options{PluginDirs: []string{filepath.Dir(testbin.BuildPlugin(t))}})
	t.Cleanup(func() { _ = r.Plugins.Close() })
	r.Gateway = gateway.New(db, r.Accounts, r.Vault, r.Plugins)
	return r
}

// AddServer registers a server, with auth if it is given.
func (r *Fixture) AddServer(s registry.Settings, auth ...*registry.Auth) registry.Detail {
	d := registry.Draft{Settings: s}
	if len(auth) > 0 {
		d.Auth = auth[0]
	}
	return check.Must(r.Registry.AddServer(r.t.Context(), Admin, d))
}

// EditServer applies c to a server.
func (r *Fixture) EditServer(name string, c registry.Change) registry.Detail {
	return check.Must(r.Registry.EditServer(r.t.Context(), Admin, name, c))
}

// GetServer returns the detail of a server.
func (r *Fixture) GetServer(name string) registry.Detail {
	return check.Must(r.Registry.GetServer(r.t.Context(), Admin, name))
}

// TestServer tests the connection of a server.
func (r *Fixture) TestServer(name string) health.Report {
	return check.Must(r.Health.TestServer(r.t.Context(), Admin, name))
}

// ExecSQL executes statement on the database.
func (r *Fixture) ExecSQL(statement string, args ...any) {
	check.Must(r.DB.Exec(r.t.Context(), statement, args...))
}

// AddUser adds a user with a role of the same name, and sets that role's permissions if any are given.
func (r *Fixture) AddUser(name string, permissions ...access.Permission) access.Actor {
	ctx := r.t.Context()
	if len(permissions) > 0 {
		check.Must(r.Accounts.SetRole(ctx, Admin, access.Role{Name: name, Permissions: permissions}))
	}
	check.Must(r.Accounts.AddUser(ctx, Admin, access.NewUser{Name: name, Role: name}))
	return check.Must(r.Accounts.Actor(ctx, name, ""))
}

// StartMonitor runs the background monitor until the test ends or stop is called.
func (r *Fixture) StartMonitor() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { r.Health.MonitorServers(ctx) })
	stop = func() { cancel(); wg.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// ListConnectionNames returns the names of the connections in the vault.
func (r *Fixture) ListConnectionNames() (names []string) {
	for _, c := range check.Must(r.Vault.List(r.t.Context(), Admin)) {
		names = append(names, c.Name)
	}
	return names
}
