package workflow

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpblock/mcpblock/schema"
)

const (
	// MaxNodes is the maximum number of nodes in a workflow, and of items in any of its lists.
	MaxNodes = 2000
	// MaxDiagnostics is the number of diagnostics after which checking stops.
	MaxDiagnostics = 200
	maxNameLength  = 100
	// maxExpressionBytes bounds the time that checking takes, since each expression is compiled.
	maxExpressionBytes = 256 << 10
)

// CheckWorkflow returns all errors and warnings, with paths such as nodes.1.params.url.
func (c *Checker) CheckWorkflow(ctx context.Context, w *Workflow) (diagnostics schema.Diagnostics) {
	if message := ValidateName(w.Name); message != "" {
		diagnostics.Errorf("name", "%s", message)
	}
	diagnostics = append(diagnostics, checkTriggers(w.Triggers).Under("triggers")...)
	if len(w.Nodes) > MaxNodes {
		diagnostics.Errorf("nodes", "has %d items; the limit is %d", len(w.Nodes), MaxNodes)
		return diagnostics
	}
	if sizeDiagnostics := checkExpressionSize(w.Nodes...); sizeDiagnostics != nil {
		return append(diagnostics, sizeDiagnostics.Under("nodes")...)
	}
	g := NewGraph(w, c.catalog)
	attached := map[string]bool{}
	for _, n := range w.Nodes {
		for _, id := range n.Tools {
			attached[id] = true
		}
	}
	allTypesKnown := true
	for i, n := range w.Nodes {
		var nodeDiagnostics schema.Diagnostics
		if message := validateID(n.ID); message != "" {
			nodeDiagnostics.Errorf("id", "%s", message)
		} else if g.indexByID[n.ID] != i {
			nodeDiagnostics.Errorf("id", "duplicate node id %q", n.ID)
		}
		if _, typeDiagnostics := c.RequireSpec(ctx, n.Type); typeDiagnostics != nil {
			nodeDiagnostics, allTypesKnown = append(nodeDiagnostics, typeDiagnostics.Under("type")...), false
		} else {
			nodeDiagnostics = slices.Concat(nodeDiagnostics, g.checkNeeds(i), c.checkTools(g, i), c.checkParams(ctx, n, g.newReferenceChecker(i)).Under("params"))
			if !g.isMain(i) && !attached[n.ID] {
				nodeDiagnostics.Warnf("", "sub-block %q is attached to nothing; add it to an agent's tools", n.ID)
			}
		}
		if diagnostics = append(diagnostics, nodeDiagnostics.Under("nodes."+strconv.Itoa(i))...); len(diagnostics) > MaxDiagnostics && nodeDiagnostics.Err() != nil {
			return diagnostics
		}
	}
	if len(g.order) == 0 && allTypesKnown {
		diagnostics.Errorf("nodes", "a workflow needs at least one main node: %s", c.formatMainTypes("or", func(NodeType) bool { return true }))
	}
	for _, cycle := range g.cycles {
		var ids []string
		for _, i := range append(cycle, cycle[0]) {
			ids = append(ids, strconv.Quote(w.Nodes[i].ID))
		}
		diagnostics.Errorf(fmt.Sprintf("nodes.%d.needs", cycle[0]), "dependency cycle: %.400s", strings.Join(ids, " needs "))
	}
	return diagnostics
}

func validateID(id string) string {
	switch {
	case strings.TrimSpace(id) == "":
		return "is required"
	case utf8.RuneCountInString(id) > maxNameLength:
		return fmt.Sprintf("must be at most %d characters long", maxNameLength)
	case id != strings.TrimSpace(id) || strings.ContainsFunc(id, unicode.IsControl):
		return "must be a single line without leading or trailing whitespace"
	}
	return ""
}

