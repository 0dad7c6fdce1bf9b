package yamlfile

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// treeUpdater applies a change of value to a source tree, preserving its comments and styles.
type treeUpdater struct {
	// keepAnchors preserves aliases, merge keys and folded scalars, which an edit elsewhere may invalidate.
	keepAnchors bool
}

// updateNode returns original, whose value is before, updated to the value after. Key order is significant only if
// inParams is true.
func (r treeUpdater) updateNode(original, before, after *yaml.Node, inParams bool) *yaml.Node {
	if r.keepAnchors && equalNodes(before, after) {
		return original
	}
	out := copyWithStyles(after)
	out.HeadComment, out.LineComment, out.FootComment = original.HeadComment, original.LineComment, original.FootComment
	if r.keepAnchors {
		out.Anchor = original.Anchor
	}
	if before == nil || original.Kind != after.Kind || before.Kind != after.Kind {
		return out
	}
	switch {
	case after.Kind == yaml.MappingNode:
		out.Content = r.updateMapping(original, before, after, inParams)
	case after.Kind == yaml.SequenceNode && len(original.Content) == len(before.Content):
		out.Content = r.updateSequence(original, before, after, inParams)
	case original.Style == yaml.DoubleQuotedStyle && out.Tag == stringTag && out.Style == 0:
		out.Style = original.Style
	}
	if len(original.Content) > 0 {
		out.Style = original.Style
	}
	return out
}

func (r treeUpdater) updateMapping(original, before, after *yaml.Node, inParams bool) []*yaml.Node {
	type entry struct {
		key, value *yaml.Node
		index      int
	}
	old, previousValues := map[string]entry{}, map[string]*yaml.Node{}
	var merge *entry
	for key, value := range iterateMembers(original) {
		if e := (entry{key, value, len(old)}); key.Tag == "!!merge" {
			merge = &e
		} else {
			old[key.Value] = e
		}
	}
	for key, value := range iterateMembers(before) {
		previousValues[key.Value] = value
	}
	var entries []entry
	index, merged := -1, false
	for key, value := range iterateMembers(after) {
		switch e, inOriginal := old[key.Value]; {
		case inOriginal:
			e.value = r.updateNode(e.value, previousValues[key.Value], value, inParams || key.Value == "params")
			entries, index = append(entries, e), e.index
		case !r.keepAnchors || merge == nil || !equalNodes(previousValues[key.Value], value):
			entries = append(entries, entry{copyWithStyles(key), copyWithStyles(value), index})
		case !merged:
			entries, merged = append(entries, *merge), true
		}
	}
	if !inParams {
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.index, b.index) })
	}
	var content []*yaml.Node
	for _, e := range entries {
		content = append(content, e.key, e.value)
	}
	return content
}

// updateSequence matches each item by its id or its value, and otherwise by its index.
func (r treeUpdater) updateSequence(original, before, after *yaml.Node, inParams bool) []*yaml.Node {
	identity := func(item *yaml.Node) string { return string(appendJSON(nil, cmp.Or(findMember(item, "id"), item))) }
	indexByIdentity := map[string]int{}
	for i, item := range slices.Backward(before.Content) {
		indexByIdentity[identity(item)] = i
	}
	content, used := make([]*yaml.Node, len(after.Content)), make([]bool, len(before.Content))
	for i, item := range after.Content {
		if oldIndex, ok := indexByIdentity[identity(item)]; ok && !used[oldIndex] {
			content[i], used[oldIndex] = r.updateNode(original.Content[oldIndex], before.Content[oldIndex], item, inParams), true
		}
	}
	for i, item := range after.Content {
		switch {
		case content[i] != nil:
		case i < len(used) && !used[i]:
			content[i] = r.updateNode(original.Content[i], before.Content[i], item, inParams)
		default:
			content[i] = copyWithStyles(item)
		}
	}
	return content
}
