package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// flattenRoot replaces the alternatives of s by all their properties and a sentence in
// its description. No provider takes alternatives at the root.
func (s *shape) flattenRoot() {
	branches := s.branches()
	s.removeKeys("anyOf")
	s.flattenBranches(branches, s.exactlyOne)
}

func (s *shape) flattenBranches(branches []*shape, exactlyOne bool) {
	if len(branches) == 0 {
		return
	}
	var choices, names []string
	variants := map[string][]*shape{}
	for _, branch := range branches {
		branch.flattenRoot()
		choices = append(choices, branch.formatSummary())
		for _, p := range cmp.Or(branch.getChild("properties"), &shape{}).members {
			names = append(names, p.key)
			variants[p.key] = append(variants[p.key], p.value.(*shape))
		}
	}
	howMany := "at least"
	if exactlyOne {
		howMany = "exactly"
	}
	s.addNote("Must fit %s one of these: (%s).", howMany, strings.Join(choices, ") or ("))

	always := slices.DeleteFunc(slices.Clone(branches[0].getNames("required")), func(name string) bool {
		return slices.ContainsFunc(branches, func(b *shape) bool { return !slices.Contains(b.getNames("required"), name) })
	})
	if len(always) > 0 {
		s.setMember("required", deduplicateNames(slices.Concat(s.getNames("required"), always)))
	}
	for _, name := range deduplicateNames(names) {
		if !s.hasKey("properties") {
			s.setMember("properties", &shape{})
		}
		if own := s.getChild("properties"); !own.hasKey(name) {
			own.setMember(name, mergeAlternatives(variants[name]))
		}
	}
}

// formatSummary describes what distinguishes an alternative, such as `kind = "box", kg; optional: label`.
func (s *shape) formatSummary() string {
	properties := cmp.Or(s.getChild("properties"), &shape{})
	if len(properties.members) == 0 && !s.hasKey("required") {
		return string(s.appendJSON(nil))
	}
	say := func(name string) string {
		property := cmp.Or(properties.getChild(name), &shape{})
		if property.hasKey("const") {
			return fmt.Sprint(name, " = ", property.getLeaf("const").Raw)
		} else if property.hasKey("enum") {
			return fmt.Sprint(name, " in ", truncateText(property.getLeaf("enum").Raw, 100))
		}
		return name
	}
	var needed, optional, parts []string
	for _, name := range s.getNames("required") {
		needed = append(needed, say(name))
	}
	for _, p := range properties.members {
		if !slices.Contains(s.getNames("required"), p.key) {
			optional = append(optional, say(p.key))
		}
	}
	if needed != nil {
		parts = append(parts, "give "+strings.Join(needed, ", "))
	}
	if optional != nil {
		parts = append(parts, "optional: "+strings.Join(optional, ", "))
	}
	return strings.Join(append(parts, s.notes...), "; ")
}

// mergeAlternatives returns a shape that allows what any of shapes allows.
func mergeAlternatives(shapes []*shape) *shape {
	seen := map[string]bool{}
	shapes = slices.DeleteFunc(slices.Clone(shapes), func(s *shape) bool {
		encoded := string(s.appendJSON(nil))
		repeated := seen[encoded]
		seen[encoded] = true
		return repeated
	})
	switch {
	case len(shapes) == 0, seen["{}"]:
		return &shape{}
	case len(shapes) == 1:
		return shapes[0]
	default:
		return &shape{members: []member{{"anyOf", shapes}}}
	}
}
