package nodetype

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/expression"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// MCPCall makes one guarded call.
var MCPCall = Type{
	Spec: node.Spec{
		Type: "mcp-call", Label: "MCP Call", Summary: "Makes one guarded call through the attached block, with no model.",
		Help: "Attach exactly one block. Its selection, limits and approval apply as they do for an agent.\n\n" +
			"The output has text, content, structuredContent and isError.",
		Fields: schema.Fields{
			{Key: "tool", Label: "Tool", Kind: schema.Text, Required: true, Placeholder: "search", Help: "The server's own name for the tool. Expressions are not supported."},
			{Key: "arguments", Label: "Arguments", Kind: schema.JSON, Default: json.RawMessage("{}"), Help: "An object, or one expression that evaluates to an object."},
			{
				Key: "continueOnError", Label: "Continue on error", Kind: schema.Boolean, Default: json.RawMessage("false"),
				Help: "Make a failed or refused call the output, with isError true, so that the run continues.",
			},
		},
		Examples: []node.Example{{Title: "Search", Params: json.RawMessage(`{"tool":"search","arguments":{"query":"{{ input.question }}"}}`)}},
	},
	Traits:        workflow.Traits{Tools: workflow.OneBlock, Icon: "wrench"},
	LiteralParams: []string{"tool", "continueOnError"},
	Validate:      validateCall,
	Execute:       executeCall,
}

func validateCall(n workflow.Node) (diagnostics schema.Diagnostics) {
	if arguments := n.GetParam("arguments"); arguments.Type != gjson.Null && !arguments.IsObject() && !expression.IsSingle(arguments.Str) {
		diagnostics.Errorf("arguments", "must be an object of keys and values, or one expression that evaluates to an object")
	}
	return diagnostics
}

func evaluateArguments(t *Task) ([]byte, error) {
	if t.IsDirectCall {
		var arguments string
		err := json.Unmarshal(t.Progress.Input, &arguments)
		return []byte(arguments), err
	}
	written := t.Node.GetParam("arguments")
	if written.Type == gjson.Null {
		return []byte("{}"), nil
	}
	arguments, err := t.Node.EvaluateParam("arguments", t.Progress)
	if err == nil && !arguments.IsObject() {
		err = fmt.Errorf("arguments: %.80q did not evaluate to an object", written.Str)
	}
	return []byte(arguments.Raw), err
}

func executeCall(ctx context.Context, t *Task) (json.RawMessage, error) {
	arguments, err := evaluateArguments(t)
	if err != nil {
		return nil, t.NewFailure(ExpressionFailed, err)
	}
	if _, err := t.Tools.Freeze(ctx, FreezeOptions{}); err != nil {
		return nil, err
	}
	attempts, err := t.Tools.RunCalls(ctx, []host.Call{{
		Block: t.Node.Tools[0], Tool: t.Node.GetParam("tool").Str, Arguments: arguments, Turn: 1, Whole: !t.IsDirectCall,
	}})
	if err != nil {
		return nil, err
	}
	a := attempts[0]
	if failure := a.Err(); failure != nil && !t.Node.GetParam("continueOnError").Bool() {
		return nil, t.NewFailure("", failure)
	}
	return runstore.FormatCallOutput(a)
}
