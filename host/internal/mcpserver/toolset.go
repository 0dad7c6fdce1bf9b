package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/node"
)

// caller is the identity of a request and the block whose tools it uses.
type caller struct {
	// runID is the synthetic run ID that history shows and that call limits are keyed by.
	runID             string
	user, environment string
	actor             access.Actor
	block             host.Block
	// isEndpoint is true if block has the stored params of a server's endpoint, and false if the caller supplied them.
	isEndpoint bool
}

// frozenToolset is a block's frozen tools and their upstream MCP session. Each request supplies its own ledger, with
// [host.Toolset.WithLedger].
type frozenToolset struct {
	*host.Toolset
	// listJSON returns the tools array of the tools/list response.
	listJSON func() (json.RawMessage, error)
	// references counts the requests that must finish before the toolset is closed.
	references sync.WaitGroup
}

func (e *Endpoint) attachToolset(ctx context.Context, requester caller) (*frozenToolset, error) {
	environment, err := e.app.Access.AuthorizeEnvironment(ctx, requester.actor, requester.environment)
	if err != nil {
		return nil, err
	}
	tools, err := e.app.Host.Attach(ctx, host.Scope{
		Run: requester.runID, Node: requester.block.ID,
		Throttle:    clientThrottle{&e.app.Limiter, requester.runID},
		Environment: host.Environment{Name: environment.Name, Open: !environment.Protected},
		Directory:   e.app.Gateway.Policy.NewDirectory(policy.Caller{User: requester.user, UserID: requester.actor.UserID, Token: requester.actor.Token, Environment: environment.Name, Params: policy.ParamsSource{IsEndpoint: requester.isEndpoint}}),
	}, requester.block)
	if err != nil {
		return nil, err
	}
	toolset := &frozenToolset{Toolset: tools}
	toolset.listJSON = sync.OnceValues(func() (json.RawMessage, error) {
		listed := make([]node.Tool, len(toolset.getFrozenBlock().Tools))
		for i, tool := range toolset.getFrozenBlock().Tools {
			listed[i] = describeTool(tool)
		}
		return database.Encode(listed)
	})
	return toolset, nil
}

func (t *frozenToolset) getFrozenBlock() *host.FrozenBlock { return &t.Frozen().Blocks[0] }

// maxResultBytes returns the policy's size limit for a result.
func (t *frozenToolset) maxResultBytes() int { return t.getFrozenBlock().Policy.MaxResultBytes }

// findTool returns the frozen tool with the given upstream name, or the zero value.
func (t *frozenToolset) findTool(name string) node.Tool {
	for _, tool := range t.getFrozenBlock().Tools {
		if tool.Name == name {
			return tool.Tool
		}
	}
	return node.Tool{}
}

func (t *frozenToolset) definitionDigest(name string) string {
	encoded, _ := database.Encode(t.findTool(name)) // its raw fields were parsed as JSON, so encoding cannot fail
	return computeDigest(node.CanonicalizeJSON(encoded))
}

// equal reports whether both toolsets have the same address, connection, tools and effects.
func (t *frozenToolset) equal(other *frozenToolset) bool {
	a, b := t.getFrozenBlock(), other.getFrozenBlock()
	return a.ServerID == b.ServerID && a.Address == b.Address && a.Connection == b.Connection &&
		slices.EqualFunc(a.Tools, b.Tools, func(x, y host.Tool) bool { return x.Effect == y.Effect && x.Equal(y.Tool) })
}

// describeTool returns the upstream definition of t, with annotations that match the effect that the guard enforces.
func describeTool(t host.Tool) node.Tool {
	tool := t.Tool
	if tool.Declared() != t.Effect {
		if !gjson.ParseBytes(tool.Annotations).IsObject() {
			tool.Annotations = nil
		} else if tool.Declared() == node.Read {
			// Hints declared for a read do not apply to a write.
			tool.Annotations, _ = sjson.DeleteBytes(tool.Annotations, "destructiveHint")
			tool.Annotations, _ = sjson.DeleteBytes(tool.Annotations, "idempotentHint")
		}
		tool.Annotations, _ = sjson.SetBytes(tool.Annotations, "readOnlyHint", t.Effect == node.Read) // fails only for an invalid path
	}
	// Arguments are always an object, and clients reject the whole list if an input schema omits "type".
	if !gjson.GetBytes(tool.InputSchema, "type").Exists() {
		tool.InputSchema, _ = sjson.SetBytes(tool.InputSchema, "type", "object")
	}
	return tool
}
