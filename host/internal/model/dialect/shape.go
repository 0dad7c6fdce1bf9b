package dialect

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxNoteBytes bounds one rule in a description.
const maxNoteBytes = 2000

// shape is a schema, or the "properties" of one, with its keys in order.
type shape struct {
	members []member
	// notes are sentences to add to the description.
	notes []string
	// exactlyOne says that its "anyOf" was a "oneOf".
	exactlyOne bool
}

// member has a value that is a *shape, a []*shape, a []string ("type" and
// "required") or a gjson.Result, which is copied with every digit.
type member struct {
	key   string
	value any
}

func (s *shape) findIndex(key string) int {
	return slices.IndexFunc(s.members, func(m member) bool { return m.key == key })
}

func (s *shape) hasKey(key string) bool { return s.findIndex(key) >= 0 }

func getMember[T any](s *shape, key string) (value T) {
	if i := s.findIndex(key); i >= 0 {
		value, _ = s.members[i].value.(T)
	}
	return value
}

func (s *shape) getLeaf(key string) gjson.Result { return getMember[gjson.Result](s, key) }
func (s *shape) getChild(key string) *shape      { return getMember[*shape](s, key) }
func (s *shape) getNames(key string) []string    { return getMember[[]string](s, key) }
func (s *shape) branches() []*shape              { return getMember[[]*shape](s, "anyOf") }

func (s *shape) setMember(key string, value any) {
	if i := s.findIndex(key); i >= 0 {
		s.members[i].value = value
	} else {
		s.members = append(s.members, member{key, value})
	}
}

func (s *shape) removeKeys(keys ...string) {
	s.members = slices.DeleteFunc(s.members, func(m member) bool { return slices.Contains(keys, m.key) })
}

func (s *shape) addNote(format string, args ...any) {
	s.notes = append(s.notes, truncateText(fmt.Sprintf(format, args...), maxNoteBytes))
}

// keywordTemplates are the sentences for keywords that are unclear as JSON.
var keywordTemplates = map[string]string{
	"exclusiveMinimum": "Must be above %s.",
	"exclusiveMaximum": "Must be below %s.",
	"multipleOf":       "Must be a multiple of %s.",
	"const":            "Must be %s.",
	"enum":             "Must be one of %s.",
	"pattern":          "Must match the pattern %s.",
	"format":           "Format: %s.",
	"default":          "Default: %s.",
	"examples":         "Examples: %s.",

	"additionalProperties": "Any other key may be given, with a value of %s.",
}

// describeKeywords replaces keywords by sentences in the description.
func (s *shape) describeKeywords(keys ...string) {
	for _, key := range keys {
		if i := s.findIndex(key); i >= 0 {
			s.describeMember(s.members[i])
			s.removeKeys(key)
		}
	}
}

func (s *shape) describeMember(m member) {
	if template, ok := keywordTemplates[m.key]; ok {
		s.addNote(template, encodeValue(nil, m.value))
	} else {
		s.addNote("Rule %q: %s.", m.key, encodeValue(nil, m.value))
	}
}

// mergeRules adds the rules of other, which must hold as well. Where both have a
// keyword, that of s stays.
func (s *shape) mergeRules(other *shape) {
	s.notes = append(s.notes, other.notes...)
	for _, m := range other.members {
		switch {
		case !s.hasKey(m.key):
			s.members = append(s.members, m)
			s.exactlyOne = s.exactlyOne || m.key == "anyOf" && other.exactlyOne
		case m.key == "required":
			s.setMember(m.key, deduplicateNames(slices.Concat(s.getNames(m.key), other.getNames(m.key))))
		case m.key == "anyOf":
			s.flattenBranches(other.branches(), other.exactlyOne)
		case m.key == "properties":
			own := s.getChild(m.key)
			for _, p := range other.getChild(m.key).members {
				if same := own.getChild(p.key); same != nil {
					same.mergeRules(p.value.(*shape))
				} else {
					own.members = append(own.members, p)
				}
			}
		}
	}
}

func deduplicateNames(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

func (s *shape) appendJSON(out []byte) []byte {
	members := s.members
	if len(s.notes) > 0 {
		words := append([]string{s.getLeaf("description").Str}, deduplicateNames(slices.Clone(s.notes))...)
		described := shape{members: slices.Clone(members)}
		described.setMember("description", newStringValue(strings.TrimSpace(strings.Join(words, "\n"))))
		members = described.members
	}
	out = append(out, '{')
	start := len(out)
	for _, m := range members {
		if names, ok := m.value.([]string); ok && len(names) == 0 {
			continue
		} else if ok && len(names) == 1 && m.key == "type" {
			m.value = names[0]
		}
		if len(out) > start {
			out = append(out, ',')
		}
		out = encodeValue(append(encodeValue(out, m.key), ':'), m.value)
	}
	return append(out, '}')
}

func encodeValue(out []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		out, _ = jsontext.AppendQuote(out, value) // invalid UTF-8 is replaced
		return out
	case []string:
		return encodeList(out, value)
	case []*shape:
		return encodeList(out, value)
	case *shape:
		return value.appendJSON(out)
	default:
		return append(out, value.(gjson.Result).Raw...)
	}
}

func encodeList[T any](out []byte, items []T) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = encodeValue(out, item)
	}
	return append(out, ']')
}

func newStringValue(s string) gjson.Result { return gjson.ParseBytes(encodeValue(nil, s)) }
