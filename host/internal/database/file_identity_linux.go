package database

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// readFileIdentity returns a value that a copy of the file at path does not share, and that a rename or a reboot does
// not change. It prefers the birth time, which cannot be set, since inode numbers are reused and some file systems
// assign them at each mount.
func readFileIdentity(path string) (string, error) {
	var extended unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &extended) == nil && extended.Mask&unix.STATX_BTIME != 0 && extended.Btime.Sec != 0 {
		return fmt.Sprintf("born %d.%09d", extended.Btime.Sec, extended.Btime.Nsec), nil
	}
	var status unix.Stat_t
	err := unix.Stat(path, &status)
	return fmt.Sprintf("inode %d", status.Ino), err
}
