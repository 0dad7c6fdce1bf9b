// Package registry stores the registered MCP servers: their settings, secrets, rules and last known tools. It validates
// drafts and changes, imports other clients' configuration, and builds the views that the CLI and the API show. It
// writes the tables servers and deleted_servers, and never connects to a server.
package registry

import (
	"errors"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// ToolBlockType is the type of the block that connects to registered servers.
const ToolBlockType = "mcp-tool"

// Registry stores the registered servers. Any number of processes may share its database; a change made by one applies
// to all from the next call.
type Registry struct {
	db       *database.DB
	accounts *access.Service
	secrets  *vault.Vault
	plugins  *host.Host
	health   HealthStore

	sandboxMechanism node.SandboxMechanism

	// records caches the last loaded revision of each server, by id.
	records *lru.Cache[string, *Record]
}

// New returns the registry in db. It reads nothing until it is used.
func New(db *database.DB, accounts *access.Service, secrets *vault.Vault, plugins *host.Host, health HealthStore) *Registry {
	records, _ := lru.New[string, *Record](4096)
	return &Registry{db: db, accounts: accounts, secrets: secrets, plugins: plugins, health: health, records: records}
}

// ToNodeError converts an apperror to a [node.Error] with code, which the guard returns to the caller. Other errors
// are returned unchanged.
func ToNodeError(code node.Code, err error) error {
	if _, isNodeError := errors.AsType[*node.Error](err); isNodeError || apperror.KindOf(err) == "" {
		return err
	}
	converted := node.Errorf(code, "%s", err).WithRemedy(schema.RemedyOf(err))
	converted.Transient = vault.IsLocked(err)
	return converted
}
