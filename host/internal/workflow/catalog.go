package workflow

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Catalog provides the types that a node can have.
type Catalog interface {
	Blocks
	// MainTypes returns the types of main node. Every other type is a sub-block.
	MainTypes() []NodeType
}

// Blocks describes and configures the sub-block types.
type Blocks interface {
	Specs(ctx context.Context) []node.Spec
	// Configure fails for an unknown type or a failed plugin. Diagnostics for params are in the Config.
	Configure(ctx context.Context, blockType string, params json.RawMessage) (node.Config, error)
}

// NodeType is the static description of a type of main node.
type NodeType struct {
	Spec   node.Spec
	Traits Traits
	// LiteralParams are the keys of the params in which an expression is an error.
	LiteralParams []string
	// OpaquePaths are the param paths below which "{{" is ordinary text.
	OpaquePaths []string
	// Validate, if not nil, reports what Spec.Fields cannot express. It is also called with params that violate them.
	Validate func(Node) schema.Diagnostics
}

// Traits are a main node type's ports, and how an editor presents it.
type Traits struct {
	Tools ToolsPort `json:"tools,omitempty" doc:"How many sub-blocks it takes. Absent if it has no Tools input."`
	// A node takes the branch that equals its output's JSON text.
	Branches []string `json:"branches,omitempty" doc:"Its outgoing branches, which other nodes need as ID.BRANCH."`
	Icon     string   `json:"icon,omitempty" doc:"The name of a Lucide icon."`
	// A conversational node reads the user's message from its prompt param.
	Conversational bool `json:"conversational,omitempty" doc:"Whether it continues the transcript of a conversation."`
}

// ToolsPort is the number of sub-blocks that a node takes. The zero value is none.
type ToolsPort string

// The arities of a Tools input.
const (
	OneBlock   ToolsPort = "one"
	ManyBlocks ToolsPort = "many"
)

// FindMainType returns the main type with a name, or nil.
func FindMainType(catalog Catalog, name string) *NodeType {
	types := catalog.MainTypes()
	if i := slices.IndexFunc(types, func(t NodeType) bool { return t.Spec.Type == name }); i >= 0 {
		return &types[i]
	}
	return nil
}

// ListMainSpecs returns the specs of the main types.
func ListMainSpecs(catalog Catalog) []node.Spec {
	var specs []node.Spec
	for _, t := range catalog.MainTypes() {
		specs = append(specs, t.Spec)
	}
	return specs
}

// FindSpec returns the spec of nodeType in specs.
func FindSpec(specs []node.Spec, nodeType string) (node.Spec, bool) {
	i := slices.IndexFunc(specs, func(s node.Spec) bool { return s.Type == nodeType })
	if i < 0 {
		return node.Spec{}, false
	}
	return specs[i], true
}

func listTypes(specs []node.Spec) []string {
	types := make([]string, len(specs))
	for i, spec := range specs {
		types[i] = spec.Type
	}
	return types
}
