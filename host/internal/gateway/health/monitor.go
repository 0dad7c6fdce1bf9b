// Package health connects to the registered servers to test them, checks them periodically, and keeps the local ones
// running. It writes the table server_health.
package health

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

const (
	checkInterval = 10 * time.Minute
	retryInterval = time.Minute // after a failure
	// claimTTL exceeds the duration of any check, so that a claim expires only if its host has crashed.
	claimTTL            = 2*LocalTestTimeout + time.Minute
	maxConcurrentChecks = 8
	// pollInterval bounds the delay before a change made by another process is applied.
	pollInterval = time.Second
)

// Monitor tests connections on demand, and checks the servers in the background.
type Monitor struct {
	servers *registry.Registry
	store   *Store
	plugins *host.Host
}

// NewMonitor returns a monitor of servers, whose [registry.HealthStore] must be store.
func NewMonitor(servers *registry.Registry, store *Store, plugins *host.Host) *Monitor {
	return &Monitor{servers: servers, store: store, plugins: plugins}
}

// MonitorServers checks the health of the enabled servers and keeps the local ones
// started, until ctx ends. Hosts that share a database share the checks.
func (m *Monitor) MonitorServers(ctx context.Context) {
	var checks errgroup.Group
	checks.SetLimit(maxConcurrentChecks)
	reconciler := &localServerReconciler{servers: m.servers, store: m.store, plugins: m.plugins}
	defer func() {
		_ = checks.Wait()
		reconciler.stopServers(ctx)
	}()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for lastError := ""; ctx.Err() == nil; {
		if err := m.pollServers(ctx, reconciler, &checks); err == nil {
			lastError = ""
		} else if err.Error() != lastError && ctx.Err() == nil {
			lastError = err.Error()
			slog.WarnContext(ctx, "failed to poll the registered servers", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-m.store.changed:
		}
	}
}

func (m *Monitor) pollServers(ctx context.Context, reconciler *localServerReconciler, checks *errgroup.Group) error {
	servers, err := m.servers.ListRecords(ctx)
	if err != nil {
		return err
	}
	servers = slices.DeleteFunc(servers, func(r *registry.Record) bool { return r.Disabled })
	if err := reconciler.reconcileServers(ctx, servers); err != nil {
		return err
	}
	due, err := m.store.listDueServers(ctx)
	for _, r := range servers {
		// Skip a starting server: a second process would interfere with a download in progress.
		if slices.Contains(due, r.ID) && reconciler.published[r.ID].Phase != node.Starting {
			checks.TryGo(func() error {
				if err := m.checkIfDue(ctx, r); err != nil && ctx.Err() == nil {
					slog.WarnContext(ctx, "failed to run a health check", "server", r.Name, "error", err)
				}
				return nil
			})
		}
	}
	return err
}

func (m *Monitor) checkIfDue(ctx context.Context, r *registry.Record) error {
	expires := time.Now().Add(claimTTL)
	if claimed, err := m.store.claimCheck(ctx, r.ID, expires); !claimed {
		return err
	}
	defer func() {
		if ctx.Err() != nil { // release the claim now instead of waiting for it to expire
			_ = m.store.releaseClaim(context.WithoutCancel(ctx), r.ID, expires)
		}
	}()
	// Reload after claiming, since the claim consumes the check scheduled by any earlier edit.
	current, err := m.servers.FindByID(ctx, r.ID)
	if current == nil || current.Disabled {
		return err
	}
	_, err = m.runHealthCheck(ctx, access.Local(), current)
	return err
}
