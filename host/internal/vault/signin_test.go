package vault_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/apperror/apperrortest"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauthtest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// callbackURL is never requested: the tests read the redirect to it.
const callbackURL = "https://mcpblock.example/oauth/callback"

// oauthFixture is an MCP server protected by an OAuth provider, and a connection to it named "desk".
type oauthFixture struct {
	*vault.Vault
	t        *testing.T
	server   *mcptest.Server
	provider *oauthtest.Provider
}

func newOAuthFixture(t *testing.T, db *database.DB) oauthFixture {
	server := mcptest.Start(t)
	s := oauthFixture{openVault(db, ""), t, server, oauthtest.Start(t, server)}
	check.Must(s.Add(t.Context(), admin, vault.NewConnection{Name: "desk", Type: vault.OAuth, Origins: []string{server.URL}}))
	return s
}

func (s oauthFixture) updateSettings(settings oauth.Settings, secret string) {
	check.Must(s.Update(s.t.Context(), admin, "desk", vault.Change{OAuth: &settings, Secret: &vault.Secret{ClientSecret: secret}}))
}

func (s oauthFixture) beginSignIn() (request, callbackQuery url.Values) {
	authorizationURL := check.Must(s.BeginSignIn(s.t.Context(), admin, "desk", callbackURL))
	return check.Must(url.Parse(authorizationURL)).Query(), check.Must(oauthtest.Consent(authorizationURL))
}

func (s oauthFixture) signIn() (request url.Values) {
	request, callbackQuery := s.beginSignIn()
	check.Must(s.FinishSignIn(s.t.Context(), callbackQuery))
	return request
}

func (s oauthFixture) credential() (node.Credential, error) {
	return s.Credential(s.t.Context(), admin, "production", "desk", s.server.URL)
}

// requireValidCredential returns a credential that the server accepts.
func (s oauthFixture) requireValidCredential() node.Credential {
	s.t.Helper()
	c, err := s.credential()
	if err != nil || !s.provider.Accepts(c.Headers["Authorization"]) {
		s.t.Fatalf("no valid credential: %v", err)
	}
	return c
}

func (s oauthFixture) needsSignIn() bool {
	return check.Must(s.Get(s.t.Context(), admin, "desk")).NeedsSignIn
}

// assertNoSecretsInError fails if err quotes a token or a client's secret.
func (s oauthFixture) assertNoSecretsInError(err error) {
	s.t.Helper()
	for _, secret := range s.provider.Secrets() {
		if strings.Contains(err.Error(), secret) {
			s.t.Errorf("the error quotes a secret: %v", err)
		}
	}
}

func TestSignIn_DiscoversProviderFromURL(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), databasetest.SQLite(t)
	s := newOAuthFixture(t, db)
	check.ErrorContains(t, check.ErrorOf(s.credential()), "auth_failed", "needs a sign-in")
	check.Contains(t, schema.RemedyOf(check.ErrorOf(s.credential())), "sign_in", "connection:desk")
	if !s.needsSignIn() {
		t.Error("got NeedsSignIn false for a new connection, expected true")
	}
	request, callbackQuery := s.beginSignIn()
	if request.Get("resource") != s.server.URL || request.Get("scope") != "read" || request.Get("code_challenge_method") != "S256" {
		t.Errorf("unexpected authorization request %v", request)
	}
	if c := check.Must(openVault(db, "").FinishSignIn(ctx, callbackQuery)); c.Name != "desk" || c.NeedsSignIn {
		t.Errorf("another host finished with %+v", c)
	}
	if c := s.requireValidCredential(); len(c.Secrets) != 1 || strings.Contains(string(check.Must(json.Marshal(c))), "refresh-") {
		t.Errorf("got credential secrets %v, expected only the access token", c.Secrets)
	}
	apperrortest.CheckKind(t, check.ErrorOf(s.FinishSignIn(ctx, callbackQuery)), apperror.NotFound)
	grant := s.provider.Grants("authorization_code")[0]
	if grant.Get("resource") != s.server.URL {
		t.Errorf("got resource %q, expected the server URL", grant.Get("resource"))
	}
	assertNoPlaintext(t, db, append(s.provider.Secrets(), grant.Get("code_verifier"), request.Get("state"))...)
}

