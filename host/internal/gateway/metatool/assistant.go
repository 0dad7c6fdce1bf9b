package metatool

import (
	_ "embed"
	"encoding/json"

	"github.com/tidwall/sjson"
)

//go:embed assistant.json
var assistantJSON []byte

// NewAssistantWorkflow returns a workflow, as JSON, that answers input.message with the
// help of every registered server. model is the agent's "model" param.
func NewAssistantWorkflow(model json.RawMessage) json.RawMessage {
	workflow, _ := sjson.SetRawBytes(assistantJSON, "nodes.0.params.model", model)
	return workflow
}
