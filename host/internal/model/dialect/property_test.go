package dialect_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpblock/mcpblock/host/internal/model/dialect"
	"github.com/mcpblock/mcpblock/schema"
)

// TestMain fixes the seed and the number of checks; flags on the command line still win.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	names     = rapid.SampledFrom([]string{"a", "b", "$odd"})
	typeNames = rapid.SampledFrom([]string{"string", "integer", "number", "boolean", "null", "array", "object"})
	scalars   = rapid.SampledFrom([]any{"", "a", "tmp-a", 0, 1, 2.5, true, nil, json.Number("4611686018427387905")})
)

func generateValues(depth int) *rapid.Generator[any] {
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars, rapid.SliceOfN(generateValues(depth-1), 0, 2).AsAny(), rapid.MapOfN(names, generateValues(depth-1), 0, 3).AsAny())
}

func generateSchemas(depth int) *rapid.Generator[map[string]any] {
	count := rapid.IntRange(0, 2).AsAny()
	keywords := map[string]*rapid.Generator[any]{
		"type":             rapid.OneOf(typeNames.AsAny(), rapid.SliceOfNDistinct(typeNames, 1, 3, rapid.ID).AsAny()),
		"const":            generateValues(1),
		"enum":             rapid.SliceOfN(scalars, 1, 3).AsAny(),
		"default":          generateValues(1),
		"description":      scalars,
		"nullable":         rapid.Bool().AsAny(),
		"format":           rapid.SampledFrom([]any{"uri", "date-time"}),
		"pattern":          rapid.SampledFrom([]any{"^a", "^(?!tmp-)", `\p{L}`}),
		"minimum":          count,
		"exclusiveMinimum": rapid.OneOf(count, rapid.Bool().AsAny()),
		"maxItems":         count,
		"required":         rapid.SliceOfN(names, 0, 2).AsAny(),
		"$ref":             rapid.SampledFrom([]any{"#", "#/$defs/d"}),
	}
	order := []string{"type", "const", "enum", "default", "description", "nullable", "format", "pattern", "minimum", "exclusiveMinimum", "maxItems", "required", "$ref"}
	if depth > 0 {
		sub := rapid.OneOf(generateSchemas(depth-1).AsAny(), generateSchemas(depth-1).AsAny(), rapid.Bool().AsAny())
		list, byName := rapid.SliceOfN(sub, 1, 3).AsAny(), rapid.MapOfN(names, sub, 1, 3).AsAny()
		keywords["properties"], keywords["patternProperties"], keywords["additionalProperties"] = byName, byName, sub
		keywords["items"], keywords["prefixItems"], keywords["not"] = sub, list, sub
		keywords["anyOf"], keywords["oneOf"], keywords["allOf"] = list, list, list
		order = append([]string{"properties", "anyOf", "items", "allOf", "oneOf", "additionalProperties", "prefixItems", "patternProperties", "not"}, order...)
	}
	return rapid.Custom(func(t *rapid.T) map[string]any {
		s := map[string]any{}
		for _, keyword := range rapid.SliceOfN(rapid.SampledFrom(order), 1, 4).Draw(t, "keywords") {
			s[keyword] = keywords[keyword].Draw(t, keyword)
		}
		return s
	})
}

// A copy is one that the provider takes, and allows all that the server allows.
// Two are held only to the first: Gemini's, which cannot say "any value", and a
// flattened one, where a property keeps the type that one alternative gave it.
func TestCopiesAreAcceptedAndNeverStricter(t *testing.T) {
	roots, definitions, arguments := generateSchemas(3), generateSchemas(1), rapid.MapOfN(names, generateValues(2), 0, 3)
	compared := 0
	rapid.Check(t, func(rt *rapid.T) {
		root := roots.Draw(rt, "root")
		root["$defs"] = map[string]any{"d": definitions.Draw(rt, "definition")}
		original, _ := json.Marshal(root)
		fitSchema(rt, dialect.Gemini, string(original))
		copies := []string{fitSchema(rt, dialect.OpenAI, string(original)), fitSchema(rt, dialect.Anthropic, string(original))}
		if schema.Inspect(original) != nil || strings.Contains(copies[0], "Must fit") {
			return
		}
		for range 10 {
			instance, _ := json.Marshal(arguments.Draw(rt, "arguments"))
			verdict := schema.Validate(t.Context(), original, instance)
			if errors.Is(verdict, schema.ErrUnusable) {
				rt.Fatalf("Inspect passed %s: %v", original, verdict)
			} else if verdict != nil {
				continue
			}
			compared++
			for _, copied := range copies {
				if err := schema.Validate(t.Context(), []byte(copied), instance); err != nil {
					rt.Fatalf("%s allows %s\nbut not its copy %s: %v", original, instance, copied, err)
				}
			}
		}
	})
	if compared < 100 {
		t.Errorf("only %d arguments were valid", compared)
	}
}
