package registry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestImport_StoresSecretsInVault(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	withUser := strings.Replace(s.URL, "//", "//desk:"+gatewaytest.Token+"@", 1)
	const basic = "Basic ZGVzazp0b2tlbi0wMTIzNDU2Nzg5"
	for i, c := range []struct {
		url, headers    string
		auth            vault.Type
		public          string
		requiredHeaders []string
	}{
		{s.URL, `{"X-MCP-Toolsets":"repos,issues","Content-Type":"application/json"}`, registry.NoAuth, `{"X-MCP-Toolsets":"repos,issues"}`, []string{"X-Mcp-Toolsets", "repos,issues"}},
		{s.URL, `{"authorization":"Bearer ` + gatewaytest.Token + `","X-Site":"north"}`, vault.Bearer, `{"X-Site":"north"}`, []string{"Authorization", "Bearer " + gatewaytest.Token, "X-Site", "north"}},
		{s.URL, `{"X-Anything":"` + gatewaytest.Token + `"}`, vault.APIKey, `null`, []string{"X-Anything", gatewaytest.Token}},
		{s.URL + "?region=eu&apiKey=" + gatewaytest.Token, `{}`, vault.APIKey, `null`, nil},
		{withUser, `{}`, vault.Basic, `null`, []string{"Authorization", basic}},
		{withUser, `{"X-Key":"abc"}`, vault.APIKey, `null`, []string{"Authorization", basic, "X-Key", "abc"}},
	} {
		name := fmt.Sprint("Server ", i)
		d := check.Must(r.Registry.ImportSnippet(t.Context(), gatewaytest.Admin, registry.Snippet{Text: fmt.Sprintf(`{"url":%q,"headers":%s}`, c.url, c.headers), Name: name}))[0]
		gatewaytest.AssertDeepEqual(t, name, []any{d.Auth, gatewaytest.MarshalJSON(d.Settings.Headers), s.ListRequestCount()}, []any{c.auth, c.public, i})
		gatewaytest.RequireHeaders(s, c.requiredHeaders...)
		check.Equal(t, name, r.TestServer(name).Message, "Connected. 4 tools available.")
		check.NotContains(t, gatewaytest.MarshalJSON(d), gatewaytest.Token)
	}
	check.Equal(t, "address", r.GetServer("Server 3").Address, s.URL+"?region=eu")

	d := check.Must(r.Registry.ImportSnippet(t.Context(), gatewaytest.Admin, registry.Snippet{Text: `{"url":"https://mcp.example.com/s/` + randomKey + `/mcp"}`, Name: "Keyed"}))[0]
	check.Equal(t, "a key in the path", d.Address, "https://mcp.example.com/s/***/mcp")
	_, err := r.Registry.ImportSnippet(t.Context(), gatewaytest.Admin, registry.Snippet{Text: `{"url":"https://mcp.example.com/${TOKEN}/mcp"}`, Values: map[string]string{"TOKEN": gatewaytest.Token}})
	check.Contains(t, err, "secret in its path")
	check.Must(r.Registry.ImportSnippet(t.Context(), gatewaytest.Admin, registry.Snippet{Text: `{"url":"https://example.com/my-team-2026-knowledge-base/550e8400-e29b-41d4-a716-446655440000"}`}))
	if strings.Contains(readDataDirectory(r), gatewaytest.Token) {
		t.Error("the data directory contains the secret in plaintext")
	}
}

func TestImport_HandlesMultipleServers(t *testing.T) {
	r, ctx := gatewaytest.New(t), t.Context()
	const text = `{"mcpServers": {
		"stock": {"command": "stock-mcp", "args": ["--ro"], "env": {"KEY": "${input:k}"}, "disabled": true, "excludeTools": ["purge"]},
		"wiki":  {"type": "sse", "url": "https://wiki.example.com/sse", "headers": {"X-Key": "${input:k}"},
		          "includeTools": ["read", "edit"], "excludeTools": ["edit"]}, // a comment
	}}`
	values := map[string]string{"k": gatewaytest.Token}
	_, err := r.Registry.ImportSnippet(ctx, gatewaytest.Admin, registry.Snippet{Text: text})
	gatewaytest.AssertErrorKind(t, err, apperror.Invalid, `"stock" "wiki"`)
	_, err = r.Registry.ImportSnippet(ctx, gatewaytest.Admin, registry.Snippet{Text: text, All: true})
	check.Contains(t, err, `stock: env.KEY: needs a value for the placeholder "k"`)
	_, err = r.Registry.ImportSnippet(ctx, gatewaytest.Admin, registry.Snippet{Text: text, All: true, Values: map[string]string{"k": gatewaytest.Token, gatewaytest.Token: ""}})
	check.Contains(t, err, "not a placeholder")
	check.NotContains(t, err, gatewaytest.Token)

	asked := check.Must(r.Registry.PreviewSnippet(ctx, gatewaytest.Admin, registry.Snippet{Text: text, All: true, Values: map[string]string{"wiki/k": gatewaytest.Token}}))
	gatewaytest.AssertDeepEqual(t, "unfilled placeholders", []any{asked[0].Placeholders[0].Name, asked[0].Draft, len(asked[1].Placeholders)}, []any{"k", registry.Draft{Name: "stock"}, 0})
	gatewaytest.AssertDeepEqual(t, "a form's secret", asked[1].Draft.Auth.Secret.Headers, map[string]string{"X-Key": gatewaytest.Token})

	r.AddServer(registry.Settings{Name: "Wiki", URL: gatewaytest.ExampleURL})
	_, err = r.Registry.ImportSnippet(ctx, gatewaytest.Admin, registry.Snippet{Text: text, All: true, Values: values})
	gatewaytest.AssertErrorKind(t, err, apperror.Conflict, "wiki: ")
	check.Equal(t, "servers after a failed import", len(check.Must(r.Registry.ListServers(ctx, gatewaytest.Admin))), 1)

	stock := check.Must(r.Registry.ImportSnippet(ctx, gatewaytest.Admin, registry.Snippet{Text: text, Server: "stock", Values: values}))[0]
	gatewaytest.AssertDeepEqual(t, "stock", stock.Settings, registry.Settings{
		Name: "stock", Command: &registry.Command{Path: "stock-mcp", Args: []string{"--ro"}}, Disabled: true,
		Selection: registry.Selection{Include: registry.Except, Tools: []string{"purge"}},
	})
	wiki := check.Must(r.Registry.ImportSnippet(ctx, gatewaytest.Admin, registry.Snippet{Text: text, Server: "wiki", Name: "Handbook", Values: values}))[0]
	gatewaytest.AssertDeepEqual(t, "wiki", wiki.Settings, registry.Settings{
		Name: "Handbook", URL: "https://wiki.example.com/sse", Transport: "sse", Connection: "Handbook",
		Selection: registry.Selection{Include: registry.Selected, Tools: []string{"read"}},
	})
}
