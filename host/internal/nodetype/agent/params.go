package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/providers"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/schema"
)

const defaultMaxTurns = 25

// params are the evaluated params of an agent node.
type params struct {
	Model          model.Config
	System, Prompt string
	MaxTurns       int
	// AnswerSchema is nil if the output is unconstrained text.
	AnswerSchema json.RawMessage
}

func validateParams(n workflow.Node) schema.Diagnostics {
	var config model.Config
	_ = model.Fields.Decode(json.RawMessage(n.GetParam("model").Raw), &config) // the spec's fields report these errors
	diagnostics := providers.Check(config).Under("model")
	if answerSchema := n.GetParam("answerSchema"); answerSchema.Type != gjson.Null {
		if err := schema.Inspect(json.RawMessage(answerSchema.Raw)); err != nil {
			diagnostics.Errorf("answerSchema", "%v", err)
		}
	}
	return diagnostics
}

func evaluateParams(n workflow.Node, progress workflow.Progress) (params, error) {
	p := params{MaxTurns: cmp.Or(int(n.GetParam("maxTurns").Int()), defaultMaxTurns)}
	if err := model.Fields.Decode(json.RawMessage(n.GetParam("model").Raw), &p.Model).Under("model").Err(); err != nil {
		return params{}, err
	}
	if answerSchema := n.GetParam("answerSchema"); answerSchema.IsObject() {
		p.AnswerSchema = json.RawMessage(answerSchema.Raw)
	}
	system, systemErr := n.EvaluateParam("system", progress)
	prompt, promptErr := n.EvaluateParam("prompt", progress)
	if err := errors.Join(systemErr, promptErr); err != nil {
		return params{}, err
	}
	p.System, p.Prompt = formatAsText(system), formatAsText(prompt)
	if strings.TrimSpace(p.Prompt) == "" {
		return params{}, fmt.Errorf("prompt: %.80q evaluated to an empty string", n.GetParam("prompt").Str)
	}
	return p, nil
}

func formatAsText(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}
