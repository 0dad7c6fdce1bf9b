package vault

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

const (
	// SignInTTL is how long an authorization URL remains valid.
	SignInTTL  = 15 * time.Minute
	maxSignIns = 5
)

// oauthState holds the OAuth-specific fields of a record.
type oauthState struct {
	// AllowPrivateNetwork is true if an administrator configured the connection, so its provider may have a private IP
	// address.
	AllowPrivateNetwork bool `json:"private"`
	// SettingsVersion changes with the settings; Generation also changes with each new token. They prevent a delayed
	// response from overwriting newer state.
	SettingsVersion string        `json:"setup"`
	Generation      string        `json:"generation"`
	Session         oauth.Session `json:"session"`
	// PendingChallenge merges the server's challenges since the session began.
	PendingChallenge oauth.Challenge `json:"wanted"`
	// InsufficientScope is true if the server requires scopes that need user consent.
	InsufficientScope bool            `json:"shortOfScope"`
	PendingSignIns    []pendingSignIn `json:"signIns"`
	// ClaimedUntil is the expiry of the claim that excludes concurrent refreshes by other processes.
	ClaimedUntil time.Time `json:"claimedUntil"`
	// RetryAt postpones the next refresh after a provider failure, as long as the current token is valid.
	RetryAt time.Time `json:"retryAt"`
}

type pendingSignIn struct {
	oauth.SignIn
	State   string    `json:"state"`
	Expires time.Time `json:"expires"`
}

func (r *record) setUpOAuth(a access.Actor, n NewConnection, diagnostics *schema.Diagnostics) {
	s := *cmp.Or(n.OAuth, &oauth.Settings{})
	for _, field := range []*string{&s.URL, &s.AuthorizationURL, &s.TokenURL, &s.ClientID, &s.ClientMetadataURL} {
		*field = trimSpace(*field)
	}
	s.Grant = cmp.Or(s.Grant, oauth.AuthorizationCode)
	if len(s.Scopes) > 0 {
		s.Scopes = strings.Fields(strings.Join(s.Scopes, " "))
	}
	switch origin := node.Origin(s.URL); {
	case s.URL == "" && s.TokenURL == "" && len(r.Origins) > 0:
		s.URL = trimSpace(n.Origins[0])
	case origin != "" && len(n.Origins) == 0:
		r.Origins = []string{origin}
	case origin != "" && !slices.Contains(r.Origins, origin):
		diagnostics.Errorf("oauth.url", "has the origin %s, which is not listed in origins", origin)
	}
	r.OAuth, r.NeedsSignIn = &s, s.Grant == oauth.AuthorizationCode
	r.Confidential = r.Secret.ClientSecret != "" || r.Secret.PrivateKey != ""
	r.OAuthState = &oauthState{AllowPrivateNetwork: a.Can(access.Administer), SettingsVersion: rand.Text(), Generation: rand.Text()}
	r.newFlow(nil).Check(diagnostics)
}

func (r *record) newFlow(accounts *access.Service) oauth.Flow {
	private := r.OAuthState.AllowPrivateNetwork
	return oauth.Flow{
		Settings: *r.OAuth, ClientSecret: r.Secret.ClientSecret, PrivateKey: r.Secret.PrivateKey,
		Network: func(ctx context.Context, rawURL string) (node.Network, error) {
			if private {
				return node.Network{Private: true}, nil
			}
			return accounts.Network(ctx, access.Actor{}, rawURL)
		},
	}
}

// setSession makes s the connection's session.
func (r *record) setSession(s oauth.Session) {
	r.OAuthState.Session, r.OAuthState.Generation = s, rand.Text()
	r.OAuthState.ClaimedUntil, r.OAuthState.RetryAt = time.Time{}, time.Time{}
}

