package database

import (
	"context"
	"io/fs"
	"slices"
)

var Migrate = (*DB).migrate

// OpenAtFormat is [Open] with only the migrations up to format.
func OpenAtFormat(ctx context.Context, home, databaseURL string, format int) (db *DB, err error) {
	if db = (&DB{Home: home}); databaseURL != "" {
		err = db.openPostgres(ctx, databaseURL)
	} else if err = db.openSQLite(); err == nil {
		_, err = db.Exec(ctx, `PRAGMA journal_mode = WAL`)
	}
	if err != nil {
		return nil, err
	}
	files, _ := fs.Glob(migrations, "migrations/*.sql")
	files = slices.DeleteFunc(files, func(file string) bool { return migrationNumber(file) > format })
	return db, db.Tx(ctx, func(tx Querier) error { return db.applyMigrations(ctx, tx, files, format) })
}
