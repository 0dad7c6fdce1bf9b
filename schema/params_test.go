package schema_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/schema"
)

var fields = schema.Fields{
	{Key: "url", Kind: schema.URL, Required: true, Help: "Where | how.", ShowIf: []schema.Condition{{Key: "server", In: []string{""}}}},
	{Key: "server", Kind: schema.Server},
	{Key: "headers", Kind: schema.Pairs},
	{Key: "timeoutSeconds", Kind: schema.Number, Default: json.RawMessage("60"), Above: new(0.0), Max: new(300.0)},
	{Key: "include", Kind: schema.Choice, Default: json.RawMessage(`"all"`), Options: []schema.Option{{Value: "all"}, {Value: "selected"}}},
	{Key: "tools", Kind: schema.Tools, Required: true, ShowIf: []schema.Condition{{Key: "include", In: []string{"selected"}}}},
	{Key: "maxCalls", Kind: schema.Integer, Default: json.RawMessage("25"), Min: new(1.0)},
	{Key: "optional", Kind: schema.Boolean},
	{Key: "days", Kind: schema.List, Options: []schema.Option{{Value: "monday"}, {Value: "friday"}}},
	{Key: "model", Kind: schema.Object, Fields: schema.Fields{
		{Key: "name", Kind: schema.Text, Required: true},
		{Key: "maxTokens", Kind: schema.Integer, Default: json.RawMessage("100")},
	}},
	{Key: "data", Kind: schema.JSON},
}

func TestCheck_ReportsDiagnostics(t *testing.T) {
	const noURL = "url: is required when server is not set"
	tests := []struct {
		params   string
		expected []string
	}{
		{`{"url":"https://example.com/mcp"}`, nil},
		{`{"server":"s","url":null,"tools":[],"include":null,"maxCalls":2.0,"data":[null]}`, nil},
		{`{"server":"{{ input.x }}","days":"monday\r\nfriday\r\n"}`, nil},
		{``, []string{noURL}},
		{`null`, []string{noURL}},
		{`{"url":"  "}`, []string{noURL}},
		{`[]`, []string{"must be an object"}},
		{`{"url":`, []string{"not valid JSON: unexpected end of input"}},
		{`{"model":{"name":"a","name":"b"}}`, []string{"model.name: the key appears twice"}},
		{`{"timeoutSeconds":1e9999999}`, []string{"timeoutSeconds: the number is out of range: its length and its exponent are limited to 400"}},
		{`{"server":"s","maxCalls":1e30}`, []string{"maxCalls: is too large"}},
		{`{"server":"s","include":"selected","tools":" \n"}`, []string{`tools: is required when include is "selected"`}},
		{`{"server":"s","tools":["a"]}`, []string{`warning: tools: has no effect: it applies only when include is "selected"`}},
		{`{"server":"s","include":"selected","tools":["a",5]}`, []string{"tools.1: must be a string; put it in quotes"}},
		{`{"server":"s","days":"mondy"}`, []string{`days.0: must be "monday" or "friday", not "mondy"; did you mean "monday"?`}},
		{`{"server":"s","model":{"naem":"x"}}`, []string{"model.name: is required", `model.naem: unknown key; did you mean "name"?`}},
		{`{"server":"s","model":{"name":"x","colour":1}}`, []string{"model.colour: unknown key; use name or maxTokens"}},
		{`{"server":"s","model":"x"}`, []string{"model: must be an object"}},
		{`{"server":"s","timeout":5}`, []string{`timeout: unknown key; did you mean "timeoutSeconds"?`}},
		{`{"Tools":1,"optional":"true","maxCalls":1.5,"tools":["a"],"include":"selcted","timeoutSeconds":0,"headers":{"X.Y":12345678},"url":"ftp://u:hunter2@h"}`, []string{
			"url: must be a URL that starts with http:// or https://",
			"headers.X.Y: must be a string; put it in quotes",
			"timeoutSeconds: must be a number above 0 and at most 300, not 0",
			`include: must be "all" or "selected", not "selcted"; did you mean "selected"?`,
			"maxCalls: must be an integer of at least 1, not 1.5",
			"optional: must be true or false; write it without quotes",
			`Tools: unknown key; did you mean "tools"?`,
		}},
	}
	for _, tt := range tests {
		var got []string
		for _, d := range fields.Check(json.RawMessage(tt.params)) {
			got = append(got, d.String())
		}
		if diff := cmp.Diff(tt.expected, got); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", tt.params, diff)
		}
	}
}

