package metatool_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

func TestKit_OffersOnlySelectedKits(t *testing.T) {
	r := gatewaytest.New(t)
	gatewaytest.AssertDeepEqual(t, "all", gatewaytest.ListToolNames(newAgent(t, r, gatewaytest.InProduction, `{}`).kit.Tools()),
		[]string{"getMcpGatewayOverview", "mcpListServers", "mcpDiscoverTools", "mcpCallTool", "mcpReadResource"})
	r.AddServer(registry.Settings{Name: "Tickets", URL: gatewaytest.StartTicketServer(t).URL})
	a := newAgent(t, r, gatewaytest.InProduction, `{"kits":["list"]}`)
	gatewaytest.AssertDeepEqual(t, "list", gatewaytest.ListToolNames(a.kit.Tools()), []string{"mcpListServers", "mcpDiscoverTools"})
	check.Equal(t, "a tool of another kit", gatewaytest.FormatOutcome(a.callApproved("search")), "tool_not_found")
}

func TestKit_ListsOnlyVisibleServers(t *testing.T) {
	r, s, down := gatewaytest.New(t), gatewaytest.StartTicketServer(t), gatewaytest.StartTicketServer(t)
	down.Stop()
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL, Selection: registry.Selection{Include: registry.Except, Tools: []string{"purge"}}})
	r.AddServer(registry.Settings{Name: "Old Wiki", URL: down.URL})
	r.AddServer(registry.Settings{Name: "Off", URL: s.URL + "/off", Transport: "sse", Disabled: true})
	r.AddServer(registry.Settings{Name: "Payroll", URL: s.URL + "/pay", Limits: access.Limits{Environments: []string{"development"}}})
	r.AddServer(registry.Settings{Name: "Unnamed", URL: s.URL + "/unnamed"})
	r.TestServer("Tickets")
	r.TestServer("Old Wiki")
	a := newAgent(t, r, gatewaytest.InProduction, `{"servers":["Tickets","Old Wiki","Off","Payroll"],"maxCallsPerTool":2}`)

	overview := a.submitCall("getMcpGatewayOverview", ``).Result.Text()
	check.Equal(t, "overview", gjson.Get(overview, `[total,active,inactive,error,recently_connected.#.name]`).Raw, `[3,1,1,1,["Tickets"]]`)
	list := a.submitCall("mcpListServers", `{}`).Result.Text()
	check.Equal(t, "list", gjson.Get(list, `servers.#.[server_id,status,transport,tool_count]`).Raw,
		`[["off","inactive","sse",null],["old_wiki","error","http",null],["tickets","active","http",3]]`)
	check.NotContains(t, overview+list, "127.0.0.1")
	check.Equal(t, "filtered", gjson.Get(a.submitCall("mcpListServers", `{"status":"error"}`).Result.Text(), "servers.#.name").Raw, `["Old Wiki"]`)
	check.Equal(t, "a third list", gatewaytest.FormatOutcome(a.submitCall("mcpListServers", `{}`)), "limit_reached")

	for id, expected := range map[string]string{"payroll": "invalid_arguments", "unnamed": "invalid_arguments", "off": "forbidden", "Old Wiki": "server_unreachable"} {
		for tool, more := range map[string]string{"mcpDiscoverTools": ``, "mcpCallTool": `,"tool_name":"search"`, "mcpReadResource": `,"uri":"a:b"`} {
			check.Equal(t, tool+" on "+id, gatewaytest.FormatOutcome(a.submitCall(tool, fmt.Sprintf(`{"server_id":%q%s}`, id, more))), expected)
		}
	}
	check.Equal(t, "listings", s.ListRequestCount(), 1)
}

