package app

import (
	"context"
	"encoding/json"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/nodetype/agent"
	"github.com/mcpblock/mcpblock/node"
)

// NewNodeTypes returns the built-in node types, extraTypes and the blocks of plugins.
func NewNodeTypes(plugins *host.Host, extraTypes ...nodetype.Type) *nodetype.Registry {
	builtinTypes := []nodetype.Type{agent.Type, nodetype.MCPCall, nodetype.If, nodetype.Set}
	return nodetype.NewRegistry(blockCatalog{plugins}, append(builtinTypes, extraTypes...)...)
}

// blockCatalog adds the gateway's sub-block, whose tools the engine attaches itself, to the blocks of plugins.
type blockCatalog struct{ plugins *host.Host }

func (c blockCatalog) Specs(ctx context.Context) []node.Spec {
	return append(c.plugins.Specs(ctx), metatool.Spec())
}

func (c blockCatalog) Configure(ctx context.Context, blockType string, params json.RawMessage) (node.Config, error) {
	if blockType == metatool.BlockType {
		return metatool.Configure(params), nil
	}
	config, err := c.plugins.Configure(ctx, blockType, params)
	return rejectURLKey(config), err
}
