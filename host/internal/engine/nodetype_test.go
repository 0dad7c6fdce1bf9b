package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// repeatType calls the tool "save" once for each element of its param "items", and takes the branch "1" or "2".
var repeatType = nodetype.Type{
	Spec:   node.Spec{Type: "repeat", Fields: schema.Fields{{Key: "items", Kind: schema.JSON, Required: true}}},
	Traits: workflow.Traits{Tools: workflow.OneBlock, Branches: []string{"1", "2"}},
	Execute: func(ctx context.Context, task *nodetype.Task) (json.RawMessage, error) {
		items := task.Node.GetParam("items").Array()
		for i, item := range items {
			instance := task.NewInstance(strconv.Itoa(i))
			if _, err := instance.Tools.Freeze(ctx, nodetype.FreezeOptions{}); err != nil {
				return nil, err
			}
			if _, err := instance.Tools.RunCalls(ctx, []host.Call{{Block: task.Node.Tools[0], Tool: "save", Arguments: []byte(item.Raw), Turn: 1}}); err != nil {
				return nil, err
			}
		}
		return json.Marshal(len(items))
	},
}

func TestNodeType_NeedsOneRegistrationAndSeparatesInstances(t *testing.T) {
	t.Parallel()
	f, server := startFixture(t, app.Config{}, repeatType), mcptest.Start(t, saveTool)
	f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)}) // each approval causes a replay
	_, err := f.Workflows.Apply(t.Context(), admin, repository.Draft{Source: `{name: work, nodes: [{id: loop, type: repeat}, {id: end, type: set, needs: [loop.3]}]}`})
	check.Contains(t, err, "items: is required", "must name exactly one sub-block", `has no branch "3"`)

	f.applyWorkflow(fmt.Sprintf(`{name: work, nodes: [
		{id: desk, type: mcp-tool, params: {url: %q}},
		{id: loop, type: repeat, tools: [desk], params: {items: [{n: 1}, {n: 2}]}},
		{id: one, type: set, needs: [loop.1], params: {values: one}},
		{id: two, type: set, needs: [loop.2], params: {values: two}}]}`, server.URL))
	first := f.runWorkflow(admin, "")
	second := f.approveAndWait(first)
	assertReport(t, second, runstore.Waiting)
	check.Equal(t, "arguments of the second approval", string(second.Approvals[0].Arguments), `{"n":2}`)
	check.Equal(t, "calls sent after the first approval", len(server.Calls()), 1)

	ended := f.approveAndWait(second)
	assertReport(t, ended, runstore.Succeeded, `"output":"two"`, `"instance":"/0"`, `"instance":"/1"`)
	check.Equal(t, "calls sent", len(server.Calls()), 2)
}

func TestBuiltinTypes_FailOnInvalidExpressionResults(t *testing.T) {
	f := newSQLiteFixture(t)
	const (
		agentNode = `{id: a, type: agent, params: {model: {provider: script, turns: [{say: done}]}, prompt: "{{ input.value }}"}}`
		callNode  = `{id: a, type: mcp-call, tools: [b], params: {tool: get, arguments: "{{ input.value }}"}}, {id: b, type: mcp-tool, params: {server: none}}`
		ifNode    = `{id: a, type: if, params: {condition: "{{ input.value }}"}}`
	)
	for _, c := range []struct{ nodes, input, expected string }{
		{agentNode, `{}`, "input.value is missing"},
		{agentNode, `{"value":null}`, "an empty string"},
		{callNode, `{"value":null}`, "did not evaluate to an object"},
		{ifNode, `{"value":{}}`, "did not evaluate to a boolean"},
	} {
		f.applyWorkflow(`{name: work, nodes: [` + c.nodes + `]}`)
		assertReport(t, f.runWorkflow(admin, c.input), runstore.Failed, "expression_failed", c.expected)
	}
}
