// Package oauth is the client side of OAuth 2 as MCP uses it: discovery,
// registration, the code flow with PKCE, client credentials and refresh. It
// stores nothing.
package oauth

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Grant is how tokens are obtained.
type Grant string

// The grants.
const (
	// AuthorizationCode requires a user to sign in with a browser.
	AuthorizationCode Grant = "authorization-code"
	// ClientCredentials requires no user interaction.
	ClientCredentials Grant = "client-credentials"
)

// Settings is the user-supplied configuration of an OAuth connection. URL alone is sufficient: omitted fields are
// discovered from it.
type Settings struct {
	// URL is the MCP server's URL.
	URL string `json:"url,omitempty"`
	// Grant defaults to [AuthorizationCode].
	Grant Grant `json:"grant,omitempty"`
	// AuthorizationURL and TokenURL disable discovery.
	AuthorizationURL string `json:"authorizationUrl,omitempty"`
	TokenURL         string `json:"tokenUrl,omitempty"`
	// ClientID identifies a preregistered client. If it is empty, a client is registered dynamically.
	ClientID string `json:"clientId,omitempty"`
	// ClientMetadataURL is the URL of a client ID metadata document. It replaces dynamic registration if the provider
	// supports it.
	ClientMetadataURL string   `json:"clientMetadataUrl,omitempty"`
	Scopes            []string `json:"scopes,omitempty"`
}

// Check validates the settings and secrets, adding diagnostics with paths under "oauth" and "secret".
func (f Flow) Check(diagnostics *schema.Diagnostics) {
	if f.Grant != AuthorizationCode && f.Grant != ClientCredentials {
		diagnostics.Errorf("oauth.grant", "must be %s or %s", AuthorizationCode, ClientCredentials)
	}
	if f.URL != "" && !isHTTPURL(f.URL) {
		diagnostics.Errorf("oauth.url", "must be a URL such as https://mcp.example.com/mcp, with no user name or password")
	}
	for _, endpoint := range [][2]string{
		{"authorizationUrl", f.AuthorizationURL}, {"tokenUrl", f.TokenURL}, {"clientMetadataUrl", f.ClientMetadataURL},
	} {
		if endpoint[1] != "" && !isSecureURL(endpoint[1]) {
			diagnostics.Errorf("oauth."+endpoint[0], "must be an https URL, with no user name or password")
		}
	}
	switch {
	case f.Grant == ClientCredentials && f.AuthorizationURL != "":
		diagnostics.Errorf("oauth.authorizationUrl", "is not used with client credentials")
	case f.AuthorizationURL != "" && f.TokenURL == "":
		diagnostics.Errorf("oauth.tokenUrl", "is required with an authorization endpoint; omit both to discover them")
	case f.Grant == AuthorizationCode && f.TokenURL != "" && f.AuthorizationURL == "":
		diagnostics.Errorf("oauth.authorizationUrl", "is required with a token endpoint; omit both to discover them")
	}
	confidential := f.ClientSecret != "" || f.PrivateKey != ""
	if f.ClientID == "" && (f.TokenURL != "" || f.Grant == ClientCredentials || confidential) {
		diagnostics.Errorf("oauth.clientId", "is required with explicit endpoints, client credentials or a client secret")
	}
	switch {
	case f.Grant == ClientCredentials && !confidential:
		diagnostics.Errorf("secret.clientSecret", "is required for client credentials, unless there is a private key")
	case f.ClientSecret != "" && f.PrivateKey != "":
		diagnostics.Errorf("secret.privateKey", "a client has a secret or a private key, not both")
	case f.PrivateKey != "":
		if _, err := newSigner(f.PrivateKey); err != nil {
			diagnostics.Errorf("secret.privateKey", "%v", err)
		}
	}
}

// isHTTPURL reports whether rawURL is an http or https URL without userinfo.
func isHTTPURL(rawURL string) bool {
	u, err := url.Parse(rawURL)
	return err == nil && u.User == nil && node.Origin(rawURL) != ""
}

// isSecureURL reports whether rawURL satisfies isHTTPURL and uses https or a loopback host.
func isSecureURL(rawURL string) bool {
	return isHTTPURL(rawURL) && (strings.HasPrefix(node.Origin(rawURL), "https:") || isLoopbackURL(rawURL))
}

func isLoopbackURL(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil {
		return false
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}