// ValidateName returns an error message if name cannot be the name of a workflow or trigger, which becomes a URL path
// segment, and "" otherwise.
func ValidateName(name string) string {
	if name == "." || name == ".." || strings.ContainsAny(name, `/\`) {
		return "must not contain a slash or be \".\" or \"..\""
	}
	return validateID(name)
}

func (g *Graph) checkNeeds(index int) (diagnostics schema.Diagnostics) {
	n := g.nodes[index]
	if !g.isMain(index) && len(n.Needs) > 0 {
		diagnostics.Errorf("needs", "a sub-block has no input; move needs to the node that lists it in tools")
		return diagnostics
	}
	branches := map[int]string{}
	for i, need := range n.Needs[:min(len(n.Needs), MaxNodes)] {
		path := "needs." + strconv.Itoa(i)
		e, ok := g.resolveNeed(need)
		if !ok {
			diagnostics.Errorf(path, "%s", g.describeUnknownNode(need))
			continue
		}
		switch target := g.nodes[e.node]; {
		case !g.isMain(e.node):
			diagnostics.Errorf(path, "%q is not a main node; list a sub-block in tools", target.ID)
		case e.branch == "":
		case !slices.Contains(g.types[e.node].Traits.Branches, e.branch):
			diagnostics.Errorf(path, "node %q of type %s has no branch %q", target.ID, target.Type, e.branch)
		case branches[e.node] != "" && branches[e.node] != e.branch:
			diagnostics.Errorf(path, "no run takes both branches; to run after either, list %q in needs", target.ID)
		default:
			branches[e.node] = e.branch
		}
	}
	if len(n.Needs) > MaxNodes {
		diagnostics.Errorf("needs", "has %d items; the limit is %d", len(n.Needs), MaxNodes)
	}
	return diagnostics
}

func (c *Checker) checkTools(g *Graph, nodeIndex int) (diagnostics schema.Diagnostics) {
	n, port := g.nodes[nodeIndex], g.getTraits(nodeIndex).Tools
	switch {
	case port == OneBlock && len(n.Tools) != 1:
		diagnostics.Errorf("tools", "must name exactly one sub-block, which provides the tool")
	case len(n.Tools) > 0 && port == "":
		message := "only " + c.formatMainTypes("and", func(t NodeType) bool { return t.Traits.Tools != "" }) + " nodes have a Tools input"
		if !g.isMain(nodeIndex) {
			message += "; set a block's tool selection in its params"
		}
		diagnostics.Errorf("tools", "%s", message)
	case len(n.Tools) > MaxNodes:
		diagnostics.Errorf("tools", "has %d items; the limit is %d", len(n.Tools), MaxNodes)
	default:
		for i, id := range n.Tools {
			path := "tools." + strconv.Itoa(i)
			if index, ok := g.indexByID[id]; !ok {
				diagnostics.Errorf(path, "%s", g.describeUnknownNode(id))
			} else if g.isMain(index) {
				diagnostics.Errorf(path, "%q is a main node; tools names sub-blocks, such as an mcp-tool", id)
			} else if slices.Index(n.Tools, id) < i {
				diagnostics.Errorf(path, "%q is attached twice", id)
			}
		}
	}
	return diagnostics
}

// newReferenceChecker returns a function that gives an error message if node i may not read the output of node id, and
// "" otherwise.
func (g *Graph) newReferenceChecker(i int) func(id string) string {
	var upstream []bool
	return func(id string) string {
		if upstream == nil {
			upstream = g.findAncestors(i)
		}
		switch index, ok := g.indexByID[id]; {
		case !ok:
			return g.describeUnknownNode(id)
		case !g.isMain(index):
			return fmt.Sprintf("%q is a sub-block, which has no output", id)
		case index == i:
			return "a node cannot read its own output"
		case !upstream[index]:
			return fmt.Sprintf("%q may not have run yet; add it to this node's needs", id)
		}
		return ""
	}
}

// describeUnknownNode suggests an id for only the first MaxDiagnostics unknown ids, since each is compared with every
// node.
func (g *Graph) describeUnknownNode(id string) string {
	var ids []string
	if g.unknownIDCount++; g.unknownIDCount <= MaxDiagnostics {
		for i, n := range g.nodes {
			ids = append(ids, n.ID)
			for _, branch := range g.getTraits(i).Branches {
				ids = append(ids, n.ID+"."+branch)
			}
		}
	}
	return fmt.Sprintf("there is no node %.100q%s", id, schema.DidYouMean(id, ids))
}
