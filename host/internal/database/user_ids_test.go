package database_test

import (
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
)

func forEachBackendAtFormat(t *testing.T, format int, test func(*testing.T, *database.DB)) {
	t.Helper()
	run := func(t *testing.T, databaseURL string) {
		db := check.Must(database.OpenAtFormat(t.Context(), t.TempDir(), databaseURL, format))
		defer db.Close()
		test(t, db)
	}
	t.Run("sqlite", func(t *testing.T) { run(t, "") })
	t.Run("postgres", func(t *testing.T) { run(t, pgtest.Start(t)) })
}

func TestMigration_SeparatesUsersWithSameName(t *testing.T) {
	forEachBackendAtFormat(t, 9, func(t *testing.T, db *database.DB) {
		ctx := t.Context()
		check.Must(db.Exec(ctx, `INSERT INTO users VALUES ('ann', 'builder', '', FALSE, 100);
			INSERT INTO tokens VALUES ('t', '', 'ann', FALSE, '', '', '', '', 100, 0);
			INSERT INTO approvals VALUES ('a', '1', 'approved', 0, 0, 0, 50, 'ann', '', '{}'), ('b', 'mcp:t', 'approved', 0, 0, 0, 150, 'ann', '', '{}'),
				('c', 'proxy:p', 'pending', 0, 0, 0, 0, '', '', '{}')`))
		for _, run := range [][]any{{"1", "ann", 50, "@ann old"}, {"2", "ann", 150, "@ann new"}, {"3", "bob", 150, ""}, {"4", "local", 50, "@local key"}} {
			check.Must(db.Exec(ctx, `INSERT INTO runs (id, user_name, started_at, idempotency_key, workflow, version, definition, environment, token,
				trigger_id, conversation, status, owner) VALUES ($1, $2, $3, $4, '', 0, '', '', '', '', '', 'failed', '')`, run...))
		}
		check.NoError(t, database.Migrate(db, ctx))
		joinRows := func(query string) string {
			return strings.Join(check.Must(database.QueryAll(ctx, db, database.Value[string], query)), ", ")
		}
		check.Equal(t, "users", joinRows(`SELECT id FROM users`), "ann")
		check.Equal(t, "runs", joinRows(`SELECT user_id || '/' || idempotency_key FROM runs ORDER BY id`),
			"deleted:ann/@deleted:ann old, ann/@ann new, deleted:bob/, local/@local key")
		check.Equal(t, "approvals", joinRows(`SELECT user_id || '/' || decided_by_id FROM approvals ORDER BY id`), "deleted:ann/deleted:ann, ann/ann, local/")
	})
}
