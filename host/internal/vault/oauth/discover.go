package oauth

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpblock/mcpblock/node"
)

// provider is an authorization server, with the resource and scopes to request from it.
//
// The SDK's discovery functions are not used: they reject the private IP addresses that an administrator may access,
// and do not distinguish transient errors from rejections.
type provider struct {
	oauthex.AuthServerMeta
	resource string
	scopes   []string
}

func (f Flow) discoverProvider(ctx context.Context, pendingChallenge Challenge) (provider, error) {
	if f.TokenURL != "" {
		return provider{AuthServerMeta: defaultMetadata(f.AuthorizationURL, f.TokenURL), resource: stripQueryAndFragment(f.URL), scopes: f.Scopes}, nil
	}
	challenge, err := f.probeChallenge(ctx)
	if err != nil {
		return provider{}, err
	}
	resource, published, err := f.findResource(ctx, cmp.Or(challenge.Metadata, pendingChallenge.Metadata))
	if err != nil {
		return provider{}, err
	}
	p := provider{resource: resource.Resource}
	for _, p.scopes = range [][]string{f.Scopes, challenge.Scopes, resource.ScopesSupported} {
		if len(p.scopes) > 0 {
			break
		}
	}
	issuer := resource.AuthorizationServers[0]
	if !isSecureURL(issuer) {
		return p, newAuthError("the server's provider %s does not have an https URL", quoteTruncated(issuer))
	}
	found, err := f.fetchFirstDocument(ctx, &p.AuthServerMeta, issuerMetadataURLs(issuer))
	switch {
	case err != nil:
		return p, err
	case !found && (published || challenge.Error == ""):
		return p, newAuthError("%s publishes no OAuth metadata; check the URL, or configure the endpoints and a client id", quoteTruncated(issuer))
	case !found: // the default endpoints of the 2025-03-26 protocol
		p.AuthServerMeta = defaultMetadata(issuer+"/authorize", issuer+"/token")
		p.Issuer, p.RegistrationEndpoint = issuer, issuer+"/register"
	case strings.TrimSuffix(p.Issuer, "/") != strings.TrimSuffix(issuer, "/"):
		return p, newAuthError("the metadata of %s declares a different issuer, %s", quoteTruncated(issuer), quoteTruncated(p.Issuer))
	case !isSecureURL(p.TokenEndpoint):
		return p, newAuthError("the token endpoint of %s is not an https URL", quoteTruncated(issuer))
	}
	return p, nil
}

// defaultMetadata is the metadata of a provider that publishes none.
func defaultMetadata(authorizationURL, tokenURL string) oauthex.AuthServerMeta {
	return oauthex.AuthServerMeta{AuthorizationEndpoint: authorizationURL, TokenEndpoint: tokenURL, CodeChallengeMethodsSupported: []string{"S256"}}
}

// probeChallenge sends an unauthenticated read-only request and returns the server's challenge. Error is set if the
// server rejected the request.
func (f Flow) probeChallenge(ctx context.Context) (Challenge, error) {
	// Some servers allow an unauthenticated initialize, but all that require a token reject tools/list.
	res, err := f.sendRequest(ctx, http.MethodPost, f.URL, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), http.Header{
		"Accept": {"application/json, text/event-stream"}, "Mcp-Method": {"tools/list"},
	})
	if err != nil {
		return Challenge{}, err
	}
	defer res.Body.Close()
	c := ParseChallenge(res.Header.Values("WWW-Authenticate")...)
	if res.StatusCode == http.StatusUnauthorized {
		c.Error = cmp.Or(c.Error, "invalid_token")
	}
	return c, nil
}

// findResource reads the server's protected resource metadata. A server that
// publishes none is its own provider.
func (f Flow) findResource(ctx context.Context, metadataHint string) (m oauthex.ProtectedResourceMetadata, published bool, err error) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	origin := node.Origin(f.URL)
	metadataURLs := []string{origin + wellKnown + urlPath(f.URL), origin + wellKnown}
	if isSecureURL(metadataHint) || isHTTPURL(metadataHint) && node.Origin(metadataHint) == origin {
		metadataURLs = slices.Insert(metadataURLs, 0, metadataHint)
	}
	switch published, err = f.fetchFirstDocument(ctx, &m, slices.Compact(metadataURLs)); {
	case err != nil:
	case !published:
		m = oauthex.ProtectedResourceMetadata{Resource: stripQueryAndFragment(f.URL), AuthorizationServers: []string{origin}}
	case !resourceContainsURL(m.Resource, f.URL):
		// Otherwise a server could obtain a token that was issued for another resource.
		err = newAuthError("the server's metadata is for %s, not for %s", quoteTruncated(m.Resource), quoteTruncated(stripQueryAndFragment(f.URL)))
	case len(m.AuthorizationServers) == 0:
		err = newAuthError("the server's metadata lists no authorization server; configure the endpoints and a client id")
	}
	return m, published, err
}

// resourceContainsURL reports whether rawURL is within resource. A URL without a path matches any resource at its
// origin.
func resourceContainsURL(resource, rawURL string) bool {
	path := urlPath(rawURL)
	return node.Origin(resource) == node.Origin(rawURL) && (path == "" || strings.HasPrefix(path+"/", urlPath(resource)+"/"))
}

// issuerMetadataURLs returns the candidate metadata URLs of issuer, in the order that the protocol specifies.
func issuerMetadataURLs(issuer string) []string {
	origin, path := node.Origin(issuer), urlPath(issuer)
	return slices.Compact([]string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	})
}

func (p provider) checkCodeFlow() error {
	switch {
	case !isSecureURL(p.AuthorizationEndpoint): // a browser opens this URL
		return newAuthError("the authorization endpoint of %s is not an https URL", quoteTruncated(p.Issuer))
	case !slices.Contains(p.CodeChallengeMethodsSupported, "S256"):
		return newAuthError("%s does not advertise PKCE with S256; if it supports that, configure its endpoints explicitly", quoteTruncated(p.Issuer))
	}
	return nil
}

// newSession starts a session with p. It retains the scopes of previous, so step-up authorization loses none.
func (p provider) newSession(previous Session, pendingChallenge Challenge) Session {
	s := Session{Issuer: p.Issuer, TokenURL: p.TokenEndpoint, Resource: p.resource, Scopes: mergeScopes(p.scopes, pendingChallenge.Scopes)}
	if previous.Issuer == p.Issuer {
		s.Scopes = mergeScopes(s.Scopes, previous.Scopes)
	}
	return s
}

func urlPath(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(u.EscapedPath(), "/")
}

// stripQueryAndFragment returns rawURL without its query and fragment.
func stripQueryAndFragment(rawURL string) string {
	if i := strings.IndexAny(rawURL, "?#"); i >= 0 {
		return rawURL[:i]
	}
	return rawURL
}
