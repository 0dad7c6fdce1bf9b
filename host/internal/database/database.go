// Package database opens and migrates the database, SQLite or Postgres. Other packages write their own queries, in SQL
// that is portable between the two, with $1 placeholders.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// DB is an open database.
type DB struct {
	// Home is the data directory, which only its owner can read.
	Home string

	// On Postgres both are one pool.
	writer, reader *sql.DB
	postgres       *pgxpool.Pool

	isPoolingVerified  atomic.Bool
	restoreHandler     atomic.Pointer[RestoreHandler]
	generationTime     atomic.Pointer[time.Time] // of this process's latest increment
	hasUntrackedCommit atomic.Bool
	storageFailure     atomic.Pointer[error]
}

// Open opens the Postgres database at databaseURL, or else the SQLite one in
// home, and migrates it.
func Open(ctx context.Context, home, databaseURL string) (*DB, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	db := &DB{Home: home}
	open := db.openSQLite
	if databaseURL != "" {
		open = func() error { return db.openPostgres(ctx, databaseURL) }
	}
	if err := open(); err != nil {
		return nil, err
	}
	if err := db.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Handles returns what the workflow library needs to share the database. One of them is nil.
func (db *DB) Handles() (*sql.DB, *pgxpool.Pool) {
	if db.postgres != nil {
		return nil, db.postgres
	}
	return db.writer, nil
}

// Shared reports whether hosts on other machines may be using the database.
func (db *DB) Shared() bool { return db.postgres != nil }

// Close closes the database.
func (db *DB) Close() error {
	if db.hasUntrackedCommit.Load() {
		db.incrementGeneration()
	}
	err := errors.Join(db.reader.Close(), db.writer.Close())
	if db.postgres != nil {
		db.postgres.Close()
	}
	return err
}
