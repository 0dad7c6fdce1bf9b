package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/workflow/expression"
	"github.com/mcpblock/mcpblock/schema"
)

// GetParam returns a param as written, without evaluating it.
func (n Node) GetParam(key string) gjson.Result { return gjson.GetBytes(n.Params, key) }

// EvaluateParam returns a param with its expressions evaluated.
func (n Node) EvaluateParam(key string, p Progress) (gjson.Result, error) {
	value, outputs := json.RawMessage(n.GetParam(key).Raw), p.Outputs
	if p.Loader != nil {
		loaded, release, err := p.Loader.LoadOutputs(outputs, listReferencedNodes(value))
		if err != nil {
			return gjson.Result{}, err
		}
		defer release()
		outputs = loaded
	}
	evaluated, err := expression.Evaluate(value, p.Input, outputs)
	if diagnostics, ok := errors.AsType[schema.Diagnostics](err); ok {
		return gjson.Result{}, errors.New(diagnostics.Under(key)[0].String())
	}
	return gjson.ParseBytes(evaluated), nil
}

func listReferencedNodes(value json.RawMessage) (nodeIDs []string) {
	expression.ForEach(value, func(_, text string) {
		ids, _ := expression.ReferencedNodes(text) // the evaluation reports the error
		nodeIDs = append(nodeIDs, ids...)
	})
	return nodeIDs
}

// CheckParams validates the params of a node of a known type that is not part of a workflow.
func (c *Checker) CheckParams(ctx context.Context, n Node) schema.Diagnostics {
	if diagnostics := checkExpressionSize(n); diagnostics != nil {
		return diagnostics
	}
	return c.checkParams(ctx, n, func(string) string { return "" })
}

// checkParams validates a node of a known type. checkReference returns an error message if the node may not read the
// output of node id.
func (c *Checker) checkParams(ctx context.Context, n Node, checkReference func(id string) string) schema.Diagnostics {
	params := defaultToEmptyObject(n.Params)
	if !gjson.ParseBytes(params).IsObject() {
		return schema.Diagnostics{{Message: "must be an object of keys and values"}}
	}
	mainType := FindMainType(c.catalog, n.Type)
	diagnostics := checkExpressions(params, mainType, checkReference)
	if mainType == nil {
		config, err := c.catalog.Configure(ctx, n.Type, params)
		if err != nil {
			diagnostics.Errorf("", "%v", err)
		}
		return MergeDiagnostics(diagnostics, config.Diagnostics)
	}
	diagnostics = MergeDiagnostics(diagnostics, mainType.Spec.Fields.Check(params))
	if mainType.Validate != nil {
		diagnostics = MergeDiagnostics(diagnostics, mainType.Validate(n))
	}
	return diagnostics
}

func checkExpressionSize(nodes ...Node) (diagnostics schema.Diagnostics) {
	size := 0
	for _, n := range nodes {
		expression.ForEach(n.Params, func(_, text string) { size += expression.Size(text) })
	}
	if size > maxExpressionBytes {
		diagnostics.Errorf("", "the expressions total %d KiB; the limit is %d KiB", size>>10, maxExpressionBytes>>10)
	}
	return diagnostics
}

// checkExpressions validates the expressions in params. mainType is nil for a sub-block.
func checkExpressions(params json.RawMessage, mainType *NodeType, checkReference func(id string) string) (diagnostics schema.Diagnostics) {
	expression.ForEach(params, func(path, text string) {
		switch key, _, _ := strings.Cut(path, "."); {
		case len(diagnostics) > MaxDiagnostics:
		case mainType == nil:
			diagnostics.Errorf(path, "a sub-block's params must not contain expressions, so that input cannot set its policy")
		case slices.ContainsFunc(mainType.OpaquePaths, func(opaque string) bool { return strings.HasPrefix(path, opaque+".") }):
		case slices.Contains(mainType.LiteralParams, key):
			diagnostics.Errorf(path, "does not support expressions; use a literal value")
		default:
			ids, err := expression.ReferencedNodes(text)
			if err != nil {
				diagnostics.Errorf(path, "%v", err)
			}
			seen := map[string]bool{}
			for _, id := range ids {
				if message := checkReference(id); message != "" && !seen[id] {
					diagnostics.Errorf(path, "%s", message)
				}
				seen[id] = true
			}
		}
	})
	return diagnostics
}
