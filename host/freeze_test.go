package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

func collectEffects(tools *host.Toolset) map[string]node.Effect {
	effects := map[string]node.Effect{}
	for _, tool := range tools.Tools() {
		effects[tool.Name] = tool.Effect
	}
	return effects
}

func TestAttach_ResolvesToolEffects(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool, saveTool, unannotatedTool)
	for params, expected := range map[string]map[string]node.Effect{
		``:                 {"find": node.Read, "save": node.Write, "unannotated": node.Write},
		`"effect":"write"`: {"find": node.Write, "save": node.Write, "unannotated": node.Write},
		`"effect":"read"`:  {"find": node.Read},
		`"effect":"read","include":"except","tools":["save"]`:                 {"find": node.Read},
		`"effect":"read","include":"selected","tools":["find","unannotated"]`: {"find": node.Read, "unannotated": node.Read},
		`"include":"selected","tools":["unannotated"]`:                        {"unannotated": node.Write},
	} {
		tools := attachBlocks(t, h, openScope, newBlock(server, params))
		if got := collectEffects(tools); !maps.Equal(got, expected) {
			t.Errorf("%s: got %v, expected %v", params, got, expected)
		}
		if _, offered := expected["save"]; !offered {
			assertAttempt(t, callTool(t, tools, "save", `{}`), node.ToolNotFound)
		}
	}
	assertCallCount(t, server, 0)
}

func TestAttach_ReportsBlockErrors(t *testing.T) {
	h, server, stopped, unauthorized, unresponsive := newHost(t), mcptest.Start(t, findTool, saveTool), mcptest.Start(t), mcptest.Start(t), mcptest.Start(t)
	stopped.Stop()
	unauthorized.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	unresponsive.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
		<-t.Context().Done()
		return false
	})
	scope := host.Scope{Directory: host.Connections{"other": host.Bearer("https://other.example.com", "token-for-another")}}
	for name, c := range map[string]struct {
		block     host.Block
		code      node.Code
		substring string
	}{
		"unreachable":                   {newBlock(stopped, ``), node.ServerUnreachable, ""},
		"timeout":                       {newBlock(unresponsive, `"timeoutSeconds":0.2`), node.Timeout, ""},
		"unauthorized":                  {newBlock(unauthorized, ``), node.AuthFailed, "401"},
		"optional, unauthorized":        {newBlock(unauthorized, `"optional":true`), node.AuthFailed, ""},
		"unknown selected tool":         {newBlock(server, `"include":"selected","tools":["fnid"]`), node.ToolNotFound, `did you mean "find"`},
		"unknown excluded tool":         {newBlock(server, `"include":"except","tools":["svae"]`), node.InvalidParams, `"save"`},
		"write tool with effect read":   {newBlock(server, `"effect":"read","include":"selected","tools":["save"]`), node.InvalidParams, `"save"`},
		"unknown key":                   {newBlock(server, `"approvals":"always"`), node.InvalidParams, `"approval"`},
		"missing connection":            {newBlock(server, `"connection":"gone"`), node.AuthFailed, `"gone"`},
		"connection for another origin": {newBlock(server, `"connection":"other"`), node.Forbidden, "not bound"},
		"unknown type":                  {host.Block{ID: "desk", Type: "mcp-tol"}, node.InvalidParams, `did you mean "mcp-tool"`},
	} {
		t.Run(name, func(t *testing.T) {
			valid := newBlock(server, ``)
			valid.ID = "valid"
			_, err := h.Attach(t.Context(), scope, c.block, valid)
			check.NodeError(t, err, c.code, "desk: ", c.substring)
		})
	}
}

func TestAttach_ReturnsRemedyFromPlugin(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t)
	server.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	for action, params := range map[schema.Action]string{schema.CheckCredential: ``, schema.StoreCredential: `"headers":{"X-Api-Key":"key"}`} {
		_, err := h.Attach(t.Context(), openScope, newBlock(server, params))
		if e := node.AsError(err, ""); e.Node != "desk" || e.Remedy == nil || e.Remedy.Action != action || strings.Contains(e.Message, "mcpblock") {
			t.Errorf("got node %q, remedy %v and message %q, expected desk, %s and no command", e.Node, e.Remedy, e.Message, action)
		}
	}
}

func TestAttach_SkipsUnreachableOptionalServer(t *testing.T) {
	h, stopped := newHost(t), mcptest.Start(t)
	stopped.Stop()
	tools := attachBlocks(t, h, openScope, newBlock(stopped, `"optional":true`))
	if warnings := tools.Frozen().Warnings(); len(tools.Tools()) != 0 || len(warnings) != 1 || !strings.Contains(warnings[0], "server_unreachable") {
		t.Errorf("got tools %v and warnings %v", tools.Tools(), warnings)
	}
}

func TestAttach_ExcludesOnlyToolWithInvalidSchema(t *testing.T) {
	h := newHost(t)
	server := mcptest.Start(t, findTool, mcptest.Tool{Name: "broken", Schema: `{"type":"object","properties":{"a":{"$ref":"#/$defs/Gone"}}}`})
	tools := attachBlocks(t, h, openScope, newBlock(server, ``))
	if warnings := tools.Frozen().Warnings(); len(tools.Tools()) != 1 || len(warnings) != 1 || !strings.Contains(warnings[0], `"broken"`) {
		t.Errorf("got tools %v and warnings %v", tools.Tools(), warnings)
	}
	assertAttempt(t, callTool(t, tools, "broken", `{}`), node.ToolNotFound)
	assertAttempt(t, callTool(t, tools, "find", `{}`), "")
}

