// Package workflow defines and validates workflows, and computes which nodes are ready to run. It knows node types
// only through a [Catalog], and executes nothing.
package workflow

import (
	"encoding/json"
	"slices"
)

// Workflow is a graph of nodes. It is plain data, stored with each run.
type Workflow struct {
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Triggers    []Trigger `json:"triggers,omitempty"`
	Nodes       []Node    `json:"nodes"`
}

// Node is a main node, which runs and has an output, or a sub-block, which
// gives tools to the main nodes that name it.
type Node struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// Needs names the main nodes to wait for. "check.true" is the branch "true" of the node "check".
	Needs  []string        `json:"needs,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	// Tools names sub-blocks.
	Tools    []string  `json:"tools,omitempty"`
	Position *Position `json:"position,omitempty"`
}

// Position is a node's coordinates on the canvas.
type Position struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Node returns the node with an id.
func (w *Workflow) Node(id string) (Node, bool) {
	i := slices.IndexFunc(w.Nodes, func(n Node) bool { return n.ID == id })
	if i < 0 {
		return Node{}, false
	}
	return w.Nodes[i], true
}

// defaultToEmptyObject returns {} if params is absent or null.
func defaultToEmptyObject(params json.RawMessage) json.RawMessage {
	if len(params) == 0 || string(params) == "null" {
		return json.RawMessage("{}")
	}
	return params
}
