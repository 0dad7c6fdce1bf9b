package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Credential is [Vault.GuardedCredential] for a request that bypasses the guard, such as a model request. It rejects a
// registered server's connection: the author of the request could call tools that the server's policy denies.
func (v *Vault) Credential(ctx context.Context, a access.Actor, environment, name, rawURL string) (node.Credential, error) {
	server, found, err := database.QueryOne(ctx, v.db, database.Value[string], `SELECT name FROM servers WHERE connection = $1 LIMIT 1`, name)
	if err != nil {
		return node.Credential{}, err
	} else if found {
		return denyCredential(node.Forbidden, "the connection %q belongs to the server %q and is restricted to tool calls; add another for a model", name, server)
	}
	return v.GuardedCredential(ctx, a, environment, name, rawURL)
}

// GuardedCredential returns the credential for a request to rawURL, if the connection is bound to its origin and a may
// use it in environment ("" for a health check). An OAuth token is refreshed first if necessary. All errors except
// database errors are of type [*node.Error].
func (v *Vault) GuardedCredential(ctx context.Context, a access.Actor, environment, name, rawURL string) (node.Credential, error) {
	r, err := v.loadRecord(ctx, v.db, name)
	if err != nil {
		return denyUnavailable(err)
	}
	if err := r.Limits.Authorize(a, environment); err != nil {
		return denyCredential(node.Forbidden, "the connection %q %v", name, err)
	}
	if origin := node.Origin(rawURL); !slices.Contains(r.Origins, origin) {
		return denyCredential(node.Forbidden, "the connection %q is bound to %s, so its secret is not sent to the origin %q", name, strings.Join(r.Origins, ", "), origin)
	}
	if r.Type != OAuth {
		return r.toCredential(), nil
	}
	return r.credentialOrError(v.ensureValidToken(ctx, r))
}

// Renew returns a replacement for a credential that a server rejected with challenge, its WWW-Authenticate header. If
// renewal requires user interaction, it fails with [node.AuthFailed] and a remedy.
func (v *Vault) Renew(ctx context.Context, name string, rejected node.Credential, challenge string) (node.Credential, error) {
	r, err := v.loadRecord(ctx, v.db, name)
	if err != nil {
		return denyUnavailable(err)
	}
	replaced := !r.toCredential().Equal(rejected)
	switch {
	case !slices.Equal(r.Origins, rejected.Origins):
		return denyCredential(node.AuthFailed, "the connection %q was concurrently bound to other origins; try again", name)
	case r.Type == OAuth && replaced:
		return r.credentialOrError(v.ensureValidToken(ctx, r))
	case r.Type == OAuth:
		return r.credentialOrError(v.handleChallenge(ctx, r, oauth.ParseChallenge(challenge)))
	case replaced:
		return r.toCredential(), nil
	}
	return failAuthentication(schema.NewRemedy(schema.EditConnection, "connection", name), "the server rejected the connection %q; sign in again at the service for a new secret", name)
}

// handleChallenge handles a challenge to r's current token without user interaction.
func (v *Vault) handleChallenge(ctx context.Context, r *record, c oauth.Challenge) (*record, error) {
	needsScope := c.Error == "insufficient_scope"
	if !needsScope && len(r.OAuth.Scopes) > 0 {
		c.Scopes = nil // a suggested scope must not extend the configured scopes
	}
	var failure error
	interactive := r.OAuth.Grant == oauth.AuthorizationCode
	switch {
	case needsScope && (interactive || len(r.OAuth.Scopes) > 0):
		failure = node.Errorf(node.AuthFailed, "the server requires additional scopes, %.200q", strings.Join(c.Scopes, " "))
	case !r.newFlow(v.accounts).Renewable(r.OAuthState.Session):
		failure = node.Errorf(node.AuthFailed, "the server rejected its token")
	}
	// A rejection without an error code may apply to a single tool, so it does not set NeedsSignIn.
	markNeedsSignIn := interactive && failure != nil && c.Error != ""
	previous := r.OAuthState.PendingChallenge
	if merged := previous.Merge(c); merged.Metadata != previous.Metadata || !slices.Equal(merged.Scopes, previous.Scopes) || markNeedsSignIn && !r.NeedsSignIn {
		_, err := v.updateIfSettingsUnchanged(ctx, r, func(current *record) {
			current.OAuthState.PendingChallenge = current.OAuthState.PendingChallenge.Merge(c)
			if markNeedsSignIn && current.OAuthState.Generation == r.OAuthState.Generation {
				current.NeedsSignIn, current.OAuthState.InsufficientScope = true, needsScope
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if failure != nil {
		return nil, failure
	}
	return v.refreshToken(ctx, r)
}

// credentialOrError returns the credential of refreshed, the result of a token request for r, or converts err to an
// error that includes the remedy.
func (r *record) credentialOrError(refreshed *record, err error) (node.Credential, error) {
	if err == nil {
		return refreshed.toCredential(), nil
	}
	failure, ok := errors.AsType[*node.Error](err)
	switch {
	case !ok:
		return denyUnavailable(err)
	case failure.Code != node.AuthFailed:
		return denyCredential(failure.Code, "the connection %q cannot get a token now: %s", r.Name, failure.Message)
	case r.OAuth.Grant == oauth.ClientCredentials:
		return failAuthentication(schema.NewRemedy(schema.EditConnection, "connection", r.Name), "the connection %q: %s; check its client and scopes", r.Name, failure.Message)
	}
	return failAuthentication(schema.NewRemedy(schema.SignIn, "connection", r.Name), "the connection %q needs a sign-in: %s", r.Name, failure.Message)
}

func (r *record) toCredential() node.Credential {
	if r.Type == OAuth {
		return newAuthorizationCredential(r.Origins, "Bearer", r.OAuthState.Session.AccessToken)
	}
	return r.Secret.toCredential(r.Type, r.Origins)
}

func denyUnavailable(err error) (node.Credential, error) {
	if apperror.KindOf(err) == "" && !IsUnreadable(err) {
		return node.Credential{}, err
	}
	return node.Credential{}, &node.Error{Code: node.AuthFailed, Message: err.Error(), Remedy: schema.RemedyOf(err), Unsent: true, Transient: IsLocked(err)}
}

func denyCredential(code node.Code, format string, args ...any) (node.Credential, error) {
	return node.Credential{}, &node.Error{Code: code, Message: fmt.Sprintf(format, args...), Unsent: true}
}

func failAuthentication(remedy *schema.Remedy, format string, args ...any) (node.Credential, error) {
	return node.Credential{}, &node.Error{Code: node.AuthFailed, Message: fmt.Sprintf(format, args...), Remedy: remedy, Unsent: true}
}
