package repository

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
)

// redactURLKeys masks the keys in the url params of stored, which only a version that predates their validation can have.
func redactURLKeys(stored Stored) Stored {
	var keys []string
	for _, n := range stored.Workflow.Nodes {
		_, found := secretscan.RedactURLKeys(gjson.GetBytes(n.Params, "url").Str)
		keys = append(keys, found...)
	}
	if keys == nil {
		return stored
	}
	mask, redacted := node.Mask{}.With(keys...), *stored.Workflow
	redacted.Nodes = slices.Clone(redacted.Nodes)
	for i := range redacted.Nodes {
		redacted.Nodes[i].Params = mask.JSON(redacted.Nodes[i].Params)
	}
	stored.Workflow, stored.Source = &redacted, mask.Text(stored.Source)
	return stored
}
