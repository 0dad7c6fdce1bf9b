package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// Client authentication methods for the token endpoint.
const (
	authMethodNone  = "none"
	authMethodBasic = "client_secret_basic"
	authMethodPost  = "client_secret_post"
	authMethodJWT   = "private_key_jwt"
)

// Client is an OAuth client registration.
type Client struct {
	ID     string `json:"id"`
	Secret string `json:"secret"`
	// Method is the authentication method. If the provider advertises none, it is empty until a request succeeds.
	Method string `json:"method"`
	// RedirectURL and Expires are set for a dynamically registered client.
	RedirectURL string    `json:"redirectUrl"`
	Expires     time.Time `json:"expires"`
}

// resolveClient selects the client for p, in order of preference: a preregistered client, a client ID metadata
// document, dynamic registration.
func (f Flow) resolveClient(ctx context.Context, p provider, previous Session, redirectURL string) (Client, error) {
	sameIssuer := previous.Client.ID != "" && previous.Issuer == p.Issuer
	switch c := previous.Client; {
	case f.ClientID != "" && c.ID != "" && !sameIssuer:
		return Client{}, newAuthError("the server now uses the provider %s, but the client belongs to %s; edit the connection to use a client of the new provider",
			quoteTruncated(p.Issuer), quoteTruncated(previous.Issuer))
	case f.ClientID != "" && sameIssuer:
		return c, nil
	case f.ClientID != "":
		return Client{ID: f.ClientID, Secret: f.ClientSecret, Method: f.selectAuthMethod(p)}, nil
	case f.ClientMetadataURL != "" && p.ClientIDMetadataDocumentSupported:
		return Client{ID: f.ClientMetadataURL, Method: authMethodNone}, nil
	// After a session expires the provider may have deleted its client, and would report that only to the browser.
	case sameIssuer && previous.Valid() && c.RedirectURL == redirectURL && (c.Expires.IsZero() || time.Now().Before(c.Expires)):
		return c, nil
	case !isSecureURL(p.RegistrationEndpoint):
		return Client{}, newAuthError("%s does not support dynamic client registration; register one there with the redirect URL %s, and set its client id on the connection",
			quoteTruncated(p.Issuer), redirectURL)
	}
	return f.registerClient(ctx, p, redirectURL)
}

func (f Flow) selectAuthMethod(p provider) string {
	switch {
	case f.PrivateKey != "":
		return authMethodJWT
	case f.ClientSecret == "":
		return authMethodNone
	}
	return p.firstSupportedMethod(authMethodBasic, authMethodPost)
}

// firstSupportedMethod returns the first of methods that p supports, or "".
func (p provider) firstSupportedMethod(methods ...string) string {
	for _, method := range methods {
		if slices.Contains(p.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return ""
}

func (f Flow) registerClient(ctx context.Context, p provider, redirectURL string) (Client, error) {
	request := &oauthex.ClientRegistrationMetadata{
		ClientName: "mcpblock", RedirectURIs: []string{redirectURL}, ApplicationType: "web",
		GrantTypes: []string{"authorization_code"}, ResponseTypes: []string{"code"},
		TokenEndpointAuthMethod: p.firstSupportedMethod(authMethodNone, authMethodBasic, authMethodPost),
	}
	if isLoopbackURL(redirectURL) {
		request.ApplicationType = "native"
	}
	if len(p.GrantTypesSupported) == 0 || slices.Contains(p.GrantTypesSupported, "refresh_token") {
		request.GrantTypes = append(request.GrantTypes, "refresh_token")
	}
	body, err := json.Marshal(request)
	if err != nil {
		return Client{}, err
	}
	var response struct {
		ID          string `json:"client_id"`
		Secret      string `json:"client_secret"`
		Expires     int64  `json:"client_secret_expires_at"`
		Method      string `json:"token_endpoint_auth_method"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	status, ok, err := f.requestJSON(ctx, http.MethodPost, p.RegistrationEndpoint, body, &response)
	if err != nil {
		return Client{}, err
	}
	if !ok || response.ID == "" {
		return Client{}, newAuthError("%s did not register a client (HTTP %d, %s); register one there with the redirect URL %s, and set its client id on the connection",
			quoteTruncated(p.Issuer), status, formatOAuthError(cmp.Or(response.Error, "no reason"), response.Description), redirectURL)
	}
	c := Client{ID: response.ID, Secret: response.Secret, Method: cmp.Or(response.Method, request.TokenEndpointAuthMethod), RedirectURL: redirectURL}
	if c.Secret == "" {
		c.Method = authMethodNone
	} else if response.Expires > 0 && response.Expires < 1<<35 { // some providers use milliseconds, or a large value for "never"
		c.Expires = time.Unix(response.Expires, 0)
	}
	return c, nil
}
