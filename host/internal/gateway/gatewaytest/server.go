package gatewaytest

import (
	"net/http"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

const (
	// Token is a secret that must not appear in any output.
	Token = "token-0123456789"
	// ExampleURL is for a server that a test never connects to.
	ExampleURL = "https://mcp.example.com/mcp"
	// TicketsParams are the params of an mcp-tool block on the server "Tickets".
	TicketsParams = `{"server":"Tickets"}`
)

// StartTicketServer starts a server with a read, a write, a tool that deletes and one with no hint.
func StartTicketServer(t testing.TB) *mcptest.Server {
	return mcptest.Start(t,
		mcptest.Tool{Name: "search", Description: "Finds tickets.", ReadOnly: true},
		mcptest.Tool{Name: "close", Writes: true, Schema: `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`},
		mcptest.Tool{Name: "purge", Writes: true},
		mcptest.Tool{Name: "note"},
	)
}

// RequireHeaders makes s return 401 to requests without headers, given as name and value pairs.
func RequireHeaders(s *mcptest.Server, headers ...string) {
	s.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		for i := 0; i < len(headers); i += 2 {
			if r.Header.Get(headers[i]) != headers[i+1] {
				http.Error(w, "who are you?", http.StatusUnauthorized)
				return false
			}
		}
		return true
	})
}

// NewBearerAuth returns the authentication with the bearer token secret.
func NewBearerAuth(secret string) *registry.Auth {
	return &registry.Auth{Type: vault.Bearer, Secret: vault.Secret{Token: secret}}
}
