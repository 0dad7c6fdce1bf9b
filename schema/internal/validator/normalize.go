package validator

import (
	"encoding/json"
	"encoding/json/jsontext"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// schemaNormalizer rewrites constructs from real servers that violate a draft but are unambiguous.
type schemaNormalizer struct {
	draft4 bool // the schema declares draft 4
	// draft is the one to assume if the schema declares none.
	draft *jsonschema.Draft
	// anchors holds the location of each $dynamicAnchor, as a URL fragment.
	anchors []string
	// nonstandardRefCount counts the references whose target is not a known subschema.
	nonstandardRefCount int

	pendingRefs []string         // references not yet resolved
	seen        map[uintptr]bool // the schemas normalized so far, by map pointer
}

func normalizeSchema(doc any) schemaNormalizer {
	root, _ := doc.(map[string]any)
	declared, _ := root["$schema"].(string)
	m := schemaNormalizer{draft4: strings.Contains(declared, "draft-04"), draft: jsonschema.Draft2020, seen: map[uintptr]bool{}}
	m.normalizeSubschema(doc)
	m.followRefs(doc)
	m.findAnchors(doc, "")
	return m
}

// followRefs normalizes the target of each pending reference, which may add further references.
func (m *schemaNormalizer) followRefs(doc any) {
	followed := map[string]bool{}
	for len(m.pendingRefs) > 0 {
		ref := m.pendingRefs[0]
		m.pendingRefs = m.pendingRefs[1:]
		documentURL, fragment, _ := strings.Cut(ref, "#")
		if followed[ref] || !strings.HasPrefix(fragment, "/") {
			continue
		}
		followed[ref] = true
		target := resolveFragment(doc, fragment)
		if s, ok := target.(map[string]any); !ok || !m.seen[getMapPointer(s)] {
			m.nonstandardRefCount++
		}
		if documentURL == "" {
			m.normalizeSubschema(target)
		}
	}
}

func resolveFragment(value any, fragment string) any {
	pointer, _ := url.PathUnescape(fragment)
	for token := range jsontext.Pointer(pointer).Tokens() {
		members, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = members[token]
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) {
			value = list[i]
		}
	}
	return value
}

func getMapPointer(s map[string]any) uintptr { return reflect.ValueOf(s).Pointer() }

func (m *schemaNormalizer) normalizeSubschema(value any) {
	s, ok := value.(map[string]any)
	if !ok || m.seen[getMapPointer(s)] {
		return
	}
	m.seen[getMapPointer(s)] = true
	hoistRequired(s)
	for keyword, value := range s {
		if value == nil && keyword != "const" { // how Go and Python servers write an absent keyword
			delete(s, keyword)
			continue
		}
		switch keyword {
		case "$ref", "$dynamicRef", "$recursiveRef":
			ref, _ := value.(string)
			m.pendingRefs = append(m.pendingRefs, ref)
		case "title", "description", "format", "$comment", "examples", "deprecated", "readOnly", "writeOnly":
			delete(s, keyword) // annotations do not affect validation, so one of the wrong type is ignored
		case "required", "enum", "type":
			s[keyword] = deduplicateStrings(value)
			if names, ok := value.([]any); ok && len(names) == 0 && keyword == "required" {
				delete(s, keyword) // draft 4 forbids it
			}
		case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
			number, _ := value.(json.Number)
			if count, _ := number.Float64(); count > math.MaxInt32 {
				s[keyword] = math.MaxInt32 // the library would overflow the maximum uint64 to -1
			}
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			if list, ok := value.([]any); ok && len(list) == 0 {
				delete(s, keyword) // how PHP writes an empty object
			}
			members, _ := value.(map[string]any)
			for _, member := range members {
				m.normalizeSubschema(member)
			}
		case "items", "prefixItems", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains",
			"additionalItems", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties":
			items, _ := value.([]any)
			for _, item := range items {
				m.normalizeSubschema(item)
			}
			m.normalizeSubschema(value)
		}
	}
	m.upgradeLegacyKeywords(s)
}

// hoistRequired moves each property's draft 3 "required": true into the "required" array of s.
func hoistRequired(s map[string]any) {
	properties, _ := s["properties"].(map[string]any)
	names, isList := s["required"].([]any)
	if !isList && s["required"] != nil {
		return
	}
	for name, value := range properties {
		property, _ := value.(map[string]any)
		if required, ok := property["required"].(bool); ok {
			delete(property, "required")
			if required {
				names = append(names, name)
				s["required"] = names
			}
		}
	}
}

func (m *schemaNormalizer) upgradeLegacyKeywords(s map[string]any) {
	if _, tuple := s["items"].([]any); tuple && m.draft == jsonschema.Draft2020 {
		m.draft = jsonschema.Draft2019
	}
	if id, _ := s["$id"].(string); len(id) > 1 && id[0] == '#' {
		m.draft = jsonschema.Draft7
	}
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if exclusive, ok := s[flag].(bool); ok && !m.draft4 {
			delete(s, flag)
			if exclusive && s[bound] != nil {
				s[flag] = s[bound]
			}
		}
	}
	if name, ok := s["type"].(string); ok && name != "null" && s["nullable"] == true { // from OpenAPI 3.0
		s["type"] = []any{name, "null"}
	}
}

// findAnchors searches the whole document, since a reference can target any value in it.
func (m *schemaNormalizer) findAnchors(value any, pointer jsontext.Pointer) {
	switch value := value.(type) {
	case map[string]any:
		if _, ok := value["$dynamicAnchor"].(string); ok {
			m.anchors = append(m.anchors, (&url.URL{Fragment: string(pointer)}).String())
		}
		for key, member := range value {
			m.findAnchors(member, pointer.AppendToken(key))
		}
	case []any:
		for i, item := range value {
			m.findAnchors(item, pointer.AppendToken(strconv.Itoa(i)))
		}
	}
}

// deduplicateStrings removes duplicate strings if value is an array.
func deduplicateStrings(value any) any {
	items, ok := value.([]any)
	if !ok {
		return value
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item any) bool {
		text, ok := item.(string)
		repeated := ok && seen[text]
		seen[text] = seen[text] || ok
		return repeated
	})
}
