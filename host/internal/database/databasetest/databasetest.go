// Package databasetest opens empty databases for tests.
package databasetest

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
)

// SQLite returns an empty database that is closed when the test ends.
func SQLite(tb testing.TB) *database.DB {
	tb.Helper()
	return openDB(tb, "")
}

// ForEachBackend runs test on SQLite and then on Postgres, which takes a second to start.
func ForEachBackend(t *testing.T, test func(*testing.T, *database.DB)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, openDB(t, pgtest.Start(t))) })
}

func openDB(tb testing.TB, databaseURL string) *database.DB {
	tb.Helper()
	db, err := database.Open(tb.Context(), tb.TempDir(), databaseURL)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	return db
}
