package schema_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/mcpblock/mcpblock/schema"
)

func ExampleFields_Decode() {
	fields := schema.Fields{
		{Key: "url", Kind: schema.URL, Required: true},
		{Key: "retries", Kind: schema.Integer, Default: json.RawMessage("3"), Min: new(0.0)},
		{Key: "tools", Kind: schema.Tools},
	}
	var params struct {
		URL     string   `json:"url"`
		Retries int      `json:"retries"`
		Tools   []string `json:"tools"`
	}
	problems := fields.Decode(json.RawMessage(`{"ulr": "https://example.com", "tools": "search\nfetch\n"}`), &params)
	fmt.Println(problems)
	fmt.Println(params.Retries, params.Tools)
	// Output:
	// url: is required
	// ulr: unknown key; did you mean "url"?
	// 3 [search fetch]
}

func ExampleValidate() {
	tool := json.RawMessage(`{"type": "object", "required": ["sku"], "properties": {"qty": {"type": "integer", "minimum": 1}}}`)
	arguments, err := schema.ParseArguments([]byte(`{"qty": 0}`))
	if err == nil {
		err = schema.Validate(context.Background(), tool, arguments)
	}
	fmt.Println(err)
	// Output: /qty: must be at least 1; /sku: is required
}

func ExampleInspect() {
	fmt.Println(schema.Inspect(json.RawMessage(`{"properties": {"box": {"$ref": "#/$defs/Box"}}}`)))
	// Output: the schema is unusable: its $ref "#/$defs/Box" cannot be resolved
}

func ExampleDidYouMean() {
	fmt.Println(`there is no tool "serach"` + schema.DidYouMean("serach", []string{"fetch", "search"}))
	// Output: there is no tool "serach"; did you mean "search"?
}
