//go:build !linux

package sandbox

import (
	"os/exec"

	"github.com/mcpblock/mcpblock/node"
)

// Prepare returns an empty policy, or an error if config requires a mechanism, since this system has none.
func Prepare(_ *exec.Cmd, config node.Sandbox) (encodedPolicy string, err error) {
	if len(config.HiddenDirectories) > 0 {
		_, err = Probe(config.Mechanism)
	}
	return "", err
}

// Enter does nothing, since every policy on this system is empty.
func Enter(string) error { return nil }

// AssumesNamespace returns false, since this system has no namespaces.
func AssumesNamespace(node.Sandbox) bool { return false }

func probeMechanism(node.SandboxMechanism) (refusal string, err error) { return "requires Linux", nil }