// BeginSignIn returns the authorization URL for an OAuth connection. The provider redirects the user's browser to
// redirectURL, whose query any process may pass to [Vault.FinishSignIn]. For the client credentials grant it fetches a
// token immediately and returns an empty URL.
func (v *Vault) BeginSignIn(ctx context.Context, a access.Actor, name, redirectURL string) (authorizationURL string, err error) {
	if err := a.Require(access.ManageConnections); err != nil {
		return "", err
	}
	r, err := v.loadRecord(ctx, v.db, name)
	if err != nil {
		return "", err
	}
	if err := r.requireManager(a); err != nil {
		return "", err
	}
	if r.Type != OAuth {
		return "", apperror.Invalid.Errorf("the connection %q is of type %s; only one of type oauth signs in", name, r.Type)
	}
	if r.OAuth.Grant == oauth.ClientCredentials {
		_, err := v.refreshToken(ctx, r)
		return "", wrapSignInError(name, err)
	}
	attempt := pendingSignIn{State: base64.RawURLEncoding.EncodeToString([]byte(name)) + "." + rand.Text(), Expires: time.Now().Add(SignInTTL)}
	if attempt.SignIn, authorizationURL, err = r.newFlow(v.accounts).Begin(ctx, r.OAuthState.Session, r.OAuthState.PendingChallenge, redirectURL, attempt.State); err != nil {
		return "", wrapSignInError(name, err)
	}
	_, err = v.updateIfSettingsUnchanged(ctx, r, func(r *record) {
		if r.OAuthState.PendingSignIns = append(r.OAuthState.PendingSignIns, attempt); len(r.OAuthState.PendingSignIns) > maxSignIns {
			r.OAuthState.PendingSignIns = r.OAuthState.PendingSignIns[1:]
		}
	})
	if err != nil {
		return "", err
	}
	return authorizationURL, nil
}

// FinishSignIn completes a sign-in from callbackQuery, the query of the provider's redirect. It takes no actor: the
// single-use state parameter authenticates the request. An unknown, used or expired state is [apperror.NotFound].
func (v *Vault) FinishSignIn(ctx context.Context, callbackQuery url.Values) (Connection, error) {
	errUnknownState := apperror.NotFound.Errorf("this sign-in is unknown, finished or expired; start it again")
	state := callbackQuery.Get("state")
	encoded, _, _ := strings.Cut(state, ".")
	name, _ := base64.RawURLEncoding.DecodeString(encoded) // invalid base64 matches no state
	var attempt pendingSignIn
	r, err := v.updateRecord(ctx, string(name), func(r *record) error {
		if r.OAuthState == nil {
			return errUnknownState
		}
		pending := r.OAuthState.PendingSignIns
		i := slices.IndexFunc(pending, func(attempt pendingSignIn) bool {
			return subtle.ConstantTimeCompare([]byte(attempt.State), []byte(state)) == 1
		})
		if i < 0 || time.Now().After(pending[i].Expires) {
			return errUnknownState
		}
		attempt = pending[i]
		r.OAuthState.PendingSignIns = slices.Delete(pending, i, i+1)
		return nil
	})
	if apperror.KindOf(err) != "" { // do not reveal whether the connection exists
		return Connection{}, errUnknownState
	} else if err != nil {
		return Connection{}, err
	}
	ctx = context.WithoutCancel(ctx) // the code is single-use, so a client disconnect must not cancel the exchange
	session, err := r.newFlow(v.accounts).Finish(ctx, attempt.SignIn, callbackQuery)
	if err != nil {
		return Connection{}, wrapSignInError(r.Name, err)
	}
	r, err = v.updateIfSettingsUnchanged(ctx, r, func(r *record) {
		r.setSession(session)
		r.NeedsSignIn, r.OAuthState.InsufficientScope, r.OAuthState.PendingChallenge.Scopes = false, false, nil
	})
	if err != nil {
		return Connection{}, err
	}
	return r.Connection, nil
}

// updateIfSettingsUnchanged calls updateRecord, and fails if the settings changed since previous was read.
func (v *Vault) updateIfSettingsUnchanged(ctx context.Context, previous *record, change func(*record)) (*record, error) {
	return v.updateRecord(ctx, previous.Name, func(r *record) error {
		if r.OAuthState == nil || r.OAuthState.SettingsVersion != previous.OAuthState.SettingsVersion {
			return apperror.Conflict.Errorf("the connection %q was modified concurrently; try again", r.Name)
		}
		change(r)
		return nil
	})
}

// wrapSignInError maps a [*node.Error] from the OAuth flow to an [apperror.Kind].
func wrapSignInError(name string, err error) error {
	failure, ok := errors.AsType[*node.Error](err)
	if !ok {
		return err
	}
	kind := cmp.Or(map[node.Code]apperror.Kind{node.Forbidden: apperror.Forbidden, node.ServerUnreachable: apperror.Busy}[failure.Code], apperror.Conflict)
	return kind.Errorf("signing in to %q: %s", name, failure.Message)
}