type params struct {
	URL, Include   string
	TimeoutSeconds float64
	Tools          []string
	MaxCalls       int
	Model          struct{ MaxTokens int }
	Data           json.RawMessage
}

func TestDecode_StoresValidFieldsDespiteErrors(t *testing.T) {
	var got params
	ds := fields.Decode(json.RawMessage(`{"url":" http://h/ ","URL":"http://other/","optional":3,"maxCalls":3e0,
		"tools":" a \r\n\r\nb\n","timeoutSeconds":null,"data":{"z":4611686018427387905,"a":"<"}}`), &got)
	if ds.Err() == nil {
		t.Error("no error for the wrong fields")
	}
	expected := params{URL: "http://h/", Include: "all", TimeoutSeconds: 60, Tools: []string{"a", "b"}, MaxCalls: 3,
		Data: json.RawMessage(`{"z":4611686018427387905,"a":"<"}`)}
	expected.Model.MaxTokens = 100
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestJSONSchema_MatchesCheck(t *testing.T) {
	generated := fields.JSONSchema()
	if keys := gjson.GetBytes(generated, "properties.@keys").Raw; !strings.HasPrefix(keys, `["url","server","headers",`) {
		t.Errorf("the properties are out of order: %s", keys)
	}
	for _, text := range []string{
		`{}`, `{"server":"s"}`, `{"url":"http://h"}`, `{"server":"s","include":"selected"}`, `{"server":"s","nope":1}`,
		`{"server":"s","include":"selected","tools":"a"}`, `{"server":"s","model":{}}`, `{"server":"s","timeoutSeconds":0}`,
	} {
		bySchema, byCheck := schema.Validate(t.Context(), generated, []byte(text)), fields.Check([]byte(text)).Err()
		if (bySchema == nil) != (byCheck == nil) {
			t.Errorf("%s: Validate returned %v, Check returned %v", text, bySchema, byCheck)
		}
	}
}

func TestMarkdown_RendersFieldRows(t *testing.T) {
	rows := strings.Split(fields.Markdown(), "\n")
	for _, expected := range []string{
		"| `url` | a URL that starts with http:// or https:// | required | Where \\| how. Applies when server is not set. |",
		"| `include` | `all` or `selected` | `all` |  |",
		"| `model.maxTokens` | an integer | `100` |  |",
	} {
		if !slices.Contains(rows, expected) {
			t.Errorf("no row %q in:\n%s", expected, fields.Markdown())
		}
	}
}

func TestNearest_MatchesTypos(t *testing.T) {
	names := []string{"search", "get_item", "tool1", "delete_repository", "lock_issue", "ls", "créer"}
	for word, expected := range map[string]string{
		"serach": "search", "SEARCH": "search", "searc": "search", "getItem": "get_item", "get.items": "get_item",
		"delet_repositry": "delete_repository", "Tool-1": "tool1", "creer": "créer",
		"set_items": "", "tool2": "", "unlock_issue": "", "rm": "", "fetch": "", "create_repository": "", "": "",
	} {
		if got := schema.FindNearest(word, names); got != expected {
			t.Errorf("Nearest(%q) = %q, expected %q", word, got, expected)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(`{"url":"http://h","tools":["a\nb",1],"model":{"name":null},"headers":{"a":1},"maxCalls":1e2}`)
	f.Fuzz(func(t *testing.T, text string) {
		checked := fields.Check([]byte(text))
		if strings.Contains(checked.Error(), "invalid field declarations") {
			t.Fatal(checked)
		}
		if decoded := fields.Decode([]byte(text), new(params)); !slices.Equal(checked, decoded) {
			t.Fatalf("Check: %v\nDecode: %v", checked, decoded)
		}
	})
}
