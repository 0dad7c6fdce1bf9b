package engine

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/node"
)

// runAuthorizer implements [nodetype.Authorizer] for the user of a run.
type runAuthorizer struct {
	accounts *access.Service
	vault    *vault.Vault
	run      *runstore.Run
	// actor is the result of the latest CheckUser.
	actor access.Actor
}

func (a *runAuthorizer) CheckUser(ctx context.Context) (err error) {
	a.actor, err = a.accounts.ReloadActor(ctx, a.run.User, a.run.UserID, a.run.Token)
	return err
}

func (a *runAuthorizer) AuthorizeURL(ctx context.Context, url string) (node.Network, error) {
	return a.accounts.Network(ctx, a.actor, url)
}

func (a *runAuthorizer) LoadCredential(ctx context.Context, connection, url string) (node.Credential, error) {
	return a.vault.Credential(ctx, a.actor, a.run.Environment, connection, url)
}
