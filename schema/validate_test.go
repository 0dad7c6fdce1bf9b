package schema_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/schema"
)

const (
	draft4    = `"$schema":"http://json-schema.org/draft-04/schema#"`
	draft6    = `"$schema":"http://json-schema.org/draft-06/schema#"`
	draft7    = `"$schema":"http://json-schema.org/draft-07/schema#"`
	draft2019 = `"$schema":"https://json-schema.org/draft/2019-09/schema"`
)

// validationCases has, for each schema, a value that passes, one that fails, and the error.
var validationCases = []struct{ name, schema, valid, invalid, expected string }{
	{"definition", `{"type":"object","properties":{"box":{"$ref":"#/$defs/Box"}},"$defs":{"Box":{"type":"object","properties":{"kg":{"type":"number"}},"required":["kg"]}}}`,
		`{"box":{"kg":1}}`, `{"box":{}}`, "/box/kg: is required"},
	{"recursion", `{"type":"object","properties":{"parts":{"type":"array","items":{"$ref":"#"}}}}`,
		`{"parts":[{"parts":[]}]}`, `{"parts":[{"parts":[7]}]}`, "/parts/0/parts/0: must be of type object, not number"},
	{"nullable", `{"properties":{"ratio":{"anyOf":[{"type":"number"},{"type":"null"}]},"opts":{"type":["null","object"]}}}`,
		`{"ratio":0.5,"opts":null}`, `{"ratio":"0.5","opts":"null"}`, "/opts: must be of type null or object, not string; /ratio: must be of type null or number, not string"},
	{"optional with a bound", `{"anyOf":[{"type":"integer","minimum":1},{"type":"null"}]}`, `null`, `0`, "/: must be at least 1"},
	{"neither alternative", `{"oneOf":[{"required":["id"]},{"required":["name"]}]}`,
		`{"id":1}`, `{}`, "/: must match one of its alternatives (/id: is required) or (/name: is required)"},
	{"both alternatives", `{"oneOf":[{"required":["id"]},{"required":["name"]}]}`,
		`{"name":1}`, `{"id":1,"name":1}`, "/: matches more than one alternative, and must match exactly one"},
	{"tagged union", `{"oneOf":[{"properties":{"kind":{"const":"box"}},"required":["kg"]},{"properties":{"kind":{"const":"bag"}},"required":["litres"]}]}`,
		`{"kind":"box","kg":1}`, `{"kind":"bag"}`, "/litres: is required"},
	{"multiple violations", `{"properties":{"qty":{"minimum":1}},"required":["sku"],"additionalProperties":true}`,
		`{"sku":"A1"}`, `{"qty":0}`, "/qty: must be at least 1; /sku: is required"},
	{"closed", `{"properties":{"sku":{}},"additionalProperties":false}`, `{"sku":"A1"}`, `{"a/b":1}`, "/a~1b: is not a known property; remove it"},
	{"additional properties", `{"additionalProperties":{"type":"string"}}`, `{"a":"1","b":"2"}`, `{"a":1}`, "/a: must be of type string, not number"},
	{"big integer", `{"maximum":4611686018427387904}`, `4611686018427387904`, `4611686018427387905`, "/: must be at most 4611686018427387904"},
	{"decimal", `{"multipleOf":0.01}`, `19.99`, `0.001`, "/: must be a multiple of 0.01"},
	{"number out of range", `{"maximum":5}`, `5`, `1e9999999`, "the number is out of range: its length and its exponent are limited to 400"},
	{"repeated key", `{"properties":{"n":{"maximum":5}}}`, `{"n":1}`, `{"n":9,"n":1}`, "/n: the key appears twice"},
	{"enum", `{"enum":["open","closed",3]}`, `3.0`, `"Open"`, `/: must be "open", "closed" or 3`},
	{"length", `{"maxLength":1}`, `"😀"`, `"ab"`, "/: must have at most 1 character, not 2"},
	{"no real limit", `{"type":"string","maxLength":18446744073709551615}`, `"a"`, `1`, "/: must be of type string, not number"},
	{"unique", `{"uniqueItems":true}`, `[1,2]`, `[1,2,1]`, "/: must not repeat an item, but items 0 and 2 are equal"},
	{"property names", `{"propertyNames":{"maxLength":2}}`, `{"ab":1}`, `{"abc":1}`, `/: the property name "abc" is not allowed`},

	{"lookahead", `{"pattern":"^(?!tmp-)[a-z-]+$"}`, `"bolt"`, `"tmp-bolt"`, "/: must match the pattern ^(?!tmp-)[a-z-]+$"},
	{"line break at the end", `{"pattern":"^(?!-)\\w+$"}`, `"a"`, `"a\n"`, `/: must match the pattern ^(?!-)\w+$`},
	{"code unit", `{"pattern":"^[\\u0041-\\u005a]$"}`, `"B"`, `"b"`, `/: must match the pattern ^[\u0041-\u005a]$`},
	{"long repeat", `{"pattern":"^a{1,2000}$"}`, `"aa"`, `""`, "/: must match the pattern ^a{1,2000}$"},
	{"letters", `{"pattern":"^(?!x)\\p{L}+$"}`, `"é"`, `"1"`, `/: must match the pattern ^(?!x)\p{L}+$`},
	{"wide space", `{"pattern":"^\\s$"}`, `"\u00a0"`, `"a"`, `/: must match the pattern ^\s$`},
	{"named group", `{"pattern":"^(?P<n>\\d)\\s$"}`, `"1 "`, `"a "`, `/: must match the pattern ^(?P<n>\d)\s$`},
	{"nested repeats", `{"pattern":"^(a+)+$"}`, `"` + strings.Repeat("a", 5000) + `"`, `"` + strings.Repeat("a", 5000) + `!"`, "/: must match the pattern ^(a+)+$"},

	{"draft 4", `{` + draft4 + `,"minimum":0,"exclusiveMinimum":true,"required":[]}`, `1`, `0`, "/: must be above 0"},
	{"draft 6", `{` + draft6 + `,"contains":{"const":1},"if":true,"then":false}`, `[1]`, `[2]`, "/: must have at least 1 matching item, not 0"},
	{"draft 7 formats", `{` + draft7 + `,"type":"string","format":"date-time"}`, `"tomorrow"`, `1`, "/: must be of type string, not number"},
	{"draft 2019", `{` + draft2019 + `,"items":[{}],"unevaluatedItems":false}`, `[1]`, `[1,2]`, "/1: is not allowed"},
	{"2020 by default", `{"prefixItems":[{"type":"string"}]}`, `["a",1]`, `[1]`, "/0: must be of type string, not number"},
	{"old tuple", `{"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a",1]`, "/: has too many items; drop the last 1"},
	{"old bound beside new keywords", `{"properties":{"n":{"maximum":5,"exclusiveMaximum":true},"k":{"const":1},"t":{"items":[false]}}}`,
		`{"n":4,"k":1}`, `{"n":5,"k":2,"t":[1]}`, "/k: must be 1; /n: must be below 5; /t/0: is not allowed"},
	{"old ids", `{"properties":{"a":{"$id":"#/properties/a","type":"string"}}}`, `{"a":""}`, `{"a":1}`, "/a: must be of type string, not number"},
	{"OpenAPI nullable", `{"type":"string","nullable":true}`, `null`, `1`, "/: must be of type null or string, not number"},
	{"null keywords", `{"type":"object","properties":null,"required":null,"description":null}`, `{}`, `[]`, "/: must be of type object, not array"},
	{"repeated names", `{"required":["a","a"],"title":7}`, `{"a":1}`, `{}`, "/a: is required"},
	{"keywords as names", `{"properties":{"title":{"type":"string"},"format":false}}`, `{"title":""}`, `{"title":1,"format":1}`, "/format: is not allowed; /title: must be of type string, not number"},
	{"PHP's empty object", `{"type":"object","properties":[]}`, `{"a":1}`, `[]`, "/: must be of type object, not array"},
	{"required as in draft 3", `{"required":["c"],"properties":{"a":{"required":true,"properties":{"x":{"required":true}}},"b":{"required":false}}}`,
		`{"a":{"x":1},"c":1}`, `{"a":{}}`, "/a/x: is required; /c: is required"},
	{"OpenAPI components", `{"items":{"$ref":"#/components/schemas/Name"},"components":{"schemas":{"Name":{"type":"string","nullable":true}}}}`,
		`[null]`, `[1]`, "/0: must be of type null or string, not number"},
	{"lone surrogate", `{"description":"cut \ud83d","type":"string"}`, `"\ud83d"`, `1`, "/: must be of type string, not number"},
}

