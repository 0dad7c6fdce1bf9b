// Package dialecttest states what each provider refuses in a tool's definition,
// as their references and error messages give it. It stands in for the
// providers, which tests cannot reach.
package dialecttest

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/model/dialect"
)

var (
	metaschema   = jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema")
	propertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	geminiKeys   = strings.Fields(`type format title description nullable enum properties required items anyOf
		minimum maximum minLength maxLength pattern minItems maxItems minProperties maxProperties`)
)

// Check returns the reason why the provider would refuse a tool, if it would.
func Check(d dialect.Dialect, description, schema string) error {
	if d == dialect.OpenAI && len([]rune(description)) > 1024 {
		return errors.New("the description exceeds the length limit of the dialect")
	}
	if schema == "" && d == dialect.Gemini {
		return nil
	}
	if !jsontext.Value(schema).IsValid() {
		return errors.New("the schema is not strict JSON")
	}
	doc, _ := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	if err := metaschema.Validate(doc); err != nil {
		return err
	}
	root := gjson.Parse(schema).Map()
	if root["type"].Str != "object" || !root["properties"].IsObject() {
		return errors.New("the root must be an object with properties")
	}
	if d == dialect.Gemini && len(root["properties"].Map()) == 0 {
		return errors.New("the root's properties must not be empty")
	}
	for _, key := range []string{"oneOf", "anyOf", "allOf", "enum", "const", "not"} {
		if root[key].Exists() {
			return fmt.Errorf("%s at the top level", key)
		}
	}
	return checkPart(d, root)
}

func checkPart(d dialect.Dialect, s map[string]gjson.Result) error {
	isArray := slices.ContainsFunc(s["type"].Array(), func(t gjson.Result) bool { return t.Str == "array" })
	if isArray && !s["items"].IsObject() {
		return errors.New("an array has no items")
	}
	if s["$ref"].Exists() || strings.Contains(s["pattern"].Str, `\p`) {
		return errors.New("a reference, or a pattern that is not portable")
	}
	if d == dialect.Gemini {
		if err := checkGemini(s); err != nil {
			return err
		}
	}
	parts := append(s["anyOf"].Array(), s["items"], s["additionalProperties"])
	for name, property := range s["properties"].Map() {
		if d != dialect.OpenAI && !propertyName.MatchString(name) {
			return fmt.Errorf("the property name %q", name)
		}
		parts = append(parts, property)
	}
	for _, part := range parts {
		if part.IsObject() {
			if err := checkPart(d, part.Map()); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkGemini(s map[string]gjson.Result) error {
	for key := range s {
		if !slices.Contains(geminiKeys, key) {
			return fmt.Errorf("unknown name %q", key)
		}
	}
	kind := s["type"].Str
	switch {
	case s["anyOf"].Exists() && len(s) > 1:
		return errors.New("other fields alongside anyOf")
	case !s["anyOf"].Exists() && (kind == "" || kind == "null"):
		return errors.New("not exactly one type")
	case s["enum"].Exists() && (kind != "string" || slices.ContainsFunc(s["enum"].Array(), func(v gjson.Result) bool { return v.Str == "" })):
		return errors.New("enum has a value that is not a string")
	case s["format"].Exists() && s["format"].Str != "date-time":
		return errors.New("an unknown format")
	case s["properties"].Exists() && kind != "object", s["items"].Exists() && kind != "array":
		return errors.New("a keyword of another type")
	}
	for _, name := range s["required"].Array() {
		if !s["properties"].Map()[name.Str].Exists() {
			return fmt.Errorf("the required property %q is not defined", name.Str)
		}
	}
	return nil
}
