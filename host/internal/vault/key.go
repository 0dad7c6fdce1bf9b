package vault

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

const (
	// A generated key is random, so it skips the key stretching that a user-supplied key needs.
	generatedPrefix = "mcpbkey_"
	generatedLength = len(generatedPrefix) + 2*26
)

var (
	errLocked    = errors.New("the vault is locked")
	errCorrupted = errors.New("is corrupted or was modified in the database")
)

// keyMetadata identifies the key in the database. Each rotation generates a new salt.
type keyMetadata struct{ salt, verifier string }

func (metadata *keyMetadata) scanTargets() []any { return []any{&metadata.salt, &metadata.verifier} }

// lockKeyRow locks the vault_key row, which blocks other writers of secrets until tx ends.
func lockKeyRow(ctx context.Context, tx database.Querier) (keyMetadata, error) {
	metadata, _, err := database.QueryOne(ctx, tx, (*keyMetadata).scanTargets, `UPDATE vault_key SET salt = salt RETURNING salt, proof`)
	return metadata, err
}

func (metadata keyMetadata) save(ctx context.Context, tx database.Querier) error {
	_, err := tx.Exec(ctx, `UPDATE vault_key SET salt = $1, proof = $2`, metadata.salt, metadata.verifier)
	return err
}

type encryptionKey struct {
	keyMetadata
	aead cipher.AEAD
}

func generateKey() string { return generatedPrefix + rand.Text() + rand.Text() }

func deriveKey(keyString, salt string) (*encryptionKey, error) {
	material := []byte(keyString)
	if !strings.HasPrefix(keyString, generatedPrefix) || len(keyString) != generatedLength {
		material = argon2.IDKey(material, []byte(salt), 2, 19*1024, 1, 32)
	}
	derived, err := hkdf.Key(sha256.New, material, []byte(salt), "mcpblock vault", 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived[:32])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &encryptionKey{keyMetadata{salt, hex.EncodeToString(derived[32:])}, aead}, err
}

// seal encrypts value with id as associated data, so the ciphertext cannot be moved to another row.
func (k *encryptionKey) seal(id string, value []byte) []byte {
	return k.aead.Seal(nil, nil, value, []byte(id))
}

func (k *encryptionKey) open(id string, sealed []byte) ([]byte, error) {
	value, err := k.aead.Open(nil, nil, sealed, []byte(id))
	if err != nil {
		return nil, fmt.Errorf("the secret %q %w; store it again", id, errCorrupted)
	}
	return value, nil
}

// resolveKey returns the key that matches metadata.
func (v *Vault) resolveKey(metadata keyMetadata) (*encryptionKey, error) {
	if k := v.cachedKey.Load(); k != nil && k.keyMetadata == metadata {
		return k, nil
	}
	v.keyMu.Lock()
	defer v.keyMu.Unlock()
	if k := v.cachedKey.Load(); k != nil && k.keyMetadata == metadata {
		return k, nil
	}
	candidates, err := v.candidateKeys()
	if err != nil {
		return nil, err
	}
	for _, keyString := range candidates {
		k, err := deriveKey(keyString, metadata.salt)
		if err != nil {
			return nil, err
		}
		if k.keyMetadata == metadata {
			v.cachedKey.Store(k)
			return k, nil
		}
	}
	switch {
	case v.explicitKey != "":
		return nil, fmt.Errorf("%w: MCPBLOCK_VAULT_KEY is the wrong key; set it to the key that the vault was created with or last rotated to, and restart", errLocked)
	case len(candidates) == 0:
		return nil, fmt.Errorf("%w: its key is not in %s; restore that file, or set MCPBLOCK_VAULT_KEY", errLocked, v.keyFilePath())
	}
	return nil, fmt.Errorf("%w: %s contains the wrong key; restore the key file for this database, or set MCPBLOCK_VAULT_KEY", errLocked, v.keyFilePath())
}

func (v *Vault) candidateKeys() ([]string, error) {
	if v.explicitKey != "" {
		return []string{v.explicitKey}, nil
	}
	return v.readKeyFile()
}

// initializeKey sets the key of a vault that has none. The caller holds the vault_key row lock, so no other process
// creates a key file concurrently.
func (v *Vault) initializeKey(ctx context.Context, tx database.Querier) (*encryptionKey, error) {
	candidates, err := v.candidateKeys()
	if err == nil && len(candidates) == 0 {
		candidates = []string{generateKey()}
		err = v.writeKeyFile(candidates...)
	}
	if err != nil {
		return nil, err
	}
	k, err := deriveKey(candidates[0], rand.Text())
	if err != nil {
		return nil, err
	}
	v.cachedKey.Store(k)
	return k, k.save(ctx, tx)
}
