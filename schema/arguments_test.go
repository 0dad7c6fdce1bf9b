package schema_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpblock/mcpblock/schema"
)

func buildNestedJSON(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestArguments_PreservesBytes(t *testing.T) {
	for _, text := range []string{
		`{"sku":"A1"}`,
		` { "z" : 1.50, "a" : "\u00e9<" }` + "\n",
		`{"ticket":4611686018427387905,"tiny":5e-324,"huge":1.7976931348623157e308}`,
		`{"a":{"k":1},"b":{"k":2},"K":3,"k":4}`,
		`{"file":"` + strings.Repeat("é", 5<<19) + `"}`,
		buildNestedJSON(128),
	} {
		if got, err := schema.ParseArguments([]byte(text)); err != nil || string(got) != text {
			t.Errorf("Arguments(%.60s) = %.60s, %v", text, got, err)
		}
	}
}

func TestArguments_DefaultsToEmptyObject(t *testing.T) {
	for _, text := range []string{"", " \r\n", "null"} {
		if got, err := schema.ParseArguments([]byte(text)); err != nil || string(got) != "{}" {
			t.Errorf("Arguments(%q) = %s, %v", text, got, err)
		}
	}
}

func TestArguments_RejectsInvalidInput(t *testing.T) {
	for text, expected := range map[string]string{
		`find the bolt`:                     "not valid JSON",
		`{"a":`:                             "unexpected end of input",
		`{"a":1}{"a":2}`:                    "trailing data",
		`{"a":1,}`:                          "not valid JSON",
		`{"a":NaN}`:                         "not valid JSON",
		`[1]`:                               "one JSON object",
		`"{}"`:                              "one JSON object",
		`{"qty":1,"qty":-1}`:                "/qty: the key appears twice",
		`{"o":[{"qty":1,"\u0071ty":2}]}`:    "/o/0/qty: the key appears twice",
		`{"qty":1e9999999}`:                 "/qty: the number is out of range",
		`{"qty":-1E-9999999}`:               "out of range",
		`{"qty":1e99999999999999999999999}`: "out of range",
		"{\"a\":\"\xff\"}":                  "invalid UTF-8",
		`{"a":"\ud800"}`:                    "surrogate",
		buildNestedJSON(129):                "more than 128 levels",

		`{"qty":` + strings.Repeat("9", 401) + `}`:                     "out of range",
		`{"a":"` + strings.Repeat("x", schema.MaxArgumentBytes) + `"}`: "the limit is 8388608",
	} {
		if _, err := schema.ParseArguments([]byte(text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Arguments(%.60s): got %v, expected %q", text, err, expected)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add([]byte(`{"a":[1e3,"\u00e9",null,{"b":true}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := schema.ParseArguments(text)
		if err != nil {
			return
		}
		if !json.Valid(got) || !utf8.Valid(got) || !bytes.Equal(got, text) && string(got) != "{}" {
			t.Fatalf("Arguments(%q) = %q", text, got)
		}
		if err := schema.Validate(t.Context(), []byte(`{"type":"object","additionalProperties":{"$ref":"#/$defs/any"},"$defs":{"any":{}}}`), got); err != nil {
			t.Fatal(err)
		}
	})
}
