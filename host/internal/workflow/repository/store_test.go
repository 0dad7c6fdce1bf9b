package repository_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/host/internal/workflow/workflowtest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

type fixture struct {
	*testing.T
	*repository.Store
	db              *database.DB
	accounts        *access.Service
	ada, bob, admin access.Actor
}

func extractError[T any](_ T, err error) error { return err }

func (f fixture) addUser(name, role string) access.Actor {
	check.Must(f.accounts.AddUser(f.Context(), access.Local(), access.NewUser{Name: name, Role: role}))
	return check.Must(f.accounts.Actor(f.Context(), name, ""))
}

func (f fixture) apply(a access.Actor, source string) repository.Stored {
	return check.Must(f.Apply(f.Context(), a, repository.Draft{Source: source}))
}

func (f fixture) assertError(kind apperror.Kind, text string, err error) {
	f.Helper()
	if apperror.KindOf(err) != kind || !strings.Contains(fmt.Sprint(err), text) {
		f.Errorf("got %v (%s), expected %s with %q", err, string(apperror.KindOf(err)), kind, text)
	}
}

func (f fixture) assertReferences(name, expected string) {
	f.Helper()
	references := check.Must(database.QueryAll(f.Context(), f.db, database.Value[string], `SELECT kind || ':' || name FROM workflow_uses WHERE workflow = $1 ORDER BY 1`, name))
	if got := strings.Join(references, " "); got != expected {
		f.Errorf("uses %q, expected %q", got, expected)
	}
}

func buildSource(name, server string) string {
	return fmt.Sprintf(`name: %s # ours
triggers:
  - {id: in box, type: webhook}
  - {id: nightly, type: cron, params: {schedule: "@daily"}}
nodes:
  - {id: call, type: mcp-call, tools: [block], params: {tool: get, arguments: {z: 18446744073709551617, a: "<\0>"}}}
  - {id: block, type: mcp-tool, params: {server: %s}}
`, name, server)
}

func TestStore_WorksOnBothDatabases(t *testing.T) {
	t.Parallel()
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		f := fixture{T: t, db: db, accounts: access.New(db), admin: access.Local()}
		f.Store = repository.New(db, f.accounts, workflowtest.Catalog)
		f.ada, f.bob = f.addUser("ada", "builder"), f.addUser("bob", "builder")
		for _, test := range []struct {
			name string
			run  func(fixture)
		}{
			{"paging", testPaging}, {"versions", testVersions}, {"conflicts", testConflicts}, {"triggers", testTriggers},
			{"webhooks", testWebhooks}, {"references", testReferences}, {"permissions", testPermissions},
		} {
			t.Run(test.name, func(t *testing.T) {
				f.T = t
				test.run(f)
			})
		}
	})
}

func testPaging(f fixture) {
	for _, name := range []string{"c", "a", "d", "b"} {
		f.apply(f.ada, buildSource(name, "one"))
	}
	f.apply(f.ada, buildSource("a", "two"))
	check.Must(0, f.Delete(f.Context(), f.ada, "b"))
	first := check.Must(f.List(f.Context(), f.ada, "", 2))
	rest := check.Must(f.List(f.Context(), f.ada, first.Next, 2))
	var got []string
	for _, w := range append(first.Items, rest.Items...) {
		got = append(got, fmt.Sprint(w.Name, w.Version))
	}
	if strings.Join(got, " ") != "a2 c1 d1" || rest.Next != "" {
		f.Errorf("listed %q, then after %q", got, rest.Next)
	}
}

