package vault

import (
	"context"
	"crypto/rand"
	"errors"
	"os"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// Rotation is the outcome of [Vault.Rotate].
type Rotation struct {
	// Secrets is the number of re-encrypted secrets.
	Secrets int `json:"secrets"`
	// KeyFile is the path of the new key. It is empty if the key must be set in MCPBLOCK_VAULT_KEY.
	KeyFile string `json:"keyFile,omitempty"`
}

// HasExplicitKey reports whether the key comes from MCPBLOCK_VAULT_KEY rather than the key file.
func (v *Vault) HasExplicitKey() bool { return v.explicitKey != "" }

// Rotate re-encrypts every secret with newKey, the next MCPBLOCK_VAULT_KEY, or, if newKey is empty, with a generated
// key that it writes to the key file. Processes that use the key file continue to work; others fail until they are
// restarted with the new key.
func (v *Vault) Rotate(ctx context.Context, a access.Actor, newKey string) (Rotation, error) {
	if err := a.Require(access.Administer); err != nil {
		return Rotation{}, err
	}
	var rotation Rotation
	if newKey = trimSpace(newKey); newKey == "" {
		if v.HasExplicitKey() {
			return rotation, apperror.Invalid.Errorf("the key comes from MCPBLOCK_VAULT_KEY, so a new key must be provided")
		}
		newKey, rotation.KeyFile = generateKey(), v.keyFilePath()
	}
	next, err := deriveKey(newKey, rand.Text())
	if err != nil {
		return rotation, err
	}
	// The file has both keys while the database changes, so a crash at any point loses nothing.
	err = v.db.WithMigrationLock(ctx, func() error {
		err := v.db.Tx(ctx, func(tx database.Querier) (err error) {
			if rotation.Secrets, err = v.reencryptSecrets(ctx, tx, next); err != nil || rotation.KeyFile == "" {
				return err
			}
			previous, err := v.readKeyFile()
			if err != nil {
				return err
			}
			return v.writeKeyFile(append(previous, newKey)...)
		})
		if err != nil {
			return err
		}
		v.cachedKey.Store(next)
		if rotation.KeyFile != "" {
			return v.writeKeyFile(newKey)
		}
		if err := os.Remove(v.keyFilePath()); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	})
	return rotation, err
}

func (v *Vault) reencryptSecrets(ctx context.Context, tx database.Querier, next *encryptionKey) (int, error) {
	metadata, err := lockKeyRow(ctx, tx)
	if err != nil {
		return 0, err
	}
	ids, err := database.QueryAll(ctx, tx, database.Value[string], `SELECT id FROM secrets`)
	if err != nil {
		return 0, err
	}
	if metadata.salt != "" {
		if _, err := v.resolveKey(metadata); err != nil {
			return 0, err
		}
	}
	for _, id := range ids {
		value, err := v.readSecret(ctx, tx, id)
		if err != nil {
			return 0, err
		}
		if _, err := tx.Exec(ctx, `UPDATE secrets SET sealed = $2 WHERE id = $1`, id, next.seal(id, value)); err != nil {
			return 0, err
		}
	}
	return len(ids), next.save(ctx, tx)
}

// Reset recovers from permanent loss of the key. It deletes every secret and returns their count. Connections remain,
// but each needs its secret stored again. It fails if the vault can be unlocked.
func (v *Vault) Reset(ctx context.Context, a access.Actor) (discarded int64, err error) {
	if err := a.Require(access.Administer); err != nil {
		return 0, err
	}
	err = v.db.Tx(ctx, func(tx database.Querier) error {
		metadata, err := lockKeyRow(ctx, tx)
		if err != nil {
			return err
		}
		if _, err := v.resolveKey(metadata); metadata.salt == "" || err == nil {
			return apperror.Conflict.Errorf("the vault is not locked, so there is nothing to reset")
		} else if !errors.Is(err, errLocked) {
			return err
		}
		if discarded, err = tx.Exec(ctx, `DELETE FROM secrets`); err != nil {
			return err
		}
		return keyMetadata{}.save(ctx, tx)
	})
	return discarded, err
}
