package dialect

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// ClosedSchema is an answer schema in the subset that providers can enforce while they generate.
type ClosedSchema struct {
	JSON json.RawMessage
	// AllRequired says that no property is optional, which OpenAI's strict mode demands.
	AllRequired bool
}

// CloseSchema returns schema with no additional properties in any object, and
// with the constraints that providers cannot enforce moved into descriptions.
// It fails for a schema that this would change in meaning: one whose root is
// not an object, or that has a map, an untyped value or recursion.
func CloseSchema(schema json.RawMessage) (ClosedSchema, bool) {
	root, closed := parseShape(schema), ClosedSchema{AllRequired: true}
	if !slices.Equal(root.getNames("type"), []string{"object"}) || !closed.closeShape(root) {
		return ClosedSchema{}, false
	}
	closed.JSON = root.appendJSON(nil)
	return closed, true
}

func (c *ClosedSchema) closeShape(s *shape) bool {
	types, children := s.getNames("type"), s.branches()
	if len(children) > 0 == (len(types) > 0 || s.hasKey("enum") || s.hasKey("const")) {
		return false // it needs either a type or alternatives
	}
	if slices.Contains(types, "array") {
		if !s.hasKey("items") {
			return false
		}
		children = append(children, s.getChild("items"))
	}
	if properties := s.getChild("properties"); slices.Contains(types, "object") {
		// A note stands for a keyword such as patternProperties, which may allow further keys.
		if properties == nil || len(properties.members) == 0 || len(s.notes) > 0 || s.hasKey("additionalProperties") && s.getLeaf("additionalProperties").Type != gjson.False ||
			slices.ContainsFunc(s.getNames("required"), func(name string) bool { return !properties.hasKey(name) }) {
			return false
		}
		s.setMember("additionalProperties", gjson.Parse("false"))
		c.AllRequired = c.AllRequired && len(s.getNames("required")) == len(properties.members)
		for _, property := range properties.members {
			children = append(children, property.value.(*shape))
		}
	} else if properties != nil {
		return false
	}
	for _, m := range slices.Clone(s.members) {
		if !slices.Contains([]string{"type", "description", "title", "enum", "const", "anyOf", "items", "properties", "required", "additionalProperties"}, m.key) {
			s.describeKeywords(m.key)
		}
	}
	return !slices.ContainsFunc(children, func(child *shape) bool { return !c.closeShape(child) })
}
