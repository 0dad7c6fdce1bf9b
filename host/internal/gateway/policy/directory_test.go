package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

func TestResolve_ChecksPermissionsBeforeEveryCall(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	permissions := []access.Permission{access.ExecuteTools, access.RunInOpen}
	ops := r.AddUser("ops", permissions...)
	set := check.Must(r.AttachBlock(policy.Caller{User: ops.User, UserID: ops.UserID, Environment: "development"}, gatewaytest.TicketsParams))
	check.Equal(t, "exposed name", set.Tools()[0].ExposedName, "tickets__close")

	role := func(p ...access.Permission) func() {
		return func() {
			check.Must(r.Accounts.SetRole(t.Context(), gatewaytest.Admin, access.Role{Name: "ops", Permissions: p}))
		}
	}
	edit := func(c registry.Change) func() { return func() { r.EditServer("Tickets", c) } }
	protect := func(on bool) func() {
		return func() {
			check.Must(r.Accounts.SetEnvironment(t.Context(), gatewaytest.Admin, access.Environment{Name: "development", Protected: on}))
		}
	}
	for _, c := range []struct {
		name, expected string
		do, undo       func()
	}{
		{"no execute permission", "forbidden", role(access.RunInOpen), role(permissions...)},
		{"no open-environment permission", "forbidden", role(access.ExecuteTools), role(permissions...)},
		{"environment protected", "pending", protect(true), protect(false)},
		{"disabled", "forbidden", edit(registry.Change{Disabled: new(true)}), edit(registry.Change{Disabled: new(false)})},
		{"other roles", "forbidden", edit(registry.Change{Limits: &access.Limits{Roles: []string{"builder"}}}), edit(registry.Change{Limits: &access.Limits{}})},
		{"other environments", "forbidden", edit(registry.Change{Limits: &access.Limits{Environments: []string{"production"}}}), edit(registry.Change{Limits: &access.Limits{}})},
		{"tool not selected", "forbidden", edit(registry.Change{Selection: &registry.Selection{Include: registry.None}}), edit(registry.Change{Selection: &registry.Selection{}})},
		{"moved", "tool_changed", edit(registry.Change{URL: new(s.URL + "/v2")}), edit(registry.Change{URL: &s.URL})},
	} {
		sent := len(s.Calls())
		c.do()
		check.Equal(t, c.name, r.CallForOutcome(set, "close"), c.expected)
		check.Equal(t, c.name+": calls sent", len(s.Calls()), sent)
		c.undo()
		check.Equal(t, c.name+", undone", r.CallForOutcome(set, "close"), "succeeded")
	}
	check.NoError(t, r.Registry.DeleteServer(t.Context(), gatewaytest.Admin, "Tickets"))
	check.Equal(t, "deleted", r.CallForOutcome(set, "search"), "invalid_params")
}