func TestSignIn_UsesConfiguredEndpoints(t *testing.T) {
	t.Parallel()
	s := newOAuthFixture(t, databasetest.SQLite(t))
	s.provider.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		if _, _, inHeader := r.BasicAuth(); inHeader || strings.Contains(r.URL.Path, "well-known") {
			w.WriteHeader(http.StatusUnauthorized) // simulates a provider that supports only client_secret_post
			return false
		}
		return true
	})
	s.updateSettings(oauth.Settings{
		AuthorizationURL: s.provider.URL + "/authorize?prompt=consent", TokenURL: s.provider.URL + "/token",
		ClientID: oauthtest.ClientID, Scopes: []string{"issues wiki"},
	}, oauthtest.ClientSecret+"\n")
	if request := s.signIn(); request.Get("scope") != "issues wiki" || request.Get("prompt") != "consent" || request.Has("resource") {
		t.Errorf("unexpected authorization request %v", request)
	}
	check.Must(s.Renew(t.Context(), "desk", s.requireValidCredential(), ""))

	other := *check.Must(s.Get(t.Context(), admin, "desk")).OAuth
	check.Must(s.Update(t.Context(), admin, "desk", vault.Change{OAuth: &other}))
	s.requireValidCredential()
	other.TokenURL = "https://other.example/token"
	apperrortest.CheckKind(t, check.ErrorOf(s.Update(t.Context(), admin, "desk", vault.Change{OAuth: &other})), apperror.Invalid, "given again")
	apperrortest.CheckKind(t, check.ErrorOf(s.Update(t.Context(), admin, "desk", vault.Change{OAuth: &other, Secret: &vault.Secret{}})), apperror.Invalid, "given again")
	s.updateSettings(other, "another-secret")
	check.ErrorContains(t, check.ErrorOf(s.credential()), "nobody has signed in")
}

func TestFinishSignIn_RejectsInvalidCallback(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newOAuthFixture(t, databasetest.SQLite(t))
	for expected, mutate := range map[string]func(url.Values){
		"is unknown":              func(q url.Values) { q.Set("state", q.Get("state")+"A") },
		"unknown, finished":       func(q url.Values) { q.Del("state") },
		"or expired":              func(url.Values) { check.NoError(t, s.AdvanceClock(ctx, "desk", vault.SignInTTL+1)) },
		"has the issuer":          func(q url.Values) { q.Set("iss", s.provider.URL+"/") },
		"has no iss parameter":    func(q url.Values) { q.Del("iss") },
		`"access_denied: no\x1b"`: func(q url.Values) { q.Set("error", "access_denied"); q.Set("error_description", "no\x1b") },
		"has no code":             func(q url.Values) { q.Del("code") },
		"sign-in is unknown":      func(url.Values) { s.updateSettings(oauth.Settings{URL: s.server.URL}, "") },
	} {
		_, callbackQuery := s.beginSignIn()
		mutate(callbackQuery)
		check.ErrorContains(t, check.ErrorOf(s.FinishSignIn(ctx, callbackQuery)), expected)
	}
	if grants := s.provider.Grants("authorization_code"); len(grants) > 0 || !s.needsSignIn() {
		t.Errorf("got token requests %v, expected none", grants)
	}
}

