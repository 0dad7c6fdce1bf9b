// Package metatool implements the mcp-gateway sub-block, whose five tools let an agent list the registered servers,
// discover their tools, call them and read their resources.
package metatool

import (
	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/gateway/health"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
)

// Provider gives agents the tools of their mcp-gateway blocks.
type Provider struct {
	servers    *registry.Registry
	authorizer *policy.Authorizer
	health     *health.Store
	plugins    *host.Host
}

// NewProvider returns a provider of tools that reach servers.
func NewProvider(servers *registry.Registry, authorizer *policy.Authorizer, healthStore *health.Store, plugins *host.Host) *Provider {
	return &Provider{servers: servers, authorizer: authorizer, health: healthStore, plugins: plugins}
}
