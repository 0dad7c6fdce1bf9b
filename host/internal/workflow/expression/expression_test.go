package expression_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/workflow/expression"
)

var (
	input = json.RawMessage(`{"name":"Ada","n":3,"price":19.90,"prices":[2.50,1,0.25],"none":null,"big":18446744073709551617,
		"near":18446744073709551616,"id":4611686018427387905,"order":{"z":1,"a":{"y":1.0,"b":1e400}},"trap":"{{ input.name }}",
		"rows":[{"k":"b","v":1.50},{"k":"a","v":0.5},{"k":"b","v":3}],"json":"{\"z\":18446744073709551617,\"a\":1}"}`)
	outputs = map[string]json.RawMessage{"first": json.RawMessage(`"<one> & two"`), "Jira Cloud": json.RawMessage(`{"isError":false}`)}
)

func evaluateString(text string) (string, error) {
	quoted, _ := json.Marshal(text)
	evaluated, err := expression.Evaluate(quoted, input, outputs)
	return string(evaluated), err
}

func TestEvaluate_ReturnsExpectedValues(t *testing.T) {
	for text, expected := range map[string]string{
		`Hi {{input.name}}, {{ input.n + 1 }}`:             `"Hi Ada, 4"`,
		`{{ input.n }}`:                                    `3`,
		"{{ input.n }}\n":                                  `3`,
		"{{ input.name }}\n":                               `"Ada\n"`,
		` {{ input.n }}`:                                   `" 3"`,
		`{{ input.none }}`:                                 `null`,
		`is {{ input.none }}`:                              `"is null"`,
		`{{ nodes.first }}`:                                `"<one> & two"`,
		`{{ !nodes["Jira Cloud"].isError }}`:               `true`,
		`{{ input.trap }}!`:                                `"{{ input.name }}!"`,
		`{{ "{{" }} x }}`:                                  `"{{ x }}"`,
		`{"a":{{{ "}}" }}}}`:                               `"{\"a\":{}}}}"`,
		`{{ {b: {c: input.price}, a: 1} }}`:                `{"a":1,"b":{"c":19.90}}`,
		`{{ input.order }}`:                                `{"z":1,"a":{"y":1.0,"b":1e400}}`,
		`= {{ input.order }}`:                              `"= {\"z\":1,\"a\":{\"y\":1.0,\"b\":1e400}}"`,
		`{{ [input.big, input.id, input.id + 1] }}`:        `[18446744073709551617,4611686018427387905,4611686018427387906]`,
		`{{ [input.id * 4, input.n - 5, input.n * 1.5] }}`: `[18446744073709551620,-2,4.5]`,
		`#{{ input.big }}`:                                 `"#18446744073709551617"`,
		`{{ input.big == input.near }}`:                    `false`,
		`{{ input.big == fromJSON(input.json).z }}`:        `true`,
		`{{ fromJSON(input.json) }}`:                       `{"z":18446744073709551617,"a":1}`,
		`{{ toJSON(input.prices) }}`:                       `"[2.50,1,0.25]"`,
		`{{ input.price > 19.5 and input.price == 19.9 }}`: `true`,
		`{{ [-input.price, round(input.price)] }}`:         `[-19.9,20]`,
		`{{ [sum(input.prices), max(input.prices)] }}`:     `[3.75,2.5]`,
		`{{ [sum([input.id, input.id]), sum(1..2, input.id), sum([]), int(input.price)] }}`: `[9223372036854775810,9223372036854775810,0,19]`,
		`{{ sum(input.rows, .v) }}`:                           `5`,
		`{{ sum(map(input.rows, .v)) }}`:                      `5`,
		`{{ 2.5 in input.prices and "z" in input.order }}`:    `true`,
		`{{ filter(input.prices, # > 1) }}`:                   `[2.50]`,
		`{{ sortBy(input.rows, .v) | map(.v) }}`:              `[0.5,1.50,3]`,
		`{{ reduce(input.prices, #acc + #, 0) }}`:             `3.75`,
		`{{ [keys(input.order), values({b: 1, a: 2})] }}`:     `[["z","a"],[2,1]]`,
		`{{ keys(groupBy(input.rows, .k)) }}`:                 `["a","b"]`,
		`{{ groupBy(input.rows, .k).a[0].v }}`:                `0.5`,
		`{{ fromPairs(toPairs(input.rows[-1])) }}`:            `{"k":"b","v":3}`,
		`{{ input.a.b.c ?? input.rows[9] ?? "default" }}`:     `"default"`,
		`{{ nodes.skipped ?? nodes.first }}`:                  `"<one> & two"`,
		`{{ [input.a == nil, input?.a.b] }}`:                  `[true,null]`,
		`{{ let x = input.name; upper(x) + string(2) }}`:      `"ADA2"`,
		`{{ input.name matches "^A" ? input.name[0:1] : 0 }}`: `"A"`,
		`{{ join(split("a b", " "), "-") }}`:                  `"a-b"`,
	} {
		if got, err := evaluateString(text); got != expected || err != nil {
			t.Errorf("%s\n got %s, %v\nexpected %s", text, got, err, expected)
		}
	}
}

