// Package sandbox enforces a [node.Sandbox], with a user and mount namespace or with Landlock.
//
// The parent calls [Prepare] on the server's command, and starts a helper process with that command's attributes. The
// helper calls [Enter] and then starts the server.
package sandbox

import (
	"fmt"
	"strings"

	"github.com/mcpblock/mcpblock/node"
)

// Probe selects the mechanism for a [node.Sandbox] whose Mechanism is required. Only the system's refusal of a
// mechanism selects the next one: a transient failure is an error.
func Probe(required node.SandboxMechanism) (node.SandboxStatus, error) {
	switch required {
	case "":
		return selectMechanism()
	case node.SandboxNone:
	case node.SandboxNamespace, node.SandboxLandlock:
		refusal, err := probeMechanism(required)
		if err != nil {
			return node.SandboxStatus{}, err
		}
		if refusal != "" {
			return node.SandboxStatus{}, fmt.Errorf("the required sandbox mechanism %q is unavailable: %s", required, refusal)
		}
	default:
		return node.SandboxStatus{}, fmt.Errorf("the sandbox mechanism %q is unknown; expected namespace, landlock or none", required)
	}
	return node.SandboxStatus{Mechanism: required, Reason: "selected by the host's configuration"}, nil
}

func selectMechanism() (node.SandboxStatus, error) {
	var refusals []string
	for _, mechanism := range []node.SandboxMechanism{node.SandboxNamespace, node.SandboxLandlock} {
		refusal, err := probeMechanism(mechanism)
		if err != nil {
			return node.SandboxStatus{}, err
		}
		if refusal == "" {
			return node.SandboxStatus{Mechanism: mechanism, Reason: strings.Join(refusals, "; ")}, nil
		}
		refusals = append(refusals, fmt.Sprintf("%s: %s", mechanism, refusal))
	}
	return node.SandboxStatus{Mechanism: node.SandboxNone, Reason: strings.Join(refusals, "; ")}, nil
}
