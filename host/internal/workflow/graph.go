package workflow

import (
	"encoding/json"
	"slices"
	"strings"
)

// Progress is the state of a run: its input and the node outputs so far.
type Progress struct {
	Input json.RawMessage
	// Outputs has an entry for each main node that finished.
	Outputs map[string]json.RawMessage
	// Loader is set if some of Outputs are references to stored outputs. Read them through [Node.EvaluateParam].
	Loader OutputLoader
}

// OutputLoader loads the outputs that are not kept in memory.
type OutputLoader interface {
	// LoadOutputs returns outputs with JSON for each of nodeIDs. Call release when they are no longer used.
	LoadOutputs(outputs map[string]json.RawMessage, nodeIDs []string) (loaded map[string]json.RawMessage, release func(), err error)
}

// Graph is the dependency graph of a workflow. It identifies nodes by their index in the file.
type Graph struct {
	nodes     []Node
	types     []*NodeType // nil for a sub-block
	indexByID map[string]int
	needs     [][]edge
	// order has each main node after its needs. In a cycle, each node needs the next, and the last needs the first.
	order          []int
	cycles         [][]int
	unknownIDCount int // number of unknown ids reported
}

type edge struct {
	node   int
	branch string // empty for any outcome
}

// NewGraph returns the graph of w, which must not change afterwards.
func NewGraph(w *Workflow, catalog Catalog) *Graph {
	count := len(w.Nodes)
	g := &Graph{nodes: w.Nodes, types: make([]*NodeType, count), indexByID: make(map[string]int, count), needs: make([][]edge, count)}
	for i, n := range slices.Backward(w.Nodes) {
		g.indexByID[n.ID], g.types[i] = i, FindMainType(catalog, n.Type)
	}
	for i, n := range w.Nodes {
		for _, need := range n.Needs {
			if e, ok := g.resolveNeed(need); ok && g.isMain(e.node) {
				g.needs[i] = append(g.needs[i], e)
			}
		}
	}
	g.order, g.cycles = g.sortTopologically()
	return g
}

func (g *Graph) isMain(index int) bool { return g.types[index] != nil }

func (g *Graph) getTraits(index int) Traits {
	if !g.isMain(index) {
		return Traits{}
	}
	return g.types[index].Traits
}

// ReadyNodes returns the main nodes that have not finished and may run now, in file
// order. When none is ready and none is running, the run is complete.
//
// A node is skipped when a branch that it needs was not taken, or when all its
// needs were skipped. Even then it waits for each of them, so that whatever is
// upstream of a running node has finished or been skipped.
func (g *Graph) ReadyNodes(p Progress) []Node {
	ready, skipped := make([]bool, len(g.nodes)), make([]bool, len(g.nodes))
	for _, i := range g.order {
		if _, finished := p.Outputs[g.nodes[i].ID]; finished {
			continue
		}
		waiting, branchNotTaken, reached := false, false, len(g.needs[i]) == 0
		for _, need := range g.needs[i] {
			output, finished := p.Outputs[g.nodes[need.node].ID]
			waiting = waiting || !finished && !skipped[need.node]
			branchNotTaken = branchNotTaken || need.branch != "" && need.branch != string(output)
			reached = reached || finished
		}
		ready[i] = !waiting && reached && !branchNotTaken
		skipped[i] = !waiting && !ready[i]
	}
	var nodes []Node
	for i, n := range g.nodes {
		if ready[i] {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Output returns the output of the last node that ran, in the order of
// dependency and then of the file. It is nil if none ran.
func (g *Graph) Output(p Progress) json.RawMessage {
	for _, i := range slices.Backward(g.order) {
		if output, finished := p.Outputs[g.nodes[i].ID]; finished {
			return output
		}
	}
	return nil
}

// resolveNeed parses one item of needs. An exact id takes precedence over a branch.
func (g *Graph) resolveNeed(need string) (edge, bool) {
	if i, ok := g.indexByID[need]; ok {
		return edge{node: i}, true
	}
	id, branch, _ := strings.CutLast(need, ".")
	i, ok := g.indexByID[id]
	return edge{i, branch}, ok && branch != ""
}

func (g *Graph) sortTopologically() (order []int, cycles [][]int) {
	const open, closed = 1, 2
	state := make([]byte, len(g.nodes))
	var path []int
	var visit func(int)
	visit = func(i int) {
		if state[i] == open && len(cycles) < MaxDiagnostics {
			cycles = append(cycles, slices.Clone(path[slices.Index(path, i):]))
		}
		if state[i] != 0 {
			return
		}
		state[i], path = open, append(path, i)
		for _, need := range g.needs[i] {
			visit(need.node)
		}
		state[i], path = closed, path[:len(path)-1]
		order = append(order, i)
	}
	for i := range g.nodes {
		if g.isMain(i) {
			visit(i)
		}
	}
	return order, cycles
}

// findAncestors marks the nodes that finish or are skipped before node i runs.
func (g *Graph) findAncestors(i int) []bool {
	marked := make([]bool, len(g.nodes))
	var visit func(int)
	visit = func(i int) {
		for _, need := range g.needs[i] {
			if !marked[need.node] {
				marked[need.node] = true
				visit(need.node)
			}
		}
	}
	visit(i)
	return marked
}
