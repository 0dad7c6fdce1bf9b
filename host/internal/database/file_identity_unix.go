//go:build unix && !linux

package database

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// readFileIdentity returns the inode number of the file at path. On macOS a copy can keep the birth time.
func readFileIdentity(path string) (string, error) {
	var status unix.Stat_t
	err := unix.Stat(path, &status)
	return fmt.Sprintf("inode %d", status.Ino), err
}