func TestResolve_AppliesServerRulesToDirectURL(t *testing.T) {
	r, s, public := gatewaytest.New(t), gatewaytest.StartTicketServer(t), gatewaytest.StartTicketServer(t)
	without := func(tool string) registry.Selection {
		return registry.Selection{Include: registry.Except, Tools: []string{tool}}
	}
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL, Selection: without("purge")}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	r.AddServer(registry.Settings{Name: "Archive", URL: s.URL + "/archive", Connection: "Tickets", Selection: without("close")})
	r.AddServer(registry.Settings{Name: "Public", URL: public.URL, Selection: without("purge")})

	const byURL = `{"url":%q,"connection":"Tickets"}`
	for _, url := range []string{s.URL, s.URL + "/", s.URL + "?x=1", s.URL + "/../other", strings.Replace(s.URL, "/mcp", "/%6dcp", 1)} {
		gatewaytest.AssertDeepEqual(t, url, gatewaytest.ListToolNames(check.Must(r.AttachBlock(gatewaytest.InProduction, byURL, url)).Tools()), []string{"note", "search"})
	}
	check.Equal(t, "server in history", check.Must(r.AttachBlock(gatewaytest.InProduction, byURL, s.URL)).Frozen().Blocks[0].Server, "Tickets")
	gatewaytest.AssertDeepEqual(t, "by name, its own rules alone", gatewaytest.ListToolNames(check.Must(r.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams)).Tools()), []string{"close", "note", "search"})
	gatewaytest.AssertDeepEqual(t, "no connection", gatewaytest.ListToolNames(check.Must(r.AttachBlock(gatewaytest.InProduction, `{"url":"%s/"}`, public.URL)).Tools()), []string{"close", "note", "search"})

	_, err := r.AttachBlock(gatewaytest.InProduction, `{"server":"Tickets","include":"selected","tools":["purge"]}`)
	check.Contains(t, err, "forbidden", "allow-list")
	r.EditServer("Archive", registry.Change{Disabled: new(true)})
	_, err = r.AttachBlock(gatewaytest.InProduction, byURL, s.URL)
	check.Contains(t, err, "forbidden", `"Archive" is disabled`)
	_, err = r.AttachBlock(gatewaytest.InProduction, `{"url":%q,"connection":"missing"}`, s.URL)
	check.Contains(t, err, "auth_failed", `"missing"`)
	_, err = r.AttachBlock(gatewaytest.InProduction, `{"server":"tickets"}`)
	check.Contains(t, err, "invalid_params", `did you mean "Tickets"`)
}

func TestPrivateAddress_RequiresAdministrator(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	builderID := r.AddUser("builder").UserID
	manager := r.AddUser("manager", access.CreateServers, access.UpdateServers, access.ViewServerDetails)
	builder := policy.Caller{User: "builder", UserID: builderID}
	canAttach := func(params string, args ...any) bool {
		t.Helper()
		_, err := r.AttachBlock(builder, params, args...)
		if err != nil {
			check.Contains(t, err, "forbidden", "private address")
		}
		return err == nil
	}
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	check.Equal(t, "an administrator's server", canAttach(gatewaytest.TicketsParams), true)
	check.Equal(t, "its URL", canAttach(`{"url":%q}`, s.URL), false)

	check.Must(r.Registry.EditServer(t.Context(), manager, "Tickets", registry.Change{URL: &s.URL, Floor: &registry.Floor{Approval: node.Always}}))
	check.Equal(t, "edited, at the same address", canAttach(gatewaytest.TicketsParams), true)
	check.Must(r.Registry.EditServer(t.Context(), manager, "Tickets", registry.Change{URL: new(s.URL + "/other")}))
	r.EditServer("Tickets", registry.Change{Floor: &registry.Floor{}})
	check.Equal(t, "moved by someone else", canAttach(gatewaytest.TicketsParams), false)
	check.Equal(t, "an administrator's test of it", r.TestServer("Tickets").Code, node.Forbidden)
	check.Equal(t, "their draft", check.Must(r.Health.TestDraft(t.Context(), manager, registry.Draft{URL: s.URL})).Code, node.Forbidden)

	check.Must(r.Accounts.AllowOrigin(t.Context(), gatewaytest.Admin, s.URL))
	check.Equal(t, "an allowed origin", canAttach(gatewaytest.TicketsParams) && canAttach(`{"url":%q}`, s.URL) && r.TestServer("Tickets").OK, true)
}

