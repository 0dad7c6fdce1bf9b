package metatool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

// fakeAgent substitutes for the engine and keeps only the state that the engine persists.
type fakeAgent struct {
	t        *testing.T
	provider *metatool.Provider
	caller   policy.Caller
	scope    host.Scope
	params   string
	siblings *host.Toolset
	saved    sync.Map
	kit      *metatool.Kit
}

func newAgent(t *testing.T, r *gatewaytest.Fixture, c policy.Caller, params string, siblings ...host.Block) *fakeAgent {
	a := &fakeAgent{t: t, provider: r.MetaTools, caller: c, scope: r.NewScope(c), params: params}
	a.siblings = check.Must(r.Plugins.Attach(t.Context(), a.scope, siblings...))
	a.restartKit()
	t.Cleanup(func() { a.kit.Close(); a.siblings.Close() })
	return a
}

func (a *fakeAgent) restartKit() {
	if a.kit != nil {
		a.kit.Close()
	}
	block := host.Block{ID: "gateway", Type: metatool.BlockType, Params: json.RawMessage(a.params)}
	a.kit = check.Must(a.provider.NewKit(a.caller, a.scope, block, a.siblings.Frozen(), a))
}

func (a *fakeAgent) LoadTools(_ context.Context, server string) (f host.Frozen, found bool, err error) {
	text, found := a.saved.Load(server)
	if found {
		err = json.Unmarshal([]byte(text.(string)), &f)
	}
	return f, found, err
}

func (a *fakeAgent) SaveTools(_ context.Context, server string, f host.Frozen) error {
	a.saved.Store(server, gatewaytest.MarshalJSON(f))
	return nil
}

func (a *fakeAgent) routeCall(tool, arguments string) (*host.Toolset, host.Call) {
	set, call, err := a.kit.RouteCall(a.t.Context(), host.Call{Tool: tool, Arguments: []byte(arguments)})
	return check.Must(set, err), call
}

// submitCall makes a call and leaves it pending if it requires approval.
func (a *fakeAgent) submitCall(tool, arguments string) host.Attempt {
	set, call := a.routeCall(tool, arguments)
	attempt := check.Must(set.Check(a.t.Context(), call))
	if attempt.Status == host.Ready {
		return check.Must(set.Execute(a.t.Context(), attempt, host.Decision{}))
	}
	return attempt
}

func (a *fakeAgent) approveCall(pending host.Attempt, tool, arguments string) host.Attempt {
	set, _ := a.routeCall(tool, arguments)
	return check.Must(set.Execute(a.t.Context(), pending, host.Decision{Approved: true}))
}

func formatCallArguments(tool string) string {
	return fmt.Sprintf(`{"server_id":"tickets","tool_name":%q,"arguments":{"id":1}}`, tool)
}

// callApproved makes an mcpCallTool call and approves it if required.
func (a *fakeAgent) callApproved(tool string) host.Attempt {
	return a.approveCall(a.submitCall("mcpCallTool", formatCallArguments(tool)), "mcpCallTool", formatCallArguments(tool))
}

func (a *fakeAgent) discoverToolNames() string {
	return gjson.Get(a.submitCall("mcpDiscoverTools", `{"server_id":"tickets"}`).Result.Text(), "tools.#.name").Raw
}

func (a *fakeAgent) readResource(uri string) host.Attempt {
	return a.submitCall("mcpReadResource", gatewaytest.MarshalJSON(map[string]string{"server_id": "tickets", "uri": uri}))
}
