// Package agent is the node type that prompts a model and executes the tool calls that it requests.
package agent

import (
	"encoding/json"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Type is the agent node type.
var Type = nodetype.Type{
	Spec: node.Spec{
		Type: "agent", Label: "Agent", Summary: "Prompts a model, which may call the attached tools until it returns a final response.",
		Help: "Attach any number of blocks to the Tools input. Their tools are listed once, when the agent starts, and every call passes the guard.\n\n" +
			"The output is the model's last text, or its JSON answer if there is an answer schema.",
		Fields: schema.Fields{
			{Key: "model", Label: "Model", Kind: schema.Object, Fields: model.Fields, Required: true, Help: "The provider and the model to use. Expressions are not supported."},
			{Key: "system", Label: "Instructions", Kind: schema.LongText, Help: "The system prompt."},
			{Key: "prompt", Label: "Prompt", Kind: schema.LongText, Required: true, Placeholder: "{{ input.question }}", Help: "The user message sent to the model."},
			{
				Key: "maxTurns", Label: "Turn limit", Kind: schema.Integer, Default: json.RawMessage("25"), Min: new(1.0), Advanced: true,
				Help: "The maximum number of model turns before the run fails. Expressions are not supported.",
			},
			{
				Key: "answerSchema", Label: "Answer schema", Kind: schema.JSON, Advanced: true,
				Help: "A JSON Schema that the answer must match. Expressions are not supported.",
			},
		},
		Examples: []node.Example{{
			Title:  "Answer a question",
			Params: json.RawMessage(`{"model":{"provider":"openai","name":"your-model"},"system":"You look after the help desk.","prompt":"{{ input.question }}"}`),
		}, {
			Title: "Sort a ticket into JSON",
			Params: json.RawMessage(`{"model":{"provider":"openai","name":"your-model"},"prompt":"Is this ticket urgent? {{ input.ticket }}",` +
				`"answerSchema":{"type":"object","properties":{"urgent":{"type":"boolean"}},"required":["urgent"]}}`),
		}},
	},
	Traits:        workflow.Traits{Tools: workflow.ManyBlocks, Icon: "bot", Conversational: true},
	LiteralParams: []string{"model", "maxTurns", "answerSchema"},
	OpaquePaths:   []string{"model.turns"}, // a script's turns
	Validate:      validateParams,
	Execute:       executeAgent,
}
