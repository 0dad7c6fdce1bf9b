package validator

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/cache"
	"github.com/mcpblock/mcpblock/schema/internal/strictjson"
)

// Limits on one schema.
const (
	maxSchemaBytes = 1 << 20
	// maxSubschemas limits its objects and booleans. Compile time is quadratic in their count.
	maxSubschemas = 10_000
	// maxNonstandardRefs limits the $ref targets outside the standard keywords, such as OpenAPI's components. For
	// each, the compiler copies its whole state.
	maxNonstandardRefs = 500
)

// ErrUnusable marks an error caused by the schema, independent of the instance.
var ErrUnusable = errors.New("the schema is unusable")

func newUnusableError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnusable, fmt.Sprintf(format, args...))
}

var inspectResults = cache.Cache[error]{Limit: 16 << 20}

// Inspect returns an error that wraps [ErrUnusable] if schema is not an object that [Validate] can use.
func Inspect(schema json.RawMessage) error {
	return inspectResults.Get(schema, func() error {
		if !strictjson.IsObject(schema) {
			return newUnusableError("it must be a JSON object")
		}
		if err := checkSize(schema); err != nil {
			return err
		}
		if root := gjson.ParseBytes(schema); (&fastChecker{root: root}).isSimpleSchema(root, false) {
			return nil
		}
		_, err := compileSchema(schema)
		return err
	})
}

func checkSize(schema json.RawMessage) error {
	if len(schema) > maxSchemaBytes {
		return newUnusableError("it is %d bytes long; the limit is %d", len(schema), maxSchemaBytes)
	}
	subschemas, err := strictjson.Scan(schema, strictjson.AllowInvalidUTF8)
	if err != nil {
		return newUnusableError("%v", err)
	}
	if subschemas > maxSubschemas {
		return newUnusableError("it has %d subschemas; the limit is %d", subschemas, maxSubschemas)
	}
	return nil
}

// fastChecker recognises common schemas that are certain to compile. It never rejects a schema: the compiler
// does that, and supplies the reason.
type fastChecker struct {
	root gjson.Result
	refs map[string]bool // the references that name a definition
}

// isSimpleSchema reports whether s is certain to compile. If descended is true, s applies to a child of the
// enclosing definition's instance, so a $ref in it cannot form a cycle.
func (v *fastChecker) isSimpleSchema(s gjson.Result, descended bool) bool {
	if !s.IsObject() {
		return s.IsBool()
	}
	for keyword, value := range s.ForEach {
		if !v.isSimpleKeyword(keyword.Str, value, descended) {
			return false
		}
	}
	return true
}

func (v *fastChecker) isSimpleKeyword(keyword string, value gjson.Result, descended bool) bool {
	switch keyword {
	case "type":
		if value.IsArray() {
			return len(value.Array()) > 0 && allMatch(value, isTypeName)
		}
		return isTypeName(value)
	case "description", "title", "format", "$comment", "examples", "deprecated", "readOnly", "writeOnly",
		"default", "const", "example", "nullable", "discriminator":
		return true
	case "properties":
		return value.IsObject() && allMatch(value, func(s gjson.Result) bool { return v.isSimpleSchema(s, true) })
	case "$defs", "definitions":
		return value.IsObject() && allMatch(value, func(s gjson.Result) bool { return v.isSimpleSchema(s, false) })
	case "items", "additionalProperties", "propertyNames":
		return v.isSimpleSchema(value, true)
	case "anyOf", "oneOf", "allOf":
		return value.IsArray() && !strictjson.IsBlank(value) && allMatch(value, func(s gjson.Result) bool { return v.isSimpleSchema(s, descended) })
	case "required":
		return value.IsArray() && allMatch(value, isString)
	case "enum":
		return value.IsArray() && !strictjson.IsBlank(value) && allMatch(value, isString)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return value.Type == gjson.Number
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return value.Type == gjson.Number && !strings.ContainsAny(value.Raw, "-.eE")
	case "uniqueItems":
		return value.IsBool()
	case "pattern":
		return isString(value) && supportsLinearEngine(value.Str)
	case "$schema":
		return value.Str == "http://json-schema.org/draft-07/schema#" || value.Str == "https://json-schema.org/draft/2020-12/schema"
	case "$ref":
		return descended && v.hasDefinition(value.Str)
	}
	return strings.HasPrefix(keyword, "x-")
}

func (v *fastChecker) hasDefinition(ref string) bool {
	if v.refs == nil {
		v.refs = map[string]bool{"#": true}
		for _, section := range []string{"$defs", "definitions"} {
			for name := range v.root.Get(section).ForEach {
				v.refs["#/"+section+"/"+name.Str] = !strings.ContainsFunc(name.Str, needsEscape)
			}
		}
	}
	return v.refs[ref]
}

func needsEscape(r rune) bool {
	return r <= ' ' || r >= '{' || strings.ContainsRune("\"#%/<>?[\\]^`", r)
}

func allMatch(container gjson.Result, ok func(gjson.Result) bool) bool {
	for _, value := range container.ForEach {
		if !ok(value) {
			return false
		}
	}
	return true
}

func isString(value gjson.Result) bool { return value.Type == gjson.String }

var typeNames = []string{"string", "object", "array", "integer", "number", "boolean", "null"}

func isTypeName(value gjson.Result) bool { return slices.Contains(typeNames, value.Str) }
