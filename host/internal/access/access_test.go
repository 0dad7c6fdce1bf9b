package access_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/apperror/apperrortest"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

var localActor = access.Local()

// fixture is a Service with setup and assertion helpers.
type fixture struct {
	*access.Service
	*testing.T
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return fixture{access.New(insertScopeTargets(t, databasetest.SQLite(t))), t}
}

func forEachBackend(t *testing.T, test func(fixture, *database.DB)) {
	t.Parallel()
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) { test(fixture{access.New(db), t}, db) })
}

// insertScopeTargets inserts the server "desk" and the workflow "triage", for use as token scopes.
func insertScopeTargets(t *testing.T, db *database.DB) *database.DB {
	check.Must(db.Exec(t.Context(), `INSERT INTO servers VALUES ('', '', 'desk', '', '', '', '', '')`))
	check.Must(db.Exec(t.Context(), `INSERT INTO workflows (name, latest, issued) VALUES ('triage', 1, 1)`))
	return db
}

func (s fixture) addUser(name, role string) access.Actor {
	check.Must(s.AddUser(s.Context(), localActor, access.NewUser{Name: name, Role: role}))
	return check.Must(s.Actor(s.Context(), name, ""))
}

func TestActor_ReflectsCurrentPermissions(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	if a := s.addUser("bea", "builder"); !a.Can(access.ExecuteTools) {
		t.Errorf("got %+v", a)
	}
	check.Must(s.SetRole(ctx, localActor, access.Role{Name: "builder"}))
	if a := check.Must(s.Actor(ctx, "bea", "")); a.Permissions == nil || len(a.Permissions) > 0 {
		t.Errorf("got %#v", a.Permissions)
	}
	check.Must(s.UpdateUser(ctx, localActor, "bea", access.UserChange{Disabled: new(true)}))
	apperrortest.CheckKind(s.T, check.ErrorOf(s.Actor(ctx, "bea", "")), apperror.Forbidden, "disabled")
	apperrortest.CheckKind(s.T, s.DeleteUser(ctx, localActor, "bea"), "")
	apperrortest.CheckKind(s.T, check.ErrorOf(s.Actor(ctx, "bea", "")), apperror.Forbidden, "no longer exists")
	apperrortest.CheckKind(s.T, check.ErrorOf(s.Actor(ctx, "", "")), apperror.Forbidden)
	apperrortest.CheckKind(s.T, check.ErrorOf(access.New(nil).Actor(ctx, access.LocalUser, "")), "")
}

func TestRoles_ValidateChangesAndProtectAdmin(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	var names []string
	for _, r := range check.Must(s.Roles(ctx, localActor)) {
		names = append(names, r.Name)
		for _, p := range []access.Permission{access.RunInOpen, access.ManageLocalServers, access.Administer} {
			if slices.Contains(r.Permissions, p) != (r.Name == "admin") {
				t.Errorf("%s has %v", r.Name, r.Permissions)
			}
		}
		if r.Name != "admin" { // verifies that the default roles have valid permission names
			apperrortest.CheckKind(s.T, check.ErrorOf(s.SetRole(ctx, localActor, r)), "")
		}
	}
	if got := strings.Join(names, " "); got != "admin approver builder viewer" {
		t.Errorf("the roles are %s", got)
	}
	apperrortest.CheckKind(s.T, check.ErrorOf(s.SetRole(ctx, localActor, access.Role{Name: "admin"})), apperror.Conflict)
	apperrortest.CheckKind(s.T, check.ErrorOf(s.SetRole(ctx, localActor, access.Role{Name: "a b", Permissions: []access.Permission{"aprove"}})), apperror.Invalid, "name: ", `no permission "aprove"`)
	s.addUser("vic", "viewer")
	apperrortest.CheckKind(s.T, s.DeleteRole(ctx, localActor, "viewer"), apperror.Conflict, "assigned to vic")
	apperrortest.CheckKind(s.T, s.DeleteRole(ctx, localActor, "admin"), apperror.Conflict)
	apperrortest.CheckKind(s.T, s.DeleteRole(ctx, localActor, "approver"), "")
	apperrortest.CheckKind(s.T, s.DeleteRole(ctx, localActor, "approver"), apperror.NotFound)
}

