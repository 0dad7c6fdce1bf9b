// Package nodetype is the contract between the engine and the types of main node, and their registry.
//
// A type is one [Type] value: its spec, ports, validation and execution. Neither package workflow, the engine nor the
// editor has a list of types.
package nodetype

import (
	"context"
	"encoding/json"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

// Type is a type of main node.
type Type struct {
	workflow.NodeType
	// Execute returns the output of a node that has passed validation. It is replayed after a crash or a long wait, so
	// whatever is not deterministic must happen inside a step.
	//
	// An error from [Task.NewFailure] fails the run. Any other error only stops this execution, and the run is retried.
	Execute func(ctx context.Context, task *Task) (json.RawMessage, error)
}

// Registry is a [workflow.Catalog] whose main types can be executed.
type Registry struct {
	workflow.Blocks
	mainTypes []workflow.NodeType
	byName    map[string]Type
}

// NewRegistry returns a registry of the sub-blocks in blocks and the main types in types, which is their display order.
func NewRegistry(blocks workflow.Blocks, types ...Type) *Registry {
	r := &Registry{Blocks: blocks, byName: make(map[string]Type, len(types))}
	for _, t := range types {
		r.mainTypes, r.byName[t.Spec.Type] = append(r.mainTypes, t.NodeType), t
	}
	return r
}

// MainTypes implements [workflow.Catalog].
func (r *Registry) MainTypes() []workflow.NodeType { return r.mainTypes }

// Execute executes task with the type of its node, which must be a main type.
func (r *Registry) Execute(ctx context.Context, task *Task) (json.RawMessage, error) {
	return r.byName[task.Node.Type].Execute(ctx, task)
}