func TestCallTool_RequiresApprovalAndValidArguments(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL, Selection: registry.Selection{Include: registry.Except, Tools: []string{"purge"}}}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	a := newAgent(t, r, gatewaytest.InDevelopment, `{"maxCallsPerTool":2}`)

	const exact = `{"z":1.50,"id":4611686018427387905}`
	request := `{"server_id":"Tickets","tool_name":"search","arguments":` + exact + `}`
	pending := a.submitCall("mcpCallTool", request)
	gatewaytest.AssertDeepEqual(t, "even a read in an open environment", []any{pending.Status, pending.Server, pending.Tool, len(s.Calls())}, []any{host.Pending, "Tickets", "search", 0})
	check.Equal(t, "result", a.approveCall(pending, "mcpCallTool", request).Result.Text(), "search got "+exact)
	check.Equal(t, "discovered", a.discoverToolNames(), `["close","note","search"]`)
	check.Equal(t, "second and third call", gatewaytest.FormatOutcome(a.callApproved("search"))+" "+gatewaytest.FormatOutcome(a.callApproved("search")), "succeeded limit_reached")
	check.Equal(t, "sessions", s.SessionCount(), 1)

	for arguments, expected := range map[string]string{
		`{"server_id":"tickets","tool_name":"close"}`:                      "invalid_arguments",
		`{"server_id":"tickets"}`:                                          "invalid_arguments",
		`{"server_id":"tickets","tool_name":"note","arguments":"{}"}`:      "invalid_arguments",
		`{"server_id":"tickets","tool_name":"note","tool_name":"purge"}`:   "invalid_arguments",
		`{"server_id":"tickets","tool_name":"note","args":{"lost":"yes"}}`: "invalid_arguments",
		`not JSON`:                           "invalid_arguments",
		formatCallArguments("tickets__note"): "tool_not_found",
		formatCallArguments("purg"):          "tool_not_found",
	} {
		refused := a.submitCall("mcpCallTool", arguments)
		gatewaytest.AssertDeepEqual(t, arguments, []any{refused.Status, gatewaytest.FormatOutcome(refused)}, []any{host.Refused, expected})
		check.NotContains(t, refused.Result.Text(), "purge")
	}
	check.Equal(t, "a withheld tool gives the same error as a missing one", a.callApproved("purge").Result.Text(), strings.Replace(a.callApproved("zzzzz").Result.Text(), "zzzzz", "purge", 1))
	check.Equal(t, "calls", len(s.Calls()), 2)
	a.kit.Close()
	check.Equal(t, "sessions, once closed", s.SessionCount(), 0)
}

func TestDiscovery_StaysFrozenAcrossRestarts(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	a := newAgent(t, r, gatewaytest.InProduction, `{}`)
	var wg sync.WaitGroup
	pending := make([]host.Attempt, 3)
	for i, tool := range []string{"close", "note", "purge"} {
		wg.Go(func() { pending[i] = a.submitCall("mcpCallTool", formatCallArguments(tool)) })
	}
	wg.Wait()
	check.Equal(t, "listings", s.ListRequestCount(), 1)

	s.SetTools(mcptest.Tool{Name: "export"}, mcptest.Tool{Name: "note", Description: "Something else."})
	r.EditServer("Tickets", registry.Change{Selection: &registry.Selection{Include: registry.Except, Tools: []string{"purge"}}})
	a.restartKit()
	check.Equal(t, "discovered", a.discoverToolNames(), `["close","note","search"]`)
	check.Equal(t, "new", gatewaytest.FormatOutcome(a.callApproved("export")), "tool_not_found")
	check.Equal(t, "unchanged", gatewaytest.FormatOutcome(a.approveCall(pending[0], "mcpCallTool", formatCallArguments("close"))), "succeeded")
	check.Equal(t, "approved twice", gatewaytest.FormatOutcome(a.approveCall(pending[0], "mcpCallTool", formatCallArguments("close"))), "succeeded")
	check.Equal(t, "changed", gatewaytest.FormatOutcome(a.approveCall(pending[1], "mcpCallTool", formatCallArguments("note"))), "tool_changed")
	check.Equal(t, "withdrawn", gatewaytest.FormatOutcome(a.approveCall(pending[2], "mcpCallTool", formatCallArguments("purge"))), "forbidden")

	waiting := a.submitCall("mcpCallTool", formatCallArguments("search"))
	r.EditServer("Tickets", registry.Change{Limits: &access.Limits{Environments: []string{"development"}}})
	a.restartKit()
	check.Contains(t, a.approveCall(waiting, "mcpCallTool", formatCallArguments("search")).Result.Text(), "forbidden", "only in development")

	r.EditServer("Tickets", registry.Change{Limits: &access.Limits{}})
	waiting = a.submitCall("mcpCallTool", formatCallArguments("search"))
	check.NoError(t, r.Registry.DeleteServer(t.Context(), gatewaytest.Admin, "Tickets"))
	a.restartKit()
	check.Contains(t, a.approveCall(waiting, "mcpCallTool", formatCallArguments("search")).Result.Text(), `no registered server "Tickets"`)
	check.Equal(t, "calls", len(s.Calls()), 1)
}

