package host

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Toolset holds the frozen tools of one agent run and guards every call to them. It is safe for concurrent use.
type Toolset struct {
	*toolsetState
	ledger Ledger
}

// toolsetState is shared by a toolset and those that [Toolset.WithLedger] derives from it.
type toolsetState struct {
	host        *Host
	scope       Scope
	frozen      Frozen
	connections []*blockConnection // one for each frozen block
	// toolIndex has two keys for each tool: {"", exposed name} and {block ID, server's tool name}.
	toolIndex func() map[toolKey]toolEntry

	secretsMu sync.Mutex
	secrets   []string
	mask      atomic.Pointer[node.Mask]
	// needsSecrets is true until a restored toolset has loaded its blocks' secrets.
	needsSecrets atomic.Bool
}

type toolEntry struct {
	conn *blockConnection
	tool *Tool
}

func (h *Host) newToolset(scope Scope, frozen Frozen) *Toolset {
	if scope.Directory == nil {
		scope.Directory = Connections{}
	}
	if scope.Ledger == nil {
		scope.Ledger = &MemoryLedger{}
	}
	scope.Environment.Name = cmp.Or(scope.Environment.Name, "production")
	t := &Toolset{&toolsetState{host: h, scope: scope, frozen: frozen}, scope.Ledger}
	t.mask.Store(&node.Mask{})
	t.Hide(scope.Secrets...)
	for i := range frozen.Blocks {
		t.connections = append(t.connections, &blockConnection{toolset: t, frozen: &frozen.Blocks[i], connectLock: make(chan struct{}, 1)})
	}
	return t
}

func (t *Toolset) buildIndex() {
	t.toolIndex = sync.OnceValue(func() map[toolKey]toolEntry {
		names := map[toolKey]toolEntry{}
		for _, conn := range t.connections {
			for i := range conn.frozen.Tools {
				tool := &conn.frozen.Tools[i]
				names[toolKey{"", tool.ExposedName}] = toolEntry{conn, tool}
				names[toolKey{conn.frozen.ID, tool.Name}] = toolEntry{conn, tool}
			}
		}
		return names
	})
}

// WithLedger returns a toolset that records its calls in ledger, and shares the tools, sessions and secrets of t. It is
// cheap enough to call for each request. Closing either toolset closes both.
func (t *Toolset) WithLedger(ledger Ledger) *Toolset { return &Toolset{t.toolsetState, ledger} }

// Frozen returns the frozen tool list, to be stored with the run. The caller must not modify it.
func (t *Toolset) Frozen() Frozen { return t.frozen }

// Tools returns the tools exposed to the agent, in block order.
func (t *Toolset) Tools() []Tool {
	tools := []Tool{}
	for _, b := range t.frozen.Blocks {
		tools = append(tools, b.Tools...)
	}
	return tools
}

// Hide adds to the secrets that are masked in every result.
func (t *Toolset) Hide(secrets ...string) {
	t.secretsMu.Lock()
	defer t.secretsMu.Unlock()
	for _, secret := range secrets {
		if !slices.Contains(t.secrets, secret) {
			t.secrets = append(t.secrets, secret)
			t.mask.Store(new(t.mask.Load().With(secret)))
		}
	}
}

// ConnectionSecrets returns the secrets of the blocks' connections, for masking model output. It excludes local
// servers' environment variables, whose values may be common words.
func (t *Toolset) ConnectionSecrets(ctx context.Context) (secrets []string) {
	t.loadSecrets(ctx)
	for _, conn := range t.connections {
		if known := conn.connectionSecrets.Load(); known != nil {
			secrets = append(secrets, *known...)
		}
	}
	return secrets
}

// loadSecrets loads the secrets of all blocks into a restored toolset, because one server may echo another's secret.
func (t *Toolset) loadSecrets(ctx context.Context) {
	if t.needsSecrets.Load() {
		for _, conn := range t.connections {
			_, _ = conn.resolveGrant(ctx) // an error is reported by that block's own calls
		}
		t.needsSecrets.Store(ctx.Err() != nil)
	}
}

// Close closes each of the toolset's sessions once its in-flight calls finish. A later call opens a new session.
func (t *Toolset) Close() {
	var wg sync.WaitGroup
	for _, conn := range t.connections {
		wg.Go(conn.close)
	}
	wg.Wait()
}

// findTool looks up name in the frozen list: an exposed name if block is empty, otherwise the server's tool name.
func (t *Toolset) findTool(block, name string) (toolEntry, *node.Error) {
	if entry, ok := t.toolIndex()[toolKey{block, name}]; ok {
		return entry, nil
	}
	var names []string
	for _, conn := range t.connections {
		b := conn.frozen
		if block != "" && block != b.ID {
			continue
		}
		for _, w := range b.Withheld {
			// A withheld tool is not disclosed to a model, unless it is withheld temporarily (ToolChanged).
			if block != "" && w.Name == name || w.Code == node.ToolChanged && buildPrefixedName(b.Prefix, w.Name) == name {
				return toolEntry{conn: conn}, node.Errorf(cmp.Or(w.Code, node.ToolNotFound), "tool %q is withheld: %s", w.Name, w.Reason).WithRemedy(w.Remedy)
			}
		}
		for _, tool := range b.Tools {
			switch {
			case block != "":
				names = append(names, tool.Name)
			case tool.Name == name:
				return toolEntry{}, node.Errorf(node.ToolNotFound, "there is no tool %q; did you mean %q?", name, tool.ExposedName)
			default:
				names = append(names, tool.ExposedName)
			}
		}
	}
	var entry toolEntry
	if i := slices.IndexFunc(t.connections, func(conn *blockConnection) bool { return conn.frozen.ID == block }); i >= 0 {
		entry.conn = t.connections[i]
	}
	return entry, node.Errorf(node.ToolNotFound, "there is no tool %.200q%s", name, schema.DidYouMean(name, names))
}
