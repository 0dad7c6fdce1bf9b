//go:build unix

package subprocess

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mcpblock/mcpblock/node/mcptool/internal/sandbox"
)

// A killed process cannot clean up, so each server runs under a supervisor: a second copy of this executable, which
// terminates the server after its parent exits.
const (
	// supervisorName is the supervisor's argv[0]. It differs from the plugin's name, so that killing the plugin by
	// name does not kill the supervisor.
	supervisorName = "local-server-supervisor"
	parentPipeFD   = 3
	statusPipeFD   = 4
	// termGracePeriod is the time between SIGTERM and SIGKILL.
	termGracePeriod = time.Second
)

// init runs the supervisor in every program that links this package, including tests.
func init() {
	if len(os.Args) > 2 && os.Args[0] == supervisorName {
		syscall.CloseOnExec(parentPipeFD)
		syscall.CloseOnExec(statusPipeFD)
		status := superviseServer(os.Args[1], os.Args[2:], os.NewFile(parentPipeFD, "lifeline"))
		fmt.Fprintln(os.NewFile(statusPipeFD, "report"), status)
		_ = syscall.Kill(0, syscall.SIGKILL) // kills the rest of the process group, including this process
		os.Exit(1)
	}
}

// superviseServer runs the server in args until it exits or parentPipe is closed, and then terminates its descendants. It
// returns the server's exit status, or "" if the server had to be signalled.
func superviseServer(sandboxPolicy string, args []string, parentPipe *os.File) string {
	s := supervisor{sigchld: make(chan os.Signal, 1)}
	signal.Notify(s.sigchld, syscall.SIGCHLD)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP) // meant for the group
	if err := becomeSubreaper(); err != nil {
		return "it could not be supervised: " + err.Error()
	}
	if err := sandbox.Enter(sandboxPolicy); err != nil {
		return "it could not be sandboxed: " + err.Error()
	}
	server, err := os.StartProcess(args[0], args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return "it could not be run: " + err.Error()
	}
	s.serverPID = server.Pid
	_, _ = os.Stdin.Close(), os.Stdout.Close()

	graceExpired := make(chan time.Time)
	go func() {
		_, _ = io.Copy(io.Discard, parentPipe)
		graceExpired <- <-time.After(stdinGracePeriod)
	}()
	s.waitUntil(func() bool { return s.status != "" }, graceExpired)
	status := s.status

	_ = syscall.Kill(0, syscall.SIGTERM)
	if !s.allReaped {
		signalChildren(syscall.SIGTERM)
	}
	s.waitUntil(func() bool { return s.allReaped }, time.After(termGracePeriod))
	// Each iteration reparents the killed processes' children to this process. Another user's process cannot be
	// killed.
	for deadline := time.Now().Add(termGracePeriod); !s.allReaped && time.Now().Before(deadline); {
		if s.status == "" {
			_ = server.Kill()
		}
		signalChildren(syscall.SIGKILL)
		s.waitUntil(func() bool { return s.allReaped }, time.After(5*time.Millisecond))
	}
	return status
}

type supervisor struct {
	sigchld   chan os.Signal
	serverPID int
	status    string // of the server, once it has exited
	allReaped bool
}

// waitUntil reaps children as they exit, until done returns true or timeout fires.
func (s *supervisor) waitUntil(done func() bool, timeout <-chan time.Time) {
	for s.reapChildren(); !done(); s.reapChildren() {
		select {
		case <-s.sigchld:
		case <-timeout:
			return
		}
	}
}

func (s *supervisor) reapChildren() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case pid <= 0:
			s.allReaped = errors.Is(err, syscall.ECHILD)
			return
		case pid == s.serverPID && status.Signaled():
			s.status = "signal: " + status.Signal().String()
		case pid == s.serverPID:
			s.status = fmt.Sprint("exit status ", status.ExitStatus())
		}
	}
}
