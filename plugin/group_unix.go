//go:build unix

package plugin

import (
	"os"
	"syscall"
)

// newProcessGroupAttr isolates the plugin from signals sent to the host's process group.
func newProcessGroupAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
	_ = leader.Kill() // in case it has left its group
}
