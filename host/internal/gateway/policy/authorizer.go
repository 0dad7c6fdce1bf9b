// Package policy authorizes a caller's access to servers and applies their rules before every call, as the guard's
// [host.Directory]. It also pins a server's tools and accepts changes to them.
package policy

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

// Authorizer decides what a caller may reach. It reads the current permissions each time.
type Authorizer struct {
	db       *database.DB
	accounts *access.Service
	servers  *registry.Registry
}

// NewAuthorizer returns an authorizer of access to servers.
func NewAuthorizer(db *database.DB, accounts *access.Service, servers *registry.Registry) *Authorizer {
	return &Authorizer{db: db, accounts: accounts, servers: servers}
}

// Caller identifies the user and environment of a run.
type Caller struct {
	// Token is the id of the token that User authenticated with, if any.
	User, UserID, Token string
	Environment         string
	// Params locates the params of the caller's blocks.
	Params ParamsSource
}

// Permissions holds a caller's current actor and environment.
type Permissions struct {
	actor       access.Actor
	environment access.Environment
}

// AuthorizeCaller fails unless the caller may still execute tools in their environment.
func (a *Authorizer) AuthorizeCaller(ctx context.Context, c Caller) (p Permissions, err error) {
	if p.actor, err = a.accounts.ReloadActor(ctx, c.User, c.UserID, c.Token); err == nil {
		err = p.actor.Require(access.ExecuteTools)
	}
	if err == nil {
		p.environment, err = a.accounts.AuthorizeEnvironment(ctx, p.actor, c.Environment)
	}
	return p, registry.ToNodeError(node.Forbidden, err)
}

// AuthorizeServer returns an error if r's limits exclude the caller. It ignores r.Disabled.
func (p Permissions) AuthorizeServer(r *registry.Record) error {
	if err := r.Limits.Authorize(p.actor, p.environment.Name); err != nil {
		return node.Errorf(node.Forbidden, "the server %q %v", r.Name, err)
	}
	return nil
}
