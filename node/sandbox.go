package node

import "context"

// Sandbox isolates a local server from the host. On Linux, the kernel denies the server access to HiddenDirectories and
// to the environment and memory of every process outside its own tree. The zero Sandbox isolates nothing.
type Sandbox struct {
	// HiddenDirectories are the absolute paths of existing directories. A subdirectory stays accessible if it is the
	// server's Dir, home or cache, or contains its program.
	HiddenDirectories []string
	// Mechanism, if set, is required: the server does not start if the system lacks it. If it is empty, the best
	// available mechanism is used, which may be [SandboxNone].
	Mechanism SandboxMechanism
}

// SandboxMechanism is a kernel feature that enforces a [Sandbox].
type SandboxMechanism string

// The mechanisms, from the most preferred to the least.
const (
	SandboxNamespace SandboxMechanism = "namespace"
	SandboxLandlock  SandboxMechanism = "landlock"
	SandboxNone      SandboxMechanism = "none"
)

// SandboxStatus describes how local servers are isolated on one machine.
type SandboxStatus struct {
	Mechanism SandboxMechanism `json:"mechanism"`
	// Reason is why the more preferred mechanisms are not used.
	Reason string `json:"reason,omitempty"`
}

// SandboxProber is a [Block] that reports how it isolates local servers.
type SandboxProber interface {
	// ProbeSandbox returns the status that applies to a [Sandbox] whose Mechanism is required. It returns an error if
	// no server with that Sandbox can start.
	ProbeSandbox(ctx context.Context, required SandboxMechanism) (SandboxStatus, error)
}
