package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// retainedCapabilities let a server of root use other users' files and processes. Most others could undo the sandbox:
// CAP_SYS_ADMIN unmounts, CAP_DAC_READ_SEARCH opens by handle, and CAP_PERFMON reads any /proc/PID/environ.
const retainedCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW |
	1<<unix.CAP_SYS_CHROOT | 1<<unix.CAP_SETFCAP

// dropPrivileges limits the calling thread and its future children to retainedCapabilities.
func dropPrivileges() error {
	// The other threads keep their privileges, so the server must not be able to trace this process.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl(PR_SET_DUMPABLE)", err)
	}
	// Without no_new_privs, execve would restore root's capabilities.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl(PR_SET_NO_NEW_PRIVS)", err)
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var current [2]unix.CapUserData // capabilities 0 to 31, and 32 to 63
	if err := unix.Capget(&header, &current[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	reduced := [2]unix.CapUserData{{
		Effective:   current[0].Effective & retainedCapabilities,
		Permitted:   current[0].Permitted & retainedCapabilities,
		Inheritable: current[0].Inheritable & retainedCapabilities,
	}}
	return os.NewSyscallError("capset", unix.Capset(&header, &reduced[0]))
}
