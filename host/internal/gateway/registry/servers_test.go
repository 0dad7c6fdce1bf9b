package registry_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestRegistry_SupportsServerLifecycle(t *testing.T) {
	t.Parallel()
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		r, s, ctx := gatewaytest.NewWithDB(t, db), gatewaytest.StartTicketServer(t), t.Context()
		gatewaytest.RequireHeaders(s, "Authorization", "Bearer "+gatewaytest.Token)
		d := r.AddServer(registry.Settings{Name: " Jira Cloud ", URL: s.URL}, gatewaytest.NewBearerAuth(gatewaytest.Token))
		check.Equal(t, "added", d.Summary, registry.Summary{
			ID: check.Must(r.Registry.GetRecord(ctx, "Jira Cloud")).ID, Name: "Jira Cloud", Prefix: "jira_cloud", Transport: "http", Address: s.URL, Status: registry.Active,
		})
		check.Contains(t, d.Caption, "Test the connection")
		check.Equal(t, "listings on adding", s.ListRequestCount(), 0)
		check.Equal(t, "test", r.TestServer("Jira Cloud").Message, "Connected. 4 tools available.")

		d = r.EditServer("Jira Cloud", registry.Change{Selection: &registry.Selection{Include: registry.Except, Tools: []string{"purge"}}})
		check.Equal(t, "caption", d.Caption, "3 of 4 tools offered")
		purge, search := d.Tools[2], d.Tools[3]
		gatewaytest.AssertDeepEqual(t, "flags", []bool{purge.CanDelete, purge.Blocked, search.CanDelete, search.Blocked, d.LastKnown}, []bool{true, true, false, false, false})
		check.Contains(t, string(d.Tools[0].InputSchema), `"required":["id"]`)
		check.NotContains(t, gatewaytest.MarshalJSON(d), gatewaytest.Token, "null")

		// Another process sees each change at once.
		other := gatewaytest.NewWithDB(t, db)
		set := check.Must(other.AttachBlock(gatewaytest.InProduction, `{"url":%q,"connection":"Jira Cloud"}`, s.URL))
		d = check.Must(r.Registry.SetEnabled(ctx, gatewaytest.Admin, "Jira Cloud", false))
		gatewaytest.AssertDeepEqual(t, "disabled", []any{d.Status, d.LastKnown, other.CallForOutcome(set, "search"), r.TestServer("Jira Cloud").OK}, []any{registry.Inactive, true, "forbidden", true})
		check.Must(r.Registry.SetEnabled(ctx, gatewaytest.Admin, "Jira Cloud", true))

		gatewaytest.RequireHeaders(s, "Authorization", "Bearer new-"+gatewaytest.Token)
		r.EditServer("Jira Cloud", registry.Change{Auth: &registry.Auth{Secret: vault.Secret{Token: "new-" + gatewaytest.Token}}})
		check.Equal(t, "an active run continues with a new secret", other.CallForOutcome(set, "search"), "succeeded")
		r.StartMonitor()
		proctest.WaitUntil(t, "it is checked", func() bool {
			return !check.Must(other.Registry.ListServers(ctx, gatewaytest.Admin))[0].Connected.IsZero()
		})

		r.ExecSQL(`INSERT INTO workflows (name, latest, issued) VALUES ('triage', 1, 1), ('digest', 1, 1)`)
		r.ExecSQL(`INSERT INTO workflow_versions SELECT name, 1, '', '', 0, '', '' FROM workflows`)
		r.ExecSQL(`INSERT INTO workflow_references VALUES ('server', 'Jira Cloud', 'triage', 1), ('server', 'Jira Cloud', 'digest', 1)`)
		gatewaytest.AssertErrorKind(t, r.Registry.DeleteServer(ctx, gatewaytest.Admin, "Jira Cloud"), apperror.Conflict, `"digest", "triage"`)
		_, err := r.Registry.EditServer(ctx, gatewaytest.Admin, "Jira Cloud", registry.Change{Name: new("Jira")})
		gatewaytest.AssertErrorKind(t, err, apperror.Conflict, "renamed", `"triage"`)
		r.ExecSQL(`DELETE FROM workflow_versions`)
		check.Equal(t, "renamed", r.EditServer("Jira Cloud", registry.Change{Name: new("Jira")}).Caption, "3 of 4 tools offered")
		check.NoError(t, r.Registry.DeleteServer(ctx, gatewaytest.Admin, "Jira"))
		check.Equal(t, "remaining", len(check.Must(r.Registry.ListServers(ctx, gatewaytest.Admin)))+len(r.ListConnectionNames()), 0)
		gatewaytest.AssertErrorKind(t, r.Registry.DeleteServer(ctx, gatewaytest.Admin, "Jira"), apperror.NotFound)

		errs := make([]error, 4)
		var wg sync.WaitGroup
		for i, name := range []string{"Depot A", "depot-a", "Dépôt A", "Depot A"} {
			wg.Go(func() {
				_, errs[i] = r.Registry.AddServer(ctx, gatewaytest.Admin, registry.Draft{Name: name, URL: s.URL})
			})
		}
		wg.Wait()
		check.Equal(t, "successful adds with one prefix", len(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, apperror.Conflict) })), 1)
		check.Equal(t, "servers", len(check.Must(r.Registry.ListServers(ctx, gatewaytest.Admin))), 1)
	})
}

