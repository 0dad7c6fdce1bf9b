package vault_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/apperror/apperrortest"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

var admin = access.Local()

// openVault returns a separate Vault on db, which simulates another process.
func openVault(db *database.DB, key string) *vault.Vault { return vault.New(db, access.New(db), key) }

func assertSecret(t *testing.T, v *vault.Vault, id, expected string) {
	t.Helper()
	if got, err := v.Secret(t.Context(), id); err != nil || string(got) != expected {
		t.Errorf("secret %s is %q, %v; expected %q", id, got, err, expected)
	}
}

// assertNoPlaintext fails if the data directory or the vault's tables contain one of secrets in plaintext.
func assertNoPlaintext(t *testing.T, db *database.DB, secrets ...string) {
	t.Helper()
	stored := check.Must(database.QueryAll(t.Context(), db, database.Value[[]byte], `SELECT sealed FROM secrets`))
	stored = append(stored, check.Must(database.QueryAll(t.Context(), db, database.Value[[]byte], `SELECT public FROM connections`))...)
	for _, file := range check.Must(filepath.Glob(filepath.Join(db.Home, "*"))) {
		stored = append(stored, check.Must(os.ReadFile(file)))
	}
	for _, secret := range secrets {
		if bytes.Contains(bytes.Join(stored, nil), []byte(secret)) {
			t.Errorf("%q is stored in plaintext", secret)
		}
	}
}

func keyFilePath(db *database.DB) string { return filepath.Join(db.Home, "vault.key") }

func TestPutSecret_ToleratesConcurrentInitializationAndRotation(t *testing.T) {
	t.Parallel()
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx := t.Context()
		const writers, rounds = 4, 8
		var wg sync.WaitGroup
		for w := range writers {
			wg.Go(func() {
				v, id := openVault(db, ""), fmt.Sprint("writer/", w)
				for round := range rounds {
					value := fmt.Sprint("planted-value-", round)
					if err := v.PutSecret(ctx, db, id, []byte(value)); err != nil {
						t.Error(err)
					}
					assertSecret(t, v, id, value)
				}
			})
		}
		for range 2 {
			wg.Go(func() {
				for range 3 {
					if _, err := openVault(db, "").Rotate(ctx, admin, ""); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		for w := range writers {
			assertSecret(t, openVault(db, ""), fmt.Sprint("writer/", w), fmt.Sprint("planted-value-", rounds-1))
		}
		if mode := check.Must(os.Stat(keyFilePath(db))).Mode().Perm(); mode != 0o600 {
			t.Errorf("the key file has mode %o, expected 600", mode)
		}
		assertNoPlaintext(t, db, "planted-value")
	})
}

func TestPutSecret_UsesCallerTransaction(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), databasetest.SQLite(t)
	v, errRollback := openVault(db, ""), errors.New("undo")
	check.ErrorContains(t, db.Tx(ctx, func(tx database.Querier) error {
		return errors.Join(v.PutSecret(ctx, tx, "a", []byte("first")), errRollback)
	}), "undo")
	_, err := v.Secret(ctx, "a")
	apperrortest.CheckKind(t, err, apperror.NotFound)

	check.NoError(t, db.Tx(ctx, func(tx database.Querier) error { return v.PutSecret(ctx, tx, "a", []byte("second")) }))
	assertSecret(t, openVault(db, ""), "a", "second")
	check.NoError(t, db.Tx(ctx, func(tx database.Querier) error { return v.DeleteSecret(ctx, tx, "a") }))
	_, err = v.Secret(ctx, "a")
	apperrortest.CheckKind(t, err, apperror.NotFound)
}

func TestSecret_RejectsCiphertextFromAnotherRow(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), databasetest.SQLite(t)
	v := openVault(db, "")
	check.NoError(t, v.PutSecret(ctx, db, "a", []byte("value")))
	check.Must(db.Exec(ctx, `UPDATE secrets SET id = 'b'`))
	_, err := v.Secret(ctx, "b")
	check.ErrorContains(t, err, "corrupted or was modified")
}

