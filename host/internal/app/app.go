// Package app wires together the services that the CLI and the API expose.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/capacity"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/gateway"
	"github.com/mcpblock/mcpblock/host/internal/gateway/servermigration"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/notify"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
	"github.com/mcpblock/mcpblock/host/internal/trigger"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/node"
)

// Config holds the storage, vault and logging settings of an [App].
type Config struct {
	Home, DatabaseURL, VaultKey string
	// HostTimeout is how long a host on Postgres may miss heartbeats before other hosts acquire its runs; 0 for the
	// default.
	HostTimeout time.Duration
	// MaxQueuedRuns limits the queued runs of one workflow; 0 for the default.
	MaxQueuedRuns int
	// Sandbox is the required isolation of local servers; empty for the best available.
	Sandbox node.SandboxMechanism
	Log     *slog.Logger
}

// App holds all services, which share one database.
type App struct {
	DB              *database.DB
	Log             *slog.Logger
	Host            *host.Host
	Access          *access.Service
	Vault           *vault.Vault
	Gateway         *gateway.Gateway
	ServerMigration *servermigration.Migration
	Workflows       *repository.Store
	Approvals       *approval.Service
	History         *history.Service
	Settings        *settings.Service
	NodeTypes       *nodetype.Registry
	Runs            *runstore.Store
	Engine          *engine.Engine
	Triggers        *trigger.Service
	Notices         notify.Sender
	Limiter         capacity.Limiter
	UnknownOutcomes toolcall.UnknownOutcomes
}

// Open opens the database and constructs the services. The caller must close plugins after the app.
func Open(ctx context.Context, c Config, plugins *host.Host, nodeTypes *nodetype.Registry) (*App, error) {
	db, err := database.Open(ctx, c.Home, c.DatabaseURL)
	if err != nil {
		return nil, err
	}
	a := &App{DB: db, Log: c.Log, Host: plugins, NodeTypes: nodeTypes, Runs: runstore.New(db), Access: access.New(db), History: history.New(db)}
	if err := db.WatchRestores(ctx, a.handleRestore); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	a.Vault = vault.New(db, a.Access, c.VaultKey)
	a.Gateway = gateway.New(db, a.Access, a.Vault, plugins)
	a.Gateway.Registry.RequireSandbox(c.Sandbox)
	if a.ServerMigration, err = servermigration.Run(ctx, db, a.Vault, a.Gateway.Registry, c.Log); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	a.Workflows = repository.New(db, a.Access, nodeTypes)
	a.Approvals = approval.New(db, a.Access)
	a.Settings = settings.New(db, a.Vault)
	a.Engine = engine.New(engine.Config{
		DB: db, Access: a.Access, Vault: a.Vault, Host: plugins, Gateway: a.Gateway, Workflows: a.Workflows, Approvals: a.Approvals,
		Runs: a.Runs, NodeTypes: nodeTypes, Log: c.Log, HostTimeout: c.HostTimeout,
		Limiter: &a.Limiter, MaxQueuedRuns: c.MaxQueuedRuns,
	})
	a.Triggers = &trigger.Service{DB: db, Accounts: a.Access, Workflows: a.Workflows, Runs: a.Runs, Engine: a.Engine, Log: c.Log}
	a.UnknownOutcomes = toolcall.UnknownOutcomes{DB: db, Accounts: a.Access}
	a.Notices = notify.Sender{DB: db, Settings: a.Settings, Log: c.Log}
	return a, nil
}

// Serve starts the background jobs of runs: recovery, retention, schedules and notices. It returns immediately; wait
// blocks until the jobs have stopped after ctx is done.
func (a *App) Serve(ctx context.Context) (wait func(), err error) {
	if err := a.logHeldRuns(ctx); err != nil {
		return nil, err
	}
	waitForEngine, err := a.Engine.Serve(ctx)
	if err != nil {
		return nil, err
	}
	var jobs sync.WaitGroup
	jobs.Go(waitForEngine)
	jobs.Go(func() { a.Triggers.RunSchedules(ctx) })
	jobs.Go(func() {
		concurrency.RunPeriodically(ctx, a.Log, 500*time.Millisecond, "sending notices", a.Notices.Deliver)
	})
	return jobs.Wait, nil
}

// Close releases this process's runs and closes the database. It waits for in-flight writes until ctx is done.
func (a *App) Close(ctx context.Context) error {
	err := a.Engine.Close(ctx)
	a.Vault.WaitForRefreshes(ctx) // a single-use refresh token must not be lost
	return errors.Join(err, a.DB.Close())
}

// DefaultHome returns the user's data directory for mcpblock.
func DefaultHome() (string, error) {
	base, err := os.UserConfigDir() // also the data directory on macOS and Windows
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		if base, err = os.Getenv("XDG_DATA_HOME"), nil; base == "" {
			base, err = os.UserHomeDir()
			base = filepath.Join(base, ".local", "share")
		}
	}
	if err != nil {
		return "", fmt.Errorf("set MCPBLOCK_HOME to a data directory: %w", err)
	}
	return filepath.Join(base, "mcpblock"), nil
}
