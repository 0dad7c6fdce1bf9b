//go:build unix

package subprocess

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// processTree is a server and its descendants, under a supervisor.
type processTree struct {
	supervisor *exec.Cmd
	parentPipe *os.File // never written; EOF (close or parent exit) stops the supervisor
	statusPipe *os.File
}

// startTree starts cmd under a supervisor, in a new session. The supervisor applies sandboxPolicy.
func startTree(cmd *exec.Cmd, sandboxPolicy string) (*processTree, error) {
	self, err := executablePath()
	if err != nil {
		return nil, err
	}
	parentReader, parentPipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer parentReader.Close()
	statusPipe, statusWriter, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, parentPipe.Close())
	}
	defer statusWriter.Close()

	cmd.Path, cmd.Args = self, append([]string{supervisorName, sandboxPolicy}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{parentReader, statusWriter} // parentPipeFD and statusPipeFD
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setsid = true
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, parentPipe.Close(), statusPipe.Close())
	}
	return &processTree{supervisor: cmd, parentPipe: parentPipe, statusPipe: statusPipe}, nil
}

// startTermination starts terminating the tree.
func (t *processTree) startTermination() { _ = t.parentPipe.Close() }

// waitForExit blocks until the whole tree has exited. It returns the server's exit status, or "" if the supervisor terminated
// it.
func (t *processTree) waitForExit() string {
	defer t.statusPipe.Close()
	status, _ := io.ReadAll(t.statusPipe)
	// The supervisor is not yet reaped, so its PID still identifies this process group. This matters only if it was
	// killed externally.
	_ = syscall.Kill(-t.supervisor.Process.Pid, syscall.SIGKILL)
	_ = t.supervisor.Wait()
	if len(status) == 0 {
		return "its supervisor was killed"
	}
	return string(status[:len(status)-1])
}
