package vault_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauthtest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

func (s oauthFixture) advanceClock(d time.Duration) {
	check.NoError(s.t, s.AdvanceClock(s.t.Context(), "desk", d))
}

func (s oauthFixture) assertRefreshCount(expected int) {
	s.t.Helper()
	if got := len(s.provider.Grants("refresh_token")); got != expected {
		s.t.Fatalf("got %d refreshes, expected %d", got, expected)
	}
}

func TestRefresh_RunsOnceAcrossHosts(t *testing.T) {
	t.Parallel()
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx, s := t.Context(), newOAuthFixture(t, db)
		s.provider.SetTokenTTL(60)
		s.signIn()
		const callerCount = 10
		waiting := make(chan struct{}, callerCount)
		callerCtx := vault.WithRefreshWaitSignal(ctx, waiting)
		s.provider.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
			// A write here would hang if the refresh held a transaction open.
			check.Must(db.Exec(ctx, `UPDATE connections SET name = name`))
			for range callerCount { // the response is sent once every caller has read the old token
				select {
				case <-waiting:
				case <-ctx.Done():
				}
			}
			return true
		})
		hosts := []*vault.Vault{s.Vault, openVault(db, "")}
		for round := range 4 {
			old := s.requireValidCredential()
			s.assertRefreshCount(round)
			get := func(v *vault.Vault) (node.Credential, error) {
				return v.Renew(callerCtx, "desk", old, `Bearer error="invalid_token"`)
			}
			if round%2 == 0 {
				s.advanceClock(time.Minute)
				get = func(v *vault.Vault) (node.Credential, error) {
					return v.Credential(callerCtx, admin, "", "desk", s.server.URL)
				}
			}
			var calls sync.WaitGroup
			for i := range callerCount {
				calls.Go(func() {
					got, err := get(hosts[i%2])
					stored, _ := openVault(db, "").Credential(ctx, admin, "", "desk", s.server.URL)
					if err != nil || got.Equal(old) || !got.Equal(stored) {
						t.Errorf("call %d did not get the new, stored token: %v", i, err)
					}
				})
			}
			calls.Wait()
			s.assertRefreshCount(round + 1)
		}
		if resource := s.provider.Grants("refresh_token")[0].Get("resource"); resource != s.server.URL {
			t.Errorf("got resource %q, expected the server URL", resource)
		}
		assertNoPlaintext(t, db, s.provider.Secrets()...)
	})
}

func TestRefresh_StartsWithinMargin(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tokenTTL, age time.Duration
		due           bool
	}{
		{time.Hour, 54 * time.Minute, false}, {time.Hour, 55*time.Minute + time.Second, true},
		{time.Minute, 0, false}, {time.Minute, 31 * time.Second, true},
		{0, 1000 * time.Hour, false},
	} {
		s := newOAuthFixture(t, databasetest.SQLite(t))
		s.provider.SetTokenTTL(int(c.tokenTTL.Seconds()))
		s.signIn()
		old := s.requireValidCredential()
		s.advanceClock(c.age)
		if got := !s.requireValidCredential().Equal(old); got != c.due {
			t.Errorf("a token of %s after %s: refreshed is %v", c.tokenTTL, c.age, got)
		}
	}
}

func TestRefresh_TransientFailureKeepsSession(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(http.ResponseWriter){
		"503":                func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
		"proxy error page":   func(w http.ResponseWriter) { http.Error(w, "<h1>Blocked</h1>", http.StatusForbidden) },
		"aborted connection": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		s := newOAuthFixture(t, databasetest.SQLite(t))
		s.signIn()
		var requestCount atomic.Int32
		s.provider.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool { requestCount.Add(1); fail(w); return false })
		s.advanceClock(56 * time.Minute)
		s.requireValidCredential()
		s.requireValidCredential()
		if requestCount.Load() != 1 {
			t.Errorf("%s: got %d requests while the token was valid, expected 1", name, requestCount.Load())
		}
		s.advanceClock(time.Hour)
		if _, err := s.credential(); getErrorCode(err) != node.ServerUnreachable || s.needsSignIn() {
			t.Errorf("%s: got %v", name, err)
		}
		s.provider.SetInterceptor(nil)
		s.requireValidCredential()
	}
}

