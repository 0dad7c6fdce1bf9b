package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// RestoreCause is the evidence that a database was restored.
type RestoreCause string

// The causes.
const (
	BackupFile        RestoreCause = "backup_file"        // the SQLite file was written by [DB.Backup]
	CopiedStorage     RestoreCause = "copied_storage"     // the SQLite file is a copy, or the Postgres tables were loaded from a dump
	EarlierGeneration RestoreCause = "earlier_generation" // the data directory has recorded a later state of the database
	NewTimeline       RestoreCause = "new_timeline"       // Postgres recovered to a point in time, or a standby was promoted
	Declared          RestoreCause = "declared"           // by [DB.DeclareRestore]
)

// RestoreHandler makes restored data safe to use, in the transaction that records the restore. It must use only tx.
// onCommit runs after the commit.
type RestoreHandler func(ctx context.Context, tx Querier, cause RestoreCause) (onCommit func(), err error)

// LatestRestore returns when the latest restore was detected, or the zero time if there was none. Anything that was
// due before that time may already have happened.
func LatestRestore(ctx context.Context, q Querier) (time.Time, error) {
	restoredAt, _, err := QueryOne(ctx, q, func(t *time.Time) []any { return []any{Time(t)} }, `SELECT restored_at FROM storage_identity`)
	return restoredAt, err
}

// WatchRestores calls handler if the database has been restored since it was last used. On Postgres each later
// connection repeats the check. Among all processes, one handles each restore.
func (db *DB) WatchRestores(ctx context.Context, handler RestoreHandler) error {
	state, err := db.inspectStorage(ctx, newRowScanner(db))
	if err == nil && state.isChanged {
		err = db.recordStorage(ctx, handler, "")
	}
	if err != nil {
		return fmt.Errorf("checking whether the database was restored: %w", err)
	}
	db.restoreHandler.Store(&handler)
	return nil
}

// DeclareRestore handles a restore that left no evidence. Call [DB.WatchRestores] first.
func (db *DB) DeclareRestore(ctx context.Context) error {
	return db.recordStorage(ctx, *db.restoreHandler.Load(), Declared)
}

// rowScanner runs a query that returns one row.
type rowScanner func(ctx context.Context, query string, destinations ...any) error

func newRowScanner(q Querier) rowScanner {
	return func(ctx context.Context, query string, destinations ...any) error {
		_, _, err := QueryOne(ctx, q, func(*struct{}) []any { return destinations }, query)
		return err
	}
}

// storageState is the result of comparing the storage with the table storage_identity.
type storageState struct {
	// cause is empty unless the database was restored.
	cause RestoreCause
	// isChanged is true if the table must be updated.
	isChanged bool
	// fileIdentity is set on SQLite, and timeline on Postgres.
	fileIdentity string
	timeline     int64
}

// On Postgres the identity is the OID of the table and the ID of the transaction that wrote the row. Loading a dump
// changes both; a restart, VACUUM FULL and pg_upgrade change neither.
const (
	postgresRowIdentity     = `tableoid::TEXT || ':' || xmin::TEXT`
	postgresNextRowIdentity = `tableoid::TEXT || ':' || (txid_current() % 4294967296)::TEXT`
)

func (db *DB) inspectStorage(ctx context.Context, scanRow rowScanner) (storageState, error) {
	timeline, err := db.readTimeline(ctx, scanRow)
	if err != nil {
		return storageState{}, err
	}
	return db.compareStorage(ctx, scanRow, timeline)
}

// readTimeline returns the Postgres timeline. It returns 0 on SQLite, on a standby, and on a managed service that
// lacks the WAL functions, where the query fails and so must be outside a transaction.
func (db *DB) readTimeline(ctx context.Context, scanRow rowScanner) (timeline int64, err error) {
	if !db.Shared() {
		return 0, nil
	}
	err = scanRow(ctx, `SELECT ('x' || SUBSTR(pg_walfile_name(pg_current_wal_lsn()), 1, 8))::BIT(32)::BIGINT`, &timeline)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch failure.Code[:2] {
		case "0A", "42", "55": // feature not supported; undefined function or no privilege; not in prerequisite state
			return 0, nil
		}
	}
	return timeline, err
}

