package access_test

import (
	"slices"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/apperror/apperrortest"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestToken_IsValidUntilRevokedOrExpired(t *testing.T) {
	forEachBackend(t, func(s fixture, db *database.DB) {
		ctx, bea, vic := s.Context(), s.addUser("bea", "builder"), s.addUser("vic", "viewer")
		apperrortest.CheckKind(s.T, check.ErrorOf(s.CreateToken(ctx, localActor, access.NewToken{User: "nobody"})), apperror.NotFound)
		apperrortest.CheckKind(s.T, check.ErrorOf(s.CreateToken(ctx, bea, access.NewToken{Server: "a", Workflow: "b", Environment: "c", Expires: time.Now()})),
			apperror.Invalid, "not both", "in the past", `no environment "c"`)

		token := check.Must(s.CreateToken(ctx, bea, access.NewToken{Label: "ci", Expires: time.Now().Add(time.Hour)}))
		a := check.Must(s.Authenticate(ctx, token.Secret))
		if a.User != "bea" || a.Token != token.ID || !slices.Equal(a.Permissions, bea.Permissions) {
			s.Errorf("got %+v", a)
		}
		for _, invalid := range []string{"", token.ID, token.Secret + "x"} {
			apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, invalid)), apperror.Unauthenticated)
		}
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Actor(ctx, "bea", token.ID)), "")
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Actor(ctx, "vic", token.ID)), apperror.Forbidden)

		child := check.Must(s.CreateToken(ctx, a, access.NewToken{}))
		if !child.Expires.Equal(token.Expires) {
			s.Errorf("got child token expiry %v, expected the parent's", child.Expires)
		}
		if own, others, all := check.Must(s.Tokens(ctx, bea)), check.Must(s.Tokens(ctx, vic)), check.Must(s.Tokens(ctx, localActor)); len(others) > 0 || len(all) != 2 || own[0] != token.Token {
			s.Errorf("listed %v, %v and %v", own, others, all)
		}
		apperrortest.CheckKind(s.T, s.RevokeToken(ctx, vic, child.ID), apperror.NotFound)
		apperrortest.CheckKind(s.T, s.RevokeToken(ctx, bea, child.ID), "")
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, child.Secret)), apperror.Unauthenticated)
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Actor(ctx, "bea", child.ID)), apperror.Forbidden, "revoked")

		check.Must(s.UpdateUser(ctx, localActor, "bea", access.UserChange{Disabled: new(true)}))
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, token.Secret)), apperror.Unauthenticated)
		check.Must(s.UpdateUser(ctx, localActor, "bea", access.UserChange{Disabled: new(false)}))
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, token.Secret)), "")

		check.Must(db.Exec(ctx, `UPDATE tokens SET expires = $1`, database.TimeValue(time.Now())))
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, token.Secret)), apperror.Unauthenticated, "expired")
		apperrortest.CheckKind(s.T, check.ErrorOf(s.Actor(ctx, "bea", token.ID)), apperror.Forbidden, "expired")

		apperrortest.CheckKind(s.T, s.DeleteUser(ctx, localActor, "bea"), "")
		if remaining := check.Must(s.Tokens(ctx, s.addUser("bea", "builder"))); len(remaining) > 0 {
			s.Errorf("a new user inherited %v", remaining)
		}
	})
}

func TestScopedToken_RestrictsPermissions(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	admin, builder, viewer := s.addUser("ann", "admin"), s.addUser("bea", "builder"), s.addUser("vic", "viewer")
	type permissions = []access.Permission
	for _, c := range []struct {
		owner    access.Actor
		scope    access.NewToken
		expected permissions
	}{
		{admin, access.NewToken{Server: "desk"}, permissions{access.ExecuteTools, access.RunInOpen}},
		{builder, access.NewToken{Server: "desk"}, permissions{access.ExecuteTools}},
		{viewer, access.NewToken{Server: "desk"}, nil},
		{admin, access.NewToken{Workflow: "triage"}, permissions{access.ExecuteTools, access.RunWorkflows, access.RunInOpen}},
		{builder, access.NewToken{Environment: "production"}, permissions{access.ViewServers, access.ViewServerDetails, access.ExecuteTools, access.RunWorkflows}},
	} {
		token := check.Must(s.CreateToken(ctx, c.owner, c.scope))
		for _, a := range []access.Actor{check.Must(s.Authenticate(ctx, token.Secret)), check.Must(s.Actor(ctx, token.User, token.ID))} {
			if !slices.Equal(a.Permissions, c.expected) || a.Server != c.scope.Server || a.Workflow != c.scope.Workflow || a.Environment != c.scope.Environment {
				t.Errorf("%+v gives %+v", c.scope, a)
			}
			apperrortest.CheckKind(s.T, check.ErrorOf(s.CreateToken(ctx, a, access.NewToken{})), apperror.Forbidden)
			apperrortest.CheckKind(s.T, check.ErrorOf(s.Tokens(ctx, a)), apperror.Forbidden)
			apperrortest.CheckKind(s.T, a.RequireAny(access.Approve, access.Administer), apperror.Forbidden, "scoped token", `"approve" or "administer"`)
			apperrortest.CheckKind(s.T, s.RevokeToken(ctx, a, token.ID), apperror.Forbidden)
			apperrortest.CheckKind(s.T, s.ChangePassword(ctx, a, "", password), apperror.Forbidden)
		}
	}
}

func BenchmarkActor(b *testing.B) {
	ctx, s := b.Context(), access.New(databasetest.SQLite(b))
	check.Must(s.AddUser(ctx, localActor, access.NewUser{Name: "bea", Role: "builder"}))
	token := check.Must(s.CreateToken(ctx, localActor, access.NewToken{User: "bea"}))
	for b.Loop() {
		check.Must(s.Actor(ctx, "bea", token.ID))
	}
}
