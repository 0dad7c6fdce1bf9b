// Package workflowtest loads workflows for tests, with the real main node types and no plugin.
package workflowtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/nodetype/agent"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Catalog has the built-in main node types, and simplified sub-blocks.
var Catalog = nodetype.NewRegistry(fakeBlocks{}, agent.Type, nodetype.MCPCall, nodetype.If, nodetype.Set)

// fakeBlocks has a field of each kind that validation inspects. The CLI tests use the real plugin.
type fakeBlocks struct{}

var blockFields = schema.Fields{
	{Key: "url", Kind: schema.URL},
	{Key: "server", Kind: schema.Server},
	{Key: "connection", Kind: schema.Connection},
	{Key: "headers", Kind: schema.Pairs},
	{Key: "tools", Kind: schema.Tools},
	{Key: "timeoutSeconds", Kind: schema.Number},
}

func (fakeBlocks) Specs(context.Context) []node.Spec {
	return []node.Spec{
		{Type: "mcp-tool", SubBlock: true, Fields: blockFields},
		{Type: "mcp-gateway", SubBlock: true, Fields: schema.Fields{{Key: "servers", Kind: schema.List}}},
	}
}

func (b fakeBlocks) Configure(ctx context.Context, blockType string, params json.RawMessage) (node.Config, error) {
	for _, spec := range b.Specs(ctx) {
		if spec.Type == blockType {
			return node.Config{Diagnostics: spec.Fields.Check(params)}, nil
		}
	}
	return node.Config{}, fmt.Errorf("no plugin has the block %q", blockType)
}

// Load returns the workflow in text, with its diagnostics.
func Load(tb testing.TB, text string) (*workflow.Workflow, schema.Diagnostics) {
	tb.Helper()
	d, err := yamlfile.Read("w.yaml", []byte(text))
	if diagnostics, ok := errors.AsType[schema.Diagnostics](err); ok {
		return nil, diagnostics
	}
	return d.Workflow(tb.Context(), Catalog)
}

// MustLoad is [Load] that fails the test on any diagnostic.
func MustLoad(tb testing.TB, text string) *workflow.Workflow {
	tb.Helper()
	w, diagnostics := Load(tb, text)
	if len(diagnostics) > 0 {
		tb.Fatal(diagnostics)
	}
	return w
}

// ReplaceParam replaces text in the params of n.
func ReplaceParam(n *workflow.Node, from, to string) {
	n.Params = json.RawMessage(strings.Replace(string(n.Params), from, to, 1))
}