func testVersions(f fixture) {
	ctx := f.Context()
	first := f.apply(f.ada, buildSource("v", "one"))
	if again := f.apply(f.bob, "\ufeff"+strings.ReplaceAll(buildSource("v", "one"), "\n", "\r\n")); !again.Unchanged || again.Summary != first.Summary {
		f.Errorf("the same text made %+v", again)
	}
	edited := workflowtest.MustLoad(f, buildSource("v", "one"))
	if again := check.Must(f.Apply(ctx, f.bob, repository.Draft{Workflow: edited})); !again.Unchanged {
		f.Errorf("the same value made %+v", again)
	}
	workflowtest.ReplaceParam(&edited.Nodes[1], "one", "two")
	second := check.Must(f.Apply(ctx, f.bob, repository.Draft{Workflow: edited, Base: new(1)}))
	if second.Version != 2 || second.Source != buildSource("v", "two") {
		f.Errorf("the edit made version %d:\n%s", second.Version, second.Source)
	}

	other := repository.New(f.db, f.accounts, workflowtest.Catalog)
	for _, diff := range []string{
		cmp.Diff(first, check.Must(other.Get(ctx, f.ada, "v", 1))),
		cmp.Diff(second, check.Must(other.GetRunnable(ctx, f.ada, "v"))),
		cmp.Diff([]repository.Summary{second.Summary, first.Summary}, check.Must(other.ListVersions(ctx, f.ada, "v"))),
	} {
		if diff != "" {
			f.Error(diff)
		}
	}
	f.assertError(apperror.Invalid, "f.yaml:7: nodes.1.params.server", extractError(f.Apply(ctx, f.ada, repository.Draft{File: "f.yaml", Source: buildSource("v", "[x]")})))
	f.assertError(apperror.Invalid, "name: is required", extractError(f.Apply(ctx, f.ada, repository.Draft{File: "f.yaml", Source: buildSource("", "one")})))
	f.assertError(apperror.NotFound, "no version 3", extractError(f.Get(ctx, f.ada, "v", 3)))

	// Another process's cache entry must not outlive a deletion.
	check.Must(0, f.Delete(ctx, f.ada, "v"))
	f.assertError(apperror.NotFound, "no workflow", extractError(other.GetRunnable(ctx, f.ada, "v")))
	f.assertError(apperror.NotFound, "no workflow", f.Delete(ctx, f.ada, "v"))
	third := f.apply(f.ada, buildSource("v", "three"))
	if diff := cmp.Diff(third, check.Must(other.GetRunnable(ctx, f.ada, "v"))); diff != "" || third.Version != 3 {
		f.Error(third.Version, diff)
	}
	f.assertError(apperror.NotFound, "no version 1", extractError(other.Get(ctx, f.ada, "v", 1)))
}

func testConflicts(f fixture) {
	save := func(a access.Actor, server string, base int) error {
		return extractError(f.Apply(f.Context(), a, repository.Draft{Source: buildSource("shared", server), Base: &base}))
	}
	f.assertError(apperror.Conflict, "no workflow", save(f.ada, "one", 1))
	for base := range 2 {
		results := make([]error, 8)
		var wg sync.WaitGroup
		for i := range results {
			wg.Go(func() { results[i] = save(f.ada, fmt.Sprint("s", base, i), base) })
		}
		wg.Wait()
		conflictCount := 0
		for _, err := range results {
			if errors.Is(err, apperror.Conflict) {
				conflictCount++
			}
		}
		if conflictCount != len(results)-1 {
			f.Errorf("from version %d: %v", base, results)
		}
	}
	f.assertError(apperror.Conflict, "ada saved version 2", save(f.bob, "mine", 1))
	f.assertError(apperror.Conflict, "already a workflow", save(f.bob, "mine", 0))
}

func testTriggers(f fixture) {
	ctx := f.Context()
	first := f.apply(f.ada, buildSource("t", "one"))
	f.assertError(apperror.Forbidden, "open environment", extractError(f.Enable(ctx, f.ada, "t", 0, "development")))
	activation := check.Must(f.Enable(ctx, f.admin, "t", 0, "development"))

	// An edit does not change the enabled version or its user.
	if edit := f.apply(f.bob, buildSource("t", "two")); edit.Enabled.Version != 1 || edit.Enabled.User != access.LocalUser {
		f.Errorf("enabled: %+v", edit.Enabled)
	}
	expected := repository.Binding{Workflow: "t", Version: 1, Definition: first.Workflow, Trigger: first.Workflow.Triggers[1], User: access.LocalUser, Environment: "development", Since: activation.Since}
	if diff := cmp.Diff(expected, check.Must(f.GetBinding(ctx, "t", "nightly"))); diff != "" {
		f.Error(diff)
	}

	check.Must(f.Enable(ctx, f.addUser("carol", "builder"), "t", 0, "production"))
	if bindings := check.Must(f.ListBindings(ctx)); len(bindings) != 2 || bindings[0].Version != 2 || bindings[0].User != "carol" || bindings[0].Environment != "production" {
		f.Errorf("enabled triggers: %+v", bindings)
	}
	check.Must(0, f.accounts.DeleteUser(ctx, f.admin, "carol"))
	f.addUser("carol", "admin")
	f.assertError(apperror.NotFound, "no enabled trigger", extractError(f.GetBinding(ctx, "t", "nightly")))

	f.apply(f.ada, "name: t\nnodes: [{id: a, type: set}]")
	f.assertError(apperror.Invalid, "no webhook or cron trigger", extractError(f.Enable(ctx, f.ada, "t", 0, "")))
}