func TestVault_RejectsWrongOrMissingKey(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	for name, c := range map[string]struct {
		initialKey, explicitKey string
		mutateKeyFile           func(path string) error
		expected                string
	}{
		"wrong variable":          {initialKey: "one", explicitKey: "two", expected: "MCPBLOCK_VAULT_KEY is the wrong key"},
		"variable unset":          {initialKey: "one", expected: "restore that file, or set MCPBLOCK_VAULT_KEY"},
		"variable overrides file": {explicitKey: "two", expected: "MCPBLOCK_VAULT_KEY is the wrong key"},
		"file lost":               {mutateKeyFile: os.Remove, expected: "restore that file"},
		"file of another vault":   {mutateKeyFile: func(path string) error { return os.WriteFile(path, []byte("other"), 0o600) }, expected: "contains the wrong key"},
	} {
		t.Run(name, func(t *testing.T) {
			db := databasetest.SQLite(t)
			check.NoError(t, openVault(db, c.initialKey).PutSecret(ctx, db, "a", []byte("value")))
			if c.mutateKeyFile != nil {
				check.NoError(t, c.mutateKeyFile(keyFilePath(db)))
			}
			before, _ := os.ReadFile(keyFilePath(db))
			v := openVault(db, c.explicitKey)
			_, read := v.Secret(ctx, "a")
			_, list := v.List(ctx, admin)
			_, rotate := v.Rotate(ctx, admin, "next")
			for _, err := range []error{read, list, rotate, v.PutSecret(ctx, db, "b", nil), v.Verify(ctx)} {
				check.ErrorContains(t, err, c.expected)
			}
			if after, _ := os.ReadFile(keyFilePath(db)); !bytes.Equal(before, after) {
				t.Error("the key file was replaced")
			}
		})
	}
}

func TestKey_IgnoresByteOrderMarkAndCRLF(t *testing.T) {
	t.Parallel()
	db := databasetest.SQLite(t)
	check.NoError(t, openVault(db, "").PutSecret(t.Context(), db, "a", []byte("value")))
	saved := "\uFEFF" + strings.TrimSpace(string(check.Must(os.ReadFile(keyFilePath(db))))) + "\r\n"
	assertSecret(t, openVault(db, saved), "a", "value")
	check.NoError(t, os.WriteFile(keyFilePath(db), []byte(saved), 0o600))
	assertSecret(t, openVault(db, ""), "a", "value")
}

func TestRotate_ReencryptsSecrets(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), databasetest.SQLite(t)
	running := openVault(db, "")
	check.NoError(t, running.PutSecret(ctx, db, "a", []byte("value")))
	first := string(check.Must(os.ReadFile(keyFilePath(db))))

	if rotation := check.Must(openVault(db, "").Rotate(ctx, admin, "")); rotation != (vault.Rotation{Secrets: 1, KeyFile: keyFilePath(db)}) {
		t.Errorf("got %+v", rotation)
	}
	assertSecret(t, running, "a", "value")
	check.ErrorContains(t, openVault(db, first).Verify(ctx), "wrong key")

	// The key file contents after a crash that follows the commit, and after one that precedes it.
	second := string(check.Must(os.ReadFile(keyFilePath(db))))
	for _, contents := range []string{first + second, second + "never-used\n"} {
		check.NoError(t, os.WriteFile(keyFilePath(db), []byte(contents), 0o600))
		assertSecret(t, openVault(db, ""), "a", "value")
	}

	check.Must(openVault(db, "").Rotate(ctx, admin, "chosen"))
	if _, err := os.Stat(keyFilePath(db)); err == nil {
		t.Error("the old key file remains")
	}
	check.ErrorContains(t, running.PutSecret(ctx, db, "a", []byte("stale")), "MCPBLOCK_VAULT_KEY")
	_, err := openVault(db, "chosen").Rotate(ctx, admin, " \n")
	apperrortest.CheckKind(t, err, apperror.Invalid)
	_, err = openVault(db, "chosen").Rotate(ctx, access.Actor{User: "builder"}, "theirs")
	apperrortest.CheckKind(t, err, apperror.Forbidden)
	assertSecret(t, openVault(db, "chosen"), "a", "value")
}

func TestRotate_RollsBackOnFailure(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), databasetest.SQLite(t)
	v := openVault(db, "")
	check.NoError(t, v.PutSecret(ctx, db, "a", []byte("value")))
	check.Must(db.Exec(ctx, `INSERT INTO secrets VALUES ('b', 'not a sealed value')`))
	_, err := v.Rotate(ctx, admin, "")
	check.ErrorContains(t, err, `"b" is corrupted`)
	assertSecret(t, openVault(db, ""), "a", "value")
}

func TestReset_DeletesSecretsAfterKeyLoss(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), databasetest.SQLite(t)
	check.Must(openVault(db, "lost").Add(ctx, admin, newBearerConnection("desk", "token-one")))
	_, err := openVault(db, "lost").Reset(ctx, admin)
	apperrortest.CheckKind(t, err, apperror.Conflict, "not locked")

	v := openVault(db, "")
	if n := check.Must(v.Reset(ctx, admin)); n != 1 {
		t.Errorf("discarded %d secrets, expected 1", n)
	}
	_, err = v.Credential(ctx, admin, "", "desk", serverURL)
	check.ErrorContains(t, err, "auth_failed", "lost its secret")
	check.Must(v.Update(ctx, admin, "desk", vault.Change{Secret: &vault.Secret{Token: "token-two"}}))
	assertAuthorizationHeader(t, v, "desk", "Bearer token-two")
}