func TestToolset_IgnoresToolChangesAfterFreeze(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, mcptest.Tool{Name: "find", ReadOnly: true, Schema: `{"type":"object","required":["q"]}`})
	tools := attachBlocks(t, h, openScope, newBlock(server, ``))
	server.SetTools(mcptest.Tool{Name: "find", ReadOnly: true, Description: "Now different."}, saveTool)

	assertAttempt(t, callTool(t, tools, "save", `{}`), node.ToolNotFound)
	assertAttempt(t, check.Must(tools.Call(t.Context(), host.Call{Tool: "find"})), node.ToolNotFound, `did you mean "desk__find"`)
	assertAttempt(t, callTool(t, tools, "find", `{}`), node.InvalidArguments)
	assertAttempt(t, callTool(t, tools, "find", `{"q":1}`), "")
	if got := tools.Tools(); len(got) != 1 || got[0].Description != "" || server.ListRequestCount() != 1 {
		t.Errorf("got tools %+v after %d listings, expected the frozen tool and 1 listing", got, server.ListRequestCount())
	}
}

func TestAttach_RequiresDisjointToolsForSharedServer(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool, saveTool)
	scope := host.Scope{Directory: directoryFunc(func(t host.Target) (host.Grant, error) {
		return host.Grant{Server: &node.Server{Name: t.Server, URL: server.URL, Transport: "http"}}, nil
	})}
	serverBlock := func(id, params string) host.Block {
		return host.Block{ID: id, Type: "mcp-tool", Params: json.RawMessage(`{"server":"Jira Cloud",` + params + `}`)}
	}
	reads := serverBlock("reads", `"effect":"read"`)
	tools := attachBlocks(t, h, scope, reads, serverBlock("writes", `"include":"selected","tools":["save"]`))
	if got := tools.Tools(); len(got) != 2 || got[0].ExposedName != "jira_cloud__find" || got[1].ExposedName != "jira_cloud__save" {
		t.Errorf("got tools %+v, expected jira_cloud__find and jira_cloud__save", got)
	}
	_, err := h.Attach(t.Context(), scope, reads, serverBlock("all", `"include":"all"`))
	check.NodeError(t, err, node.InvalidParams, "reads", "all", `"find"`)
}

func TestCall_RoutesSanitizedNamesToOriginalTools(t *testing.T) {
	h, long := newHost(t), strings.Repeat("n", 71)
	var offered []mcptest.Tool
	for _, name := range []string{"count parts", "stock.find", "créer/lot", "get.part", "get_part", long + "a", long + "b"} {
		offered = append(offered, mcptest.Tool{Name: name, ReadOnly: true})
	}
	b := newBlock(mcptest.Start(t, offered...), ``)
	b.ID = "3D Dépôt"
	tools, exposed := attachBlocks(t, h, openScope, b), map[string]string{}
	for _, tool := range tools.Tools() {
		exposed[tool.Name] = tool.ExposedName
		assertAttempt(t, check.Must(tools.Call(t.Context(), host.Call{Tool: tool.ExposedName})), "", tool.Name+" got {}")
	}
	if len(exposed) != len(offered) || exposed["créer/lot"] != "t3d_depot__creer_lot" || exposed["get_part"] != "t3d_depot__get_part" {
		t.Errorf("got exposed names %v", exposed)
	}
}

func TestToolset_OpensAndClosesSeparateSession(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool)
	first, second := attachBlocks(t, h, openScope, newBlock(server, ``)), attachBlocks(t, h, openScope, newBlock(server, ``))
	for _, tools := range []*host.Toolset{first, second, first} {
		callTool(t, tools, "find", `{}`)
	}
	if c := server.Calls(); c[0].Session != c[2].Session || c[0].Session == c[1].Session {
		t.Errorf("got session IDs %q %q %q, expected only the second to differ", c[0].Session, c[1].Session, c[2].Session)
	}
	first.Close()
	second.Close()
	if n := server.SessionCount(); n != 0 {
		t.Errorf("got %d open sessions, expected 0", n)
	}
}

func TestSurvey_ReportsVerdictPerTool(t *testing.T) {
	h, server := newHost(t), mcptest.Start(t, findTool, saveTool, unannotatedTool)
	server.MCP.AddResource(&mcp.Resource{URI: "desk://rules", Name: "rules"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{}, nil
	})
	for params, expected := range map[string]string{
		`"include":"selected","tools":["find"]`: "[runs asks asks]",
		`"approval":"never"`:                    "[runs refused refused]",
		`"effect":"read"`:                       "[runs withheld runs]",
	} {
		survey, err := h.Survey(t.Context(), host.Scope{}, newBlock(server, params))
		var verdicts []host.Verdict
		for _, tool := range survey.Tools {
			verdicts = append(verdicts, tool.Verdict)
		}
		if err != nil || fmt.Sprint(verdicts) != expected || len(survey.Resources) != 1 {
			t.Errorf("%s: got %v, resources %v, error %v, expected %s and 1 resource", params, verdicts, survey.Resources, err, expected)
		}
	}
}
