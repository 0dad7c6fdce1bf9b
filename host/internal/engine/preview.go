package engine

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/node"
)

// authorizePreview checks that a may use block outside a workflow. Params other than "server" are equivalent to
// defining a workflow, so they require EditWorkflows.
func (e *Engine) authorizePreview(ctx context.Context, a access.Actor, block host.Block) error {
	if err := a.Require(access.ExecuteTools); err != nil {
		return err
	}
	if a.Server != "" || a.Workflow != "" || gjson.GetBytes(block.Params, "@keys").Raw != `["server"]` {
		if err := a.Require(access.EditWorkflows); err != nil {
			return err
		}
	}
	config, err := e.nodeTypes.Configure(ctx, block.Type, block.Params)
	if err != nil {
		return err
	}
	return config.Diagnostics.Err()
}

func (e *Engine) previewScope(ctx context.Context, a access.Actor, block host.Block, environment string) (host.Scope, error) {
	if err := e.authorizePreview(ctx, a, block); err != nil {
		return host.Scope{}, err
	}
	if block.Type == metatool.BlockType {
		return host.Scope{}, node.Errorf(node.InvalidParams, "an %s block works only on an agent; use an mcp-tool block with server: NAME here", block.Type)
	}
	resolved, err := e.accounts.AuthorizeEnvironment(ctx, a, environment)
	return host.Scope{
		Environment: host.Environment{Name: resolved.Name, Open: !resolved.Protected},
		Directory:   e.policy.NewDirectory(policy.Caller{User: a.User, UserID: a.UserID, Token: a.Token, Environment: resolved.Name}),
	}, err
}

// PreviewTools returns the tools that block would expose to an agent.
func (e *Engine) PreviewTools(ctx context.Context, a access.Actor, block host.Block, environment string) (host.FrozenBlock, error) {
	scope, err := e.previewScope(ctx, a, block, environment)
	if err != nil {
		return host.FrozenBlock{}, err
	}
	tools, err := e.plugins.Attach(ctx, scope, block)
	if err != nil {
		return host.FrozenBlock{}, err
	}
	tools.Close()
	return tools.Frozen().Blocks[0], nil
}

// SurveyBlock tests the connection of block and reports, for each tool, how the guard would handle a call in environment.
func (e *Engine) SurveyBlock(ctx context.Context, a access.Actor, block host.Block, environment string) (host.Survey, error) {
	scope, err := e.previewScope(ctx, a, block, environment)
	if err != nil {
		return host.Survey{}, err
	}
	return e.plugins.Survey(ctx, scope, block)
}
