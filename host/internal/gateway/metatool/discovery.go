package metatool

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// discovery is one agent run's state for one server.
type discovery struct {
	mu        sync.Mutex
	toolset   *host.Toolset // nil until the server's tools are frozen
	resources []node.Resource
}

func (d *discovery) closeToolset() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.toolset != nil {
		d.toolset.Close()
	}
}

// discoverTools freezes a server's tools, unless this run has done so before.
func (k *Kit) discoverTools(ctx context.Context, r *registry.Record) (*discovery, error) {
	k.mu.Lock()
	d := k.discovered[r.Prefix()]
	if d == nil {
		d = &discovery{}
		k.discovered[r.Prefix()] = d
	}
	k.mu.Unlock()

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.toolset != nil {
		return d, nil
	}
	siblings := k.findSiblings(r)
	if slices.ContainsFunc(siblings, func(s host.FrozenBlock) bool { return s.Down }) {
		return nil, node.Errorf(node.Forbidden, "the server %q was unreachable when this run started, so it is excluded from the run", r.Name)
	}
	frozen, found, err := k.discoveries.LoadTools(ctx, r.Prefix())
	if err != nil {
		return nil, err
	}
	if !found {
		set, err := k.plugins.Attach(ctx, k.scope, k.params.newToolBlock(k.block.ID+"/"+r.Prefix(), r.Name))
		if err != nil {
			return nil, err
		}
		frozen = set.Frozen()
		if err := k.discoveries.SaveTools(ctx, r.Prefix(), frozen); err != nil {
			set.Close()
			return nil, err
		}
		if len(siblings) == 0 {
			d.toolset = set
			return d, nil
		}
		set.Close()
	}
	d.toolset = k.plugins.Restore(k.scope, restrictToSiblings(frozen.Blocks[0], siblings))
	return d, nil
}

// findSiblings returns the agent's other blocks that reach the same server.
func (k *Kit) findSiblings(r *registry.Record) []host.FrozenBlock {
	return slices.DeleteFunc(slices.Clone(k.siblings), func(s host.FrozenBlock) bool {
		sameURL := registry.NormalizeEndpoint(r.URL) != "" && registry.NormalizeEndpoint(s.Target.Address) == registry.NormalizeEndpoint(r.URL)
		sameConnection := r.Connection != "" && s.Target.Connection == r.Connection
		sameServer := s.Server == r.Name || r.ID != "" && s.ServerID == r.ID || s.Address == r.Address()
		return !sameServer && !sameURL && !sameConnection
	})
}

// readsNeedApproval reports whether resource reads from r require approval.
func (k *Kit) readsNeedApproval(r *registry.Record) bool {
	return r.Floor.Approval == node.Always ||
		slices.ContainsFunc(k.findSiblings(r), func(s host.FrozenBlock) bool { return s.Policy.Approval == node.Always })
}

// restrictToSiblings limits a discovered block to the tools that its siblings offer, if it has any. Each tool takes
// its sibling's block id, so that direct and gateway calls share one limit, and the stricter of the two policies.
func restrictToSiblings(own host.FrozenBlock, siblings []host.FrozenBlock) host.Frozen {
	if len(siblings) == 0 {
		return host.Frozen{Blocks: []host.FrozenBlock{own}}
	}
	unclaimed := make(map[string]bool, len(own.Tools))
	for _, tool := range own.Tools {
		unclaimed[tool.Name] = true
	}
	own.Tools, own.Withheld = nil, nil
	blocks := []host.FrozenBlock{own}
	for _, sibling := range slices.SortedStableFunc(slices.Values(siblings), compareStrictness) {
		b := own
		b.ID, b.Policy = sibling.ID, applyLimits(sibling.Policy, own.Policy)
		for _, tool := range sibling.Tools {
			if unclaimed[tool.Name] {
				unclaimed[tool.Name], b.Tools = false, append(b.Tools, tool)
			}
		}
		blocks = append(blocks, b)
	}
	return host.Frozen{Blocks: blocks}
}

// applyLimits returns policy with each timeout and limit lowered to that of limits. Its other fields are kept.
func applyLimits(policy, limits node.Policy) node.Policy {
	policy.Timeout, policy.ApprovalTimeout = min(policy.Timeout, limits.Timeout), min(policy.ApprovalTimeout, limits.ApprovalTimeout)
	policy.MaxCallsPerTool, policy.MaxResultBytes = min(policy.MaxCallsPerTool, limits.MaxCallsPerTool), min(policy.MaxResultBytes, limits.MaxResultBytes)
	return policy
}

// compareStrictness orders siblings that offer the same tool, strictest first. The gateway always requires approval,
// so only approval: never is stricter.
func compareStrictness(a, b host.FrozenBlock) int {
	refuses := func(s host.FrozenBlock) bool { return s.Policy.Approval == node.Never }
	switch {
	case refuses(a) == refuses(b):
		return a.Policy.MaxCallsPerTool - b.Policy.MaxCallsPerTool
	case refuses(a):
		return -1
	}
	return 1
}

// findToolset returns the toolset and block id that check a call to the named tool of r.
func (k *Kit) findToolset(ctx context.Context, r *registry.Record, name string) (*host.Toolset, string, error) {
	d, err := k.discoverTools(ctx, r)
	if err != nil {
		return nil, "", err
	}
	for _, b := range d.toolset.Frozen().Blocks {
		if slices.ContainsFunc(b.Tools, func(t host.Tool) bool { return t.Name == name }) ||
			slices.ContainsFunc(b.Withheld, func(w node.Withheld) bool { return w.Name == name && w.Code == node.ToolChanged }) {
			return d.toolset, b.ID, nil
		}
	}
	// The toolset's error for a withheld tool would disclose that the tool exists.
	var names []string
	for _, tool := range d.listAllowedTools(r) {
		names = append(names, tool.Name)
	}
	return nil, "", node.Errorf(node.ToolNotFound, "the server %q has no tool %.200q%s", r.Name, name, schema.DidYouMean(name, names))
}

// findSavedToolset is [Kit.findToolset] for a server that became inaccessible after discovery. A pending call must
// return to the guard that recorded it, which reports the refusal. The toolset is nil if there is no saved discovery.
func (k *Kit) findSavedToolset(ctx context.Context, id, name string) (*host.Toolset, string) {
	frozen, found, err := k.discoveries.LoadTools(ctx, host.Prefix(id))
	if err != nil || !found {
		return nil, ""
	}
	b := frozen.Blocks[0]
	set, block, _ := k.findToolset(ctx, &registry.Record{ID: b.ServerID, Name: b.Server, PublicAddress: b.Address, Connection: b.Connection}, name)
	return set, block
}

// listAllowedTools returns the frozen tools that the server's rules still allow.
func (d *discovery) listAllowedTools(r *registry.Record) []host.Tool {
	return slices.DeleteFunc(d.toolset.Tools(), func(t host.Tool) bool {
		return registry.EvaluateRules([]*registry.Record{r}, t.Tool, true).Refusal != nil
	})
}