func TestServerScopedToken_AllowsOnlyItsServer(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	r.AddServer(registry.Settings{Name: "Other", URL: s.URL + "/other"})
	builderID := r.AddUser("builder").UserID
	_, err := r.Accounts.CreateToken(t.Context(), gatewaytest.Admin, access.NewToken{User: "builder", Server: "Later"})
	check.Contains(t, err, `no server "Later"`)
	created := check.Must(r.Accounts.CreateToken(t.Context(), gatewaytest.Admin, access.NewToken{User: "builder", Server: "Tickets"}))
	c := policy.Caller{User: "builder", UserID: builderID, Token: created.ID}
	check.Must(r.AttachBlock(c, gatewaytest.TicketsParams))
	for _, params := range []string{`{"server":"Other"}`, fmt.Sprintf(`{"url":%q}`, s.URL)} {
		_, err := r.AttachBlock(c, "%s", params)
		check.Contains(t, err, "forbidden", `only the server "Tickets"`)
	}

	r.EditServer("Tickets", registry.Change{Name: new("Desk")})
	check.Must(r.AttachBlock(c, `{"server":"Desk"}`))
	check.NoError(t, r.Registry.DeleteServer(t.Context(), gatewaytest.Admin, "Desk"))
	r.AddServer(registry.Settings{Name: "Desk", URL: s.URL})
	_, err = r.AttachBlock(c, `{"server":"Desk"}`)
	check.Contains(t, err, "forbidden", "revoked")
}

func TestApproval_IsInvalidatedByCommandChange(t *testing.T) {
	r, ctx, dir := gatewaytest.New(t), t.Context(), t.TempDir()
	settings := gatewaytest.NewStdioSettings("Local", "two words", "--token", gatewaytest.Token)
	settings.Command.Dir, settings.Floor.Approval = dir, node.Always
	variables := map[string]string{"REGION": "eu"}
	moved := *settings.Command
	moved.Dir = t.TempDir()
	for _, c := range []struct {
		name, expected string
		change         registry.Change
	}{
		{"the same again", "succeeded", registry.Change{Command: settings.Command, Variables: variables}},
		{"arguments", "tool_changed", registry.Change{Command: &registry.Command{Path: moved.Path, Args: []string{gatewaytest.StdioFlag, "two", "words", "--token", gatewaytest.Token}, Dir: dir}}},
		{"directory", "tool_changed", registry.Change{Command: &moved}},
		{"variables", "tool_changed", registry.Change{Variables: map[string]string{"REGION": "us"}}},
	} {
		check.Must(r.Registry.AddServer(ctx, gatewaytest.Admin, registry.Draft{Settings: settings, Variables: variables}))
		set := check.Must(r.AttachBlock(gatewaytest.InProduction, `{"server":"Local"}`))
		asked := check.Must(set.Check(ctx, host.Call{Tool: "local__pid"}))
		check.Contains(t, asked.Address, moved.Path+"#")
		check.NotContains(t, asked.Address, "two words", dir)
		r.EditServer("Local", c.change)
		check.Equal(t, c.name, gatewaytest.FormatOutcome(check.Must(set.Execute(ctx, asked, host.Decision{Approved: true}))), c.expected)
		check.NoError(t, r.Registry.DeleteServer(ctx, gatewaytest.Admin, "Local"))
	}
}

// BenchmarkAuthorization measures step 3 of the guard on a pinned server with an allow-list.
func BenchmarkAuthorization(b *testing.B) {
	for _, n := range []int{10, 1000} {
		b.Run(fmt.Sprint(n, " tools"), func(b *testing.B) {
			r, s := gatewaytest.NewWithDB(b, databasetest.SQLite(b)), mcptest.Start(b)
			selection := registry.Selection{Include: registry.Selected}
			for i := range n {
				selection.Tools = append(selection.Tools, fmt.Sprint("tool", i))
				s.SetTools(mcptest.Tool{Name: selection.Tools[i]})
			}
			r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL, Selection: selection}, gatewaytest.NewBearerAuth(gatewaytest.Token))
			tools := []node.Tool{check.Must(r.Pins.PinTools(b.Context(), gatewaytest.Admin, "Tickets", policy.Review{})).Tools[n/2].Tool}
			directory := r.Policy.NewDirectory(policy.Caller{User: "builder", UserID: r.AddUser("builder").UserID})
			for b.Loop() {
				grant := check.Must(directory.Resolve(b.Context(), host.Target{Server: "Tickets"}))
				if refusal := check.Must(grant.Review(b.Context(), tools))[0].Refusal; refusal != nil {
					b.Fatal(refusal)
				}
			}
		})
	}
}
