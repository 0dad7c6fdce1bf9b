package agent

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestEvaluateParams_KeepsJSONValuesAsText(t *testing.T) {
	const question = `{"z":18446744073709551617,"a":"{{ 1 }}"}`
	n := workflow.Node{Params: []byte(`{"model":{"provider":"openai","name":"some-model"},"system":"Répondez 🙂\n","prompt":"{{ input.question }}"}`)}
	p := check.Must(evaluateParams(n, workflow.Progress{Input: []byte(`{"question":` + question + `}`)}))
	check.Equal(t, "prompt", p.Prompt, question)
	check.Equal(t, "system prompt", p.System, "Répondez 🙂\n")
	check.Equal(t, "maxTurns", p.MaxTurns, 25)
	check.Equal(t, "model name", p.Model.Name, "some-model")
}