func (db *DB) compareStorage(ctx context.Context, scanRow rowScanner, timeline int64) (state storageState, err error) {
	state.timeline = timeline
	identityColumn := postgresRowIdentity
	if !db.Shared() {
		identityColumn = `''`
		if state.fileIdentity, err = readFileIdentity(db.getSQLitePath()); err != nil {
			return state, err
		}
	}
	// A marker is written after its commit, so markers that are listed first are never ahead of an intact database.
	markers := db.listGenerationMarkers()
	var storedIdentity, rowIdentity string
	var storedTimeline int64
	var stored generation
	err = scanRow(ctx, `SELECT identity, `+identityColumn+`, timeline, restore_cause,
		(SELECT lineage FROM generation), (SELECT counter FROM generation) FROM storage_identity`,
		&storedIdentity, &rowIdentity, &storedTimeline, &state.cause, &stored.lineage, &stored.counter)
	switch {
	case err != nil:
		return state, err
	case state.cause != "", storedIdentity == "":
	case storedIdentity != cmp.Or(rowIdentity, state.fileIdentity):
		state.cause = CopiedStorage
	case storedTimeline > 0 && timeline > storedTimeline: // pg_upgrade lowers it
		state.cause = NewTimeline
	case stored.isBehind(markers):
		state.cause = EarlierGeneration
	}
	state.isChanged = state.cause != "" || storedIdentity == "" || timeline > 0 && timeline != storedTimeline
	return state, nil
}

// recordStorage repeats the comparison under a lock, calls handler if there was a restore or declaredCause is set, and
// stores the current identity.
func (db *DB) recordStorage(ctx context.Context, handler RestoreHandler, declaredCause RestoreCause) error {
	timeline, err := db.readTimeline(ctx, newRowScanner(db))
	if err != nil {
		return err
	}
	onCommit := func() {}
	err = db.runTx(ctx, func(tx Querier) error {
		// The lock is on the other table, since an update of storage_identity would change the row's identity.
		if _, err := tx.Exec(ctx, `UPDATE generation SET counter = counter`); err != nil {
			return err
		}
		state, err := db.compareStorage(ctx, newRowScanner(tx), timeline)
		if err != nil {
			return err
		}
		cause, restoredAt := cmp.Or(state.cause, declaredCause), time.Time{}
		if cause != "" {
			restoredAt = time.Now()
			if onCommit, err = handler(ctx, tx, cause); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(ctx, `UPDATE generation SET lineage = $1 WHERE lineage = '' OR $2`, rand.Text(), cause != ""); err != nil {
			return err
		}
		identity, args := postgresNextRowIdentity, []any{timeline, TimeValue(restoredAt)}
		if !db.Shared() {
			identity, args = `$3`, append(args, state.fileIdentity)
		}
		_, err = tx.Exec(ctx, `UPDATE storage_identity SET identity = `+identity+`, timeline = $1, restore_cause = '',
			restored_at = COALESCE(NULLIF(CAST($2 AS BIGINT), 0), restored_at)`, args...)
		return err
	})
	if err == nil {
		onCommit()
	}
	return err
}

// storageIdentityVersion is the migration that added the table storage_identity.
const storageIdentityVersion = 13

// flagRestoredFile records the evidence of a restore that migrating a SQLite file from previousVersion would erase.
func (db *DB) flagRestoredFile(ctx context.Context, tx Querier, previousVersion, latestVersion int) error {
	if db.Shared() || previousVersion == 0 || latestVersion < storageIdentityVersion {
		return nil
	}
	journalMode, _, err := QueryOne(ctx, tx, Value[string], `PRAGMA journal_mode`)
	var cause RestoreCause
	switch {
	case err != nil:
		return err
	case journalMode != "wal": // in every version, a database that has been used has a write-ahead log
		cause = BackupFile
	case previousVersion < storageIdentityVersion && len(db.listGenerationMarkers()) > 0:
		cause = EarlierGeneration
	default:
		return nil
	}
	_, err = tx.Exec(ctx, `UPDATE storage_identity SET restore_cause = $1`, string(cause))
	return err
}
