// Package vault stores secrets encrypted at rest, and releases a connection's secret only to the origins that it is
// bound to.
package vault

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// Vault holds connections, and the secrets of other packages. Any number of
// processes may share its database.
type Vault struct {
	db       *database.DB
	accounts *access.Service
	// explicitKey is MCPBLOCK_VAULT_KEY. If it is empty, the key file is used.
	explicitKey string

	keyMu        sync.Mutex
	cachedKey    atomic.Pointer[encryptionKey]
	refreshGroup singleflight.Group
	// inFlightRefreshes is read-locked by each refresh whose response is not stored yet.
	inFlightRefreshes sync.RWMutex
}

// New returns the vault in db. It reads nothing until it is used.
func New(db *database.DB, accounts *access.Service, key string) *Vault {
	return &Vault{db: db, accounts: accounts, explicitKey: trimSpace(key)}
}

// PutSecret stores value under id, within q if q is a transaction. The id prefix "connection/" is reserved.
func (v *Vault) PutSecret(ctx context.Context, q database.Querier, id string, value []byte) error {
	return runInTx(ctx, q, func(tx database.Querier) error {
		metadata, err := lockKeyRow(ctx, tx)
		if err != nil {
			return err
		}
		var k *encryptionKey
		if metadata.salt == "" {
			k, err = v.initializeKey(ctx, tx)
		} else {
			k, err = v.resolveKey(metadata)
		}
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO secrets VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET sealed = $2`, id, k.seal(id, value))
		return err
	})
}

// EnsureSecret returns the value under id. If there is none, it stores and returns initialValue.
func (v *Vault) EnsureSecret(ctx context.Context, tx database.Querier, id string, initialValue []byte) ([]byte, error) {
	if _, err := lockKeyRow(ctx, tx); err != nil {
		return nil, err
	}
	value, err := v.readSecret(ctx, tx, id)
	if errors.Is(err, apperror.NotFound) {
		return initialValue, v.PutSecret(ctx, tx, id, initialValue)
	}
	return value, err
}

// IsUnreadable reports whether err means that the key is missing or wrong, or that a secret is corrupted.
func IsUnreadable(err error) bool { return errors.Is(err, errLocked) || errors.Is(err, errCorrupted) }

// IsLocked reports whether err means that this process has no key or the wrong one.
func IsLocked(err error) bool { return errors.Is(err, errLocked) }

// Secret returns the value stored under id, or fails with [apperror.NotFound].
func (v *Vault) Secret(ctx context.Context, id string) ([]byte, error) {
	return v.readSecret(ctx, v.db, id)
}

func (v *Vault) readSecret(ctx context.Context, q database.Querier, id string) ([]byte, error) {
	type row struct {
		keyMetadata
		sealed []byte
	}
	for triedSalt := ""; ; {
		r, found, err := database.QueryOne(ctx, q, func(r *row) []any { return append(r.scanTargets(), &r.sealed) },
			`SELECT salt, proof, sealed FROM vault_key, secrets WHERE id = $1`, id)
		if err != nil {
			return nil, err
		}
		if !found {
			return nil, apperror.NotFound.Errorf("the vault has no secret %q", id)
		}
		k, err := v.resolveKey(r.keyMetadata)
		if err == nil {
			return k.open(id, r.sealed)
		}
		// A rotation may have replaced the key file since the row was read.
		if !errors.Is(err, errLocked) || r.salt == triedSalt {
			return nil, err
		}
		triedSalt = r.salt
	}
}

// DeleteSecret deletes the value under id, if there is one. It needs no key.
func (v *Vault) DeleteSecret(ctx context.Context, q database.Querier, id string) error {
	return runInTx(ctx, q, func(tx database.Querier) error {
		if _, err := lockKeyRow(ctx, tx); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM secrets WHERE id = $1`, id)
		return err
	})
}

// Verify fails if this process does not have the vault's key.
func (v *Vault) Verify(ctx context.Context) error {
	id, found, err := database.QueryOne(ctx, v.db, database.Value[string], `SELECT id FROM secrets LIMIT 1`)
	if found {
		if _, err = v.Secret(ctx, id); errors.Is(err, apperror.NotFound) || errors.Is(err, errCorrupted) {
			return nil
		}
	}
	return err
}

// runInTx runs fn in q if q is a transaction, and otherwise in a new transaction.
func runInTx(ctx context.Context, q database.Querier, fn func(database.Querier) error) error {
	if db, ok := q.(*database.DB); ok {
		return db.Tx(ctx, fn)
	}
	return fn(q)
}
