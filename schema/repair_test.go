package schema_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mcpblock/mcpblock/schema"
)

func TestRepairArguments_RepairsOnlyUnambiguousErrors(t *testing.T) {
	const (
		integer        = `{"type":"integer"}`
		filter         = `{"type":"object","properties":{"depth":{"type":"integer"},"note":{"type":"string"}}}`
		optionalFilter = `{"anyOf":[{"$ref":"#/$defs/filter"},{"type":"null"}]}`
		taggedUnion    = `{"oneOf":[{"properties":{"kind":{"const":"page"},"n":{"type":"integer"}}},{"properties":{"kind":{"const":"flag"},"on":{"type":"boolean"}}}]}`
		ambiguousUnion = `{"anyOf":[{"properties":{"a":{"type":"integer"},"b":{"type":"string"}}},{"properties":{"a":{"type":"string"},"b":{"type":"integer"}}}]}`
	)
	// An empty expected value means that nothing is repaired.
	for _, tt := range []struct{ name, property, value, expected string }{
		{"integer", integer, `"3"`, `{"v":3}`},
		{"large integer", integer, `"4611686018427387905"`, `{"v":4611686018427387905}`},
		{"decimal digits", `{"type":"number"}`, `" 1.50 "`, `{"v":1.50}`},
		{"boolean", `{"type":"boolean"}`, `"false"`, `{"v":false}`},
		{"numeric enum", `{"enum":[1,2,"auto"]}`, `"2"`, `{"v":2}`},
		{"string enum or integer", `{"anyOf":[{"enum":["auto"]},{"type":"integer"}]}`, `"2"`, `{"v":2}`},
		{"null as a string", `{"type":["integer","null"]}`, `"null"`, `{"v":null}`},
		{"array", `{"type":"array","items":` + integer + `}`, `"[1,\"2\"]"`, `{"v":[1,2]}`},
		{"object behind a reference", optionalFilter, `"{\"note\":null,\"depth\":\"3\"}"`, `{"v":{"depth":3}}`},
		{"tagged union", taggedUnion, `{"kind":"page","n":"1","on":"true"}`, `{"v":{"kind":"page","n":1,"on":"true"}}`},
		{"map with escaped keys", `{"additionalProperties":` + integer + `}`, `{"a/b~":"1","":"2"}`, `{"v":{"a/b~":1,"":2}}`},
		{"optional null", integer, `null`, `{}`},
		{"optional null in a union", `{"anyOf":[{"type":"string"},{"type":"integer"}]}`, `null`, `{}`},

		{"valid string", `{"type":["string","integer"]}`, `"3"`, ""},
		{"valid null", optionalFilter, `null`, ""},
		{"leading zero", integer, `"007"`, ""},
		{"fraction for an integer", integer, `"3.5"`, ""},
		{"empty string", integer, `""`, ""},
		{"number for a string", `{"type":"string"}`, `3`, ""},
		{"quoted string", `{"enum":["open"]}`, `"\"open\""`, ""},
		{"decoded value out of range", `{"type":"integer","maximum":2}`, `"3"`, ""},
		{"decoded exponent out of range", `{"type":"number","maximum":2}`, `"1e9999999"`, ""},
		{"duplicate key in the string", filter, `"{\"depth\":1,\"depth\":2}"`, ""},
		{"required null", `{"required":["n"],"properties":{"n":` + integer + `}}`, `{"n":null}`, ""},
		{"null array item", `{"items":` + integer + `}`, `[1,null]`, ""},
		{"ambiguous union", ambiguousUnion, `{"a":"1","b":"2"}`, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			document := fmt.Sprintf(`{"type":"object","properties":{"v":%s},"$defs":{"filter":%s}}`, tt.property, filter)
			repaired, changes := schema.RepairArguments(t.Context(), []byte(document), []byte(`{"v": `+tt.value+`}`))
			if string(repaired) != tt.expected || (changes == nil) != (tt.expected == "") {
				t.Errorf("got %s with changes %q, expected %s", repaired, changes, tt.expected)
			}
		})
	}
}

func TestRepairArguments_ReportsEachChange(t *testing.T) {
	document := []byte(`{"properties":{"depth":{"type":"integer"},"note":{"type":"string"}}}`)
	repaired, changes := schema.RepairArguments(t.Context(), document, []byte(`"{\"z\":1.0e1,\"note\":null,\"depth\":\"3\"}"`))
	expected := []string{"/: decoded from a JSON string", "/depth: decoded from a JSON string", "/note: null removed"}
	if diff := cmp.Diff(expected, changes); diff != "" || string(repaired) != `{"z":1.0e1,"depth":3}` {
		t.Errorf("got %s; changes (-expected +actual):\n%s", repaired, diff)
	}
}

func TestRepairArguments_RepairsLongArray(t *testing.T) {
	document := []byte(`{"properties":{"ids":{"items":{"type":"integer"}}}}`)
	repaired, changes := schema.RepairArguments(t.Context(), document, []byte(`{"ids":["7"`+strings.Repeat(`,"7"`, 4999)+`]}`))
	if string(repaired) != `{"ids":[7`+strings.Repeat(`,7`, 4999)+`]}` || len(changes) != 21 || changes[20] != "and 4980 more" {
		t.Errorf("got %.80s with changes %q", repaired, changes)
	}
}

// drawTypedValue returns a schema, a valid value, and that value with random parts encoded as strings.
func drawTypedValue(t *rapid.T, depth int) (document, valid, corrupted string) {
	switch choice := rapid.IntRange(0, min(4, 6-depth)).Draw(t, "type"); choice {
	case 0:
		valid = fmt.Sprintf(`"%d"`, rapid.Int().Draw(t, "numeric string"))
		return `{"type":"string"}`, valid, valid
	case 1:
		valid = fmt.Sprint(rapid.Int64().Draw(t, "integer"))
		document, corrupted = `{"type":"integer"}`, valid
	case 2:
		document, valid, corrupted = `{"type":"boolean"}`, "true", "true"
	case 3:
		document, valid, corrupted = drawTypedValue(t, depth+1)
		document, valid, corrupted = `{"type":"array","items":`+document+`}`, "["+valid+"]", "["+corrupted+"]"
	default:
		document, valid, corrupted = drawTypedValue(t, depth+1)
		document, valid, corrupted = `{"type":"object","properties":{"unset":{"type":"string"},"v":`+document+`}}`, `{"v":`+valid+`}`, `{"unset":null,"v":`+corrupted+`}`
	}
	if rapid.Bool().Draw(t, "encode") {
		encoded, _ := json.Marshal(corrupted)
		corrupted = string(encoded)
	}
	return document, valid, corrupted
}

func TestRepairArguments_RestoresOriginalValue(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		property, valid, corrupted := drawTypedValue(t, 0)
		document := []byte(`{"properties":{"v":` + property + `}}`)
		expected := `{"v":` + valid + `}`
		if corrupted == valid {
			expected = ""
		}
		if repaired, _ := schema.RepairArguments(t.Context(), document, []byte(`{"v":`+corrupted+`}`)); string(repaired) != expected {
			t.Fatalf("%s became %s, expected %s", corrupted, repaired, expected)
		}
	})
}
