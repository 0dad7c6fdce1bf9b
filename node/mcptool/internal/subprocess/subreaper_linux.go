package subprocess

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// executablePath returns a path to the running binary that stays valid after an upgrade replaces its file.
func executablePath() (string, error) { return "/proc/self/exe", nil }

// becomeSubreaper reparents orphaned descendants to this process, so that leaving the process group does not evade
// termination.
func becomeSubreaper() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// signalChildren sends signal to this process's children. SIGTERM skips those in its own process group: they have
// already received one, and many programs skip their cleanup on a second.
func signalChildren(signal syscall.Signal) {
	self := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// "pid (name) state parent group ...", where the name may contain any character.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 2 && string(fields[1]) == self && (signal == syscall.SIGKILL || string(fields[2]) != self) {
			_ = syscall.Kill(pid, signal)
		}
	}
}
