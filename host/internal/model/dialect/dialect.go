// Package dialect fits a tool's schema to what a model's provider accepts.
//
// The copy only guides the model: arguments are always checked against the
// server's own schema. So the copy may allow more than the original, and a rule
// that a provider would refuse is stated in the description instead.
package dialect

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpblock/mcpblock/internal/cache"
)

// Dialect is one provider's rules for tool definitions.
type Dialect string

// The dialects.
const (
	OpenAI    Dialect = "openai"
	Anthropic Dialect = "anthropic"
	Gemini    Dialect = "gemini" // through its OpenAI-compatible endpoint
)

const (
	maxDescription       = 16 << 10
	maxOpenAIDescription = 1024
)

// MaxTools returns how many tools one request may offer, or 0 if no limit is known.
func (d Dialect) MaxTools() int {
	switch d {
	case OpenAI:
		return 128
	case Gemini:
		return 512
	default:
		return 0
	}
}

var fitted = map[Dialect]*cache.Cache[json.RawMessage]{
	OpenAI: {Limit: 2 << 20}, Anthropic: {Limit: 2 << 20}, Gemini: {Limit: 2 << 20},
}

// Fit returns a tool's description and schema as the provider accepts them. It
// never fails. The schema is shared, and nil if it must be left out.
func (d Dialect) Fit(description string, schema json.RawMessage) (string, json.RawMessage) {
	description = truncateText(description, maxDescription)
	if d == OpenAI && len(description) > maxOpenAIDescription {
		// The schema's own description has no such limit, so nothing is lost.
		root := d.rewriteSchema(schema)
		root.notes = slices.Insert(root.notes, 0, "The tool's description in full: "+description)
		return truncateText(description, maxOpenAIDescription), root.appendJSON(nil)
	}
	copied := fitted[d].Get(schema, func() json.RawMessage { return d.rewriteSchema(schema).appendJSON(nil) })
	if d == Gemini {
		if words, empty := describeEmptyObject(copied); empty {
			return strings.TrimSpace(description + "\n" + words), nil
		}
	}
	return description, copied
}

func (d Dialect) rewriteSchema(schema json.RawMessage) *shape {
	root := parseShape(schema)
	root.flattenRoot()
	root.describeKeywords("enum", "const")
	root.setMember("type", []string{"object"})
	root = d.adaptShape(root)
	if !root.hasKey("properties") {
		root.setMember("properties", &shape{})
	}
	return root
}

// adaptShape applies the dialect's own rules to s and all below it.
func (d Dialect) adaptShape(s *shape) *shape {
	if d == Gemini {
		s = narrowForGemini(s)
	} else {
		s.describeUncompilableRules()
	}
	if slices.Contains(s.getNames("type"), "array") && !s.hasKey("items") {
		s.setMember("items", &shape{})
	}
	if d != OpenAI {
		s.describeInvalidNames()
	}
	if d == Gemini {
		s.requireOnlyDeclared()
	}
	for i, m := range s.members {
		switch value := m.value.(type) {
		case []*shape:
			for j, branch := range value {
				value[j] = d.adaptShape(branch)
			}
		case *shape:
			if m.key != "properties" {
				s.members[i].value = d.adaptShape(value)
				continue
			}
			for j, property := range value.members {
				value.members[j].value = d.adaptShape(property.value.(*shape))
			}
		}
	}
	return s
}

// describeInvalidNames moves to the description the properties whose names would fail the whole
// request, such as "$filter". The model can still send them.
func (s *shape) describeInvalidNames() {
	properties := s.getChild("properties")
	if properties == nil {
		return
	}
	properties.members = slices.DeleteFunc(properties.members, func(p member) bool {
		if p.key != "" && len(p.key) <= 64 && !strings.ContainsFunc(p.key, isInvalidNameRune) {
			return false
		}
		need := "optional"
		if slices.Contains(s.getNames("required"), p.key) {
			need = "required"
			s.setMember("required", slices.DeleteFunc(slices.Clone(s.getNames("required")), func(name string) bool { return name == p.key }))
		}
		s.addNote("Also takes the %s property %q: %s.", need, p.key, p.value.(*shape).appendJSON(nil))
		s.removeKeys("additionalProperties")
		return true
	})
}

func isInvalidNameRune(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '.' && r != '-'
}

// truncateText returns at most limit bytes of text, with a marker if it was truncated.
func truncateText(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len("…")
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
