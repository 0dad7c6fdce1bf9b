package database_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestCheckWritable_ProbesOnlyAfterStorageFailure(t *testing.T) {
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx := t.Context()
		fill, free := `PRAGMA max_page_count = 1`, `PRAGMA max_page_count = 1000000`
		if db.Shared() {
			fill = `CREATE FUNCTION fail() RETURNS TRIGGER LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
				CREATE TRIGGER fail BEFORE INSERT ON write_probes EXECUTE FUNCTION fail()`
			free = `DROP TRIGGER fail ON write_probes`
		}
		check.Must(db.Exec(ctx, fill))
		check.ErrorContains(t, check.ErrorOf(db.Exec(ctx, `INSERT INTO missing VALUES (1)`)), "missing")
		check.NoError(t, db.CheckWritable(ctx)) // a probe would fail

		check.ErrorContains(t, check.ErrorOf(db.Exec(ctx, `INSERT INTO write_probes VALUES ($1)`, make([]byte, 1<<20))), "full")
		check.ErrorContains(t, db.CheckWritable(ctx), "full")
		check.Must(db.Exec(ctx, free))
		check.NoError(t, db.CheckWritable(ctx))
	})
}
