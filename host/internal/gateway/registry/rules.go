package registry

import (
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// allowsTool requires s.Tools to be sorted, which [Selection.normalizeTools] ensures.
func (s Selection) allowsTool(tool string) bool {
	_, named := slices.BinarySearch(s.Tools, tool)
	return s.Include == All || s.Include == Selected && named || s.Include == Except && !named
}

// effectRank orders declared effects: read, unspecified, write.
func effectRank(e node.Effect) int {
	return 1 + slices.Index([]node.Effect{node.Auto, node.Write}, e)
}

// effectDowngraded reports whether tool declares a lower effect than the one in MaxEffects.
func (r *Record) effectDowngraded(tool node.Tool) bool {
	return effectRank(tool.Declared()) < effectRank(r.MaxEffects[tool.Name])
}

// effectUpgraded reports whether tool declares a higher effect than the one in MaxEffects.
func (r *Record) effectUpgraded(tool node.Tool) bool {
	return effectRank(tool.Declared()) > effectRank(r.MaxEffects[tool.Name])
}

// RecordEffects updates MaxEffects for the tools that are not reads.
func (r *Record) RecordEffects(tools []node.Tool) {
	if r.MaxEffects == nil {
		r.MaxEffects = map[string]node.Effect{}
	}
	for _, tool := range tools {
		if r.effectUpgraded(tool) {
			r.MaxEffects[tool.Name] = tool.Declared()
		}
	}
}

// HasUnrecordedTools reports whether [Record.RecordTools] would change r: a tool's effect is upgraded, or an unmatched
// name first matches a tool.
func (r *Record) HasUnrecordedTools(tools []node.Tool) bool {
	return slices.ContainsFunc(tools, r.effectUpgraded) || slices.ContainsFunc(tools, r.isUnmatched)
}

// RecordTools updates MaxEffects and MatchedNames from the tools that a run has listed.
func (r *Record) RecordTools(tools []node.Tool) {
	r.RecordEffects(tools)
	r.recordMatchedNames(tools)
}

// ruleAccumulator combines the rules of several servers for one tool.
type ruleAccumulator struct {
	refusal              *node.Error
	write, always, never bool
	// markCount is the number of servers that mark the tool as a read.
	markCount int
	lostMark  bool
}

func (u *ruleAccumulator) addServerRules(r *Record, tool node.Tool) {
	floors := [...]Floor{r.Floor, r.ToolFloors[tool.Name]}
	readsOnly := false
	u.write = u.write || r.effectDowngraded(tool)
	for _, f := range floors {
		u.write, readsOnly = u.write || f.Effect == node.Write, readsOnly || f.Effect == node.Read
		u.always, u.never = u.always || f.Approval == node.Always, u.never || f.Approval == node.Never
	}
	isMarked := r.isMarkedRead(tool)
	if isMarked {
		u.markCount++
	} else if r.hasLostReadMark(tool) && r.Selection.allowsTool(tool.Name) {
		u.lostMark = true
	}
	unmatched := r.findTypoFor(tool.Name)
	switch pin, pinned := r.Pins[tool.Name]; {
	case !r.Selection.allowsTool(tool.Name):
		u.refusal = node.Errorf(node.Forbidden, "the allow-list of the server %q leaves %q out", r.Name, tool.Name)
	case unmatched != "":
		u.refusal = node.Errorf(node.Forbidden, "a rule of the server %q names %q, a likely typo of %q, which is withheld; correct the rule, or test the server if it has both", r.Name, unmatched, tool.Name)
	case readsOnly && (u.write || tool.Declared() != node.Read && !isMarked):
		u.refusal = node.Errorf(node.Forbidden, "the server %q allows %q only as a read, and it counts as a write", r.Name, tool.Name)
	case u.refusal != nil || r.Pins == nil:
	case !pinned:
		u.refusal = node.Errorf(node.ToolChanged, "%q is new since the server %q was pinned", tool.Name, r.Name).WithRemedy(schema.NewRemedy(schema.ReviewTools, "server", r.Name))
	case !pin.Equal(tool):
		u.refusal = node.Errorf(node.ToolChanged, "%q has changed since the server %q was pinned", tool.Name, r.Name).WithRemedy(schema.NewRemedy(schema.ReviewTools, "server", r.Name))
	}
}

// EvaluateRules returns the strictest combination of the servers' rules for tool.
func EvaluateRules(servers []*Record, tool node.Tool, protected bool) host.Rule {
	var u ruleAccumulator
	for _, r := range servers {
		u.addServerRules(r, tool)
	}
	out := host.Rule{Refusal: u.refusal, Write: u.write, Read: !u.write && u.markCount > 0 && u.markCount == len(servers), LostReadMark: u.lostMark}
	// A host.Rule has one Approval, so when both floors are set, use the one that restricts this call.
	switch {
	case u.always && u.never && protected && (u.write || tool.Declared() != node.Read && !out.Read):
		out.Write, out.Approval = true, node.Never
	case u.always:
		out.Approval = node.Always
	case u.never:
		out.Approval = node.Never
	}
	return out
}

// Tally counts a server's last known tools.
type Tally struct {
	Total   int `json:"total"`
	Offered int `json:"offered"`
	// Changed counts the differences that wait to be accepted.
	Changed int `json:"changed"`
	// LostMarks counts the tools that have changed since they were marked as reads.
	LostMarks int `json:"lostMarks,omitempty"`
}

// recomputeCounts updates UnmatchedNames and ToolCounts from the server's rules and l.
func (r *Record) recomputeCounts(l Listing) {
	r.updateUnmatchedNames(l)
	r.ToolCounts = Tally{Total: len(l.Tools), Changed: len(r.findDifferences(l))}
	for _, tool := range l.Tools {
		if EvaluateRules([]*Record{r}, tool, true).Refusal == nil {
			r.ToolCounts.Offered++
		}
		if r.hasLostReadMark(tool) {
			r.ToolCounts.LostMarks++
		}
	}
}
