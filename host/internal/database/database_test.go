package database_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
)

func TestColumns_RoundTripValues(t *testing.T) {
	type row struct {
		name string
		at   time.Time
		doc  json.RawMessage
		flag bool
	}
	columns := func(r *row) []any { return []any{&r.name, database.Time(&r.at), database.JSON(&r.doc), &r.flag} }
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx, now := t.Context(), time.UnixMicro(time.Now().UnixMicro())
		const doc = `{"z":4611686018427387905,"a":"<\u0000>"}`
		if _, err := db.Exec(ctx, `CREATE TABLE sample (name TEXT, at BIGINT, doc TEXT, flag BOOLEAN)`); err != nil {
			t.Fatal(err)
		}
		if _, err := db.Exec(ctx, `INSERT INTO sample VALUES ($2, $1, $3, $4)`, database.TimeValue(now), "a\x00\xff", database.JSON(json.RawMessage(doc)), true); err != nil {
			t.Fatal(err)
		}
		errRollback := errors.New("stop")
		err := db.Tx(ctx, func(tx database.Querier) error {
			_, _ = tx.Exec(ctx, `DELETE FROM sample`)
			return errRollback
		})
		if !errors.Is(err, errRollback) {
			t.Fatal(err)
		}
		got, found, err := database.QueryOne(ctx, db, columns, `SELECT * FROM sample`)
		if err != nil || !found || got.name != "a\uFFFD\uFFFD" || !got.at.Equal(now) || string(got.doc) != doc || !got.flag {
			t.Errorf("got %+v, %v, %v", got, found, err)
		}
	})
}

func TestOpen_SupportsConcurrentInitialization(t *testing.T) {
	home := t.TempDir() + "/a directory?#%"
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			db, err := database.Open(t.Context(), home, "")
			if err != nil {
				return err
			}
			return db.Close()
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestOpen_EnablesWALOnRestoredBackup(t *testing.T) {
	restored := t.TempDir()
	if err := databasetest.SQLite(t).Backup(t.Context(), filepath.Join(restored, "mcpblock.db")); err != nil {
		t.Fatal(err)
	}
	db, err := database.Open(t.Context(), restored, "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_, _, _ = database.QueryOne(t.Context(), db, database.Value[int], `SELECT COUNT(*) FROM runs`)
	if mode, _, err := database.QueryOne(t.Context(), db, database.Value[string], `PRAGMA journal_mode`); mode != "wal" {
		t.Errorf("got %q, %v", mode, err)
	}
}

func TestOpen_RejectsNewerSchemaVersion(t *testing.T) {
	db := databasetest.SQLite(t)
	if _, err := db.Exec(t.Context(), `INSERT INTO migrations VALUES (9999)`); err != nil {
		t.Fatal(err)
	}
	_, err := database.Open(t.Context(), db.Home, "")
	if err == nil || !strings.Contains(err.Error(), "newer mcpblock") {
		t.Errorf("got %v", err)
	}
}

func TestOpen_OmitsPasswordFromURLError(t *testing.T) {
	for _, databaseURL := range []string{"postgres://u:hunter2hunter2@127.0.0.1:x/db", "postgres://u:hunter2hunter2@127.0.0.1:1/db"} {
		_, err := database.Open(t.Context(), t.TempDir(), databaseURL)
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "MCPBLOCK_DATABASE_URL") {
			t.Errorf("got %v", err)
		}
	}
}
