package vault

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// keyFilePath returns the path of the key file, which has one key per line. It has two keys only during a rotation or
// after an interrupted one; the database then identifies the active key.
func (v *Vault) keyFilePath() string { return filepath.Join(v.db.Home, "vault.key") }

func (v *Vault) readKeyFile() ([]string, error) {
	data, err := os.ReadFile(v.keyFilePath())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("reading the vault's key: %w", err)
	}
	var keys []string
	for line := range strings.Lines(string(data)) {
		keys = append(keys, trimSpace(line))
	}
	return slices.DeleteFunc(keys, func(k string) bool { return k == "" }), nil
}

// writeKeyFile replaces the key file atomically and syncs it to disk.
func (v *Vault) writeKeyFile(keys ...string) error {
	tempFile, err := os.CreateTemp(v.db.Home, "vault.key.*") // mode 0600
	if err != nil {
		return fmt.Errorf("writing the vault's key: %w", err)
	}
	defer os.Remove(tempFile.Name())
	_, err = tempFile.WriteString(strings.Join(keys, "\n") + "\n")
	if err = errors.Join(err, tempFile.Sync(), tempFile.Close()); err == nil {
		err = os.Rename(tempFile.Name(), v.keyFilePath())
	}
	if err != nil {
		return fmt.Errorf("writing the vault's key: %w", err)
	}
	if dir, err := os.Open(v.db.Home); err == nil {
		_ = dir.Sync() // not all platforms support syncing a directory
		_ = dir.Close()
	}
	return nil
}
