package access_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/apperror/apperrortest"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

const password = "caf\u00e9 with horses"

func TestSetup_CreatesAdministratorLogin(t *testing.T) {
	forEachBackend(t, func(s fixture, db *database.DB) {
		ctx := s.Context()
		s.addUser("ann", "admin") // with no password, so setup is still open
		s.addUser("vic", "viewer")
		stale := check.Must(s.SetupCode(ctx))
		check.Must(db.Exec(ctx, `UPDATE setup_codes SET expires = $1`, database.TimeValue(time.Now())))
		code := check.Must(s.SetupCode(ctx))
		for _, invalid := range []string{"", "guess", stale} {
			apperrortest.CheckKind(s.T, check.ErrorOf(s.Setup(ctx, invalid, "eve", password)), apperror.Forbidden, "wrong or has expired")
		}
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Setup(ctx, code, "ann", "short")), apperror.Invalid)
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Setup(ctx, code, "vic", password)), apperror.Conflict)
		first := check.Must(s.Setup(ctx, code, "ann", password))
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Setup(ctx, code, "eve", password)), apperror.Forbidden, "log in instead")
		if check.Must(s.SetupCode(ctx)) != "" || check.Must(s.NeedsSetup(ctx)) {
			s.Error("setup is still open")
		}

		second := check.Must(s.Login(ctx, " Ann", "cafe\u0301 with horses", "source"))
		if a := check.Must(s.Authenticate(ctx, second.Secret)); a.User != "ann" || a.Token != "" || !a.Can(access.Administer) || !second.Expires.After(time.Now()) {
			s.Errorf("logged in as %+v until %v", a, second.Expires)
		}
		token := check.Must(s.CreateToken(ctx, second.Actor, access.NewToken{}))
		if listed := check.Must(s.Tokens(ctx, localActor)); len(listed) != 1 || !listed[0].Expires.IsZero() {
			s.Errorf("the tokens are %v", listed)
		}
		apperrortest.CheckKind(s.T, errors.Join(s.Logout(ctx, second.Secret), s.Logout(ctx, token.Secret)), "")
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, second.Secret)), apperror.Unauthenticated)
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, first.Secret)), "")

		apperrortest.CheckKind(s.T, s.ChangePassword(ctx, first.Actor, "a wrong guess", "another password"), apperror.Invalid, "current: ")
		apperrortest.CheckKind(s.T, s.ChangePassword(ctx, first.Actor, password, "another password"), "")
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, first.Secret)), apperror.Unauthenticated)
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, token.Secret)), "")
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Login(ctx, "ann", password, "source")), apperror.Unauthenticated)

		for _, file := range check.Must(filepath.Glob(filepath.Join(db.Home, "*"))) {
			for _, secret := range []string{password, "another password", code, first.Secret, token.Secret} {
				if bytes.Contains(check.Must(os.ReadFile(file)), []byte(secret)) {
					s.Errorf("%s contains %q", file, secret)
				}
			}
		}
	})
}

func TestSetup_AcceptsCodeOnce(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	code := check.Must(s.SetupCode(ctx))
	var wg sync.WaitGroup
	for i := range 3 {
		wg.Go(func() { _, _ = s.Setup(ctx, code, fmt.Sprint("user", i), password) })
	}
	wg.Wait()
	if users := check.Must(s.Users(ctx, localActor)); len(users) != 1 || users[0].Role != "admin" {
		t.Errorf("got %v", users)
	}
}

func TestLogin_FailuresAreIndistinguishable(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	s.addUser("tokens-only", "viewer")
	check.Must(s.AddUser(ctx, localActor, access.NewUser{Name: "gone", Role: "viewer", Password: password}))
	check.Must(s.UpdateUser(ctx, localActor, "gone", access.UserChange{Disabled: new(true)}))
	for user, guess := range map[string]string{"tokens-only": "", "gone": password, "nobody": password, access.LocalUser: ""} {
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Login(ctx, user, guess, "source")), apperror.Unauthenticated, "the user name or the password is wrong")
	}
}

func TestLogin_ThrottlesByUserAndSource(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	for _, name := range []string{"bea", "vic"} {
		check.Must(s.AddUser(ctx, localActor, access.NewUser{Name: name, Role: "viewer", Password: password}))
	}
	// countUnthrottled makes 30 concurrent login attempts and returns the number that were not throttled.
	countUnthrottled := func(user, source func(int) string) int32 {
		var n atomic.Int32
		var attempts sync.WaitGroup
		for i := range 30 {
			attempts.Go(func() {
				if _, err := s.Login(ctx, user(i), "a wrong guess", source(i)); !errors.Is(err, apperror.Busy) {
					n.Add(1)
				}
			})
		}
		attempts.Wait()
		return n.Load()
	}
	indexedFormatter := func(format string) func(int) string { return func(i int) string { return fmt.Sprintf(format, i+1) } }
	if n := countUnthrottled(func(i int) string { return []string{"bea", "BEA"}[i%2] }, indexedFormatter("192.0.2.%d")); n != 5 {
		t.Errorf("got %d unthrottled attempts for one user, expected 5", n)
	}
	apperrortest.CheckKind(s.T, check.ErrorOf(s.Login(ctx, "bea", password, "elsewhere")), apperror.Busy, "try again in")
	if n := countUnthrottled(indexedFormatter("user%d"), indexedFormatter("[2001:db8::%[1]d]:%[1]d")); n != 20 {
		t.Errorf("got %d unthrottled attempts from one source, expected 20", n)
	}
	for range 6 {
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Login(ctx, "vic", password, "elsewhere")), "")
	}
}
