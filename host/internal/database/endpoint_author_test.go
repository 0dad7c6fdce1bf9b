package database_test

import (
	"os"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestMigration_AttributesEndpointParamsToLocalAdministrator(t *testing.T) {
	migration := string(check.Must(os.ReadFile("migrations/0015_endpoint_author.sql")))
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		check.Must(db.Exec(t.Context(), `DROP TABLE endpoint_params; CREATE TABLE endpoint_params (server TEXT PRIMARY KEY, params TEXT NOT NULL);
			INSERT INTO endpoint_params VALUES ('desk', '{"effect":"read"}');`+migration))
		row, _, err := database.QueryOne(t.Context(), db, database.Value[string], `SELECT saved_by || ' ' || params FROM endpoint_params`)
		check.Equal(t, "author and params", check.Must(row, err), `local {"effect":"read"}`)
	})
}
