package dialect

import (
	"encoding/json"
	"encoding/json/jsontext"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/schema"
)

const (
	// maxInlined is how many bytes inlining may add to a schema.
	maxInlined = 48 << 10
	// maxDepth is how deep the copy goes.
	maxDepth = 24
)

// reader reduces a schema of any draft to the keywords that every provider
// knows. References are inlined, allOf is merged, oneOf becomes anyOf and a
// tuple becomes a list.
type reader struct {
	*document
	inlining []string // the references being followed
	maxRefs  int      // how many may be followed at once
	budget   int      // bytes that may still be inlined; below 0 once one was refused
}

func parseShape(raw json.RawMessage) (root *shape) {
	if schema.Inspect(raw) != nil {
		return &shape{}
	}
	// Formatting drops the spaces and mends half characters, which providers refuse.
	clean, _ := jsontext.AppendFormat(nil, []byte(raw), jsontext.AllowInvalidUTF8(true))
	doc := &document{root: gjson.ParseBytes(clean)}
	// Too much to inline costs the deepest references first, so that every property keeps its outline.
	for _, maxRefs := range []int{maxDepth, 6, 4, 3, 2, 1} {
		r := reader{document: doc, maxRefs: maxRefs, budget: len(clean) + maxInlined}
		if doc.root.Get("$ref").Exists() {
			r.maxRefs++
		}
		if root = r.readShape(doc.root, 0); r.budget >= 0 {
			break
		}
	}
	return root
}

func (r *reader) readShape(source gjson.Result, depth int) *shape {
	s := &shape{}
	if !source.IsObject() {
		return s
	}
	if depth > maxDepth {
		return buildOutline(source)
	}
	keywords := source.Map()
	var also []*shape
	for key, value := range source.ForEach {
		switch key.Str {
		case "$ref", "$dynamicRef", "$recursiveRef":
			also = append(also, r.inlineRef(value.Str, depth))
		case "allOf":
			also = append(also, r.readShapes(value, depth)...)
		case "anyOf", "oneOf":
			if branches := r.readShapes(value, depth); s.hasKey("anyOf") {
				also = append(also, &shape{members: []member{{"anyOf", branches}}, exactlyOne: key.Str == "oneOf"})
			} else if len(branches) > 0 {
				s.setMember("anyOf", branches)
				s.exactlyOne = key.Str == "oneOf"
			}
		case "properties":
			s.setMember(key.Str, r.readProperties(value, depth))
		case "additionalProperties":
			switch {
			case keywords["patternProperties"].IsObject(): // they are in words, so this would refuse them
			case value.IsObject():
				s.setMember(key.Str, r.readShape(value, depth+1))
			case value.IsBool():
				s.setMember(key.Str, value)
			}
		case "items", "prefixItems":
			if !s.hasKey("items") && value.Type != gjson.Null {
				r.readItems(s, keywords, depth)
			}
		default:
			s.copyLeaf(key.Str, value, keywords)
		}
	}
	for name, property := range keywords["properties"].ForEach {
		if property.Get("required").Type == gjson.True { // as in draft 3
			s.setMember("required", deduplicateNames(append(s.getNames("required"), name.Str)))
		}
	}
	for _, other := range also {
		s.mergeRules(other)
	}
	return s
}

func (r *reader) readShapes(list gjson.Result, depth int) (shapes []*shape) {
	for _, item := range list.Array() {
		shapes = append(shapes, r.readShape(item, depth+1))
	}
	return shapes
}

func (r *reader) readProperties(source gjson.Result, depth int) *shape {
	properties := &shape{}
	for name, value := range source.ForEach {
		if name.Type == gjson.String && value.Type != gjson.False {
			properties.members = append(properties.members, member{name.Str, r.readShape(value, depth+1)})
		}
	}
	return properties
}

