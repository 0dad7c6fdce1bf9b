//go:build unix && !linux

package cli

import "golang.org/x/sys/unix"

func flushInput(terminal uintptr) error {
	return unix.IoctlSetPointerInt(int(terminal), unix.TIOCFLUSH, unix.TCIFLUSH)
}