func TestCallTool_EnforcesPins(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	check.Must(r.Pins.PinTools(t.Context(), gatewaytest.Admin, "Tickets", policy.Review{}))
	s.SetTools(mcptest.Tool{Name: "note", Description: "Something else."})
	a := newAgent(t, r, gatewaytest.InProduction, `{}`)
	check.Equal(t, "discovered", a.discoverToolNames(), `["close","purge","search"]`)
	check.Equal(t, "changed", gatewaytest.FormatOutcome(a.callApproved("note")), "tool_changed")
}

func TestCallTool_EnforcesSiblingRestrictions(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	r.AddServer(registry.Settings{Name: "Alias", URL: s.URL}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	for _, target := range []string{`"server":"Tickets"`, `"server":"Alias"`, `"url":"` + s.URL + `/"`, `"url":"` + s.URL + `/x","connection":"Tickets"`} {
		a := newAgent(t, r, gatewaytest.InProduction, `{}`,
			gatewaytest.NewToolBlock("reads", `{%s,"effect":"read","maxCallsPerTool":2}`, target),
			gatewaytest.NewToolBlock("writes", `{%s,"include":"selected","tools":["close"],"approval":"never"}`, target))
		s.SetTools(mcptest.Tool{Name: "export", ReadOnly: true}) // after the siblings froze
		check.Equal(t, target, a.discoverToolNames(), `["close","search"]`)
		check.Equal(t, "unselected, new and refused", gatewaytest.FormatOutcome(a.callApproved("purge"))+" "+gatewaytest.FormatOutcome(a.callApproved("export"))+" "+gatewaytest.FormatOutcome(a.callApproved("close")),
			"tool_not_found tool_not_found write_refused")

		direct := func() string {
			return gatewaytest.FormatOutcome(check.Must(a.siblings.Call(t.Context(), host.Call{Block: "reads", Tool: "search"})))
		}
		check.Equal(t, "one limit", direct()+" "+gatewaytest.FormatOutcome(a.callApproved("search"))+" "+gatewaytest.FormatOutcome(a.callApproved("search"))+" "+direct(), "succeeded succeeded limit_reached limit_reached")
		s.MCP.RemoveTools("export")
	}

	s.Stop()
	a := newAgent(t, r, gatewaytest.InProduction, `{}`, gatewaytest.NewToolBlock("maybe", `{"server":"Tickets","optional":true}`))
	check.Equal(t, "a sibling that is down", gatewaytest.FormatOutcome(a.callApproved("search"))+" "+gatewaytest.FormatOutcome(a.readResource("a:b")), "forbidden forbidden")
}

func TestDiscoverTools_PaginatesWithinResultLimit(t *testing.T) {
	r, s := gatewaytest.New(t), mcptest.Start(t)
	for i := range 40 {
		s.SetTools(mcptest.Tool{Name: fmt.Sprintf("tool%02d", i), Description: strings.Repeat("é", 50)})
	}
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	a := newAgent(t, r, gatewaytest.InProduction, `{"maxResultKB":1}`)
	found := 0
	for offset := int64(0); ; {
		page := a.submitCall("mcpDiscoverTools", fmt.Sprintf(`{"server_id":"tickets","offset":%d}`, offset)).Result.Text()
		if !gjson.Valid(page) || len(page) > 1024 || gjson.Get(page, "tools.0.name").Str != fmt.Sprintf("tool%02d", found) {
			t.Fatalf("at %d: %s", offset, page)
		}
		found += int(gjson.Get(page, "tools.#").Int())
		if offset = gjson.Get(page, "next_offset").Int(); offset == 0 {
			break
		}
	}
	check.Equal(t, "found", found, 40)
	check.Equal(t, "query", gjson.Get(a.submitCall("mcpDiscoverTools", `{"server_id":"tickets","query":"TOOL07 tool39"}`).Result.Text(), "tools.#.name").Raw, `["tool07","tool39"]`)
}

func TestReadResource_AllowsOnlyListedURIs(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	var mu sync.Mutex
	var asked []string
	serve := func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, req.Params.URI)
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: req.Params.URI, Text: "key " + gatewaytest.Token + strings.Repeat(" and more", 500)}}}, nil
	}
	s.MCP.AddResource(&mcp.Resource{URI: "file:///readme.txt", Name: "readme"}, serve)
	s.MCP.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: "file:///docs/{+path}", Name: "docs"}, serve)
	s.MCP.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: "db://tickets/{id}", Name: "ticket"}, serve)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL, Selection: registry.Selection{Include: registry.Selected, Tools: []string{"search"}}}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	check.Equal(t, "resources in the detail", len(r.TestServer("Tickets").Resources), 3)
	a := newAgent(t, r, gatewaytest.InProduction, `{"maxResultKB":1,"maxCallsPerTool":5}`)

	for _, uri := range []string{
		"file:///secret.txt", "file:///readme.txt.bak", "db://tickets/1/comments", "db://users/1", "xdb://tickets/1", "file:///docs/../secret.txt",
		"file:///docs/a/..", "file:///docs/%2e%2E/secret.txt", "file:///docs/%252e%252e%252fsecret.txt", "db://tickets/..%2Fusers", "file:///docs/..%5Csecret.txt",
		"file:///docs/.%09./secret.txt", "file:///docs/%25zz/%252e%252e/%252e%252e/secret.txt",
	} {
		check.Equal(t, uri, gatewaytest.FormatOutcome(a.readResource(uri)), "forbidden")
	}
	allowed := []string{"file:///readme.txt", "file:///docs/a/v1..2%20notes.txt", "db://tickets/7", "late://one"}
	for _, uri := range allowed {
		if uri == "late://one" {
			s.MCP.AddResource(&mcp.Resource{URI: uri, Name: "late"}, serve)
			s.CloseSessions()
		}
		read := a.readResource(uri)
		gatewaytest.AssertDeepEqual(t, uri, []any{read.Status, read.Server, read.Tool, len(read.Result.Text()) <= 1024}, []any{host.Succeeded, "Tickets", "mcpReadResource", true})
		check.Contains(t, read.Result.Text(), "key [secret] and more")
	}
	gatewaytest.AssertDeepEqual(t, "requested URIs", asked, allowed)
	check.Contains(t, a.submitCall("mcpDiscoverTools", `{"server_id":"tickets"}`).Result.Text(), `"db://tickets/{id}"`)

	r.EditServer("Tickets", registry.Change{Floor: &registry.Floor{Approval: node.Always}})
	pending := a.readResource("db://tickets/8")
	check.Equal(t, "under an approval floor", pending.Status, host.Pending)
	check.Equal(t, "approved", gatewaytest.FormatOutcome(a.approveCall(pending, "mcpReadResource", string(pending.Arguments))), "succeeded")
	check.Equal(t, "a sixth read", gatewaytest.FormatOutcome(a.readResource("db://tickets/9")), "limit_reached")
}
