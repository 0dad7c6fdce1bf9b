package database

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// minFreeBytes is the free space below which the disk of a SQLite database counts as full.
	minFreeBytes = 1 << 20
	// probeBytes is large enough that a write probe does not fit in the unused space of existing pages.
	probeBytes = 128 << 10
)

// CheckWritable returns an error if the database cannot store data. It writes only if a write has failed for lack of
// storage and no check has succeeded since.
func (db *DB) CheckWritable(ctx context.Context) error {
	if !db.Shared() {
		if freeBytes, isKnown := readFreeBytes(db.Home); isKnown && freeBytes < minFreeBytes {
			return fmt.Errorf("the disk of the data directory %s is full: %d bytes are free, expected at least %d", db.Home, freeBytes, minFreeBytes)
		}
	}
	failure := db.storageFailure.Load()
	if failure == nil {
		return nil
	}
	padding := make([]byte, probeBytes)
	_, _ = rand.Read(padding) // it cannot fail; Postgres would compress zeros
	if _, err := db.Exec(ctx, `INSERT INTO write_probes VALUES ($1)`, padding); err != nil {
		return err
	}
	if _, err := db.Exec(ctx, `DELETE FROM write_probes`); err != nil {
		return err
	}
	db.storageFailure.CompareAndSwap(failure, nil)
	return nil
}

// trackWriteError returns err, after recording it if it means that the storage is full, failing or read-only.
func (db *DB) trackWriteError(err error) error {
	if err != nil && isStorageFailure(err) {
		db.storageFailure.Store(new(err))
	}
	return err
}

func isStorageFailure(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		primaryCode := failure.Code() & 0xff
		return primaryCode == sqlite3.SQLITE_FULL || primaryCode == sqlite3.SQLITE_IOERR || primaryCode == sqlite3.SQLITE_READONLY
	}
	// A managed Postgres service becomes read-only when its disk is nearly full.
	const diskFull, ioError, readOnlyTransaction = "53100", "58030", "25006"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == diskFull || failure.Code == ioError || failure.Code == readOnlyTransaction)
}
