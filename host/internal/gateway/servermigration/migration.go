// Package servermigration completes migration 0014, whose SQL can neither encrypt nor compute digests. It moves each
// server's URL or command line to the vault, and rewrites the records that refer to a server by its name or by its
// plaintext address.
//
// Each task is a row of server_migration_tasks that is deleted with the task's changes, or after them, so a crash only
// repeats a task.
package servermigration

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
)

// The rows of server_migration_tasks. The row "ids" is the conversion of server names, which needs no key.
const (
	idsTask        = "ids"
	addressesTask  = "addresses"
	compactionTask = "compaction"
	// outcomesTask is never deleted. It records that [Migration.ConvertUnknownOutcome] has work.
	outcomesTask = "outcomes"
)

// Migration converts the data of one database.
type Migration struct {
	db      *database.DB
	secrets *vault.Vault
	servers *registry.Registry
	tasks   []string
}

// Run completes the remaining tasks. If the vault is locked, it logs a warning and leaves the addresses for the next
// process that has the key; until then the data can be read, but no registered server can be used.
func Run(ctx context.Context, db *database.DB, secrets *vault.Vault, servers *registry.Registry, log *slog.Logger) (*Migration, error) {
	m := &Migration{db: db, secrets: secrets, servers: servers}
	if err := m.loadTasks(ctx); err != nil || !m.hasTask(compactionTask) {
		return m, err
	}
	err := db.WithMigrationLock(ctx, func() error {
		if err := m.loadTasks(ctx); err != nil || !m.hasTask(compactionTask) {
			return err
		}
		if m.hasTask(addressesTask) {
			if err := m.convertRecords(ctx, true); vault.IsUnreadable(err) {
				log.WarnContext(ctx, "registered servers are unavailable until their URLs and command lines are encrypted, which needs the vault's key", "error", err)
				if !m.hasTask(idsTask) {
					return nil
				}
				return m.convertRecords(ctx, false)
			} else if err != nil {
				return err
			}
		}
		if err := db.EraseDeletedData(ctx); err != nil {
			log.WarnContext(ctx, "failed to erase plaintext URLs and command lines from the database's free pages; the next start tries again", "error", err)
		} else if err := deleteTask(ctx, db, compactionTask); err != nil {
			return err
		}
		return m.loadTasks(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("encrypting the servers' URLs and command lines: %w", err)
	}
	return m, nil
}

func (m *Migration) loadTasks(ctx context.Context) (err error) {
	m.tasks, err = database.QueryAll(ctx, m.db, database.Value[string], `SELECT name FROM server_migration_tasks`)
	return err
}

func (m *Migration) hasTask(name string) bool { return slices.Contains(m.tasks, name) }

func deleteTask(ctx context.Context, q database.Querier, name string) error {
	_, err := q.Exec(ctx, `DELETE FROM server_migration_tasks WHERE name = $1`, name)
	return err
}

// convertRecords completes idsTask and, if encrypt is true, addressesTask, in one transaction.
func (m *Migration) convertRecords(ctx context.Context, encrypt bool) error {
	return m.db.Tx(ctx, func(tx database.Querier) error {
		c, err := newConverter(ctx, tx, m.db.Shared())
		if err != nil {
			return err
		}
		if encrypt {
			c.loadKey = func() (registry.AddressKey, error) { return m.servers.EnsureAddressKey(ctx, tx) }
			if err := m.servers.EncryptLocations(ctx, tx, c.servers); err != nil {
				return err
			}
			if err := m.secrets.RedactOAuthURLs(ctx, tx); err != nil {
				return err
			}
			if err := deleteTask(ctx, tx, addressesTask); err != nil {
				return err
			}
		}
		for _, convert := range []func(context.Context) error{
			c.maskEchoedKeys, c.convertCalls, c.convertApprovals, c.convertTickets, c.convertFrozenLists, c.convertCheckpoints, c.maskErrors, c.convertUnknownOutcomes,
		} {
			if err := convert(ctx); err != nil {
				return err
			}
		}
		return deleteTask(ctx, tx, idsTask)
	})
}

// ConvertUnknownOutcome converts the fingerprint of an MCP client's earlier write that equals a. [Run] cannot convert a
// fingerprint if retention has deleted its call, because it needs the arguments.
func (m *Migration) ConvertUnknownOutcome(ctx context.Context, a host.Attempt) error {
	if !m.hasTask(outcomesTask) || a.ServerID == "" {
		return nil
	}
	r, err := m.servers.FindByID(ctx, a.ServerID)
	if r == nil || r.Address() != a.Address {
		return err
	}
	earlier := a
	earlier.Address = r.FormatPrivateAddress()
	return replaceFingerprint(ctx, m.db, earlier.Fingerprint(), a.Fingerprint())
}

func replaceFingerprint(ctx context.Context, q database.Querier, oldFingerprint, newFingerprint string) error {
	_, err := q.Exec(ctx, `UPDATE unknown_outcomes SET fingerprint = $2 WHERE fingerprint = $1
		AND run NOT IN (SELECT run FROM unknown_outcomes WHERE fingerprint = $2)`, oldFingerprint, newFingerprint)
	return err
}
