package registry

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

// sandboxProbeTimeout limits how long an unresponsive plugin delays a server's details.
const sandboxProbeTimeout = 10 * time.Second

// Sandbox describes how the machine that serves the request isolates a local server.
type Sandbox struct {
	// Mechanism is "namespace", "landlock", "none", or empty if it could not be determined.
	Mechanism node.SandboxMechanism `json:"mechanism,omitempty"`
	// Description names the mechanism and its effect, and why no better one is used.
	Description string `json:"description"`
}

var sandboxDescriptions = map[node.SandboxMechanism]string{
	node.SandboxNamespace: "mount namespace: it cannot access the data directory or the host's environment",
	node.SandboxLandlock:  "Landlock: it cannot access the data directory's files or the host's environment, or create files directly in a directory above the data directory",
	node.SandboxNone:      "not enforced: it can read and change the data directory and read the host's environment",
}

// RequireSandbox sets [node.Sandbox.Mechanism] for every local server. Call it before the registry is used.
func (reg *Registry) RequireSandbox(mechanism node.SandboxMechanism) {
	reg.sandboxMechanism = mechanism
}

// applySandbox hides the data directory from server, if it is a local server.
func (reg *Registry) applySandbox(server *node.Server) {
	if c := server.Command; c != nil {
		dataDirectory, err := filepath.Abs(reg.db.Home)
		if err != nil {
			dataDirectory = reg.db.Home // the block refuses a relative path
		}
		c.Sandbox = node.Sandbox{HiddenDirectories: []string{dataDirectory}, Mechanism: reg.sandboxMechanism}
	}
}

// describeSandbox returns nil unless r is a local server.
func (reg *Registry) describeSandbox(ctx context.Context, r *Record) *Sandbox {
	if r.Command == nil {
		return nil
	}
	status, err := reg.probeSandbox(ctx)
	if err != nil {
		return &Sandbox{Description: fmt.Sprint("unavailable: ", err)}
	}
	description, ok := sandboxDescriptions[status.Mechanism]
	if !ok {
		description = string(status.Mechanism)
	}
	if status.Reason != "" {
		description += " (" + status.Reason + ")"
	}
	return &Sandbox{Mechanism: status.Mechanism, Description: description}
}

func (reg *Registry) probeSandbox(ctx context.Context) (node.SandboxStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, sandboxProbeTimeout)
	defer cancel()
	block, err := reg.plugins.Block(ctx, ToolBlockType)
	if err != nil {
		return node.SandboxStatus{}, err
	}
	prober, ok := block.(node.SandboxProber)
	if !ok {
		return node.SandboxStatus{}, errors.New("the mcp-tool block does not report its sandbox")
	}
	return prober.ProbeSandbox(ctx, reg.sandboxMechanism)
}