func TestValidate_EnforcesKeywords(t *testing.T) {
	for _, tt := range validationCases {
		t.Run(tt.name, func(t *testing.T) {
			if err := schema.Inspect([]byte(tt.schema)); err != nil {
				t.Fatal(err)
			}
			if err := schema.Validate(t.Context(), []byte(tt.schema), []byte(tt.valid)); err != nil {
				t.Errorf("valid instance: %v", err)
			}
			if err := schema.Validate(t.Context(), []byte(tt.schema), []byte(tt.invalid)); err == nil || err.Error() != tt.expected {
				t.Errorf("invalid instance:\n got %v\nexpected %s", err, tt.expected)
			}
		})
	}
}

func TestValidate_BoundsErrorLength(t *testing.T) {
	err := schema.Validate(t.Context(), []byte(`{"items":{"type":"string"}}`), []byte("[1"+strings.Repeat(",1", 10_000)+"]"))
	if err == nil || len(err.Error()) > 2000 || !strings.HasPrefix(err.Error(), "/0: ") || !strings.HasSuffix(err.Error(), "and more") {
		t.Errorf("got %.3000v", err)
	}
}

func TestValidate_ShortCircuitsInvalidArray(t *testing.T) {
	// The last item would end the check with an error of another kind.
	list := []byte("[" + strings.Repeat("1,", 1000) + `"` + strings.Repeat("a", 60) + `!"]`)
	for _, draft := range []string{draft7, `"title":"2020-12"`} {
		err := schema.Validate(t.Context(), []byte(`{`+draft+`,"items":{"minimum":2,"pattern":"^(?=a)(a+)+$"}}`), list)
		if err == nil || !strings.HasPrefix(err.Error(), "/0: must be at least 2") {
			t.Errorf("%s: got %v", draft, err)
		}
	}
}