func TestAdd_RejectsInvalidDraftAtomically(t *testing.T) {
	r := gatewaytest.New(t)
	r.AddServer(registry.Settings{Name: "Depot A", URL: gatewaytest.ExampleURL})
	type S = registry.Settings
	npx := &registry.Command{Path: "npx"}
	for expected, d := range map[string]registry.Draft{
		"name: must be":                       {Settings: S{Name: "a\nb", URL: gatewaytest.ExampleURL}},
		"prefix depot_a":                      {Settings: S{Name: "depot-a", URL: gatewaytest.ExampleURL}, Auth: gatewaytest.NewBearerAuth(gatewaytest.Token)},
		"already a server":                    {Settings: S{Name: "Depot A", URL: gatewaytest.ExampleURL}},
		"either a url":                        {Settings: S{Name: "x"}},
		"or a command":                        {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Command: npx}},
		"url: must":                           {Settings: S{Name: "x", URL: "mcp.example.com"}},
		"transport":                           {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Transport: "ws"}},
		"url: contains a user name":           {Settings: S{Name: "x", URL: "https://me:" + gatewaytest.Token + "@mcp.example.com"}},
		"url: contains a credential":          {Settings: S{Name: "x", URL: gatewaytest.ExampleURL + "?api_key=" + gatewaytest.Token}},
		"is a credential":                     {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Headers: map[string]string{"Authorization": "Bearer " + gatewaytest.Token}}},
		"looks like a secret":                 {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Headers: map[string]string{"X-Site-Key": gatewaytest.Token}}},
		`no connection "gone"`:                {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Connection: "gone"}},
		"auth.type":                           {Settings: S{Name: "x", URL: gatewaytest.ExampleURL}, Auth: &registry.Auth{Type: "digest"}},
		"would be ignored":                    {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Selection: registry.Selection{Tools: []string{"search"}}}},
		"selection.include":                   {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Selection: registry.Selection{Include: "some"}}},
		"floor.approval":                      {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Floor: registry.Floor{Approval: "allways"}}},
		`no environment "prod"`:               {Settings: S{Name: "x", URL: gatewaytest.ExampleURL, Limits: access.Limits{Environments: []string{"prod"}}}},
		"are for a local server":              {Settings: S{Name: "x", URL: gatewaytest.ExampleURL}, Variables: map[string]string{"A": gatewaytest.Token}},
		"secrets as variables":                {Settings: S{Name: "x", Command: npx}, Auth: gatewaytest.NewBearerAuth(gatewaytest.Token)},
		"without its value":                   {Settings: S{Name: "x", Command: npx}, Variables: map[string]string{"A=" + gatewaytest.Token: ""}},
		"without a shell":                     {Settings: S{Name: "x", Command: &registry.Command{Path: "npx -y server"}}},
		"there are github, brave-search":      {Settings: S{Preset: "gitlab"}},
		"auth.secret.token":                   {Settings: S{Preset: "github"}},
		"variables.BRAVE_API_KEY: is require": {Settings: S{Preset: "brave-search"}},
		"auth.oauth.clientId":                 {Settings: S{Preset: "slack"}},
	} {
		_, err := r.Registry.AddServer(t.Context(), gatewaytest.Admin, d)
		check.Contains(t, err, expected)
		check.NotContains(t, err, gatewaytest.Token)
		if apperror.KindOf(err) == "" {
			t.Errorf("%s: got %v, expected an apperror kind", expected, err)
		}
	}
	check.Equal(t, "servers and connections", len(check.Must(r.Registry.ListServers(t.Context(), gatewaytest.Admin)))+len(r.ListConnectionNames()), 1)
}

func TestPresets_RequireOnlyCredentials(t *testing.T) {
	r := gatewaytest.New(t)
	for _, p := range registry.ListPresets() {
		d := registry.Draft{Preset: p.ID, Variables: map[string]string{}}
		for _, name := range p.Variables {
			d.Variables[name] = gatewaytest.Token
		}
		if p.Auth == vault.Bearer {
			d.Auth = &registry.Auth{Secret: vault.Secret{Token: gatewaytest.Token}}
		} else if p.OwnClient {
			d.Auth = &registry.Auth{Secret: vault.Secret{ClientSecret: gatewaytest.Token}, OAuth: &oauth.Settings{ClientID: "1.2"}}
		}
		added := check.Must(r.Registry.AddServer(t.Context(), gatewaytest.Admin, d))
		gatewaytest.AssertDeepEqual(t, p.ID, []any{added.Name, added.Auth, added.NeedsSignIn}, []any{p.Label, p.Auth, p.Auth == vault.OAuth})
	}
	check.Equal(t, "GitHub's address", r.GetServer("GitHub").Address, "https://api.githubcopilot.com/mcp/")
}
