package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpblock/mcpblock/node"
)

// exchangeGrant exchanges grant for tokens, and returns s updated with them.
func (f Flow) exchangeGrant(ctx context.Context, s Session, grant url.Values) (Session, error) {
	if s.Resource != "" {
		grant.Set("resource", s.Resource)
	}
	requestedAt := time.Now()
	method := cmp.Or(s.Client.Method, authMethodBasic)
	token, err := f.requestToken(ctx, s, method, grant)
	retrieveErr, _ := errors.AsType[*oauth2.RetrieveError](err)
	if s.Client.Method == "" && retrieveErr != nil && !isTransientError(retrieveErr) {
		method = authMethodPost
		token, err = f.requestToken(ctx, s, method, grant)
		retrieveErr, _ = errors.AsType[*oauth2.RetrieveError](err)
	}
	// A provider's error may quote the request.
	mask := node.Mask{}.With(s.Client.Secret, s.AccessToken, s.RefreshToken, grant.Get("code"), grant.Get("code_verifier"), grant.Get("client_assertion"),
		base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(s.Client.ID)+":"+url.QueryEscape(s.Client.Secret))))
	origin := node.Origin(s.TokenURL)
	switch {
	case retrieveErr != nil && isTransientError(retrieveErr):
		return s, node.Errorf(node.ServerUnreachable, "the token endpoint at %s returned HTTP %d", origin, retrieveErr.Response.StatusCode)
	case retrieveErr != nil:
		if retrieveErr.ErrorCode == "invalid_grant" {
			s.RefreshToken = ""
		}
		return s, newAuthError("the token endpoint at %s rejected the request: %s", origin,
			formatOAuthError(mask.Text(cmp.Or(retrieveErr.ErrorCode, "unauthorized")), mask.Text(retrieveErr.ErrorDescription)))
	case err != nil:
		return s, mask.Error(newUnreachableError(s.TokenURL, err))
	case strings.EqualFold(token.TokenType, "DPoP"), !httpguts.ValidHeaderFieldValue(token.AccessToken):
		return s, newAuthError("the token endpoint at %s issued a token that cannot be sent as a bearer token", origin)
	}
	s.Client.Method, s.AccessToken, s.RefreshToken = method, token.AccessToken, token.RefreshToken
	s.Issued, s.Expires = requestedAt, token.Expiry
	return s, nil
}

// isTransientError distinguishes an outage or a proxy's error page from a rejection by the provider.
func isTransientError(e *oauth2.RetrieveError) bool {
	status := e.Response.StatusCode
	return isTransientStatus(status) || slices.Contains([]string{"temporarily_unavailable", "server_error", "slow_down"}, e.ErrorCode) ||
		e.ErrorCode == "" && status != http.StatusBadRequest && status != http.StatusUnauthorized
}

func (f Flow) requestToken(ctx context.Context, s Session, method string, grant url.Values) (*oauth2.Token, error) {
	// Unlike oauth2.Config, this one sends any grant with any parameters, and a refresh needs "resource".
	config := clientcredentials.Config{ClientID: s.Client.ID, TokenURL: s.TokenURL, EndpointParams: grant, AuthStyle: oauth2.AuthStyleInParams}
	switch method {
	case authMethodNone:
	case authMethodJWT:
		assertion, err := signClientAssertion(f.PrivateKey, s.Client.ID, cmp.Or(s.Issuer, s.TokenURL))
		if err != nil {
			return nil, newAuthError("the client's private key %v", err)
		}
		grant.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		grant.Set("client_assertion", assertion)
	case authMethodPost:
		config.ClientSecret = s.Client.Secret
	default:
		config.ClientSecret, config.AuthStyle = s.Client.Secret, oauth2.AuthStyleInHeader
	}
	return config.Token(context.WithValue(ctx, oauth2.HTTPClient, f.newHTTPClient()))
}
