package database_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
)

func TestMigration_DerivesApprovalReasonAndKeepsArguments(t *testing.T) {
	const unknownOutcome = "the same write was sent before and its outcome is unknown"
	script, err := os.ReadFile("migrations/0008_approval_reason.sql")
	if err != nil {
		t.Fatal(err)
	}
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		execute := func(query string, args ...any) {
			t.Helper()
			if _, err := db.Exec(t.Context(), query, args...); err != nil {
				t.Fatal(err)
			}
		}
		expected := map[string]string{}
		for code, reason := range map[string]string{
			"protected_write": "a write in the protected environment production", "always_required": "every call of this tool needs approval", "repeat_of_unknown_outcome": unknownOutcome,
		} {
			fields := fmt.Sprintf(`"arguments":{"why":%q},"why":%q}`, unknownOutcome, reason)
			execute(`INSERT INTO calls (run, node, turn, position, revision, server, tool, status, started_at, duration, entry, result)
				VALUES ($1, '', 0, 0, 0, '', '', 'pending', 0, 0, $2, '')`, code, "{"+fields)
			execute(`INSERT INTO approvals (id, run, status, asked_at, expires_at, due_at, request) VALUES ($1, '', 'pending', 0, 0, 0, $2)`, code, "{"+fields)
			execute(`INSERT INTO endpoint_tickets VALUES ($1, NULL, 'pending', '', 0, 0, $2)`, code, `{"call":{`+fields+"}")
			expected[code] = fmt.Sprintf(`{"whyCode":%q,%s`, code, fields)
		}
		execute(string(script))
		for code, migrated := range expected {
			rows, err := database.QueryAll(t.Context(), db, database.Value[string], `SELECT entry FROM calls WHERE run = $1
				UNION ALL SELECT request FROM approvals WHERE id = $1 UNION ALL SELECT body FROM endpoint_tickets WHERE id = $1`, code)
			if actual := strings.Join(rows, "\n"); err != nil || strings.Count(actual, migrated) != 3 {
				t.Errorf("%s: got %v\n%s", code, err, actual)
			}
		}
	})
}
