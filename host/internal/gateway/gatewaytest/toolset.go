package gatewaytest

import (
	"fmt"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

// The local user in each default environment.
var (
	InProduction  = policy.Caller{User: access.LocalUser, Environment: "production"}
	InDevelopment = policy.Caller{User: access.LocalUser, Environment: "development"}
)

// NewScope returns the scope of an agent run by c.
func (r *Fixture) NewScope(c policy.Caller) host.Scope {
	return host.Scope{
		Run: "run", Node: "agent", Directory: r.Policy.NewDirectory(c), Ledger: &host.MemoryLedger{},
		Environment: host.Environment{Name: c.Environment, Open: c.Environment == "development"},
	}
}

// NewToolBlock returns an mcp-tool block whose params are formatted with args.
func NewToolBlock(id, params string, args ...any) host.Block {
	return host.Block{ID: id, Type: "mcp-tool", Params: fmt.Appendf(nil, params, args...)}
}

// AttachBlock attaches the mcp-tool block "block" for c, until the test ends.
func (r *Fixture) AttachBlock(c policy.Caller, params string, args ...any) (*host.Toolset, error) {
	set, err := r.Plugins.Attach(r.t.Context(), r.NewScope(c), NewToolBlock("block", params, args...))
	if err == nil {
		r.t.Cleanup(set.Close)
	}
	return set, err
}

// ListToolNames returns the names of tools, in order.
func ListToolNames(tools []host.Tool) (all []string) {
	for _, tool := range tools {
		all = append(all, tool.Name)
	}
	return all
}

// CallForOutcome calls a tool of the block and returns its error code, "pending" or "succeeded".
func (r *Fixture) CallForOutcome(set *host.Toolset, tool string) string {
	a := check.Must(set.Check(r.t.Context(), host.Call{Block: "block", Tool: tool, Arguments: []byte(`{"id":1}`)}))
	if a.Status == host.Ready {
		a = check.Must(set.Execute(r.t.Context(), a, host.Decision{}))
	}
	return FormatOutcome(a)
}

// FormatOutcome returns the error code of a, or else its status.
func FormatOutcome(a host.Attempt) string {
	if a.Code != "" {
		return string(a.Code)
	}
	return string(a.Status)
}
