package host

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
)

// Directory resolves the targets that a run's user may access, and the credentials for them.
type Directory interface {
	// Resolve is called when a block is attached and again before every call, so a revoked permission blocks the next
	// call. It denies access with a [*node.Error]; any other error is a host failure and stops the run.
	//
	// A [node.AuthFailed] error with Transient set means that this process cannot read its secrets at present. It refuses a
	// new call, and is a host failure for an approved or retrying one, which can be executed again.
	Resolve(ctx context.Context, t Target) (Grant, error)
}

// isSecretUnavailable reports whether err, from [Directory.Resolve], is a transient [node.AuthFailed].
func isSecretUnavailable(err error) bool {
	e, ok := errors.AsType[*node.Error](err)
	return ok && e.Code == node.AuthFailed && e.Transient
}

// Target is the destination that a block's params specify. Any field may be empty.
type Target struct {
	// Type is the block's type.
	Type       string `json:"type"`
	Address    string `json:"address,omitempty"`
	Connection string `json:"connection,omitempty"`
	Server     string `json:"server,omitempty"`
}

// Grant is the authorization to access a [Target].
type Grant struct {
	// Server is the registered server that the target names, if it names one.
	Server *node.Server
	// Address identifies the destination in approvals and history, and defaults to its URL. Set it for a local server
	// and for a URL that contains a secret. It must keep the URL's origin, and change whenever the destination does.
	Address string
	// Registered is the name of the registered server whose rules apply, for history. It may be set for a target that
	// specifies that server's URL.
	Registered string
	// RegisteredID identifies that server across renames. It is optional.
	RegisteredID string
	// Connection is the name of the connection that Credential comes from.
	Connection string
	Credential node.Credential
	Network    node.Network
	// Protected reports that the run's environment has become protected since the run started.
	Protected bool

	// Review, if set, returns a rule for each tool, in order.
	Review func(ctx context.Context, tools []node.Tool) ([]Rule, error)
	// VerifyReadAssertion, if set, stops the guard from trusting a block's "effect: read" for a tool that has neither an
	// annotation nor Rule.Read. Such a tool is then sent at most once, like a write. In a protected environment the guard
	// calls VerifyReadAssertion before each call of it, and treats the tool as a write unless rejection is empty.
	VerifyReadAssertion func(ctx context.Context) (rejection string, err error)
	// Renew, if set, replaces a credential that the server rejected with challenge.
	Renew func(ctx context.Context, challenge string) (node.Credential, error)
}

// Rule is the minimum policy for one tool. The stricter of the rule and the block's policy applies.
type Rule struct {
	// Refusal, if set, withholds the tool.
	Refusal *node.Error
	// Write classifies the tool as a write, regardless of its server's annotations.
	Write bool
	// Approval is the minimum approval setting; empty sets no minimum.
	Approval node.Approval
	// Read classifies a tool without annotations as a read. Write, and a server's annotation that the tool writes, take
	// precedence.
	Read bool
	// LostReadMark reports that Read applied to an earlier definition of the tool. It adds a warning to the block.
	LostReadMark bool
}

func (g Grant) reviewTools(ctx context.Context, tools []node.Tool) ([]Rule, error) {
	if g.Review == nil {
		return make([]Rule, len(tools)), nil
	}
	return g.Review(ctx, tools)
}

// resolveAddress returns the URL, command line or server name that receives the calls to t.
func (g Grant) resolveAddress(t Target) string {
	if g.Server == nil {
		return cmp.Or(g.Address, t.Address)
	}
	return cmp.Or(g.Address, g.Server.URL, g.Server.Name)
}

// resolveDestination returns the address to which the credential would be sent.
func (g Grant) resolveDestination(t Target) string {
	if g.Server == nil {
		return t.Address
	}
	return cmp.Or(g.Server.URL, g.resolveAddress(t))
}

// matchesFrozen reports whether g has the destination and the connection that f was frozen with.
func (g Grant) matchesFrozen(f *FrozenBlock) bool {
	if g.Connection != f.Connection {
		return false
	}
	if g.Server == nil && f.Target.Address != "" {
		return true // the params give the URL, so only its display form can have changed
	}
	return g.resolveAddress(f.Target) == f.Address && (f.ServerID == "" || f.ServerID == g.RegisteredID)
}

// listSecrets returns the values to mask in what the server sends.
func (g Grant) listSecrets() []string {
	switch {
	case g.Server == nil:
		return g.Credential.Secrets
	case g.Server.Command == nil:
		return slices.Concat(g.Credential.Secrets, secretscan.ListOpaqueURLParts(g.Server.URL))
	}
	return slices.Concat(g.Credential.Secrets, g.Server.Command.ListSecrets(), secretscan.ListArgumentKeys(g.Server.Command.Args))
}

// Connections is a minimal [Directory] that maps connection names to credentials, for a program whose params are
// trusted. It has no registered servers, and allows private network addresses.
type Connections map[string]node.Credential

// Resolve implements [Directory].
func (c Connections) Resolve(_ context.Context, t Target) (Grant, error) {
	if t.Server != "" {
		return Grant{}, node.Errorf(node.InvalidParams, "server %q is unknown because this host has no registered servers; set url instead", t.Server)
	}
	credential, ok := c[t.Connection]
	if !ok && t.Connection != "" {
		return Grant{}, node.Errorf(node.AuthFailed, "there is no connection named %q", t.Connection)
	}
	return Grant{Connection: t.Connection, Credential: credential, Network: node.Network{Private: true}}, nil
}

// Bearer returns a credential that sends token only to the origin of the URL address.
func Bearer(address, token string) node.Credential {
	return node.Credential{
		Origins: []string{node.Origin(address)},
		Headers: map[string]string{"Authorization": "Bearer " + token},
		Secrets: []string{token},
	}
}
