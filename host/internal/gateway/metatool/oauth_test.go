package metatool_test

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauthtest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

func TestOAuthServer_RefreshesTokens(t *testing.T) {
	r, s, ctx := gatewaytest.New(t), gatewaytest.StartTicketServer(t), t.Context()
	s.MCP.AddResource(&mcp.Resource{URI: "db://queue", Name: "queue"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "seven"}}}, nil
	})
	provider := oauthtest.Start(t, s)
	draft := registry.Draft{Name: "Tickets", URL: s.URL, Auth: &registry.Auth{Type: vault.OAuth}}
	check.Contains(t, check.Must(r.Health.TestDraft(ctx, gatewaytest.Admin, draft)).Cause, "save the server, sign in")
	check.Equal(t, "needs a sign-in", check.Must(r.Registry.AddServer(ctx, gatewaytest.Admin, draft)).NeedsSignIn, true)
	check.Contains(t, r.TestServer("Tickets").Remedy, "sign_in", "connection:Tickets")
	check.Must(r.Vault.FinishSignIn(ctx, check.Must(oauthtest.Consent(check.Must(r.Vault.BeginSignIn(ctx, gatewaytest.Admin, "Tickets", "http://127.0.0.1/callback"))))))

	a := newAgent(t, r, gatewaytest.InProduction, `{}`)
	check.Equal(t, "read", gatewaytest.FormatOutcome(a.readResource("db://queue")), "succeeded")
	provider.Revoke("access")
	check.Equal(t, "read, with a renewed token", gatewaytest.FormatOutcome(a.readResource("db://queue")), "succeeded")
	provider.Revoke("access")
	check.Equal(t, "test, with a renewed token", r.TestServer("Tickets").OK, true)
	check.Equal(t, "refreshes", len(provider.Grants("refresh_token")), 2)

	provider.Revoke("access")
	provider.Revoke("refresh")
	r.TestServer("Tickets")
	d := r.GetServer("Tickets")
	gatewaytest.AssertDeepEqual(t, "signed out", []any{d.Status, d.Code, d.NeedsSignIn}, []any{registry.Failing, node.AuthFailed, true})
	check.Contains(t, d.Remedy, "sign_in", "connection:Tickets")
	check.NotContains(t, gatewaytest.MarshalJSON(d), provider.Secrets()...)
}
