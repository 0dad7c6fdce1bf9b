package schema_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/schema"
)

var invalidSchemas = map[string]string{
	`"object"`:                            "must be a JSON object",
	`{"type":"object"`:                    "unexpected end of input",
	`{"type":"object","type":"string"}`:   "/type: the key appears twice",
	`{"properties":{"a":{"type":"str"}}}`: `/properties/a/type: must be "array", "boolean"`,
	`{"properties":{"a":"string"}}`:       "/properties/a: must be of type boolean or object, not string",
	`{"properties":["a"]}`:                "/properties: must be of type object, not array",
	`{"required":"a"}`:                    "/required: must be of type array, not string",
	`{"minLength":-1}`:                    "/minLength: must be at least 0",
	`{"minimum":"1"}`:                     "/minimum: must be of type number, not string",
	`{"maximum":1e9999999}`:               "out of range",
	`{"anyOf":[]}`:                        "/anyOf: must have at least 1 item",
	`{"pattern":"(["}`:                    "/pattern: is not a valid regex",
	`{"items":{"$ref":"#/$defs/Gone"}}`:   `"#/$defs/Gone" cannot be resolved`,
	`{"items":{"$ref":"other.json"}}`:     `"other.json"`,
	`{"$ref":"#"}`:                        "has an infinite reference cycle",
	`{"$schema":"urn:draft:99"}`:          `"urn:draft:99"`,

	`{"items":{"$ref":"#/$defs/a"},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/b"}]},"b":{"$ref":"#/$defs/a"}}}`: "has an infinite reference cycle",
}

func TestInspect_ReportsCause(t *testing.T) {
	check := func(text, expected string) {
		if err := schema.Inspect([]byte(text)); !errors.Is(err, schema.ErrUnusable) || !strings.Contains(err.Error(), expected) {
			t.Errorf("Inspect(%.80s): got %v, expected %q", text, err, expected)
		}
		if err := schema.Validate(t.Context(), []byte(text), []byte(`{}`)); !errors.Is(err, schema.ErrUnusable) {
			t.Errorf("Validate(%.80s): got %v", text, err)
		}
	}
	for text, expected := range invalidSchemas {
		check(text, expected)
	}
	check(``, "must be a JSON object")
	check(`{"description":"`+strings.Repeat("x", 1<<20)+`"}`, "the limit is 1048576")
	check(`{"anyOf":[{}`+strings.Repeat(",{}", 10_000)+`]}`, "the limit is 10000")
	check(strings.Repeat(`{"not":`, 200)+`{}`+strings.Repeat(`}`, 200), "levels deep")
	var refs []string
	for i := range 501 {
		refs = append(refs, fmt.Sprintf(`{"$ref":"#/parts/%d"}`, i))
	}
	check(`{"anyOf":[`+strings.Join(refs, ",")+`],"parts":[{}`+strings.Repeat(",{}", 500)+`]}`, "501 subschemas outside $defs")
}

func TestCompile_NeverLoadsExternalDocuments(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the document was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "any.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, documentURL := range []string{server.URL + "/any.json", "file://" + filepath.ToSlash(file)} {
		for _, form := range []string{`{"$ref":%q}`, `{"$schema":%q}`, `{"$id":%q,"items":{"$ref":"./any.json?again"}}`} {
			text := fmt.Appendf(nil, form, documentURL)
			for _, err := range []error{schema.Inspect(text), schema.Validate(t.Context(), text, []byte(`[1]`))} {
				if !errors.Is(err, schema.ErrUnusable) || !strings.Contains(err.Error(), "never loaded") {
					t.Errorf("%s: got %v", text, err)
				}
			}
		}
	}
}

// FuzzInspect checks that every schema that the fast path accepts also compiles.
func FuzzInspect(f *testing.F) {
	for _, tt := range validationCases {
		f.Add(tt.schema, tt.invalid)
	}
	for text := range invalidSchemas {
		f.Add(text, `[{}]`)
	}
	f.Fuzz(func(t *testing.T, text, instance string) {
		inspected, validated := schema.Inspect([]byte(text)), schema.Validate(t.Context(), []byte(text), []byte(instance))
		if inspected == nil && errors.Is(validated, schema.ErrUnusable) {
			t.Fatal(validated)
		}
	})
}

func BenchmarkInspect1000(b *testing.B) {
	next := 0
	for _, name := range []string{"new", "seen"} {
		b.Run(name, func(b *testing.B) {
			tools := make([][]byte, 1000)
			for b.Loop() {
				for i := range tools {
					if name == "new" || tools[i] == nil {
						tools[i], next = buildSearchSchema(next), next+1
					}
					if err := schema.Inspect(tools[i]); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
