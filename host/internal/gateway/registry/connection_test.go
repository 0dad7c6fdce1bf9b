package registry_test

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

func TestAdd_SupportsEachAuthType(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	provider := mcptest.Start(t)
	provider.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"access_token":"issued-` + gatewaytest.Token + `","token_type":"Bearer","expires_in":3600}`))
		return false
	})
	for _, c := range []struct {
		auth          registry.Auth
		header, value string
	}{
		{registry.Auth{Type: registry.NoAuth}, "Authorization", ""},
		{*gatewaytest.NewBearerAuth(gatewaytest.Token), "Authorization", "Bearer " + gatewaytest.Token},
		{registry.Auth{Type: vault.APIKey, Secret: vault.Secret{Headers: map[string]string{"X-Api-Key": gatewaytest.Token}}}, "X-Api-Key", gatewaytest.Token},
		{registry.Auth{Type: vault.Basic, Secret: vault.Secret{User: "desk", Password: gatewaytest.Token}}, "Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("desk:"+gatewaytest.Token))},
		{registry.Auth{Type: vault.OAuth, Secret: vault.Secret{ClientSecret: gatewaytest.Token}, OAuth: &oauth.Settings{Grant: oauth.ClientCredentials, TokenURL: provider.URL, ClientID: "desk"}}, "Authorization", "Bearer issued-" + gatewaytest.Token},
	} {
		name, before := string(c.auth.Type), r.ListConnectionNames()
		gatewaytest.RequireHeaders(s, c.header, c.value, "X-Site", "north")
		draft := registry.Draft{Name: name, URL: s.URL, Headers: map[string]string{"X-Site": "north"}, Auth: &c.auth}
		check.Equal(t, name+", unsaved", check.Must(r.Health.TestDraft(t.Context(), gatewaytest.Admin, draft)).Message, "Connected. 4 tools available.")
		gatewaytest.AssertDeepEqual(t, name+": connections after a test", r.ListConnectionNames(), before)

		d := check.Must(r.Registry.AddServer(t.Context(), gatewaytest.Admin, draft))
		check.Equal(t, "auth", d.Auth, c.auth.Type)
		check.NotContains(t, gatewaytest.MarshalJSON(d), gatewaytest.Token)
		check.Equal(t, name+", saved", r.TestServer(name).OK, true)
		set := check.Must(r.AttachBlock(gatewaytest.InProduction, `{"server":%q}`, name))
		check.Equal(t, name+", called", r.CallForOutcome(set, "search"), "succeeded")
		set.Close()
		check.Equal(t, name+": sessions left open", s.SessionCount(), 0)
	}
}

func TestEdit_ReplacesAuthentication(t *testing.T) {
	r, s, moved, ctx := gatewaytest.New(t), gatewaytest.StartTicketServer(t), gatewaytest.StartTicketServer(t), t.Context()
	gatewaytest.RequireHeaders(s, "Authorization", "Bearer "+gatewaytest.Token)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	limits := access.Limits{Environments: []string{"production"}}
	check.Must(r.Vault.Update(ctx, gatewaytest.Admin, "Tickets", vault.Change{Limits: &limits}))

	wrong := check.Must(r.Health.TestChange(ctx, gatewaytest.Admin, "Tickets", registry.Change{Auth: gatewaytest.NewBearerAuth("wrong-" + gatewaytest.Token)}))
	check.Equal(t, "a wrong secret, unsaved", wrong.Code, node.AuthFailed)
	check.Equal(t, "a secret of the same type", check.Must(r.Health.TestChange(ctx, gatewaytest.Admin, "Tickets", registry.Change{Auth: &registry.Auth{Secret: vault.Secret{Token: gatewaytest.Token}}})).OK, true)
	check.Equal(t, "an untouched secret", check.Must(r.Health.TestChange(ctx, gatewaytest.Admin, "Tickets", registry.Change{URL: new(s.URL + "/v2")})).OK, true)
	check.Equal(t, "nothing recorded", r.GetServer("Tickets").Health, registry.Health{Status: registry.Active})

	_, err := r.Registry.EditServer(ctx, gatewaytest.Admin, "Tickets", registry.Change{URL: &moved.URL})
	check.Contains(t, err, "connection", "give the secret again")
	gatewaytest.RequireHeaders(moved, "X-Key", gatewaytest.Token)
	r.EditServer("Tickets", registry.Change{URL: &moved.URL, Auth: &registry.Auth{Type: vault.APIKey, Secret: vault.Secret{Headers: map[string]string{"X-Key": gatewaytest.Token}}}})
	check.Equal(t, "moved", r.TestServer("Tickets").OK, true)
	gatewaytest.AssertDeepEqual(t, "connections", r.ListConnectionNames(), []string{"Tickets"})
	gatewaytest.AssertDeepEqual(t, "the connection's limits", check.Must(r.Vault.Get(ctx, gatewaytest.Admin, "Tickets")).Limits, limits)

	_, err = r.Registry.EditServer(ctx, gatewaytest.Admin, "Tickets", registry.Change{Auth: gatewaytest.NewBearerAuth("")})
	check.Contains(t, err, "auth.secret.token")
	r.AddServer(registry.Settings{Name: "Second", URL: moved.URL, Connection: "Tickets"})
	_, err = r.Registry.EditServer(ctx, gatewaytest.Admin, "Tickets", registry.Change{Name: new("Second"), Auth: &registry.Auth{Secret: vault.Secret{Headers: map[string]string{"X-Key": "other"}}}})
	gatewaytest.AssertErrorKind(t, err, apperror.Conflict)
	check.Equal(t, "after refused edits", r.TestServer("Tickets").OK, true)

	check.Equal(t, "none", r.EditServer("Tickets", registry.Change{Auth: &registry.Auth{Type: registry.NoAuth}}).Auth, registry.NoAuth)
	check.Equal(t, "a connection in use is kept", r.TestServer("Second").OK, true)
	check.Equal(t, "a name that is free", r.EditServer("Tickets", registry.Change{Auth: gatewaytest.NewBearerAuth(gatewaytest.Token)}).Settings.Connection, "Tickets-2")
}

func TestAdd_SharingConnectionRequiresUpdatePermission(t *testing.T) {
	r, ctx := gatewaytest.New(t), t.Context()
	r.AddServer(registry.Settings{Name: "Tickets", URL: gatewaytest.ExampleURL}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	duplicate := registry.Draft{Name: "Twin", URL: gatewaytest.ExampleURL, Connection: "Tickets"}
	_, err := r.Registry.AddServer(ctx, r.AddUser("creator", access.CreateServers), duplicate)
	gatewaytest.AssertErrorKind(t, err, apperror.Forbidden, `"Tickets" uses the connection`, "servers.update")

	manager := r.AddUser("manager", access.CreateServers, access.UpdateServers)
	r.EditServer("Tickets", registry.Change{Limits: &access.Limits{Roles: []string{"builder"}}})
	_, err = r.Registry.AddServer(ctx, manager, duplicate)
	gatewaytest.AssertErrorKind(t, err, apperror.Forbidden, "only with the role builder")
	r.EditServer("Tickets", registry.Change{Limits: &access.Limits{}})
	check.Must(r.Registry.AddServer(ctx, manager, duplicate))

	_, err = r.Vault.Credential(ctx, gatewaytest.Admin, "production", "Tickets", gatewaytest.ExampleURL)
	check.Contains(t, err, "forbidden", "restricted to tool calls")
}