func TestEvaluate_ReturnsSingleLineErrors(t *testing.T) {
	for text, expected := range map[string]string{
		`Answer {{ input.question }}`:                       "input.question is missing",
		`{{ input.order.a["x y"] }}`:                        `input.order.a["x y"] is missing`,
		`{{ input.rows[3].k }}`:                             "input.rows[3] is missing (input.rows is a list of length 3)",
		`{{ nodes.first.text }}`:                            "nodes.first is a string",
		`{{ nodes.skipped }}`:                               "skipped",
		`{{ input.a ?? input.b }}`:                          "input.b is missing",
		`{{ input.urgent == true }}`:                        "input.urgent is missing",
		`{{ input.big + 1 }}`:                               "a number exceeding 64 bits + int",
		`{{ sum([input.id, input.id, 1]) }}`:                "a number exceeding 64 bits",
		`{{ sum(input.name) }}`:                             "expects a list",
		`{{ int(input.price * 1e30) }}`:                     "out of range for int",
		`{{ -(-9223372036854775807 - 1) }}`:                 "invalid operation",
		`{{ input.n / 0 }}`:                                 "cannot be encoded as JSON",
		`{{ input.name`:                                     "unterminated expression",
		`{{ }}`:                                             "empty",
		`{{ 1 + }}`:                                         "unexpected token",
		`{{ $json.body }}`:                                  `unknown name "$json"`,
		`{{ $env }}`:                                        "unknown name",
		`{{ $scope }}`:                                      "unknown name",
		`{{ toJSON(nodes) }}`:                               "name the node",
		`{{ nodes[input.name] }}`:                           "name the node",
		`{{ now() }}`:                                       "not available",
		`{{ input.name.toUpperCase() }}`:                    "not a function",
		`{{ 1..1000000000 }}`:                               "memory budget",
		`{{ reduce(1..60, [#acc, #acc], input) }}`:          "cost limit",
		`{{ let s = repeat("x", 999999); map(1..999, s) }}`: "cost limit",
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			if got, err := evaluateString(text); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %.80s, %v; expectedone line with %q", got, err, expected)
			}
		})
	}
}

func TestEvaluate_PreservesLiterals(t *testing.T) {
	value := json.RawMessage(`{"z":[1.0,{"{{ k }}":"\u007b{ input.n }}"}],"a":18446744073709551617}`)
	got, err := expression.Evaluate(value, input, nil)
	if expected := `{"z":[1.0,{"{{ k }}":3}],"a":18446744073709551617}`; string(got) != expected || err != nil {
		t.Errorf("got %s, %v; expected%s", got, err, expected)
	}
	if _, err := expression.Evaluate(value, nil, nil); err == nil || !strings.HasPrefix(err.Error(), "z.1.{{ k }}: ") {
		t.Errorf("the error does not start with its path: %v", err)
	}
}

func TestReferencedNodes_ReturnsNodeIDs(t *testing.T) {
	got, err := expression.ReferencedNodes(`{{ nodes.a.b + nodes["3D Dépôt"] }} nodes.text {{ input.nodes.x ?? nodes?.c }}`)
	if expected := []string{"a", "3D Dépôt", "c"}; !slices.Equal(got, expected) || err != nil {
		t.Errorf("got %q, %v; expected%q", got, err, expected)
	}
}

func FuzzEvaluate(f *testing.F) {
	f.Add(`a {{ input.rows[0]?.v ?? keys(input.order) }} b`)
	f.Add(`{{ map(input.rows, {k: .k + "}}"}) }}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := evaluateString(text)
		if err != nil {
			return
		}
		if second, _ := evaluateString(text); first != second || !json.Valid([]byte(first)) {
			t.Errorf("gave %s and then %s", first, second)
		}
	})
}
