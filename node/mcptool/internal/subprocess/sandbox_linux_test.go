package subprocess_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

func TestAcquire_FallsBackToLandlock(t *testing.T) {
	t.Parallel()
	const serverVariable = "SUBPROCESS_TEST_SERVER"
	config := newSandbox(t, node.SandboxLandlock)
	server := os.Getenv(serverVariable)
	if server == "" {
		s, _ := newServerConfig(t)
		cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
		// A process whose user ID is not mapped cannot create a user namespace.
		cmd.Env, cmd.SysProcAttr = append(os.Environ(), serverVariable+"="+s.Command.Path), &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER}
		if output, err := cmd.CombinedOutput(); cmd.ProcessState == nil {
			t.Skipf("the test process cannot be started: %v", err)
		} else if err != nil {
			t.Fatalf("%v:\n%s", err, output)
		}
		return
	}
	keyFile := filepath.Join(config.HiddenDirectories[0], "vault.key")
	check.NoError(t, os.WriteFile(keyFile, []byte("key"), 0o600))
	command := node.Command{Path: "sh", Args: []string{"-c", `! cat "$1" && exec "$0"`, server, keyFile}, Sandbox: config}
	command.Sandbox.Mechanism = ""
	acquireLease(t, newPool(t), node.Server{Name: "automatic", Command: new(command)})

	command.Sandbox.Mechanism = node.SandboxNamespace
	_, err := newPool(t).Acquire(t.Context(), node.Server{Name: "required", Command: &command})
	check.NodeError(t, err, node.ServerUnreachable, `the required sandbox mechanism "namespace" is unavailable`)
}
