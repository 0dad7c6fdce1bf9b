// Package gateway constructs the parts of the MCP gateway. From the lowest layer to the highest, they are [registry],
// [health], [policy] and [metatool].
package gateway

import (
	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/health"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
)

// Gateway groups the parts that share one set of registered servers.
type Gateway struct {
	Registry  *registry.Registry
	Health    *health.Monitor
	Policy    *policy.Authorizer
	Pins      *policy.Pins
	MetaTools *metatool.Provider
}

// New returns the gateway in db. It reads nothing until it is used.
func New(db *database.DB, accounts *access.Service, secrets *vault.Vault, plugins *host.Host) *Gateway {
	healthStore := health.NewStore(db)
	servers := registry.New(db, accounts, secrets, plugins, healthStore)
	monitor := health.NewMonitor(servers, healthStore, plugins)
	authorizer := policy.NewAuthorizer(db, accounts, servers)
	return &Gateway{
		Registry:  servers,
		Health:    monitor,
		Policy:    authorizer,
		Pins:      policy.NewPins(servers, monitor),
		MetaTools: metatool.NewProvider(servers, authorizer, healthStore, plugins),
	}
}
