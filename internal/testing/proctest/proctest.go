// Package proctest starts, kills and waits for real processes in tests.
package proctest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Timeout is the timeout for any wait. It allows for a heavily loaded machine.
const Timeout = time.Minute

// WaitUntil polls condition until it is true, and fails the test on timeout.
func WaitUntil(tb testing.TB, description string, condition func() bool) {
	tb.Helper()
	WaitUntilWithTimeout(tb, description, Timeout, condition)
}

// WaitUntilWithTimeout is [WaitUntil] for a condition that may take longer than [Timeout].
func WaitUntilWithTimeout(tb testing.TB, description string, timeout time.Duration, condition func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(timeout); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("timed out waiting for condition: %s", description)
		}
	}
}

// HasExited reports whether process pid has exited. A zombie counts as exited: a container may have no init to reap it.
func HasExited(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return true
	}
	defer process.Release() //nolint:errcheck // the handle is not used again
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone) || strings.Contains(string(stat), ") Z ")
}

// WaitForExit waits until the processes in pids have exited.
func WaitForExit(tb testing.TB, pids ...int) {
	tb.Helper()
	for _, pid := range pids {
		WaitUntil(tb, "process "+strconv.Itoa(pid)+" has exited", func() bool { return HasExited(pid) })
	}
}

// Kill sends SIGKILL to process pid.
func Kill(tb testing.TB, pid int) {
	tb.Helper()
	if pid <= 0 {
		tb.Fatalf("invalid pid %d", pid)
	}
	process, err := os.FindProcess(pid)
	if err == nil {
		err = process.Kill()
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// PIDLog is a file to which processes append their PIDs, one per line.
type PIDLog string

// NewPIDLog returns an empty PID log that is deleted when the test ends.
func NewPIDLog(tb testing.TB) PIDLog { return PIDLog(filepath.Join(tb.TempDir(), "journal")) }

// WaitForPIDs waits until at least n PIDs are logged, and returns all of them.
func (j PIDLog) WaitForPIDs(tb testing.TB, n int) (pids []int) {
	tb.Helper()
	WaitUntil(tb, strconv.Itoa(n)+" processes have started", func() bool {
		text, _ := os.ReadFile(string(j))
		pids = nil
		for field := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
		return len(pids) >= n
	})
	return pids
}

// WriteScript writes a shell script that appends its PID to pidLog and then runs body.
func WriteScript(tb testing.TB, path string, pidLog PIDLog, body string) {
	tb.Helper()
	syscall.ForkLock.RLock() // a concurrently forked child would inherit the descriptor, causing ETXTBSY
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\necho $$ >>'%s'\n%s\n", pidLog, body), 0o700); err != nil {
		tb.Fatal(err)
	}
}

// SHA256 returns the checksum that pins the executable at path.
func SHA256(tb testing.TB, path string) string {
	tb.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}
