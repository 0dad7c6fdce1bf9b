package node

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/internal/secretscan"
)

// Server is a registered server, which the host passes to a block instead of the URL in its params. It has a
// URL or a Command.
type Server struct {
	Name string
	URL  string
	// Transport is "http" or "sse", with a URL.
	Transport string
	// Headers are extra headers that hold no secret.
	Headers map[string]string
	Command *Command
}

// Command starts a local server, without a shell. Only the host can supply
// one; params never can.
type Command struct {
	Path string
	Args []string
	// Env is added to a small base such as PATH and HOME. Its values are secrets.
	Env map[string]string
	Dir string
	// Shared lets every run use one process, and so see each other's state.
	Shared bool
	// Sandbox names the directories that the server must not access.
	Sandbox Sandbox
}

// ListSecrets returns the values of Env that a [Mask] should hide. A value shorter than 8 bytes is often a common word,
// so it is included only if its variable is named like a secret.
func (c *Command) ListSecrets() (secrets []string) {
	for name, value := range c.Env {
		if len(value) >= minSecretLength || secretscan.ContainsSecretName(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// ProcessSupervisor is a [Block] that can start local servers ahead of the runs that need them.
type ProcessSupervisor interface {
	// Keep reconciles the running local servers with servers, and returns their states in order. An omitted server
	// is stopped, with its sessions; one whose command changed is restarted. The host repeats the call, so a
	// restarted plugin converges.
	Keep(ctx context.Context, servers []Server) ([]ServerState, error)
}

// Phase is the lifecycle state of a local server.
type Phase string

// The phases of a local server.
const (
	Starting Phase = "starting"
	Running  Phase = "running"
	Stopped  Phase = "stopped"
)

// ServerState is the state of a supervised local server.
type ServerState struct {
	Name  string
	Phase Phase
	// Reason is the cause of the Stopped phase, with secrets masked.
	Reason string
	Since  time.Time
}