func TestBeginSignIn_RejectsInvalidProviderMetadata(t *testing.T) {
	t.Parallel()
	for expected, metadataField := range map[string][2]any{
		"declares a different issuer": {"issuer", "https://other.example"},
		"advertise PKCE":              {"code_challenge_methods_supported", []string{"plain"}},
		"authorization endpoint":      {"authorization_endpoint", "javascript:alert(1)"},
		"token endpoint":              {"token_endpoint", "ftp://127.0.0.1/token"},
		"set its client id":           {"registration_endpoint", ""},
		"is not OAuth metadata":       {"issuer", 7},
		"publishes no OAuth metadata": {"padding", strings.Repeat("x", 2<<20)},
	} {
		s := newOAuthFixture(t, databasetest.SQLite(t))
		s.provider.SetMetadata(metadataField[0].(string), metadataField[1])
		apperrortest.CheckKind(t, check.ErrorOf(s.BeginSignIn(t.Context(), admin, "desk", callbackURL)), apperror.Conflict, expected)
	}
}

func TestBeginSignIn_FailsForServerWithoutOAuth(t *testing.T) {
	t.Parallel()
	s := newOAuthFixture(t, databasetest.SQLite(t))
	s.server.SetInterceptor(nil)
	apperrortest.CheckKind(t, check.ErrorOf(s.BeginSignIn(t.Context(), admin, "desk", callbackURL)), apperror.Conflict, "publishes no OAuth metadata")
	s.server.Stop()
	apperrortest.CheckKind(t, check.ErrorOf(s.BeginSignIn(t.Context(), admin, "desk", callbackURL)), apperror.Busy, "no valid response")
}

func TestTokenRequest_RejectsCrossOriginRedirect(t *testing.T) {
	t.Parallel()
	s := newOAuthFixture(t, databasetest.SQLite(t))
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the code went to another origin") }))
	defer other.Close()
	_, callbackQuery := s.beginSignIn()
	s.provider.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		return false
	})
	check.ErrorContains(t, check.ErrorOf(s.FinishSignIn(t.Context(), callbackQuery)), "HTTP 307")
}

func TestBeginSignIn_RejectsChangedIssuer(t *testing.T) {
	t.Parallel()
	s := newOAuthFixture(t, databasetest.SQLite(t))
	s.updateSettings(oauth.Settings{URL: s.server.URL, ClientID: oauthtest.ClientID}, oauthtest.ClientSecret)
	s.signIn()
	oauthtest.Start(t, s.server)
	check.ErrorContains(t, check.ErrorOf(s.BeginSignIn(t.Context(), admin, "desk", callbackURL)), "the client belongs to")
}

func TestOAuth_UsesNetworkPolicyOfConfiguringUser(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), databasetest.SQLite(t)
	s := newOAuthFixture(t, db)
	manager := access.Actor{User: "m", Role: "manager", Permissions: []access.Permission{access.ManageConnections}}
	check.Must(s.BeginSignIn(ctx, manager, "desk", callbackURL))
	check.Must(s.Update(ctx, manager, "desk", vault.Change{Secret: &vault.Secret{}}))
	for _, rawURL := range []string{s.server.URL, s.provider.URL} {
		apperrortest.CheckKind(t, check.ErrorOf(s.BeginSignIn(ctx, admin, "desk", callbackURL)), apperror.Forbidden, node.Origin(rawURL), "private address")
		check.Must(access.New(db).AllowOrigin(ctx, admin, rawURL))
	}
	s.signIn()
	s.requireValidCredential()
}

func TestStepUp_KeepsScopesAndClient(t *testing.T) {
	t.Parallel()
	s := newOAuthFixture(t, databasetest.SQLite(t))
	first := s.signIn()
	_, err := s.Renew(t.Context(), "desk", s.requireValidCredential(), `Bearer error="insufficient_scope", scope="write"`)
	check.ErrorContains(t, err, "auth_failed", `"write"`, "needs a sign-in")
	check.Must(s.Renew(t.Context(), "desk", s.requireValidCredential(), ""))
	if !s.needsSignIn() {
		t.Error("got NeedsSignIn false, expected true")
	}
	if secondRequest := s.signIn(); secondRequest.Get("scope") != "read write" || secondRequest.Get("client_id") != first.Get("client_id") || s.needsSignIn() {
		t.Errorf("unexpected authorization request %v after %v", secondRequest, first)
	}
}
