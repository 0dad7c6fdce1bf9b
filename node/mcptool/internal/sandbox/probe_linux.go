package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/mcpblock/mcpblock/node"
)

const (
	// probeName is argv[0] of the copy of this executable that tests namespaces.
	probeName = "local-server-sandbox-probe"
	// exitRefused is the probe's exit status if the system refused a step, which its stdout then names.
	exitRefused = 3
)

// init runs the probe in every program that links this package, including tests.
func init() {
	if len(os.Args) != 1 || os.Args[0] != probeName {
		return
	}
	// /proc is the one directory that is known to exist.
	p := policy{Mechanism: node.SandboxNamespace, Hidden: []string{"/proc"}, Pinned: []string{"/proc"}}
	err := p.enterSandbox()
	if err == nil {
		syscall.Exit(0) // os.Exit takes a second under the race detector
	}
	fmt.Print(err)
	if isTransient(err) {
		syscall.Exit(1)
	}
	syscall.Exit(exitRefused)
}

// namespaceProbe caches the first conclusive result of probeNamespace.
var namespaceProbe struct {
	sync.Mutex
	done    bool
	refusal string
}

// AssumesNamespace reports whether [Prepare] would select a namespace for config without having tested that the system
// allows one. This saves a process start where it does. If the server then fails to start, call [Probe], and retry
// unless that selects a namespace too.
func AssumesNamespace(config node.Sandbox) bool {
	namespaceProbe.Lock()
	defer namespaceProbe.Unlock()
	return !namespaceProbe.done && len(config.HiddenDirectories) > 0 && (config.Mechanism == "" || config.Mechanism == node.SandboxNamespace)
}

// probeMechanism returns why the system refuses mechanism, or "" if it is available.
func probeMechanism(mechanism node.SandboxMechanism) (refusal string, err error) {
	if mechanism == node.SandboxLandlock {
		return probeLandlock(), nil
	}
	namespaceProbe.Lock()
	defer namespaceProbe.Unlock()
	if !namespaceProbe.done {
		if namespaceProbe.refusal, err = probeNamespace(); err != nil {
			return "", fmt.Errorf("testing whether namespaces are available: %w", err)
		}
		namespaceProbe.done = true
	}
	return namespaceProbe.refusal, nil
}

// probeNamespace enters a sandbox in a child process. Creating the namespaces is not a sufficient test: AppArmor may
// allow that and then deny the mounts.
func probeNamespace() (refusal string, _ error) {
	attributes, err := newNamespaceAttributes()
	if errors.Is(err, fs.ErrNotExist) {
		return "the kernel has no user namespaces", nil
	} else if err != nil {
		return "", err
	}
	output, err := (&exec.Cmd{Path: "/proc/self/exe", Args: []string{probeName}, Env: []string{}, Dir: "/", SysProcAttr: attributes}).Output()
	if errno, ok := errors.AsType[syscall.Errno](err); ok && !isTransient(errno) {
		if errno == syscall.ENOSPC {
			return "the sysctl user.max_user_namespaces or user.max_mnt_namespaces allows no more namespaces", nil
		}
		return "creating a user namespace: " + errno.Error(), nil
	}
	exitError, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return "", err
	}
	if exitError.ExitCode() == exitRefused {
		return string(output), nil
	}
	if status, ok := exitError.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGSYS {
		return "a seccomp filter forbids it", nil
	}
	return "", fmt.Errorf("%w: %s%s", err, output, exitError.Stderr)
}

func isTransient(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.ENOMEM || errno.Temporary()
}

func probeLandlock() (refusal string) {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return "the kernel does not offer it: " + err.Error()
	}
	if version < minLandlockABI {
		return fmt.Sprintf("the kernel has ABI version %d, and %d (Linux 6.2) is required", version, minLandlockABI)
	}
	return ""
}
