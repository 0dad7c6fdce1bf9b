package nodetype

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Set outputs a value built from expressions.
var Set = Type{
	Spec: node.Spec{
		Type: "set", Label: "Set", Summary: "Builds a value from the input and earlier outputs.",
		Help: "A string that is exactly one expression keeps the type of its value, so a number stays a number.\n\nThe output is the values.",
		Fields: schema.Fields{
			{Key: "values", Label: "Values", Kind: schema.JSON, Default: json.RawMessage("{}"), Help: "Any JSON, with expressions in its strings."},
		},
		Examples: []node.Example{{Title: "Shape an output", Params: json.RawMessage(`{"values":{"greeting":"Hello {{ input.name }}","count":"{{ len(input.items) }}"}}`)}},
	},
	Traits: workflow.Traits{Icon: "braces"},
	Execute: func(_ context.Context, t *Task) (json.RawMessage, error) {
		values, err := t.Node.EvaluateParam("values", t.Progress)
		if err != nil {
			return nil, t.NewFailure(ExpressionFailed, err)
		}
		return json.RawMessage(cmp.Or(values.Raw, "{}")), nil
	},
}
