package metatool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/gateway/health"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Discoveries keeps the tool lists that one agent run has discovered, for as long as the run lasts.
type Discoveries interface {
	LoadTools(ctx context.Context, server string) (host.Frozen, bool, error)
	SaveTools(ctx context.Context, server string, f host.Frozen) error
}

// Kit provides the tools of an mcp-gateway block in one agent run. It only routes calls; the target toolset's guard
// checks them. It is safe for concurrent use.
type Kit struct {
	servers    *registry.Registry
	authorizer *policy.Authorizer
	health     *health.Store
	plugins    *host.Host

	caller      policy.Caller
	scope       host.Scope
	block       host.Block
	params      params
	siblings    []host.FrozenBlock
	discoveries Discoveries
	tools       []host.Tool

	mu         sync.Mutex
	discovered map[string]*discovery // by prefix
}

// NewKit returns the tools of block for the agent run of scope, whose other blocks
// are siblings. It reaches no server, and gives the same tools after a restart.
func (p *Provider) NewKit(c policy.Caller, scope host.Scope, block host.Block, siblings host.Frozen, d Discoveries) (*Kit, error) {
	blockParams, err := requireValidParams(block.Params)
	if err != nil {
		return nil, err
	}
	// Every toolset of the kit must count in the same ledger.
	scope.Ledger = cmp.Or[host.Ledger](scope.Ledger, &host.MemoryLedger{})
	if scope.Directory == nil {
		scope.Directory = p.authorizer.NewDirectory(c)
	}
	return &Kit{
		servers: p.servers, authorizer: p.authorizer, health: p.health, plugins: p.plugins,
		caller: c, scope: scope, block: block, params: blockParams, siblings: siblings.Blocks, discoveries: d,
		tools: buildMetaTools(block.ID, blockParams.Kits), discovered: map[string]*discovery{},
	}, nil
}

// Tools returns the meta-tools offered to the agent.
func (k *Kit) Tools() []host.Tool { return k.tools }

// RouteCall takes a call to one of [Kit.Tools], and returns the toolset to give it
// to and the call to give. Route a pending call again before executing it. The
// error is for a failure of the host; a refusal comes from the toolset.
func (k *Kit) RouteCall(ctx context.Context, call host.Call) (*host.Toolset, host.Call, error) {
	i := slices.IndexFunc(k.tools, func(t host.Tool) bool { return t.Name == call.Tool })
	if i < 0 || call.Tool == overviewTool || call.Tool == listTool {
		return k.newMetaToolset(nil, nil), call, nil
	}
	arguments, err := schema.ParseArguments(call.Arguments)
	if err == nil {
		err = schema.Validate(ctx, k.tools[i].InputSchema, arguments)
	}
	// The target's guard repairs and records its own arguments, so it gets them as written.
	targetArguments := gjson.GetBytes(arguments, "arguments")
	if err != nil && call.Repair {
		if repaired, changes := schema.RepairArguments(ctx, k.tools[i].InputSchema, call.Arguments); changes != nil {
			arguments, err = repaired, nil
			if !targetArguments.Exists() {
				targetArguments = gjson.GetBytes(repaired, "arguments")
			}
		}
	}
	if err != nil {
		return k.newMetaToolset(nil, node.Errorf(node.InvalidArguments, "%s", err)), call, nil
	}
	id := gjson.GetBytes(arguments, "server_id").Str
	r, err := k.resolveServer(ctx, id)
	if call.Tool == callTool {
		target := call
		target.Tool, target.Confirm = gjson.GetBytes(arguments, "tool_name").Str, true
		target.Arguments = []byte(targetArguments.Raw)
		var set *host.Toolset
		if err == nil {
			set, target.Block, err = k.findToolset(ctx, r, target.Tool)
		} else {
			set, target.Block = k.findSavedToolset(ctx, id, target.Tool)
		}
		if set != nil {
			return set, target, nil
		}
	}
	refused, isNodeError := errors.AsType[*node.Error](err)
	if err != nil && (!isNodeError || ctx.Err() != nil) {
		return nil, call, cmp.Or(ctx.Err(), err)
	}
	call.Confirm = call.Confirm || err == nil && call.Tool == readTool && k.readsNeedApproval(r)
	return k.newMetaToolset(r, refused), call, nil
}

// resolveServer finds a server by id or name. An inaccessible server gives the same error as a nonexistent one.
func (k *Kit) resolveServer(ctx context.Context, id string) (*registry.Record, error) {
	permissions, err := k.authorizer.AuthorizeCaller(ctx, k.caller)
	if err != nil {
		return nil, err
	}
	prefix := host.Prefix(id)
	found, err := k.servers.FindByPrefix(ctx, prefix)
	if err != nil {
		return nil, err
	} else if found != nil && k.params.allowsServer(prefix) && permissions.AuthorizeServer(found) == nil {
		return found, nil
	}
	visible, err := listVisibleServers(ctx, k.servers, permissions, k.params)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(visible))
	for i, r := range visible {
		ids[i] = r.Prefix()
	}
	return nil, node.Errorf(node.InvalidArguments, "there is no server %.200q; server_id is one of %q", id, ids)
}

// Close ends the sessions that the kit opened.
func (k *Kit) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	var wg sync.WaitGroup
	for _, d := range k.discovered {
		wg.Go(d.closeToolset)
	}
	wg.Wait()
}

// newMetaToolset returns a toolset that serves the meta-tools for one call. If server is set, the guard authorizes
// access to it and history records it. If refused is set, the guard returns that error.
func (k *Kit) newMetaToolset(server *registry.Record, refused *node.Error) *host.Toolset {
	d := handler{kit: k, server: server, refusal: refused}
	b := host.FrozenBlock{Block: k.block, Policy: k.params.buildPolicy(), Target: host.Target{Type: BlockType}, Tools: k.tools}
	if server != nil {
		b.Target.Server, b.Server, b.Address, b.Connection = server.Name, server.Name, server.Address(), server.Connection
		b.ServerID = server.ID
		for _, sibling := range k.findSiblings(server) {
			b.Policy.MaxResultBytes = min(b.Policy.MaxResultBytes, sibling.Policy.MaxResultBytes)
		}
	}
	d.maxResultBytes = b.Policy.MaxResultBytes
	b.Inline = d
	scope := k.scope
	scope.Directory = d
	return k.plugins.Restore(scope, host.Frozen{Blocks: []host.FrozenBlock{b}})
}
