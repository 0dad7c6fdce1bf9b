package app

import (
	"slices"

	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// rejectURLKey adds an error to config if the block's URL contains a key. The catalog validates only new params, so a
// workflow that is already stored keeps running.
func rejectURLKey(config node.Config) node.Config {
	if secretscan.FindURLKeys(config.Address) == nil {
		return config
	}
	config.Address, config.Diagnostics = "", slices.Clone(config.Diagnostics) // the host caches config
	config.Diagnostics.ErrorfWithRemedy("url", schema.NewRemedy(schema.RegisterServer), "contains a key, and params are stored in plaintext")
	return config
}