func (r *reader) readItems(s *shape, keywords map[string]gjson.Result, depth int) {
	first, rest := keywords["prefixItems"], keywords["items"]
	if rest.IsArray() {
		first, rest = rest, keywords["additionalItems"]
	}
	if !first.IsArray() {
		s.setMember("items", r.readShape(rest, depth+1))
		return
	}
	kinds := r.readShapes(first, depth)
	s.addNote("The first items are, in order: %s.", encodeValue(nil, kinds))
	if most := keywords["maxItems"]; rest.Type != gjson.False && (most.Type != gjson.Number || most.Num > float64(len(kinds))) {
		kinds = append(kinds, r.readShape(rest, depth+1))
	}
	s.setMember("items", mergeAlternatives(kinds))
}

// copyLeaf handles the keywords that hold no schema to follow.
func (s *shape) copyLeaf(key string, value gjson.Result, keywords map[string]gjson.Result) {
	keep := false
	switch key {
	case "type", "required":
		var names []string
		for _, name := range value.Array() {
			if name.Type == gjson.String {
				names = append(names, name.Str)
			}
		}
		if key == "type" && len(names) == 1 && keywords["nullable"].Type == gjson.True {
			names = append(names, "null")
		}
		if len(names) > 0 {
			s.setMember(key, deduplicateNames(names))
		}
	case "const", "default":
		keep = true
	case "description", "title", "format":
		keep = value.Type == gjson.String
	case "enum", "examples":
		keep = value.IsArray() && value.Raw != "[]"
	case "uniqueItems", "deprecated":
		keep = value.IsBool()
	case "exclusiveMinimum", "exclusiveMaximum":
		if value.Type == gjson.True { // draft 4
			value = keywords[strings.ToLower(strings.TrimPrefix(key, "exclusive"))]
		}
		keep = value.Type == gjson.Number
	case "minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		keep = value.Type == gjson.Number
	case "pattern":
		if keep = value.Type == gjson.String && isPortablePattern(value.Str); !keep && value.Str != "" {
			s.describeMember(member{key, value})
		}
	case "not", "if", "then", "else", "dependencies", "dependentRequired", "dependentSchemas", "patternProperties",
		"propertyNames", "contains", "minContains", "maxContains", "contentEncoding", "contentMediaType":
		if value.Type != gjson.Null {
			s.describeMember(member{key, value})
		}
	}
	if keep {
		s.setMember(key, value)
	}
}

// isPortablePattern reports whether the engines of Go, Python and JavaScript all take a
// pattern. Providers compile patterns, and refuse the request if they cannot.
func isPortablePattern(pattern string) bool {
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && !slices.ContainsFunc([]string{`\p`, `\P`, `\z`, `\Q`, `\x{`, `(?<`, `(?P`, `(?i`, `[[:`}, func(syntax string) bool {
		return strings.Contains(pattern, syntax)
	})
}

// inlineRef returns what ref points to, or its outline if that would repeat or cost too much.
func (r *reader) inlineRef(ref string, depth int) *shape {
	target := r.resolveRef(ref)
	repeats := slices.Contains(r.inlining, ref)
	if !repeats && len(r.inlining) < r.maxRefs {
		if r.budget -= len(target.Raw); r.budget >= 0 {
			r.inlining = append(r.inlining, ref)
			defer func() { r.inlining = r.inlining[:len(r.inlining)-1] }()
			return r.readShape(target, depth)
		}
	}
	s := &shape{members: slices.Clone(r.getOutline(ref).members)}
	if name := ref[strings.LastIndexAny(ref, "/#")+1:]; name == "" {
		s.addNote("Has the same shape as the arguments as a whole.")
	} else if repeats {
		s.addNote("Has the same shape as the enclosing %s.", name)
	} else {
		s.addNote("Has the shape %s, whose details are left out.", name)
	}
	return s
}

// buildOutline keeps only the type of a schema.
func buildOutline(source gjson.Result) *shape {
	s, keywords := &shape{}, source.Map()
	s.copyLeaf("type", keywords["type"], keywords)
	return s
}