func testWebhooks(f fixture) {
	ctx := f.Context()
	enable := func(version int) repository.Hook {
		return check.Must(f.Enable(ctx, f.ada, "h", version, "")).Webhooks[0]
	}
	assertRejected := func(name, trigger, secret string) {
		f.Helper()
		f.assertError(apperror.Unauthenticated, "no enabled webhook", extractError(f.AuthenticateWebhook(ctx, name, trigger, secret)))
	}
	f.apply(f.ada, buildSource("h", "one"))
	hook := enable(0)
	if b := check.Must(f.AuthenticateWebhook(ctx, "h", "in box", hook.Secret)); b.User != "ada" || hook.Path != "/hooks/h/in%20box" {
		f.Errorf("%+v at %s", b, hook.Path)
	}
	hashes := check.Must(database.QueryAll(ctx, f.db, database.Value[string], `SELECT hash FROM workflow_webhooks WHERE workflow = 'h'`))
	assertRejected("h", "in box", hashes[0])
	assertRejected("h", "in box", "")
	assertRejected("h", "nightly", hook.Secret)
	assertRejected("absent", "in box", hook.Secret)

	check.Must(0, f.Disable(ctx, f.bob, "h"))
	assertRejected("h", "in box", hook.Secret)
	if again := enable(0); again.Secret != "" {
		f.Error("the secret was replaced")
	}
	check.Must(f.AuthenticateWebhook(ctx, "h", "in box", hook.Secret))

	f.assertError(apperror.Forbidden, "acts as ada", extractError(f.RotateSecret(ctx, f.bob, "h", "in box")))
	f.assertError(apperror.Invalid, "not a webhook", extractError(f.RotateSecret(ctx, f.ada, "h", "nightly")))
	rotated := check.Must(f.RotateSecret(ctx, f.ada, "h", "in box"))
	assertRejected("h", "in box", hook.Secret)
	check.Must(f.AuthenticateWebhook(ctx, "h", "in box", rotated.Secret))

	// A workflow stays in its environment, even while disabled, and a secret is valid for one environment only.
	developmentHook := check.Must(f.Enable(ctx, f.admin, "h", 0, "development")).Webhooks[0]
	for range 2 {
		activation := check.Must(f.Enable(ctx, f.admin, "h", 0, ""))
		check.Equal(f, "environment", activation.Environment, "development")
		check.Must(f.AuthenticateWebhook(ctx, "h", "in box", developmentHook.Secret))
		check.Must(0, f.Disable(ctx, f.admin, "h"))
	}
	f.assertError(apperror.Forbidden, `last enabled in the environment "development"`, extractError(f.Enable(ctx, f.ada, "h", 0, "")))
	productionHook := check.Must(f.Enable(ctx, f.admin, "h", 0, "production")).Webhooks[0]
	assertRejected("h", "in box", developmentHook.Secret)
	check.Must(f.AuthenticateWebhook(ctx, "h", "in box", productionHook.Secret))
	rotated = enable(0)

	// Ada's secret must not start runs as another user.
	otherUserHook := check.Must(f.Enable(ctx, f.admin, "h", 0, "")).Webhooks[0]
	assertRejected("h", "in box", rotated.Secret)
	check.Must(f.AuthenticateWebhook(ctx, "h", "in box", otherUserHook.Secret))
	otherUserHook = check.Must(f.Enable(ctx, f.addUser("dan", "builder"), "h", 0, "production")).Webhooks[0]
	check.Must(0, f.accounts.DeleteUser(ctx, f.admin, "dan"))
	check.Must(f.Enable(ctx, f.addUser("dan", "builder"), "h", 0, ""))
	assertRejected("h", "in box", otherUserHook.Secret)
	rotated = enable(0)

	// Recreating a trigger or a workflow with the same name does not restore its secret.
	f.apply(f.ada, strings.Replace(buildSource("h", "one"), "in box", "other", 1))
	enable(2)
	hook = enable(1)
	assertRejected("h", "in box", rotated.Secret)
	check.Must(0, f.Delete(ctx, f.ada, "h"))
	f.apply(f.ada, buildSource("h", "one"))
	enable(0)
	assertRejected("h", "in box", hook.Secret)
}