func TestUsers_ValidateChangesAndKeepLastAdministrator(t *testing.T) {
	forEachBackend(t, func(s fixture, _ *database.DB) {
		ctx := s.Context()
		apperrortest.CheckKind(s.T, check.ErrorOf(s.AddUser(ctx, localActor, access.NewUser{Name: "Local", Role: "boss", Password: "short"})), apperror.Invalid, "name: ", `no role "boss"`, "password: ")
		s.addUser("ann", "admin")
		apperrortest.CheckKind(s.T, check.ErrorOf(s.AddUser(ctx, localActor, access.NewUser{Name: "Ann", Role: "viewer"})), apperror.Conflict)
		apperrortest.CheckKind(s.T, check.ErrorOf(s.UpdateUser(ctx, localActor, "nobody", access.UserChange{Role: new("viewer")})), apperror.NotFound)

		const lastAdminMessage = "leave no administrator"
		apperrortest.CheckKind(s.T, s.DeleteUser(ctx, localActor, "ann"), apperror.Conflict, lastAdminMessage)
		apperrortest.CheckKind(s.T, check.ErrorOf(s.UpdateUser(ctx, localActor, "ann", access.UserChange{Disabled: new(true)})), apperror.Conflict, lastAdminMessage)
		apperrortest.CheckKind(s.T, check.ErrorOf(s.UpdateUser(ctx, localActor, "ann", access.UserChange{Role: new("viewer")})), apperror.Conflict, lastAdminMessage)

		check.Must(s.SetRole(ctx, localActor, access.Role{Name: "owner", Permissions: []access.Permission{access.Administer}}))
		check.Must(s.AddUser(ctx, localActor, access.NewUser{Name: "olu", Role: "owner", Password: password}))
		apperrortest.CheckKind(s.T, check.ErrorOf(s.SetRole(ctx, localActor, access.Role{Name: "owner"})), apperror.Conflict, "who can log in")

		check.Must(s.UpdateUser(ctx, localActor, "ann", access.UserChange{Password: new(password)}))
		var failures [2]error
		var wg sync.WaitGroup
		for i, name := range []string{"ann", "olu"} {
			wg.Go(func() { failures[i] = s.DeleteUser(ctx, localActor, name) })
		}
		wg.Wait()
		apperrortest.CheckKind(s.T, errors.Join(failures[:]...), apperror.Conflict)
		if remaining := check.Must(s.Users(ctx, localActor)); len(remaining) != 1 || !remaining[0].HasPassword || remaining[0].Disabled {
			s.Errorf("got users %+v, expected one enabled user with a password", remaining)
		}
	})
}

func TestEnvironments_EnforcePermissionsAndTokenScope(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	admin, builder := s.addUser("ann", "admin"), s.addUser("bea", "builder")
	staging := check.Must(s.SetEnvironment(ctx, admin, access.Environment{Name: "staging", Protected: true, NoSelfApproval: true}))
	token := check.Must(s.CreateToken(ctx, admin, access.NewToken{Environment: "staging"}))
	scopedActor := check.Must(s.Authenticate(ctx, token.Secret))
	if got := check.Must(s.AuthorizeEnvironment(ctx, builder, "")); got != (access.Environment{Name: "production", Protected: true}) {
		t.Errorf("the default is %+v", got)
	}
	if got := check.Must(s.AuthorizeEnvironment(ctx, scopedActor, "")); got != staging {
		t.Errorf("the token's default is %+v", got)
	}
	apperrortest.CheckKind(s.T, check.ErrorOf(s.AuthorizeEnvironment(ctx, admin, "development")), "")
	apperrortest.CheckKind(s.T, check.ErrorOf(s.AuthorizeEnvironment(ctx, builder, "development")), apperror.Forbidden, "environments.open")
	apperrortest.CheckKind(s.T, check.ErrorOf(s.AuthorizeEnvironment(ctx, scopedActor, "production")), apperror.Forbidden, "only in")
	apperrortest.CheckKind(s.T, check.ErrorOf(s.AuthorizeEnvironment(ctx, admin, "prod")), apperror.Invalid, "development, production, staging")
	if all, own := check.Must(s.Environments(ctx, builder)), check.Must(s.Environments(ctx, scopedActor)); len(all) != 3 || len(own) != 1 {
		t.Errorf("listed %v and %v", all, own)
	}
	apperrortest.CheckKind(s.T, check.ErrorOf(s.SetEnvironment(ctx, admin, access.Environment{Name: "production"})), apperror.Invalid, "stays protected")
	apperrortest.CheckKind(s.T, s.DeleteEnvironment(ctx, admin, "production"), apperror.Conflict)
	apperrortest.CheckKind(s.T, s.DeleteEnvironment(ctx, admin, "staging"), "")
	apperrortest.CheckKind(s.T, check.ErrorOf(s.Authenticate(ctx, token.Secret)), apperror.Unauthenticated)
}

