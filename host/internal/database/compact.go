package database

import (
	"context"
	"errors"
)

// EraseDeletedData removes deleted and overwritten values from SQLite's free pages and write-ahead log. It does nothing
// on Postgres, where autovacuum reclaims them.
func (db *DB) EraseDeletedData(ctx context.Context) error {
	if db.Shared() {
		return nil
	}
	// VACUUM builds a copy of the database, which may not fit in memory.
	if _, err := db.Exec(ctx, `PRAGMA temp_store = FILE`); err != nil {
		return err
	}
	_, vacuumErr := db.Exec(ctx, `VACUUM`)
	_, err := db.Exec(ctx, `PRAGMA temp_store = MEMORY`)
	if err = errors.Join(vacuumErr, err); err != nil {
		return err
	}
	var isBusy bool
	var frameCount, checkpointedCount int64
	err = db.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&isBusy, &frameCount, &checkpointedCount)
	if err == nil && isBusy {
		return errors.New("the write-ahead log cannot be truncated while another process reads it")
	}
	return err
}
