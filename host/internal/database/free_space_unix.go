//go:build linux || darwin || freebsd

package database

import "golang.org/x/sys/unix"

// readFreeBytes returns the space that an unprivileged user can allocate in directory, if its file system reports it.
func readFreeBytes(directory string) (freeBytes uint64, isKnown bool) {
	var status unix.Statfs_t
	if unix.Statfs(directory, &status) != nil || status.Blocks == 0 {
		return 0, false
	}
	return uint64(status.Bavail) * uint64(status.Bsize), true //nolint:unconvert // the types differ among systems
}
