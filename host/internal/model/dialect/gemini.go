package dialect

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Gemini reads a schema into a fixed record, a subset of OpenAPI 3.0, and
// refuses any other key. A schema has one type, or an anyOf and nothing else.

// typed lists the keywords that mean something for one type only.
var typed = []struct {
	name     string
	keywords []string
}{
	{"object", []string{"properties", "required", "additionalProperties", "minProperties", "maxProperties"}},
	{"array", []string{"items", "minItems", "maxItems", "uniqueItems"}},
	{"string", []string{"pattern", "minLength", "maxLength"}},
	{"number", []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}},
}

// narrowForGemini returns s in Gemini's terms, without looking at its properties and items.
func narrowForGemini(s *shape) *shape {
	branches, nullable := splitTypes(s)
	if len(branches) == 0 {
		s.removeKeys("anyOf")
		s.addNote("Must be null.")
		branches = []*shape{s.restrictToType("string", true)}
	}
	for _, branch := range branches {
		branch.keepGeminiKeywords()
	}
	if nullable {
		branches[0].setMember("nullable", gjson.Parse("true"))
	}
	if len(branches) == 1 {
		return branches[0]
	}
	return &shape{members: []member{{"anyOf", branches}}}
}

// splitTypes returns s as alternatives of one type each, excluding null.
func splitTypes(s *shape) (branches []*shape, nullable bool) {
	if s.hasKey("properties") || s.hasKey("items") { // copying those into each alternative could double the size at each level
		s.flattenRoot()
	}
	parts := s.branches()
	if parts == nil {
		types := s.inferTypes()
		for _, name := range types {
			if name != "null" {
				branches = append(branches, s.restrictToType(name, len(branches) == 0))
			}
		}
		return branches, slices.Contains(types, "null")
	}
	s.removeKeys("anyOf")
	for _, part := range parts {
		part.mergeRules(s.copySharedKeywords(len(branches) == 0))
		more, null := splitTypes(part)
		branches, nullable = append(branches, more...), nullable || null
	}
	return branches, nullable
}

// copySharedKeywords returns what an alternative inherits from s. Only the first gets the
// description and long lists, so that the size stays proportional to the original.
func (s *shape) copySharedKeywords(first bool) *shape {
	if first {
		inherited := &shape{members: slices.Clone(s.members), notes: slices.Clone(s.notes)}
		if description := s.getLeaf("description").Str; description != "" {
			inherited.notes = slices.Insert(inherited.notes, 0, description)
			inherited.removeKeys("description")
		}
		return inherited
	}
	return &shape{members: slices.DeleteFunc(slices.Clone(s.members), func(m member) bool {
		return m.key != "type" && s.getLeaf(m.key).Type != gjson.Number
	})}
}

// restrictToType returns s for values of one type.
func (s *shape) restrictToType(name string, first bool) *shape {
	one := &shape{members: slices.Clone(s.members), notes: slices.Clone(s.notes)}
	if !first {
		one.notes = nil
		one.removeKeys("description", "title", "default", "examples")
	}
	one.setMember("type", []string{name})
	for _, t := range typed {
		if t.name != strings.Replace(name, "integer", "number", 1) {
			one.removeKeys(t.keywords...)
		}
	}
	return one
}

// inferTypes returns the declared types, or else those that the other keywords suggest.
func (s *shape) inferTypes() (types []string) {
	if s.hasKey("type") {
		return s.getNames("type")
	}
	values := s.getLeaf("enum").Array()
	if s.hasKey("const") {
		values = []gjson.Result{s.getLeaf("const")}
	}
	for _, value := range values {
		types = append(types, inferType(value))
	}
	for _, t := range typed {
		if len(values) == 0 && slices.ContainsFunc(t.keywords, s.hasKey) {
			types = append(types, t.name)
		}
	}
	if types == nil {
		return []string{"string", "number", "boolean", "object"}
	}
	return deduplicateNames(types)
}

func inferType(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	default:
		return strings.ToLower(value.Type.String())
	}
}

func (s *shape) keepGeminiKeywords() {
	if value := s.getLeaf("const"); value.Str != "" {
		s.setMember("enum", gjson.Parse("["+value.Raw+"]"))
		s.removeKeys("const")
	}
	values := slices.DeleteFunc(s.getLeaf("enum").Array(), func(v gjson.Result) bool { return v.Type == gjson.Null })
	isString := s.getNames("type")[0] == "string"
	if isString && len(values) > 0 && !slices.ContainsFunc(values, func(v gjson.Result) bool { return v.Str == "" }) {
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = v.Str
		}
		s.setMember("enum", gjson.ParseBytes(encodeValue(nil, texts)))
	} else {
		s.describeKeywords("enum")
	}
	if !isString || s.getLeaf("format").Str != "date-time" {
		s.describeKeywords("format")
	}
	for _, bound := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if s.hasKey(bound[0]) && !s.hasKey(bound[1]) {
			s.setMember(bound[1], s.getLeaf(bound[0]))
		}
		if math.IsInf(s.getLeaf(bound[1]).Num, 0) {
			s.describeKeywords(bound[1])
		}
	}
	for _, key := range []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"} {
		if count := s.getLeaf(key); count.Num > math.MaxInt32 || strings.ContainsAny(count.Raw, ".eE-") {
			s.describeKeywords(key)
		}
	}
	if s.getChild("additionalProperties") == nil {
		s.removeKeys("additionalProperties")
	}
	s.describeKeywords("const", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems", "additionalProperties", "default", "examples", "deprecated")
}

func (s *shape) requireOnlyDeclared() {
	properties := cmp.Or(s.getChild("properties"), &shape{})
	if len(properties.members) == 0 {
		s.removeKeys("properties")
	}
	if s.hasKey("required") {
		s.setMember("required", slices.DeleteFunc(slices.Clone(s.getNames("required")), func(name string) bool {
			if !properties.hasKey(name) {
				s.addNote("The property %q is required.", name)
			}
			return !properties.hasKey(name)
		}))
	}
}

// describeEmptyObject reports whether a fitted schema declares no property, which
// Gemini refuses at the root, and returns its description.
func describeEmptyObject(fitted json.RawMessage) (description string, empty bool) {
	if gjson.GetBytes(fitted, "properties").Raw != "{}" {
		return "", false
	}
	return gjson.GetBytes(fitted, "description").Str, true
}
