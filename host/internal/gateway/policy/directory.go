package policy

import (
	"context"
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

// NewDirectory returns the [host.Directory] that resolves c's permissions and credentials before every call.
func (a *Authorizer) NewDirectory(c Caller) host.Directory {
	return directory{authorizer: a, servers: a.servers, caller: c}
}

type directory struct {
	authorizer *Authorizer
	servers    *registry.Registry
	caller     Caller
}

func (d directory) Resolve(ctx context.Context, t host.Target) (host.Grant, error) {
	permissions, err := d.authorizer.AuthorizeCaller(ctx, d.caller)
	if err != nil {
		return host.Grant{}, err
	}
	if only := permissions.actor.Server; only != "" && only != t.Server {
		return host.Grant{}, node.Errorf(node.Forbidden, "this token reaches only the server %q", only)
	}
	servers, err := d.findApplicableServers(ctx, t)
	if err != nil {
		return host.Grant{}, err
	}
	for _, r := range servers {
		if err := permissions.AuthorizeServer(r); err != nil {
			return host.Grant{}, err
		}
		if r.Disabled {
			return host.Grant{}, node.Errorf(node.Forbidden, "the server %q is disabled", r.Name)
		}
	}

	var dest registry.Destination
	if t.Server != "" {
		dest, err = d.servers.LoadDestination(ctx, servers[0])
	} else {
		dest, err = registry.BuildBlockDestination(t, servers)
	}
	if err != nil {
		return host.Grant{}, registry.ToNodeError(node.AuthFailed, err)
	}
	grant, err := d.servers.BuildGrant(ctx, permissions.actor, permissions.environment.Name, dest)
	if err != nil {
		return host.Grant{}, err
	}
	grant.Protected = permissions.environment.Protected
	grant.VerifyReadAssertion = func(ctx context.Context) (string, error) { return d.verifyReadAssertion(ctx, permissions, t.Server) }
	if len(servers) > 0 {
		match := selectBestMatch(servers, t.Address)
		grant.Registered, grant.RegisteredID = match.Name, match.ID
		grant.Review = func(ctx context.Context, tools []node.Tool) ([]host.Rule, error) {
			return d.reviewTools(ctx, servers, dest.Address, tools, permissions.environment.Protected)
		}
	}
	return grant, nil
}

// findApplicableServers returns the servers whose rules apply to t: the one that it names, or else those that it would
// bypass. A URL has many equivalent forms, so using a server's connection applies its rules at any URL.
func (d directory) findApplicableServers(ctx context.Context, t host.Target) ([]*registry.Record, error) {
	switch {
	case t.Server != "" && t.Address+t.Connection != "":
		return nil, node.Errorf(node.InvalidParams, "the server %q has its own URL and connection, so the block cannot set url or connection", t.Server)
	case t.Server != "":
		r, err := d.servers.GetRecord(ctx, t.Server)
		return []*registry.Record{r}, registry.ToNodeError(node.InvalidParams, err)
	case t.Address == "" && t.Connection == "":
		return nil, nil
	}
	return d.servers.FindByDestination(ctx, t.Address, t.Connection)
}

// selectBestMatch returns the server to record in history for a call to address.
func selectBestMatch(servers []*registry.Record, address string) *registry.Record {
	for _, r := range servers[1:] {
		if registry.NormalizeEndpoint(r.URL) == registry.NormalizeEndpoint(address) && registry.NormalizeEndpoint(servers[0].URL) != registry.NormalizeEndpoint(address) {
			return r
		}
	}
	return servers[0]
}

// reviewTools evaluates the rules for tools listed at address. It writes to the database only when a tool's effect is
// upgraded or an unmatched name first matches a tool.
func (d directory) reviewTools(ctx context.Context, servers []*registry.Record, address string, tools []node.Tool, protected bool) ([]host.Rule, error) {
	servers = slices.Clone(servers)
	for i, r := range servers {
		if r.Address() != address {
			// A server's restrictions apply at other URLs too, but its marks do not.
			servers[i] = r.WithoutReadMarks()
			continue
		} else if !r.HasUnrecordedTools(tools) {
			continue
		}
		err := d.servers.UpdateRecord(ctx, r, func(_ database.Querier, r *registry.Record, _ *registry.Listing) error {
			r.RecordTools(tools)
			servers[i] = r
			return nil
		})
		if err != nil {
			return nil, registry.ToNodeError(node.Forbidden, err)
		}
	}
	rules := make([]host.Rule, len(tools))
	for i, tool := range tools {
		rules[i] = registry.EvaluateRules(servers, tool, protected)
	}
	return rules, nil
}
