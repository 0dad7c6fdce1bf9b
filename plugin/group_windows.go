package plugin

import (
	"os"
	"syscall"
)

// newProcessGroupAttr isolates the plugin from Ctrl-C in the host's console.
func newProcessGroupAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) { _ = leader.Kill() }
