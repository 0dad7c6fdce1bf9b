package database

import (
	"context"
	"errors"
	"io"
	"os"
)

// Backup writes a consistent copy of a SQLite database to a new file at path while the database is in use.
func (db *DB) Backup(ctx context.Context, path string) error {
	if db.Shared() {
		return errors.New("the data is in Postgres; back it up with pg_dump")
	}
	if err := createPrivateFile(path); err != nil {
		return err
	}
	if _, err := db.Exec(ctx, `VACUUM INTO $1`, path); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// removeStaleWAL deletes the write-ahead log that a killed process left, if a backup has since replaced its database.
// SQLite would apply the log to the backup, and corrupt it.
func (db *DB) removeStaleWAL() error {
	if !db.hasStaleWAL() {
		return nil
	}
	return db.WithMigrationLock(context.Background(), func() error {
		if !db.hasStaleWAL() {
			return nil
		}
		return errors.Join(os.RemoveAll(db.getSQLitePath()+"-shm"), os.Remove(db.getSQLitePath()+"-wal"))
	})
}

// hasStaleWAL reports whether there is a write-ahead log although the database's header says that it has none. Call it
// only before SQLite opens the file, since closing any descriptor of a file releases the process's POSIX locks on it.
func (db *DB) hasStaleWAL() bool {
	if _, err := os.Stat(db.getSQLitePath() + "-wal"); err != nil {
		return false
	}
	file, err := os.Open(db.getSQLitePath())
	if err != nil {
		return false
	}
	defer file.Close()
	const writeVersionOffset, rollbackJournalVersion = 18, 1
	var header [writeVersionOffset + 1]byte
	_, err = io.ReadFull(file, header[:])
	return err == nil && header[writeVersionOffset] == rollbackJournalVersion
}

// createPrivateFile creates an empty file with mode 0600, because SQLite would create it world-readable. SQLite's
// journal files inherit the mode.
func createPrivateFile(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}
