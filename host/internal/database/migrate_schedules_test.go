package database_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestMigration_DerivesLastEnvironment(t *testing.T) {
	script := string(check.Must(os.ReadFile("migrations/0012_schedules.sql")))
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx := t.Context()
		check.Must(db.Exec(ctx, `ALTER TABLE workflows DROP COLUMN last_environment`))
		for _, name := range []string{"disabled", "enabled", "manual"} {
			check.Must(db.Exec(ctx, `INSERT INTO workflows (name, latest, issued) VALUES ($1, 1, 1)`, name))
			check.Must(db.Exec(ctx, `INSERT INTO workflow_versions (workflow, version, description, saved_by, saved, definition, source) VALUES ($1, 1, '', '', 0, '', '')`, name))
		}
		check.Must(db.Exec(ctx, `INSERT INTO workflow_enabled (workflow, version, environment, since) VALUES ('enabled', 1, 'development', 1)`))
		for i, run := range [][3]string{
			{"disabled", "production", "hook"}, {"disabled", "staging", "hook"}, {"disabled", "production", ""}, {"enabled", "production", "hook"}, {"manual", "staging", ""},
		} {
			check.Must(db.Exec(ctx, `INSERT INTO runs (id, workflow, version, definition, environment, user_name, token, trigger_id, idempotency_key,
				conversation, status, owner, started_at) VALUES ($1, $2, 1, '', $3, '', '', $4, '', '', 'succeeded', '', 0)`, fmt.Sprint(i), run[0], run[1], run[2]))
		}
		const firstStatement = "ALTER TABLE workflows"
		_, rest, _ := strings.Cut(script, firstStatement)
		check.Must(db.Exec(ctx, firstStatement+rest))
		environments := check.Must(database.QueryAll(ctx, db, database.Value[string], `SELECT name || '=' || last_environment FROM workflows ORDER BY name`))
		check.Equal(t, "last environments", strings.Join(environments, " "), "disabled=staging enabled=development manual=")
	})
}
