package nodetype

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/expression"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// If takes the branch that its condition evaluates to.
var If = Type{
	Spec: node.Spec{
		Type: "if", Label: "If", Summary: "Takes one of two branches.",
		Help: "A node that needs check.true or check.false runs only if the node check took that branch. A node that needs the ends of both branches runs after either.\n\n" +
			"The output is true or false.",
		Fields: schema.Fields{
			{Key: "condition", Label: "Condition", Kind: schema.LongText, Required: true, Placeholder: "{{ input.amount > 100 }}", Help: "One expression that evaluates to true or false."},
		},
		Examples: []node.Example{{Title: "Compare a number", Params: json.RawMessage(`{"condition":"{{ input.amount > 100 }}"}`)}},
	},
	Traits: workflow.Traits{Branches: []string{"true", "false"}, Icon: "split"},
	Validate: func(n workflow.Node) (diagnostics schema.Diagnostics) {
		if !expression.IsSingle(n.GetParam("condition").Str) {
			diagnostics.Errorf("condition", `must be one expression, in quotes: "{{ input.amount > 100 }}"`)
		}
		return diagnostics
	},
	Execute: func(_ context.Context, t *Task) (json.RawMessage, error) {
		condition, err := t.Node.EvaluateParam("condition", t.Progress)
		if err == nil && !condition.IsBool() {
			err = fmt.Errorf("condition: %.80q did not evaluate to a boolean; use a comparison", t.Node.GetParam("condition").Str)
		}
		if err != nil {
			return nil, t.NewFailure(ExpressionFailed, err)
		}
		return json.RawMessage(condition.Raw), nil
	},
}