func TestValidate_ShortCircuitsInvalidObject(t *testing.T) {
	var members []string
	for i := range 5000 {
		members = append(members, fmt.Sprintf(`"k%d":1`, i))
	}
	object := []byte("{" + strings.Join(members, ",") + "}")
	allocations := func(minimum string) float64 {
		text := []byte(`{"additionalProperties":{"minimum":` + minimum + `}}`)
		return testing.AllocsPerRun(1, func() {
			if err := schema.Validate(t.Context(), text, object); (err == nil) != (minimum == "0") {
				t.Errorf("with the minimum %s: got %v", minimum, err)
			}
		})
	}
	if validAllocs, invalidAllocs := allocations("0"), allocations("2"); invalidAllocs > validAllocs {
		t.Errorf("%.0f allocations to reject it, and %.0f to accept it", invalidAllocs, validAllocs)
	}
}

func TestValidate_FindsViolationAtEndOfLongArray(t *testing.T) {
	list := "[" + strings.Repeat("null,", 10_001) + "1]"
	err := schema.Validate(t.Context(), []byte(`{"items":{"anyOf":[{"type":"string"},{"type":"null"}]}}`), []byte(list))
	if err == nil || !strings.HasPrefix(err.Error(), "/10001: ") {
		t.Errorf("got %v", err)
	}
}

