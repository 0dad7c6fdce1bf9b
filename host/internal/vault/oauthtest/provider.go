// Package oauthtest protects a real MCP server with a strict OAuth provider on loopback. The provider verifies PKCE,
// and its codes and refresh tokens are single-use.
package oauthtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

// The client that is preregistered with every provider.
const (
	ClientID     = "registered-by-hand"
	ClientSecret = "secret-of-the-registered-client"
)

// Provider is a running authorization server that approves every authorization request.
type Provider struct {
	// URL is its issuer. Its endpoints are /authorize, /token and /register.
	URL string

	mu              sync.Mutex
	tokenTTLSeconds int
	metadata        map[string]any
	interceptor     func(http.ResponseWriter, *http.Request) bool
	secrets         map[string]string     // by client id
	codes           map[string]url.Values // authorization request, by code
	tokens          map[string]bool       // validity of each access and refresh token
	grants          []url.Values
}

// Start protects server with a provider until the test ends. Its tokens last an hour.
func Start(tb testing.TB, server *mcptest.Server) *Provider {
	tb.Helper()
	p := &Provider{tokenTTLSeconds: 3600, secrets: map[string]string{ClientID: ClientSecret}, codes: map[string]url.Values{}, tokens: map[string]bool{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, p.metadata) })
	routes.HandleFunc("POST /register", p.handleRegister)
	routes.HandleFunc("GET /authorize", p.handleAuthorize)
	routes.HandleFunc("POST /token", p.handleToken)
	httpServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		interceptor := p.interceptor
		p.mu.Unlock()
		if interceptor == nil || interceptor(w, r) {
			p.mu.Lock()
			defer p.mu.Unlock()
			routes.ServeHTTP(w, r)
		}
	}))
	tb.Cleanup(httpServer.Close)
	p.URL = httpServer.URL
	p.metadata = map[string]any{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
		"registration_endpoint": p.URL + "/register", "code_challenge_methods_supported": []string{"S256"},
		"authorization_response_iss_parameter_supported": true,
	}
	server.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/resource" {
			writeJSON(w, http.StatusOK, map[string]any{"resource": server.URL, "authorization_servers": []string{p.URL}})
			return false
		}
		if !p.Accepts(r.Header.Get("Authorization")) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="invalid_token", scope="read", resource_metadata="%s/resource"`, node.Origin(server.URL)))
			w.WriteHeader(http.StatusUnauthorized)
			return false
		}
		return true
	})
	return p
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v)
}

func (p *Provider) handleRegister(w http.ResponseWriter, _ *http.Request) {
	id := rand.Text()
	p.secrets[id] = "client-" + rand.Text()
	writeJSON(w, http.StatusCreated, map[string]string{"client_id": id, "client_secret": p.secrets[id]})
}

func (p *Provider) handleAuthorize(w http.ResponseWriter, r *http.Request) {
	request, code := r.URL.Query(), rand.Text()
	p.codes[code] = request
	callbackQuery := url.Values{"code": {code}, "state": {request.Get("state")}, "iss": {p.URL}}
	http.Redirect(w, r, request.Get("redirect_uri")+"?"+callbackQuery.Encode(), http.StatusFound)
}

func (p *Provider) handleToken(w http.ResponseWriter, r *http.Request) {
	id, secret, _ := r.BasicAuth()
	id, secret = cmp.Or(id, r.PostFormValue("client_id")), cmp.Or(secret, r.PostFormValue("client_secret"))
	if secret == "" || p.secrets[id] != secret {
		writeJSON(w, http.StatusUnauthorized, map[string]string{"error": "invalid_client", "error_description": "not the secret: " + secret})
		return
	}
	_ = r.ParseForm()
	form := r.PostForm
	p.grants = append(p.grants, form)
	valid := form.Get("grant_type") == "client_credentials"
	if request, ok := p.codes[form.Get("code")]; ok {
		delete(p.codes, form.Get("code"))
		valid = request.Get("client_id") == id && request.Get("redirect_uri") == form.Get("redirect_uri") &&
			request.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(form.Get("code_verifier"))
	} else if refresh := form.Get("refresh_token"); p.tokens[refresh] {
		p.tokens[refresh], valid = false, true
	}
	if !valid {
		writeJSON(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant", "error_description": "cannot use " + form.Encode()})
		return
	}
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	p.tokens[access], p.tokens[refresh] = true, true
	writeJSON(w, http.StatusOK, map[string]any{"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": p.tokenTTLSeconds})
}

// Accepts reports whether an Authorization header contains a valid access token.
func (p *Provider) Accepts(header string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.HasPrefix(header, "Bearer access-") && p.tokens[strings.TrimPrefix(header, "Bearer ")]
}

// SetTokenTTL sets expires_in for subsequently issued tokens. The server does not enforce expiry.
func (p *Provider) SetTokenTTL(seconds int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tokenTTLSeconds = seconds
}

// SetMetadata changes a field of the provider's metadata.
func (p *Provider) SetMetadata(field string, value any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.metadata[field] = value
}

// SetInterceptor installs interceptor before every request handler, as [mcptest.Server.SetInterceptor] does.
func (p *Provider) SetInterceptor(interceptor func(http.ResponseWriter, *http.Request) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interceptor = interceptor
}

// Revoke invalidates every token of a kind, "access" or "refresh".
func (p *Provider) Revoke(kind string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for token := range p.tokens {
		if strings.HasPrefix(token, kind) {
			p.tokens[token] = false
		}
	}
}

// Grants returns the token requests of a grant type that came from a known client.
func (p *Provider) Grants(grantType string) []url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.grants), func(form url.Values) bool { return form.Get("grant_type") != grantType })
}

// Secrets returns every token and client secret so far.
func (p *Provider) Secrets() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Keys(p.tokens)), maps.Values(p.secrets))
}

// Consent requests authorizationURL as a browser would, and returns the query of the provider's redirect.
func Consent(authorizationURL string) (url.Values, error) {
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := browser.Get(authorizationURL)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	location, err := res.Location()
	if err != nil {
		return nil, fmt.Errorf("the provider returned %s: %w", res.Status, err)
	}
	return location.Query(), nil
}
