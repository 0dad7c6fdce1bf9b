package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Block is a sub-block attached to an agent.
type Block struct {
	// ID identifies the block in errors and history, and is its tool name prefix unless it targets a registered server.
	ID     string          `json:"id"`
	Type   string          `json:"type"`
	Params json.RawMessage `json:"params"`
	// Inline, if set, implements the block instead of the plugin for Type. Its tool names have no prefix. It is not
	// serialized, so set it again before [Host.Restore].
	Inline node.Block `json:"-"`
}

// Tool is a frozen tool.
type Tool struct {
	node.Tool
	Block string `json:"block"`
	// ExposedName is the tool name presented to the model.
	ExposedName string `json:"exposedName"`
	// Effect is the tool's classification: read or write.
	Effect node.Effect `json:"effect"`
	// RequiresRule marks a tool that the block exposes only because of [Rule.Read], without selecting it by name.
	RequiresRule bool `json:"requiresRule,omitempty"`
}

// Frozen is the serializable tool list of one agent run, without secrets. It fixes the tool definitions, but not the
// permissions.
type Frozen struct {
	Blocks []FrozenBlock `json:"blocks"`
}

// FrozenBlock is one block's entry in a [Frozen] list.
type FrozenBlock struct {
	Block
	Policy node.Policy `json:"policy"`
	Target Target      `json:"target"`
	// Address and Connection are the resolved values of Target. If either changes, calls are refused.
	Address    string `json:"address,omitempty"`
	Connection string `json:"connection,omitempty"`
	// Server is the registered server whose rules apply, if there is one.
	Server   string `json:"server,omitempty"`
	ServerID string `json:"serverId,omitempty"`
	Prefix   string `json:"prefix"`

	Tools []Tool `json:"tools"`
	// Withheld lists the server's other tools.
	Withheld []node.Withheld `json:"withheld,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	// Remedy resolves the warnings about unannotated tools that count as writes.
	Remedy *schema.Remedy `json:"remedy,omitempty"`
	// Down marks an optional block whose server was unreachable or timed out during [Host.Attach].
	Down bool `json:"down,omitempty"`
}

// Warnings returns the warnings of all blocks, each prefixed with its block ID.
func (f Frozen) Warnings() []string {
	var warnings []string
	for _, b := range f.Blocks {
		for _, w := range b.Warnings {
			warnings = append(warnings, b.ID+": "+w)
		}
	}
	return warnings
}

// Remedies returns the distinct remedies for the tools that [Frozen.Warnings] reports as withheld or reclassified.
func (f Frozen) Remedies() []*schema.Remedy {
	var remedies []*schema.Remedy
	addRemedy := func(remedy *schema.Remedy) {
		isDuplicate := func(r *schema.Remedy) bool { return r.Action == remedy.Action && maps.Equal(r.Params, remedy.Params) }
		if remedy != nil && !slices.ContainsFunc(remedies, isDuplicate) {
			remedies = append(remedies, remedy)
		}
	}
	for _, b := range f.Blocks {
		addRemedy(b.Remedy)
		for _, w := range b.Withheld {
			if w.Code == node.ToolChanged {
				addRemedy(w.Remedy)
			}
		}
	}
	return remedies
}

// Attach connects the blocks concurrently and freezes their tools. A block's failure is returned as a [*node.Error]
// that names the block and the cause.
func (h *Host) Attach(ctx context.Context, scope Scope, blocks ...Block) (*Toolset, error) {
	frozen := Frozen{Blocks: make([]FrozenBlock, len(blocks))}
	for i, b := range blocks {
		frozen.Blocks[i].Block = b
	}
	t := h.newToolset(scope, frozen)
	group, groupCtx := errgroup.WithContext(ctx)
	for _, conn := range t.connections {
		group.Go(func() error { return wrapWithBlockID(conn.frozen.ID, conn.freeze(groupCtx)) })
	}
	err := group.Wait()
	if err == nil {
		err = assignExposedNames(frozen.Blocks)
	}
	if err != nil {
		t.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	t.buildIndex()
	return t, nil
}

// Restore returns the toolset of an agent run that started earlier, possibly in another process. It connects to servers
// lazily, and calls only tools whose definitions still match frozen.
func (h *Host) Restore(scope Scope, frozen Frozen) *Toolset {
	t := h.newToolset(scope, frozen)
	t.needsSecrets.Store(true)
	t.buildIndex()
	return t
}

func wrapWithBlockID(block string, err error) error {
	if e, ok := errors.AsType[*node.Error](err); ok {
		wrapped := *e
		wrapped.Node, wrapped.Message = block, block+": "+e.Message
		return &wrapped
	}
	if err != nil {
		return fmt.Errorf("%s: %w", block, err)
	}
	return nil
}

func (conn *blockConnection) freeze(ctx context.Context) error {
	f := conn.frozen
	grant, err := conn.loadConfig(ctx)
	if err != nil {
		return err
	}
	listing, err := conn.openFirstSession(ctx, grant)
	if e, ok := errors.AsType[*node.Error](err); ok && f.Policy.Optional && (e.Code == node.ServerUnreachable || e.Code == node.Timeout) {
		f.Down, f.Warnings = true, append(f.Warnings, "optional block skipped: "+e.Error())
		return nil
	} else if err != nil {
		return err
	}
	rules, err := conn.validateTools(ctx, grant, &listing)
	if err != nil {
		return err
	}
	f.Warnings = append(f.Warnings, listing.Warnings...)
	f.Tools = make([]Tool, 0, len(listing.Tools))
	var assertedReadIndexes []int
	for i, tool := range listing.Tools {
		if rules[i].LostReadMark {
			f.Warnings, f.Remedy = append(f.Warnings, formatLostMarkWarning(tool)), newMarkReadRemedy(grant)
		}
		switch effect, refusal := resolveEffect(tool, f.Policy.Effect, rules[i], listing.Named); {
		case refusal == nil:
			if isAssertedRead(tool, f.Policy.Effect, rules[i]) {
				assertedReadIndexes = append(assertedReadIndexes, len(f.Tools))
			}
			requiresRule := rules[i].Read && f.Policy.Effect == node.Read && !listing.Named
			f.Tools = append(f.Tools, Tool{Tool: tool, Block: f.ID, Effect: effect, RequiresRule: requiresRule})
		case listing.Named:
			return refusal
		default:
			f.withholdTool(tool.Name, refusal)
		}
	}
	for _, invalid := range listing.SetAside {
		f.Withheld = append(f.Withheld, invalid)
		f.Warnings = append(f.Warnings, fmt.Sprintf("tool %q is excluded: %s", invalid.Name, invalid.Reason))
	}
	for _, name := range listing.Unselected {
		f.Withheld = append(f.Withheld, node.Withheld{Name: name, Reason: "the block does not select it"})
	}
	if len(f.Tools) == 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the block exposes no tools (%d withheld)", len(f.Withheld)))
	}
	return conn.reclassifyAssertedReads(ctx, grant, assertedReadIndexes)
}

// validateTools moves tools with an invalid input schema to listing.SetAside, and returns the rules for the rest.
func (conn *blockConnection) validateTools(ctx context.Context, grant Grant, listing *node.Listing) ([]Rule, error) {
	deadline, validTools := time.Now().Add(conn.frozen.Policy.Timeout), listing.Tools[:0]
	for _, tool := range listing.Tools {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, node.Errorf(node.Timeout, "tool schema validation exceeded the block's timeout (%s); select fewer tools", conn.frozen.Policy.Timeout)
		}
		if err := schema.Inspect(tool.InputSchema); err != nil {
			listing.SetAside = append(listing.SetAside, node.Withheld{Name: tool.Name, Reason: err.Error()})
		} else {
			validTools = append(validTools, tool)
		}
	}
	listing.Tools = validTools
	return grant.reviewTools(ctx, validTools)
}

func (f *FrozenBlock) withholdTool(name string, refusal *node.Error) {
	withheld := node.Withheld{Name: name, Reason: refusal.Message, Remedy: refusal.Remedy}
	if refusal.Code != node.InvalidParams {
		withheld.Code = refusal.Code
	}
	if refusal.Code == node.ToolChanged {
		f.Warnings = append(f.Warnings, refusal.Error())
	}
	f.Withheld = append(f.Withheld, withheld)
}

// loadConfig parses the block's params into conn.frozen and resolves the grant for their target.
func (conn *blockConnection) loadConfig(ctx context.Context) (Grant, error) {
	f := conn.frozen
	block, err := conn.loadBlock(ctx)
	if err != nil {
		return Grant{}, err
	}
	var config node.Config
	if f.Inline != nil {
		config, err = block.Configure(ctx, f.Params)
	} else {
		config, err = conn.toolset.host.Configure(ctx, f.Type, f.Params)
	}
	if err != nil {
		return Grant{}, err
	}
	if err := config.Diagnostics.Err(); err != nil {
		return Grant{}, node.Errorf(node.InvalidParams, "%s", err).WithRemedy(schema.RemedyOf(err))
	}
	f.Policy, f.Target = withDefaults(config.Policy), Target{Type: f.Type, Address: config.Address}
	for _, field := range block.Spec().Fields {
		switch field.Kind {
		case schema.Connection:
			f.Target.Connection = gjson.GetBytes(f.Params, gjson.Escape(field.Key)).Str
		case schema.Server:
			f.Target.Server = gjson.GetBytes(f.Params, gjson.Escape(field.Key)).Str
		}
	}
	grant, err := conn.resolveGrant(ctx)
	if err != nil {
		return Grant{}, err
	}
	f.Address, f.Connection, f.Server, f.ServerID = grant.resolveAddress(f.Target), grant.Connection, grant.Registered, grant.RegisteredID
	switch {
	case f.Inline != nil:
	case grant.Server != nil:
		f.Prefix = Prefix(grant.Server.Name)
	default:
		f.Prefix = Prefix(f.ID)
	}
	return grant, nil
}
