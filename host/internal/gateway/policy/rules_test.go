package policy_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

func TestFloors_OverrideBlockPolicy(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	type floors = map[string]registry.Floor
	always, never := registry.Floor{Approval: node.Always}, registry.Floor{Approval: node.Never}
	for _, c := range []struct {
		name     string
		floor    registry.Floor
		each     floors
		caller   policy.Caller
		params   string
		expected string // for search, close and note
	}{
		{"none", registry.Floor{}, floors{}, gatewaytest.InProduction, gatewaytest.TicketsParams, "succeeded pending pending"},
		{"all writes", registry.Floor{Effect: node.Write}, floors{}, gatewaytest.InProduction, gatewaytest.TicketsParams, "pending pending pending"},
		{"reads only", registry.Floor{Effect: node.Read}, floors{}, gatewaytest.InDevelopment, gatewaytest.TicketsParams, "succeeded forbidden forbidden"},
		{"always, against a block's never", always, floors{}, gatewaytest.InDevelopment, `{"server":"Tickets","approval":"never"}`, "pending pending pending"},
		{"never, against a block's always", never, floors{}, gatewaytest.InProduction, `{"server":"Tickets","approval":"always"}`, "pending write_refused write_refused"},
		{"one tool", registry.Floor{}, floors{"close": always}, gatewaytest.InDevelopment, gatewaytest.TicketsParams, "succeeded pending succeeded"},
		{"both, protected", always, floors{"search": never, "close": never}, gatewaytest.InProduction, gatewaytest.TicketsParams, "pending write_refused pending"},
		{"both, open", never, floors{"search": always, "close": always}, gatewaytest.InDevelopment, gatewaytest.TicketsParams, "pending pending succeeded"},
	} {
		r.EditServer("Tickets", registry.Change{Floor: &c.floor, ToolFloors: c.each})
		set := check.Must(r.AttachBlock(c.caller, "%s", c.params))
		check.Equal(t, c.name, r.CallForOutcome(set, "search")+" "+r.CallForOutcome(set, "close")+" "+r.CallForOutcome(set, "note"), c.expected)
	}

	r.EditServer("Tickets", registry.Change{Floor: &registry.Floor{}, ToolFloors: floors{"note": {Effect: node.Write}}})
	_, err := r.AttachBlock(gatewaytest.InProduction, `{"server":"Tickets","effect":"read","include":"selected","tools":["note"]}`)
	check.Contains(t, err, `"note" is a write`)
}

func TestRules_TypoDoesNotWidenAccess(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	typo := registry.Selection{Include: registry.Except, Tools: []string{"prge", "future"}}
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL, Selection: typo})
	gatewaytest.AssertDeepEqual(t, "offered, untested", gatewaytest.ListToolNames(check.Must(r.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams)).Tools()), []string{"close", "note", "search"})
	similarServer := mcptest.Start(t, mcptest.Tool{Name: "get_user"}, mcptest.Tool{Name: "get_users"})
	r.AddServer(registry.Settings{Name: "Twins", URL: similarServer.URL, Selection: registry.Selection{Include: registry.Except, Tools: []string{"get_user"}}})
	check.Equal(t, "a tool that only resembles a rule", r.CallForOutcome(check.Must(r.AttachBlock(gatewaytest.InDevelopment, `{"server":"Twins"}`)), "get_users"), "succeeded")
	check.Contains(t, r.TestServer("Tickets").Warnings, `no tool "future"`, `did you mean "purge"`)
	gatewaytest.AssertDeepEqual(t, "offered", gatewaytest.ListToolNames(check.Must(r.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams)).Tools()), []string{"close", "note", "search"})

	r.EditServer("Tickets", registry.Change{Selection: &registry.Selection{}})
	_, err := r.Registry.EditServer(t.Context(), gatewaytest.Admin, "Tickets", registry.Change{Selection: &typo})
	check.Contains(t, err, `did you mean "purge"`)
	check.Equal(t, "empty selection", r.EditServer("Tickets", registry.Change{Selection: &registry.Selection{Include: registry.Selected}}).Caption, "0 of 4 tools offered")
}
