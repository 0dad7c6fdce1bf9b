package registry

import (
	"maps"
	"slices"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// A misspelled tool name in a rule must not exempt that tool from the rule.

func listSortedNames(tools []node.Tool) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	slices.Sort(names)
	return names
}

// findMissing returns those of names that are not among sorted.
func findMissing(names, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

// findTypos reports rule names that match no tool in l. A near match is an error; any other is a warning.
func (r *Record) findTypos(l Listing) (found schema.Diagnostics) {
	if l.At.IsZero() {
		return nil
	}
	tools := listSortedNames(l.Tools)
	checkNames := func(path string, names []string) {
		for _, name := range findMissing(names, tools) {
			if nearest := schema.FindNearest(name, tools); nearest != "" && !slices.Contains(names, nearest) {
				found.Errorf(path, "the server has no tool %q; did you mean %q?", name, nearest)
			} else {
				found.Warnf(path, "the server has no tool %q", name)
			}
		}
	}
	checkNames("selection.tools", r.Selection.Tools)
	checkNames("toolFloors", slices.Sorted(maps.Keys(r.ToolFloors)))
	return found
}

// updateUnmatchedNames recomputes UnmatchedNames. It skips an allow-list's names, where a typo only reduces access.
func (r *Record) updateUnmatchedNames(l Listing) {
	names := slices.Sorted(maps.Keys(r.ToolFloors))
	if r.Selection.Include == Except {
		names = append(names, r.Selection.Tools...)
	}
	r.UnmatchedNames = findMissing(findMissing(names, listSortedNames(l.Tools)), r.MatchedNames)
}

func (r *Record) isUnmatched(tool node.Tool) bool {
	return slices.Contains(r.UnmatchedNames, tool.Name)
}

// recordMatchedNames adds to MatchedNames the unmatched names that occur in tools.
func (r *Record) recordMatchedNames(tools []node.Tool) {
	for _, tool := range tools {
		if r.isUnmatched(tool) {
			r.MatchedNames = append(r.MatchedNames, tool.Name)
		}
	}
	slices.Sort(r.MatchedNames)
}

// findTypoFor returns the unmatched name that is a likely typo of tool, or "". An unmatched floor is ignored if tool
// has its own floor.
func (r *Record) findTypoFor(tool string) string {
	_, hasFloor := r.ToolFloors[tool]
	for _, unmatched := range r.UnmatchedNames {
		excepted := r.Selection.Include == Except && !r.Selection.allowsTool(unmatched)
		if unmatched != tool && (excepted || !hasFloor) && schema.FindNearest(unmatched, []string{tool}) != "" {
			return unmatched
		}
	}
	return ""
}
