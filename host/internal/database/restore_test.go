package database_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// restoreRecorder records the restores that its databases handle.
type restoreRecorder struct {
	t      *testing.T
	mu     sync.Mutex
	causes string
}

func (r *restoreRecorder) openDatabase(home, databaseURL string) *database.DB {
	db := check.Must(database.Open(r.t.Context(), home, databaseURL))
	check.NoError(r.t, db.WatchRestores(r.t.Context(), func(_ context.Context, _ database.Querier, cause database.RestoreCause) (func(), error) {
		return func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.causes += string(cause)
		}, nil
	}))
	return db
}

// assertCauses checks the concatenated causes since its previous call.
func (r *restoreRecorder) assertCauses(description string, expected database.RestoreCause) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	check.Equal(r.t, description, r.causes, string(expected))
	r.causes = ""
}

// assertUse opens the database concurrently, commits to it and closes it, and checks which restore was handled.
func (r *restoreRecorder) assertUse(description, home, databaseURL string, expected database.RestoreCause) {
	r.t.Helper()
	var users sync.WaitGroup
	for range 3 {
		users.Go(func() {
			db := r.openDatabase(home, databaseURL)
			check.NoError(r.t, errors.Join(commitChange(r.t.Context(), db), db.Close()))
		})
	}
	users.Wait()
	r.assertCauses(description, expected)
}

func commitChange(ctx context.Context, db *database.DB) error {
	return db.Tx(ctx, func(tx database.Querier) error {
		_, err := tx.Exec(ctx, `UPDATE environments SET no_self_approval = NOT no_self_approval WHERE name = 'production'`)
		return err
	})
}

// overwriteFile copies source into target, whose inode it keeps.
func overwriteFile(t *testing.T, source, target string) {
	t.Helper()
	check.NoError(t, os.WriteFile(target, check.Must(os.ReadFile(source)), 0o600))
}

func TestWatchRestores_SQLite(t *testing.T) {
	t.Parallel()
	r, root := &restoreRecorder{t: t}, t.TempDir()
	original, home, copied := filepath.Join(root, "original"), filepath.Join(root, "renamed"), filepath.Join(root, "copied")
	file, backup, earlier := filepath.Join(home, "mcpblock.db"), filepath.Join(root, "backup.db"), filepath.Join(root, "earlier.db")
	r.assertUse("new", original, "", "")
	r.assertUse("restart", original, "", "")
	check.NoError(t, errors.Join(os.Rename(original, home), os.Chmod(file, 0o640)))
	r.assertUse("renamed", home, "", "")

	check.NoError(t, os.CopyFS(copied, os.DirFS(home)))
	r.assertUse("copied directory", copied, "", database.CopiedStorage)
	r.assertUse("restart of the copy", copied, "", "")

	overwriteFile(t, file, earlier)
	r.assertUse("after being copied", home, "", "")
	for range 2 {
		overwriteFile(t, earlier, file)
		r.assertUse("file copied over the original", home, "", database.EarlierGeneration)
		r.assertUse("restart", home, "", "")
	}

	db := r.openDatabase(home, "")
	check.Equal(t, "LatestRestore is zero", check.Must(database.LatestRestore(t.Context(), db)).IsZero(), false)
	check.NoError(t, errors.Join(db.Backup(t.Context(), backup), commitChange(t.Context(), db)))
	check.Must(db.Exec(t.Context(), `CREATE TABLE after_backup (id TEXT)`))
	overwriteFile(t, file+"-wal", backup+".log")
	check.NoError(t, db.Close())
	overwriteFile(t, backup+".log", file+"-wal")
	overwriteFile(t, backup, file)
	r.assertUse("backup beside the log of a killed process", home, "", database.BackupFile)

	db = r.openDatabase(home, "")
	defer db.Close()
	check.ErrorContains(t, check.ErrorOf(db.Exec(t.Context(), `DELETE FROM after_backup`)), "no such table")
	check.NoError(t, db.DeclareRestore(t.Context()))
	r.assertCauses("declared", database.Declared)
}

func TestWatchRestores_EarlierFormat(t *testing.T) {
	t.Parallel()
	r, home, restored := &restoreRecorder{t: t}, t.TempDir(), t.TempDir()
	file, earlier := filepath.Join(home, "mcpblock.db"), filepath.Join(t.TempDir(), "earlier.db")
	db := check.Must(database.OpenAtFormat(t.Context(), home, "", 6))
	check.NoError(t, errors.Join(db.Backup(t.Context(), filepath.Join(restored, "mcpblock.db")), db.Close()))
	overwriteFile(t, file, earlier)
	r.assertUse("upgrade", home, "", "")
	overwriteFile(t, earlier, file)
	r.assertUse("file from before the upgrade", home, "", database.EarlierGeneration)

	db = check.Must(database.Open(t.Context(), restored, ""))
	errHandler := errors.New("handler failed")
	check.ErrorContains(t, db.WatchRestores(t.Context(), func(context.Context, database.Querier, database.RestoreCause) (func(), error) { return nil, errHandler }), "handler failed")
	check.NoError(t, db.Close())
	r.assertUse("backup whose first open failed", restored, "", database.BackupFile)
}

func TestWatchRestores_Postgres(t *testing.T) {
	t.Parallel()
	r, server, home := &restoreRecorder{t: t}, pgtest.StartServer(t), t.TempDir()
	url := server.URL("postgres")
	r.assertUse("new", home, url, "")
	server.RunProgram("psql", "--command=VACUUM (FULL, FREEZE) storage_identity")
	server.Crash()
	r.assertUse("VACUUM FULL and a crash", home, url, "")
	r.assertUse("another machine", t.TempDir(), url, "")

	server.RunProgram("pg_dump", "--format=custom", "--file=dump")
	server.RunProgram("pg_restore", "--clean", "--single-transaction", "--dbname=postgres", "dump")
	r.assertUse("dump", t.TempDir(), url, database.CopiedStorage)
	r.assertUse("second machine after the dump", home, url, "")

	server.TakeBaseBackup()
	r.assertUse("after the base backup", home, url, "")
	server.RestoreBaseBackup(false)
	r.assertUse("snapshot of the server", home, url, database.EarlierGeneration)

	running := r.openDatabase(t.TempDir(), url)
	defer running.Close()
	server.TakeBaseBackup()
	server.RestoreBaseBackup(true)
	proctest.WaitUntil(t, "the pool to reconnect", func() bool { return commitChange(t.Context(), running) == nil })
	r.assertCauses("point-in-time recovery under a running process", database.NewTimeline)
	r.assertUse("restart", home, url, "")
}
