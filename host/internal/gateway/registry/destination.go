package registry

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Address returns the origin or the program, and a keyed digest of [Record.FormatPrivateAddress]. It identifies the
// destination in approvals, history and frozen lists.
func (r *Record) Address() string { return cmp.Or(r.PublicAddress, r.getOriginOrProgram()) }

// FormatPrivateAddress returns the URL or the command line, which must not be stored or displayed. An approval is bound
// to its digest, so the value changes with every setting that could redirect the call, including secrets.
func (r *Record) FormatPrivateAddress() string {
	address := r.URL
	if c := r.Command; c != nil {
		if address = c.String(); c.Dir != "" {
			address += " (in " + quoteIfNeeded(c.Dir) + ")"
		}
	}
	if r.SecretsUpdated.IsZero() {
		return address
	}
	updated := r.SecretsUpdated.Format(time.RFC3339Nano)
	if r.URLRedacted {
		return address + "#" + updated
	}
	return address + " (with " + strings.Join(r.Variables, ", ") + " as set at " + updated + ")"
}

// NormalizeEndpoint canonicalizes a URL for comparison. Ambiguous URLs normalize to the same value.
func NormalizeEndpoint(address string) string {
	u, err := url.Parse(address)
	if origin := node.Origin(address); err == nil && origin != "" {
		redacted, _ := redactURL(origin + path.Clean("/"+u.Path))
		return strings.ToLower(redacted)
	}
	return ""
}

func (r *Record) secretID() string { return "server/" + r.ID }

var errSecretsLost = errors.New("lost its secrets when the vault was reset")

// newSecretsLostError asks for missing, the parts of r that a vault reset deleted.
func newSecretsLostError(r *Record, missing string) error {
	return apperror.Conflict.ErrorfWithRemedy(schema.NewRemedy(schema.EditServer, "server", r.Name), "the server %q %w; give %s again", r.Name, errSecretsLost, missing)
}

// loadVariables returns a local server's variables, or the unredacted URL under [fullURLKey].
func (reg *Registry) loadVariables(ctx context.Context, r *Record) (map[string]string, error) {
	values := map[string]string{}
	if r.SecretsUpdated.IsZero() {
		return values, nil
	}
	text, err := reg.secrets.Secret(ctx, r.secretID())
	if errors.Is(err, apperror.NotFound) {
		return nil, newSecretsLostError(r, cmp.Or(strings.Join(r.Variables, ", "), "its URL"))
	} else if err != nil {
		return nil, err
	}
	return values, database.Decode(text, &values)
}

// toNodeServer converts the settings to a [node.Server], expanding variable references.
func (s Settings) toNodeServer(variables map[string]string) *node.Server {
	server := &node.Server{Name: s.Name, URL: s.URL, Transport: s.Transport, Headers: s.Headers}
	if c := s.Command; c != nil {
		var references []string
		for name, value := range variables {
			references = append(references, formatReference(name), value)
		}
		expand := strings.NewReplacer(references...)
		server.Command = &node.Command{Path: c.Path, Env: variables, Dir: c.Dir, Shared: c.Shared}
		for _, arg := range c.Args {
			server.Command.Args = append(server.Command.Args, expand.Replace(arg))
		}
	} else if fullURL, ok := variables[fullURLKey]; ok {
		server.URL = fullURL
	}
	return server
}

// Destination is the target of calls and the connection that authenticates them.
type Destination struct {
	Server              *node.Server // nil for a block that gives its own address
	Address, Connection string
	adminApproved       bool
	secrets             []string // masked in results
}

func (reg *Registry) buildDestination(r *Record, variables map[string]string) Destination {
	dest := Destination{Server: r.toNodeServer(variables), Address: r.Address(), Connection: r.Connection, adminApproved: r.AdminApproved}
	reg.applySandbox(dest.Server)
	if r.URLRedacted {
		_, dest.secrets = redactURL(dest.Server.URL)
	}
	// The guard masks the opaque parts of a URL. Any other long word may be a name, so it is masked only within the path.
	if u, err := url.Parse(dest.Server.URL); err == nil && slices.ContainsFunc(secretscan.ListPossibleKeys(u.RequestURI()), isKeyLength) {
		dest.secrets = append(dest.secrets, u.RequestURI())
	}
	return dest
}

func isKeyLength(word string) bool { return len(word) >= 16 }

// BuildBlockDestination returns the destination of a block that gives its own URL. servers are those whose rules apply
// to it; a block at a server's URL gets that server's address, so that identical writes have equal fingerprints.
func BuildBlockDestination(t host.Target, servers []*Record) (Destination, error) {
	dest := Destination{Connection: t.Connection}
	dest.Address, dest.secrets = secretscan.RedactURLKeys(t.Address)
	if len(servers) > 0 && t.Address != "" {
		if err := servers[0].locationErr; err != nil {
			return Destination{}, err
		}
		dest.Address = servers[0].addressKey.ToPublicAddress(t.Address)
	}
	return dest, nil
}

// LoadDestination returns the destination of r, with its secrets from the vault.
func (reg *Registry) LoadDestination(ctx context.Context, r *Record) (Destination, error) {
	if r.locationErr != nil {
		return Destination{}, r.locationErr
	}
	variables, err := reg.loadVariables(ctx, r)
	return reg.buildDestination(r, variables), err
}

// BuildGrant returns the secret and the network policy with which an actor reaches a destination.
func (reg *Registry) BuildGrant(ctx context.Context, a access.Actor, environment string, dest Destination) (grant host.Grant, err error) {
	grant = host.Grant{Server: dest.Server, Address: dest.Address, Connection: dest.Connection, Network: node.Network{Private: dest.adminApproved}}
	if local := dest.Server != nil && dest.Server.Command != nil; !dest.adminApproved && !local {
		if grant.Network, err = reg.accounts.Network(ctx, a, dest.Address); err != nil {
			return host.Grant{}, ToNodeError(node.Forbidden, err)
		}
	}
	if dest.Connection != "" {
		rejected, err := reg.secrets.GuardedCredential(ctx, a, environment, dest.Connection, dest.Address)
		if err != nil {
			return host.Grant{}, err
		}
		grant.Credential = rejected
		grant.Renew = func(ctx context.Context, challenge string) (node.Credential, error) {
			return reg.secrets.Renew(ctx, dest.Connection, rejected, challenge)
		}
	}
	grant.Credential.Secrets = slices.Concat(grant.Credential.Secrets, dest.secrets)
	return grant, nil
}
