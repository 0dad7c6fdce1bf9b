package dialect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/model/dialect"
	"github.com/mcpblock/mcpblock/host/internal/model/dialect/dialecttest"
)

var dialects = []dialect.Dialect{dialect.OpenAI, dialect.Anthropic, dialect.Gemini}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// fitSchema returns the copy of a schema, once the provider's rules have passed it.
func fitSchema(t failer, d dialect.Dialect, schema string) string {
	t.Helper()
	description, copied := d.Fit("A tool.", []byte(schema))
	if err := dialecttest.Check(d, description, string(copied)); err != nil {
		t.Fatalf("%s refuses %.2000s\nfrom %.2000s\n%v", d, copied, schema, err)
	}
	return string(copied)
}

func wrapProperty(property string) string {
	return `{"type":"object","properties":{"p":` + property + `}}`
}

var copies = []struct {
	name         string
	dialect      dialect.Dialect
	schema, want string
}{
	{"plain stays as it is", dialect.OpenAI,
		`{"required":["z"],"properties":{"z":{"maximum":4611686018427387905,"type":"integer"},"a":{"enum":[1.50,"<"],"default":null}},"additionalProperties":false,"type":"object"}`, ""},
	{"unions stay", dialect.Anthropic, wrapProperty(`{"anyOf":[{"type":"number"},{"type":["null","object"]}]}`), ""},
	{"no arguments", dialect.OpenAI, `{"type":"object"}`, `{"type":"object","properties":{}}`},
	{"broken", dialect.Anthropic, `{"type":7}`, `{"type":"object","properties":{}}`},
	{"required as in draft 3", dialect.OpenAI, wrapProperty(`{"type":"string","required":true}`), `{"type":"object","properties":{"p":{"type":"string"}},"required":["p"]}`},
	{"array without items", dialect.OpenAI, wrapProperty(`{"type":["array","null"]}`), wrapProperty(`{"type":["array","null"],"items":{}}`)},
	{"definition", dialect.OpenAI,
		`{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","properties":{"p":{"description":"Mine.","$ref":"#/$defs/a~1b%20c"}},"$defs":{"a/b c":{"description":"Theirs.","type":"object","properties":{"kg":{"type":"number"}},"required":["kg"]}}}`,
		wrapProperty(`{"description":"Mine.","type":"object","properties":{"kg":{"type":"number"}},"required":["kg"]}`)},
	{"anchor", dialect.OpenAI, `{"type":"object","properties":{"p":{"$ref":"#n"}},"$defs":{"x":{"$anchor":"n","type":"number"}}}`, wrapProperty(`{"type":"number"}`)},
	{"reference at the root", dialect.Anthropic, `{"$ref":"#/definitions/In","definitions":{"In":` + wrapProperty(`{"type":"string"}`) + `}}`, wrapProperty(`{"type":"string"}`)},
	{"recursion", dialect.OpenAI, wrapProperty(`{"type":"array","items":{"$ref":"#"}}`),
		wrapProperty(`{"type":"array","items":` + wrapProperty(`{"type":"array","items":{"type":"object","description":"Has the same shape as the arguments as a whole."}}`) + `}`)},
	{"root oneOf", dialect.Anthropic, `{"type":"object","properties":{"id":{},"name":{}},"oneOf":[{"required":["id"]},{"required":["name"]}]}`,
		`{"type":"object","properties":{"id":{},"name":{}},"description":"Must fit exactly one of these: (give id) or (give name)."}`},
	{"root union", dialect.OpenAI,
		`{"anyOf":[{"properties":{"k":{"const":"box"},"kg":{"type":"number"}},"required":["k","kg"]},{"properties":{"k":{"const":"bag"},"tag":{}},"required":["k"]}]}`,
		`{"required":["k"],"properties":{"k":{"anyOf":[{"const":"box"},{"const":"bag"}]},"kg":{"type":"number"},"tag":{}},"type":"object","description":"Must fit at least one of these: (give k = \"box\", kg) or (give k = \"bag\"; optional: tag)."}`},
	{"root allOf", dialect.Anthropic, `{"type":"object","allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"a":{"minimum":1},"b":{}},"required":["b"]}]}`,
		`{"type":"object","properties":{"a":{"minimum":1},"b":{}},"required":["a","b"]}`},
	{"old style", dialect.Anthropic, wrapProperty(`{"type":"number","nullable":true,"exclusiveMinimum":true,"minimum":0,"description":null}`), wrapProperty(`{"type":["number","null"],"exclusiveMinimum":0,"minimum":0}`)},
	{"tuple", dialect.OpenAI, wrapProperty(`{"type":"array","prefixItems":[{"type":"number"},{"type":"number"}],"maxItems":2}`),
		wrapProperty(`{"type":"array","items":{"type":"number"},"maxItems":2,"description":"The first items are, in order: [{\"type\":\"number\"},{\"type\":\"number\"}]."}`)},
	{"anchored pattern stays", dialect.OpenAI, wrapProperty(`{"pattern":"^[a-z]+$","maxLength":1999}`), ""},
	{"unanchored pattern", dialect.OpenAI, wrapProperty(`{"pattern":"^[a-z]+"}`), wrapProperty(`{"description":"Must match the pattern \"^[a-z]+\"."}`)},
	{"escape in a pattern", dialect.Anthropic, wrapProperty(`{"pattern":"^AS\\d+$"}`), wrapProperty(`{"description":"Must match the pattern \"^AS\\\\d+$\"."}`)},
	{"large bounds", dialect.OpenAI, wrapProperty(`{"maxLength":2000,"maximum":9223372036854775807}`),
		wrapProperty(`{"description":"Rule \"maxLength\": 2000.\nRule \"maximum\": 9223372036854775807."}`)},
	{"lookahead", dialect.OpenAI, wrapProperty(`{"pattern":"^(?!tmp-)"}`), wrapProperty(`{"description":"Must match the pattern \"^(?!tmp-)\"."}`)},
	{"half a character", dialect.Anthropic, wrapProperty(`{"description":"cut \ud83d"}`), wrapProperty(`{"description":"cut ` + "\uFFFD" + `"}`)},
	{"odd name", dialect.Anthropic, `{"type":"object","properties":{"$top":{"type":"integer"}},"required":["$top"],"additionalProperties":false}`,
		`{"type":"object","properties":{},"description":"Also takes the required property \"$top\": {\"type\":\"integer\"}."}`},

	{"exclusive bound", dialect.Gemini, wrapProperty(`{"type":"number","exclusiveMinimum":0}`), wrapProperty(`{"type":"number","minimum":0,"description":"Must be above 0."}`)},
	{"constant text", dialect.Gemini, wrapProperty(`{"const":"box"}`), wrapProperty(`{"type":"string","enum":["box"]}`)},
	{"constant number", dialect.Gemini, wrapProperty(`{"const":4611686018427387905}`), wrapProperty(`{"type":"number","description":"Must be 4611686018427387905."}`)},
	{"list of types", dialect.Gemini, wrapProperty(`{"type":["null","string","integer"],"minimum":1}`), wrapProperty(`{"anyOf":[{"type":"string","nullable":true},{"type":"integer","minimum":1}]}`)},
	{"optional", dialect.Gemini, wrapProperty(`{"anyOf":[{"type":"string","format":"uri"},{"type":"null"}],"description":"Where."}`),
		wrapProperty(`{"type":"string","nullable":true,"description":"Where.\nFormat: \"uri\"."}`)},
	{"null first", dialect.Gemini, wrapProperty(`{"description":"Where.","anyOf":[{"type":"null"},{"type":"string"}]}`), wrapProperty(`{"type":"string","nullable":true,"description":"Where."}`)},
	{"map", dialect.Gemini, wrapProperty(`{"type":"object","properties":{},"additionalProperties":{"type":"string"}}`),
		wrapProperty(`{"type":"object","description":"Any other key may be given, with a value of {\"type\":\"string\"}."}`)},
}