func TestRefresh_RevokedTokenRequiresSignIn(t *testing.T) {
	t.Parallel()
	s := newOAuthFixture(t, databasetest.SQLite(t))
	s.signIn()
	s.provider.Revoke("refresh")
	s.advanceClock(time.Hour)
	for range 2 {
		_, err := s.credential()
		check.ErrorContains(t, err, "auth_failed", "needs a sign-in")
		s.assertNoSecretsInError(err)
	}
	s.assertRefreshCount(1)
	if !s.needsSignIn() {
		t.Error("got NeedsSignIn false, expected true")
	}
	s.signIn()
	s.requireValidCredential()
}

func TestRefresh_CompletesAfterCallerCancels(t *testing.T) {
	t.Parallel()
	db := databasetest.SQLite(t)
	s := newOAuthFixture(t, db)
	s.signIn()
	s.advanceClock(time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	callerReturned := make(chan struct{})
	s.provider.SetInterceptor(func(http.ResponseWriter, *http.Request) bool { cancel(); <-callerReturned; return true })
	check.ErrorContains(t, check.ErrorOf(s.Credential(ctx, admin, "", "desk", s.server.URL)), "timed out waiting")
	close(callerReturned)
	s.WaitForRefreshes(t.Context())
	check.NoError(t, db.Close())
	db = check.Must(database.Open(t.Context(), db.Home, ""))
	defer db.Close()
	s.Vault = openVault(db, "")
	s.requireValidCredential()
	s.assertRefreshCount(1)
}

func TestRefresh_AcquiresExpiredClaim(t *testing.T) {
	t.Parallel()
	s := newOAuthFixture(t, databasetest.SQLite(t))
	s.signIn()
	s.advanceClock(time.Hour)
	check.NoError(t, s.AbandonRefreshClaim(t.Context(), "desk"))
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := s.Credential(ctx, admin, "", "desk", s.server.URL); err == nil {
		t.Fatal("the claim was ignored")
	}
	s.assertRefreshCount(0)
	s.advanceClock(time.Minute)
	s.requireValidCredential()
	s.assertRefreshCount(1)
}

func TestRefresh_DoesNotOverwriteConcurrentUpdate(t *testing.T) {
	t.Parallel()
	s := newOAuthFixture(t, databasetest.SQLite(t))
	s.signIn()
	s.advanceClock(time.Hour)
	s.provider.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
		s.updateSettings(oauth.Settings{URL: s.server.URL}, "")
		return true
	})
	check.ErrorContains(t, check.ErrorOf(s.credential()), "modified concurrently")
	check.ErrorContains(t, check.ErrorOf(s.credential()), "nobody has signed in")
}

func TestClientCredentials_ExtendsOnlyDiscoveredScopes(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newOAuthFixture(t, databasetest.SQLite(t))
	settings := oauth.Settings{URL: s.server.URL, Grant: oauth.ClientCredentials, ClientID: oauthtest.ClientID}
	s.updateSettings(settings, "a-mistyped-secret")
	check.ErrorContains(t, check.ErrorOf(s.credential()), "auth_failed", "invalid_client: not the secret: [secret]", "check its client and scopes")

	const scopeChallenge = `Bearer error="insufficient_scope", scope="write"`
	s.updateSettings(settings, oauthtest.ClientSecret)
	check.Must(s.Renew(ctx, "desk", s.requireValidCredential(), scopeChallenge))
	s.advanceClock(time.Hour)
	s.requireValidCredential()
	grants := s.provider.Grants("client_credentials")
	if len(grants) != 3 || grants[0].Get("scope") != "read" || grants[2].Get("scope") != "read write" || s.needsSignIn() {
		t.Errorf("unexpected token requests: %v", grants)
	}

	settings.Scopes = []string{"read"}
	s.updateSettings(settings, oauthtest.ClientSecret)
	if authorizationURL := check.Must(s.BeginSignIn(ctx, admin, "desk", callbackURL)); authorizationURL != "" {
		t.Errorf("got authorization URL %s, expected none", authorizationURL)
	}
	check.ErrorContains(t, check.ErrorOf(s.Renew(ctx, "desk", s.requireValidCredential(), scopeChallenge)), "requires additional scopes")
	s.advanceClock(time.Hour)
	s.requireValidCredential()
	if grants := s.provider.Grants("client_credentials"); grants[len(grants)-1].Get("scope") != "read" {
		t.Errorf("configured scopes were extended: %v", grants)
	}
}
