package oauth

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpblock/mcpblock/node"
)

// Flow obtains tokens for one connection. Its errors are of type [*node.Error] and contain no secrets:
// [node.ServerUnreachable] for a transient failure, [node.Forbidden] for a URL that the network policy denies, and
// [node.AuthFailed] for a rejection.
type Flow struct {
	Settings
	// ClientSecret or PrivateKey authenticates Settings.ClientID.
	ClientSecret, PrivateKey string
	// Network returns the network policy for each URL that the flow requests.
	Network func(ctx context.Context, rawURL string) (node.Network, error)
}

// SignIn is a pending authorization request. It contains secrets.
type SignIn struct {
	// Session is the new session, which has no tokens yet.
	Session     Session `json:"session"`
	Verifier    string  `json:"verifier"`
	RedirectURL string  `json:"redirectUrl"`
	// RequiresIssuer is true if the provider advertises the iss parameter in authorization responses.
	RequiresIssuer bool `json:"namesIssuer"`
}

// Begin starts a sign-in and returns the authorization URL. previous is the connection's current session, and
// pendingChallenge merges the server's challenges since that session began.
func (f Flow) Begin(ctx context.Context, previous Session, pendingChallenge Challenge, redirectURL, state string) (SignIn, string, error) {
	if !isHTTPURL(redirectURL) {
		return SignIn{}, "", newAuthError("the redirect URL must start with https:// or http://")
	}
	p, err := f.discoverProvider(ctx, pendingChallenge)
	if err != nil {
		return SignIn{}, "", err
	}
	if err := p.checkCodeFlow(); err != nil {
		return SignIn{}, "", err
	}
	s := p.newSession(previous, pendingChallenge)
	// Alone, offline_access would displace the provider's default scopes.
	if len(s.Scopes) > 0 && slices.Contains(p.ScopesSupported, "offline_access") {
		s.Scopes = mergeScopes(s.Scopes, []string{"offline_access"})
	}
	if s.Client, err = f.resolveClient(ctx, p, previous, redirectURL); err != nil {
		return SignIn{}, "", err
	}
	signIn := SignIn{Session: s, Verifier: oauth2.GenerateVerifier(), RedirectURL: redirectURL, RequiresIssuer: p.AuthorizationResponseIssParameterSupported}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(signIn.Verifier)}
	if s.Resource != "" {
		options = append(options, oauth2.SetAuthURLParam("resource", s.Resource))
	}
	config := oauth2.Config{ClientID: s.Client.ID, Endpoint: oauth2.Endpoint{AuthURL: p.AuthorizationEndpoint}, RedirectURL: redirectURL, Scopes: s.Scopes}
	return signIn, config.AuthCodeURL(state, options...), nil
}

// Finish turns the query of the provider's redirect into a session. The caller has checked its state.
func (f Flow) Finish(ctx context.Context, signIn SignIn, response url.Values) (Session, error) {
	// Check the issuer first: even an error response from the wrong provider is untrusted.
	switch issuer := signIn.Session.Issuer; {
	case response.Has("iss") && issuer != "" && response.Get("iss") != issuer:
		return Session{}, newAuthError("the authorization response has the issuer %s, expected %s", quoteTruncated(response.Get("iss")), quoteTruncated(issuer))
	case !response.Has("iss") && signIn.RequiresIssuer:
		return Session{}, newAuthError("the authorization response has no iss parameter, although %s advertises it", quoteTruncated(issuer))
	case response.Has("error"):
		return Session{}, newAuthError("the provider refused the sign-in: %s", formatOAuthError(response.Get("error"), response.Get("error_description")))
	case response.Get("code") == "":
		return Session{}, newAuthError("the authorization response has no code")
	}
	return f.exchangeGrant(ctx, signIn.Session, url.Values{
		"grant_type": {"authorization_code"}, "code": {response.Get("code")},
		"code_verifier": {signIn.Verifier}, "redirect_uri": {signIn.RedirectURL},
	})
}

// Renewable reports whether [Flow.Renew] can obtain a new token for s.
func (f Flow) Renewable(s Session) bool { return f.Grant == ClientCredentials || s.RefreshToken != "" }

// Renew obtains a new token without user interaction. On failure it returns s, with the refresh token cleared if the
// provider reported invalid_grant.
func (f Flow) Renew(ctx context.Context, s Session, pendingChallenge Challenge) (Session, error) {
	if f.Grant == AuthorizationCode {
		return f.exchangeGrant(ctx, s, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.RefreshToken}})
	}
	if len(f.Scopes) > 0 {
		pendingChallenge.Scopes = nil // no user can consent to scopes beyond the configured ones
	}
	// Discovery is cheap, and repeating it picks up changed endpoints.
	p, err := f.discoverProvider(ctx, pendingChallenge)
	if err != nil {
		return s, err
	}
	next := p.newSession(s, pendingChallenge)
	if next.Client, err = f.resolveClient(ctx, p, s, ""); err != nil {
		return s, err
	}
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(next.Scopes) > 0 {
		form.Set("scope", strings.Join(next.Scopes, " "))
	}
	if next, err = f.exchangeGrant(ctx, next, form); err != nil {
		return s, err
	}
	return next, nil
}

// refreshMargin is how long before its expiry a token is refreshed.
const refreshMargin = 5 * time.Minute

// Session holds a connection's OAuth client and tokens. It contains secrets.
type Session struct {
	Issuer   string   `json:"issuer"`
	TokenURL string   `json:"tokenUrl"`
	Resource string   `json:"resource"`
	Client   Client   `json:"client"`
	Scopes   []string `json:"scopes"`

	AccessToken  string    `json:"access"`
	RefreshToken string    `json:"refresh"`
	Issued       time.Time `json:"issued"`
	// Expires is zero if the provider returned no expiry.
	Expires time.Time `json:"expires"`
}

// String redacts the tokens in case a session is logged accidentally.
func (Session) String() string { return "session" }

// Valid reports whether there is an access token that has not expired.
func (s Session) Valid() bool {
	return s.AccessToken != "" && (s.Expires.IsZero() || time.Now().Before(s.Expires))
}

// NeedsRefresh reports whether the access token should be refreshed: refreshMargin before it expires, or after half
// its lifetime if that is later.
func (s Session) NeedsRefresh() bool {
	return !s.Valid() || !s.Expires.IsZero() && time.Until(s.Expires) < min(refreshMargin, s.Expires.Sub(s.Issued)/2)
}