func TestCopies(t *testing.T) {
	for _, tt := range copies {
		t.Run(tt.name, func(t *testing.T) {
			want := tt.want
			if want == "" {
				want = tt.schema
			}
			for _, d := range dialects {
				if got := fitSchema(t, d, tt.schema); d == tt.dialect && got != want {
					t.Errorf("\n got %s\nwant %s", got, want)
				}
			}
		})
	}
}

func TestGeminiGetsNoEmptyParameters(t *testing.T) {
	description, copied := dialect.Gemini.Fit("Lists.", []byte(`{"type":"object","properties":{"$top":{}}}`))
	if copied != nil || !strings.HasPrefix(description, "Lists.\n") || !strings.Contains(description, "$top") {
		t.Errorf("got %q and %s", description, copied)
	}
}

func TestLongDescriptionIsNotLost(t *testing.T) {
	long := strings.Repeat("é", 3000) + " Never on Sundays."
	for _, d := range dialects {
		description, copied := d.Fit(long, []byte(wrapProperty(`{"type":"string"}`)))
		if err := dialecttest.Check(d, description, string(copied)); err != nil || !strings.Contains(description+string(copied), long) {
			t.Errorf("%s: %v; the description has %d bytes and the schema %d", d, err, len(description), len(copied))
		}
	}
}

func TestInliningIsBounded(t *testing.T) {
	var defs []string
	for i := range 40 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"type":"object","properties":{"l":{"$ref":"#/$defs/d%d"},"m":{"$ref":"#/$defs/d%[2]d"},"r":{"$ref":"#/$defs/d%[2]d"}}}`, i, (i+1)%40))
	}
	for _, d := range dialects {
		copied := fitSchema(t, d, `{"$ref":"#/$defs/d0","$defs":{`+strings.Join(defs, ",")+`}}`)
		if len(copied) > 100<<10 || gjson.Get(copied, "properties.r.properties.r.properties.r.type").Str != "object" {
			t.Errorf("%s: %d bytes: %.300s", d, len(copied), copied)
		}
	}
}

func FuzzFit(f *testing.F) {
	for _, tt := range copies {
		f.Add(tt.schema)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		for _, d := range dialects {
			fitSchema(t, d, schema)
		}
	})
}