func testReferences(f fixture) {
	f.apply(f.ada, buildSource("u", "one"))
	check.Must(f.Enable(f.Context(), f.ada, "u", 0, ""))
	f.apply(f.ada, `name: u
nodes:
  - {id: a, type: agent, tools: [b, c], params: {prompt: hi, model: {provider: openai, name: m, connection: key}}}
  - {id: b, type: mcp-tool, params: {connection: token}}
  - {id: c, type: mcp-gateway, params: {servers: "two\nthree"}}
`)
	f.assertReferences("u", "connection:key connection:token server:one server:three server:two")
	check.Must(0, f.Disable(f.Context(), f.ada, "u"))
	f.assertReferences("u", "connection:key connection:token server:three server:two")
	check.Must(f.Enable(f.Context(), f.addUser("eve", "builder"), "u", 1, ""))
	check.Must(0, f.accounts.DeleteUser(f.Context(), f.admin, "eve"))
	f.assertReferences("u", "connection:key connection:token server:three server:two")
	check.Must(0, f.Delete(f.Context(), f.ada, "u"))
	f.assertReferences("u", "")
}

func testPermissions(f fixture) {
	ctx := f.Context()
	stored := f.apply(f.ada, buildSource("r", "one"))
	f.apply(f.ada, buildSource("another", "one"))
	check.Must(f.db.Exec(ctx, `INSERT INTO servers VALUES ('', '', 'one', '', '', '', '', '')`))
	token := func(n access.NewToken) access.Actor {
		return check.Must(f.accounts.Authenticate(ctx, check.Must(f.accounts.CreateToken(ctx, f.ada, n)).Secret))
	}
	for _, c := range []struct {
		actor    access.Actor
		expected string
	}{
		{access.Actor{}, ""},
		{f.addUser("vic", "viewer"), "get list versions parse check format "},
		{token(access.NewToken{Workflow: "r"}), "run "},
		{token(access.NewToken{Workflow: "another"}), ""},
		{token(access.NewToken{Server: "one"}), ""},
		{f.ada, "get list versions parse check format run apply enable rotate disable delete "},
	} {
		a, got := c.actor, ""
		recordResult := func(operation string, err error) {
			if err == nil {
				got += operation + " "
			} else if !errors.Is(err, apperror.Forbidden) && !errors.Is(err, apperror.Unauthenticated) {
				f.Errorf("%s: %v", operation, err)
			}
		}
		recordResult("get", extractError(f.Get(ctx, a, "r", 0)))
		recordResult("list", extractError(f.List(ctx, a, "", 0)))
		recordResult("versions", extractError(f.ListVersions(ctx, a, "r")))
		recordResult("parse", extractError(f.Parse(ctx, a, stored.Source)))
		recordResult("check", extractError(f.Check(ctx, a, stored.Workflow)))
		recordResult("format", extractError(f.Format(ctx, a, stored.Workflow, "")))
		recordResult("run", extractError(f.GetRunnable(ctx, a, "r")))
		recordResult("apply", extractError(f.Apply(ctx, a, repository.Draft{Source: stored.Source})))
		recordResult("enable", extractError(f.Enable(ctx, a, "r", 0, "")))
		recordResult("rotate", extractError(f.RotateSecret(ctx, a, "r", "in box")))
		recordResult("disable", f.Disable(ctx, a, "r"))
		recordResult("delete", f.Delete(ctx, a, "r"))
		if got != c.expected {
			f.Errorf("%+v is allowed %q, expected %q", a, got, c.expected)
		}
	}
	if remaining := check.Must(f.accounts.Tokens(ctx, f.ada)); len(remaining) != 2 || remaining[0].Workflow != "another" {
		f.Errorf("a deleted workflow's token is among %v", remaining)
	}
	f.assertError(apperror.Invalid, `no workflow "r"`, extractError(f.accounts.CreateToken(ctx, f.ada, access.NewToken{Workflow: "r"})))
}

func TestParse_ReturnsPartialWorkflow(t *testing.T) {
	s := repository.New(nil, nil, workflowtest.Catalog)
	parsed := check.Must(s.Parse(t.Context(), access.Local(), buildSource("p", "one, urll: 5")))
	if checked := check.Must(s.Check(t.Context(), access.Local(), parsed.Workflow)); checked.Error() != `nodes.1.params.urll: unknown key; did you mean "url"?` {
		t.Error(checked)
	}
	if len(parsed.Diagnostics) != 1 || parsed.Diagnostics[0].Line != 7 || string(parsed.Workflow.Nodes[1].Params) != `{"server":"one","urll":5}` {
		t.Errorf("%s: %v", parsed.Workflow.Nodes[1].Params, parsed.Diagnostics)
	}
}

func BenchmarkRunnable(b *testing.B) {
	db := databasetest.SQLite(b)
	s := repository.New(db, access.New(db), workflowtest.Catalog)
	check.Must(s.Apply(b.Context(), access.Local(), repository.Draft{Source: buildSource("w", "one")}))
	for b.Loop() {
		check.Must(s.GetRunnable(b.Context(), access.Local(), "w"))
	}
}
