package vault

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/node"
)

// PreviewCredential returns the credential for n without storing the connection, and a function to use instead of [Vault.Renew] if a
// server rejects that credential.
func (v *Vault) PreviewCredential(ctx context.Context, a access.Actor, n NewConnection) (c node.Credential, renew func(context.Context, string) (node.Credential, error), err error) {
	if err := a.Require(access.ManageConnections); err != nil {
		return c, nil, err
	}
	r, err := buildRecord(ctx, v.db, a, n)
	switch {
	case err != nil:
		return c, nil, err
	case r.NeedsSignIn:
		return c, nil, node.Errorf(node.AuthFailed, "OAuth needs a sign-in first; save the server, sign in, and then test it")
	case r.Type != OAuth:
		return r.toCredential(), func(context.Context, string) (node.Credential, error) {
			return denyCredential(node.AuthFailed, "the server does not accept these credentials")
		}, nil
	}
	renew = func(ctx context.Context, challenge string) (_ node.Credential, err error) {
		ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
		defer cancel()
		r.OAuthState.Session, err = r.newFlow(v.accounts).Renew(ctx, r.OAuthState.Session, oauth.ParseChallenge(challenge))
		return r.toCredential(), err
	}
	c, err = renew(ctx, "")
	return c, renew, err
}
