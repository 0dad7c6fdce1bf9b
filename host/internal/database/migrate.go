package database

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A migration is a file NNNN_name.sql that serves both databases. A released
// one never changes. Types that differ are written as SQLite has them.
//
//go:embed migrations
var migrations embed.FS

var postgresReplacer = strings.NewReplacer(
	"INTEGER PRIMARY KEY AUTOINCREMENT", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	" BLOB", " BYTEA",
	" WITHOUT ROWID", "",
)

const schemaVersionQuery = `SELECT COALESCE(MAX(version), 0) FROM migrations`

func (db *DB) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	latest := migrationNumber(files[len(files)-1])
	if schemaVersion, _, err := QueryOne(ctx, db, Value[int], schemaVersionQuery); err == nil && schemaVersion == latest && db.isWALEnabled(ctx) {
		return nil
	}
	return db.WithMigrationLock(ctx, func() error {
		err := db.Tx(ctx, func(tx Querier) error { return db.applyMigrations(ctx, tx, files, latest) })
		if db.Shared() {
			return err
		}
		if err == nil { // only now, since flagRestoredFile identifies a backup by its journal mode
			_, err = db.Exec(ctx, `PRAGMA journal_mode = WAL`)
		}
		if err != nil {
			return fmt.Errorf("opening the database in %s: %w", db.Home, err)
		}
		return nil
	})
}

// isWALEnabled reports whether the database has its write-ahead log, which a restored backup lacks.
func (db *DB) isWALEnabled(ctx context.Context) bool {
	if db.Shared() {
		return true
	}
	mode, _, _ := QueryOne(ctx, db, Value[string], `PRAGMA journal_mode`)
	return mode == "wal"
}

func (db *DB) applyMigrations(ctx context.Context, tx Querier, files []string, latest int) error {
	if _, err := tx.Exec(ctx, `CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)`); err != nil {
		return err
	}
	schemaVersion, _, err := QueryOne(ctx, tx, Value[int], schemaVersionQuery)
	if err != nil {
		return err
	}
	if schemaVersion > latest {
		return fmt.Errorf("the data has format %d, from a newer mcpblock; this one reads up to format %d, so upgrade it", schemaVersion, latest)
	}
	for _, file := range files {
		number := migrationNumber(file)
		if number <= schemaVersion {
			continue
		}
		data, err := migrations.ReadFile(file)
		if err != nil {
			return err
		}
		script := fmt.Sprintf("%s\nINSERT INTO migrations VALUES (%d);", data, number)
		if db.Shared() {
			script = postgresReplacer.Replace(script)
		}
		_, err = tx.Exec(ctx, script)
		if backfill := backfills[number]; err == nil && backfill != nil {
			err = backfill(ctx, tx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return db.flagRestoredFile(ctx, tx, schemaVersion, latest)
}

func migrationNumber(file string) int {
	digits, _, _ := strings.Cut(filepath.Base(file), "_")
	number, _ := strconv.Atoi(digits)
	return number
}

// WithMigrationLock runs fn while holding the cross-process migration lock.
func (db *DB) WithMigrationLock(ctx context.Context, fn func() error) error {
	if !db.Shared() {
		lock := flock.New(filepath.Join(db.Home, "migrate.lock"))
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
		return fn()
	}
	conn, err := db.postgres.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("opening the database at MCPBLOCK_DATABASE_URL: %w", err)
	}
	defer conn.Release()
	// Poll for the lock, because a blocked statement would stall a concurrent index build.
	for locked := false; ; time.Sleep(20 * time.Millisecond) {
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtext('mcpblock migrations'))`).Scan(&locked); err != nil {
			return err
		} else if locked {
			break
		}
	}
	err = fn()
	_, unlockErr := conn.Exec(context.WithoutCancel(ctx), `SELECT pg_advisory_unlock_all()`)
	return errors.Join(err, unlockErr)
}
