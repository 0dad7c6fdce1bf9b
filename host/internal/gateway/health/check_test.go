package health_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestConnectionTest_ReportsCauseWithoutSecrets(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	s.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		return r.Method != http.MethodGet
	})
	check.Equal(t, "a server that refuses GET", r.TestServer("Tickets").OK, true)

	gatewaytest.RequireHeaders(s, "Authorization", "Bearer "+gatewaytest.Token)
	check.Contains(t, r.TestServer("Tickets").Message, "Could not connect: ", "has no connection")

	r.EditServer("Tickets", registry.Change{Auth: gatewaytest.NewBearerAuth(gatewaytest.Token)})
	check.Equal(t, "once edited", r.GetServer("Tickets").Health, registry.Health{Status: registry.Active})
	s.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, "no such key: "+r.Header.Get("Authorization"), http.StatusBadRequest)
		return false
	})
	report := r.TestServer("Tickets")
	check.Equal(t, "ok", report.OK, false)
	check.NotContains(t, gatewaytest.MarshalJSON(report)+gatewaytest.MarshalJSON(r.GetServer("Tickets")), gatewaytest.Token)
}

func TestConnectionTest_SupportsSSE(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	legacy := httptest.NewServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return s.MCP }, nil))
	t.Cleanup(legacy.Close)
	r.AddServer(registry.Settings{Name: "Tickets", URL: legacy.URL})
	check.Equal(t, "as http", r.TestServer("Tickets").OK, false)
	r.EditServer("Tickets", registry.Change{Transport: new("sse")})
	check.Equal(t, "as sse", r.TestServer("Tickets").Caption, "4 of 4 tools offered")
}

func TestHealthCheck_DiscardsResultForStaleURL(t *testing.T) {
	r, old, moved := gatewaytest.New(t), gatewaytest.StartTicketServer(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: old.URL})
	old.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		r.EditServer("Tickets", registry.Change{URL: &moved.URL})
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	check.Equal(t, "ok", r.TestServer("Tickets").OK, false)
	check.Equal(t, "health", r.GetServer("Tickets").Health, registry.Health{Status: registry.Active})
}

func TestTestDraft_DoesNotStoreSecret(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	s.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
		gatewaytest.AssertDeepEqual(t, "connections during the test", r.ListConnectionNames(), nil)
		return true
	})
	draft := registry.Draft{URL: s.URL, Auth: gatewaytest.NewBearerAuth(gatewaytest.Token)}
	check.Equal(t, "connected", check.Must(r.Health.TestDraft(t.Context(), gatewaytest.Admin, draft)).OK, true)
	draft.Auth = &registry.Auth{Type: vault.OAuth}
	check.Contains(t, check.Must(r.Health.TestDraft(t.Context(), gatewaytest.Admin, draft)).Cause, "needs a sign-in first")
}

func TestTestDraft_ReportsStartupFailureCause(t *testing.T) {
	r := gatewaytest.New(t)
	missingDirectory := gatewaytest.NewStdioSettings("Local")
	missingDirectory.Command.Dir = filepath.Join(t.TempDir(), "gone")
	for expected, d := range map[string]registry.Draft{
		"PATH":                         {Settings: registry.Settings{Command: &registry.Command{Path: "no-such-program"}}},
		"working directory":            {Settings: missingDirectory},
		"the key [secret] has expired": {Settings: gatewaytest.NewStdioSettings("Local"), Variables: map[string]string{"BROKEN_WHILE": t.TempDir(), "KEY": gatewaytest.Token}},
	} {
		check.Contains(t, check.Must(r.Health.TestDraft(t.Context(), gatewaytest.Admin, d)).Message, "Could not connect: ", expected)
	}
}