func TestNetwork_RestrictsPrivateOrigins(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	admin, builder := s.addUser("ann", "admin"), s.addUser("bea", "builder")
	scoped := func(a access.Actor) access.Actor {
		return check.Must(s.Authenticate(ctx, check.Must(s.CreateToken(ctx, a, access.NewToken{Workflow: "triage"})).Secret))
	}
	check.Must(s.AllowOrigin(ctx, admin, "http://LOCALHOST:8080/mcp"))
	for i, c := range []struct {
		actor   access.Actor
		rawURL  string
		private bool
	}{
		{admin, "http://localhost:1", true}, {scoped(admin), "http://localhost:1", true},
		{builder, "http://localhost:8080/other", true}, {builder, "http://localhost:8081", false},
		{scoped(builder), "http://localhost:8081", false}, {builder, "", false},
	} {
		if got := check.Must(s.Network(ctx, c.actor, c.rawURL)); got.Private != c.private {
			t.Errorf("case %d: got %+v", i, got)
		}
	}
	apperrortest.CheckKind(s.T, check.ErrorOf(s.AllowOrigin(ctx, admin, "localhost:8080")), apperror.Invalid)
	apperrortest.CheckKind(s.T, s.DenyOrigin(ctx, admin, "http://localhost:8080/"), "")
	if check.Must(s.Network(ctx, builder, "http://localhost:8080")).Private || len(check.Must(s.AllowedOrigins(ctx, admin))) > 0 {
		t.Error("the origin is still allowed")
	}
}

func TestAdministration_RequiresAdministerPermission(t *testing.T) {
	s, ctx := newFixture(t), t.Context()
	admin := s.addUser("ann", "admin")
	actors := []access.Actor{s.addUser("bea", "builder"), s.addUser("abe", "approver"), s.addUser("vic", "viewer")}
	for _, scope := range []access.NewToken{{Server: "desk"}, {Workflow: "triage"}, {Environment: "production"}} {
		actors = append(actors, check.Must(s.Authenticate(ctx, check.Must(s.CreateToken(ctx, admin, scope)).Secret)))
	}
	for _, a := range actors {
		for operation, err := range map[string]error{
			"users":              check.ErrorOf(s.Users(ctx, a)),
			"add user":           check.ErrorOf(s.AddUser(ctx, a, access.NewUser{Name: "new", Role: "admin"})),
			"update oneself":     check.ErrorOf(s.UpdateUser(ctx, a, a.User, access.UserChange{Role: new("admin")})),
			"delete user":        s.DeleteUser(ctx, a, "vic"),
			"roles":              check.ErrorOf(s.Roles(ctx, a)),
			"set role":           check.ErrorOf(s.SetRole(ctx, a, access.Role{Name: "viewer"})),
			"delete role":        s.DeleteRole(ctx, a, "viewer"),
			"token of another":   check.ErrorOf(s.CreateToken(ctx, a, access.NewToken{User: "ann"})),
			"set environment":    check.ErrorOf(s.SetEnvironment(ctx, a, access.Environment{Name: "new"})),
			"delete environment": s.DeleteEnvironment(ctx, a, "development"),
			"allowed origins":    check.ErrorOf(s.AllowedOrigins(ctx, a)),
			"allow origin":       check.ErrorOf(s.AllowOrigin(ctx, a, "http://localhost")),
			"deny origin":        s.DenyOrigin(ctx, a, "http://localhost"),
		} {
			if !errors.Is(err, apperror.Forbidden) {
				t.Errorf("%s by %+v: %v", operation, a, err)
			}
		}
	}
}