// buildExponentialDefs returns definitions d0 to d40, each of which applies the next twice.
func buildExponentialDefs(level, last string) string {
	var defs []string
	for i := range 40 {
		defs = append(defs, fmt.Sprintf(`"d%d":%s`, i, strings.ReplaceAll(level, "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1))))
	}
	return strings.Join(defs, ",") + `,"d40":` + last
}

func TestValidate_AbortsWhenBudgetExceeded(t *testing.T) {
	t.Parallel()
	const start = `{"$ref":"#/$defs/d0","$defs":{`
	for name, tt := range map[string]struct{ schema, instance string }{
		"allOf":      {start + buildExponentialDefs(`{"allOf":[NEXT,NEXT]}`, `{}`) + `}}`, `1`},
		"anyOf":      {start + buildExponentialDefs(`{"anyOf":[NEXT,NEXT]}`, `false`) + `}}`, `1`},
		"properties": {start + buildExponentialDefs(`{"properties":{"a":NEXT},"patternProperties":{"a":NEXT}}`, `{}`) + `}}`, buildNestedJSON(41)},
		"dynamic anchor": {`{"$id":"https://example.com/outer","$ref":"inner","$defs":{"hidden":{"$dynamicAnchor":"x","$ref":"#/$defs/d0"},
			"inner":{"$id":"inner","$dynamicRef":"#x","$defs":{"x":{"$dynamicAnchor":"x"}}},` + buildExponentialDefs(`{"allOf":[NEXT,NEXT]}`, `{}`) + `}}`, `1`},
		"backtracking": {`{"not":{"pattern":"^(?=a)(a+)+$"}}`, `"` + strings.Repeat("a", 60) + `!"`},
	} {
		if err := schema.Validate(t.Context(), []byte(tt.schema), []byte(tt.instance)); err == nil || !strings.Contains(err.Error(), "takes too long") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestValidate_AbortsWhenContextDone(t *testing.T) {
	ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	for text, instance := range map[string]string{
		`{"items":{"type":"integer"}}`: "[1" + strings.Repeat(",1", 1000) + "]",
		`{"pattern":"^a*$"}`:           `"` + strings.Repeat("a", 10_000) + `"`,
	} {
		if err := schema.Validate(ctx, []byte(text), []byte(instance)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", text, err)
		}
		if err := schema.Validate(t.Context(), []byte(text), []byte(instance)); err != nil {
			t.Errorf("%s, afterwards: %v", text, err)
		}
	}
}

func TestValidate_IsolatesConcurrentCalls(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	text, instance := []byte(`{"items":{"minimum":1}}`), []byte("[1"+strings.Repeat(",1", 100)+"]")
	var wg sync.WaitGroup
	for _, ctx := range []context.Context{cancelled, t.Context(), cancelled, t.Context()} {
		wg.Go(func() {
			for range 100 {
				if err := schema.Validate(ctx, text, instance); !errors.Is(err, ctx.Err()) {
					t.Errorf("got %v, expected %v", err, ctx.Err())
				}
			}
		})
	}
	wg.Wait()
}

func buildSearchSchema(n int) []byte {
	return fmt.Appendf(nil, `{"type":"object","required":["query"],"additionalProperties":false,"properties":{
"query":{"type":"string","minLength":1,"description":"Words to find in %d"},"bytes":{"type":"integer","minimum":0,"description":"Size of the answer"},
"state":{"type":"string","enum":["open","closed","all"]},"labels":{"type":"array","items":{"type":"string"}},
"page":{"type":"object","properties":{"size":{"type":"integer","minimum":1,"maximum":100},"cursor":{"type":"string"}}}}}`, n)
}

func BenchmarkValidate(b *testing.B) {
	rows := []byte(`{"items":{"type":"object","properties":{"id":{"type":"integer"},"name":{"type":"string"}}}}`)
	list := func(size int) []byte {
		const row = `{"id":12345,"name":"a row of the result, with some text"},`
		return []byte("[" + strings.Repeat(row, size/len(row)) + "{}]")
	}
	for _, bb := range []struct {
		name             string
		schema, instance []byte
	}{
		{"call", buildSearchSchema(0), []byte(`{"query":"q1","state":"open"}`)}, {"1MB", rows, list(1e6)}, {"10MB", rows, list(1e7)},
	} {
		b.Run(bb.name, func(b *testing.B) {
			for b.Loop() {
				if err := schema.Validate(b.Context(), bb.schema, bb.instance); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
