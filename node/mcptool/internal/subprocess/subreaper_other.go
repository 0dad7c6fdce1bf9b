//go:build unix && !linux

package subprocess

import (
	"os"
	"syscall"
)

// These systems have no subreaper. Descendants are tracked only by the supervisor's process group, which is killed at
// exit.

func executablePath() (string, error) { return os.Executable() }

func becomeSubreaper() error { return nil }

func signalChildren(syscall.Signal) {}
