package yamlfile_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/workflowtest"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/schema"
)

const triageWorkflow = `name: triage
nodes:
  - id: assistant
    type: agent
    params:
      model: {provider: openai, name: some-model}
      system: |
        Répondez 🙂
        vite.
      prompt: "{{ input.question }}"
    tools: [Jira Cloud]
  - id: Jira Cloud
    type: mcp-tool
    params: {url: "http://127.0.0.1:8080/mcp", headers: {X-Version: 1.10, X-Debug: true}, tools: [search, 404]}
`

func TestRead_AcceptsCommonEncodingsAndFormats(t *testing.T) {
	expected := workflowtest.MustLoad(t, triageWorkflow)
	if got := string(expected.Nodes[1].Params); !strings.HasSuffix(got, `{"X-Version":"1.10","X-Debug":"true"},"tools":["search","404"]}`) {
		t.Fatalf("numbers where text is expected: %s", got)
	}
	indented, _ := json.MarshalIndent(expected, "", "\t")
	asJSON := string(indented)
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(triageWorkflow)
		return text
	}
	for name, text := range map[string]string{
		"BOM":                  "\ufeff" + triageWorkflow,
		"CRLF":                 strings.ReplaceAll(triageWorkflow, "\n", "\r\n"),
		"UTF-16LE":             utf16(unicode.LittleEndian),
		"UTF-16BE":             utf16(unicode.BigEndian),
		"Markdown":             "```yaml\n" + triageWorkflow + "```\n",
		"JSON from a web page": strings.ReplaceAll(asJSON, "\t", "\u00a0"),
		"markers":              "---\n" + triageWorkflow + "---\n",
		"one need":             strings.Replace(triageWorkflow, "[Jira Cloud]", "Jira Cloud\n    needs:", 1),
		"JSON with tabs":       asJSON,
		"JSON with BOM":        "\ufeff" + asJSON,
		"JSON escapes":         strings.NewReplacer("/", `\/`, "🙂", `\ud83d\ude42`).Replace(asJSON),
		"JSON comments":        "// triage\n" + strings.TrimSuffix(asJSON, "}") + ", } // end",
	} {
		if diff := cmp.Diff(expected, workflowtest.MustLoad(t, text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestRead_PreservesScalarValues(t *testing.T) {
	for text, expected := range map[string]string{
		"z: 18446744073709551617\na: 1.50\nm: -.5":                  `{"z":18446744073709551617,"a":1.50,"m":-0.5}`,
		"v: [2027-01-04, 01234, +3361, 0x1F, 1_000, no, .inf, 1:2]": `{"v":["2027-01-04","01234","+3361","0x1F","1_000","no",".inf","1:2"]}`,
		"v: [True, ~, '1', !!str 2]\n3:":                            `{"v":[true,null,"1","2"],"3":null}`,
		"a: &a {x: 1, y: 2}\nb: {<<: [*a, {x: 3, z: 4}], y: 5}":     `{"a":{"x":1,"y":2},"b":{"x":1,"z":4,"y":5}}`,
		`{"<<": {"a": "<b>"}}`:                                      `{"<<":{"a":"<b>"}}`,
	} {
		if d, err := yamlfile.Read("", []byte(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if string(d.JSON) != expected {
			t.Errorf("%s\n got %s\nexpected %s", text, d.JSON, expected)
		}
	}
}

func TestRead_RejectsMalformedFiles(t *testing.T) {
	aliasBomb := []byte("a0: &a0 [x, x]\n")
	for i := range 40 {
		aliasBomb = fmt.Appendf(aliasBomb, "a%d: &a%[1]d {<<: {p: *a%d, q: *a%[2]d}}\n", i+1, i)
	}
	for _, c := range []struct{ text, expected string }{
		{"", "f: the file is empty"},
		{"# nothing\n", "f: the file is empty"},
		{"- a\n", "f:1: expected a mapping"},
		{"a: 1\nb: 2\na: 3\n", `f:3: duplicate key "a", first defined on line 1`},
		{"{\"p\": {\n\"a\": 1,\n\"a\": 2}}", `f:3: p: duplicate key "a"`},
		{"a: 1\n---\nb: 2\n", "f:2: a second document"},
		{"a: 1\np:\n  q: {{ input.x }}\n", "f:3: p.q: quote a string that contains {{ }}"},
		{"a: 1\np:\n  r: 1\n  q: {{ input.x }} and more\nz: 1\n", "f:4: not valid YAML: did not find expected key; quote a string"},
		{"a:\n\tb: 1\n", "f:2: not valid YAML: found character that cannot start any token; indent with spaces"},
		{"a: 1\nb: \"open\nc: 2\nd: 3\n", "f:2: not valid YAML: found unexpected end"},
		{"a: 1\nb: [1, 2\nc: 3\nd: 4\n", "f:2: not valid YAML: did not find expected ','"},
		{"a: 1\nb:\n  c: 1\n d: 2\n", "f:4: not valid YAML: did not find expected key"},
		{"a: é\nb: 1\nc: \x01\nd: 1\n", "f:3: not valid YAML: control characters"},
		{"a: 1\nb: *nope\nc: 1\n", "f:2: not valid YAML: unknown anchor"},
		{"{\n\"a\": 1\n\"b\": 2}", "f:3: not valid JSON"},
		{"a: 1\nb: caf\xe9\n", "f:2: this is not UTF-8"},
		{"a: 1\nb:\u00a02\nc: 3\n", "no-break space"},
		{"a:\n\u00a0\u00a0b: 1\n", "f:2: the line has a no-break space"},
		{"{\"a\":\u00a01}", "no-break space"},
		{"a: !env KEY\n", "f:1: a: the tag !env"},
		{"a: &a [*a, *a]\n", "an anchor contains itself"},
		{"a: &a {<<: *a}\n", "an anchor contains itself"},
		{`{"` + strings.Repeat("k", 2000) + `": 1}`, "longer than 1024 bytes"},
		{string(aliasBomb), "counting each use of an anchor"},
		{`{"a":` + strings.Repeat("[", 1<<20), "f: not valid JSON"},
		{"a: " + strings.Repeat("x", yamlfile.MaxFileBytes), "larger than the limit of 2 MiB"},
	} {
		if _, err := yamlfile.Read("f", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%.60q\n got %.300v\nexpected %s", c.text, err, c.expected)
		}
	}
}

func TestWorkflow_ReportsAllDiagnostics(t *testing.T) {
	_, diagnostics := workflowtest.Load(t, `name: a/b
env: development
triggers:
  - {id: nightly, type: cron, params: {schedule: "0 0 30 2 *", timezone: Paris, overlapp: skip}}
  - {id: nightly, type: webhok}
nodes:
  - id: assistant
    type: agent
    neds: [x]
    params:
      model: {provider: openai, name: "{{ input.model }}"}
      prompt: "{{ nodes.later }} {{ nodes.tickets }} {{ nodes.latr }}"
      system: "{{ 1 + }}"
      maxTurns: "{{ input.turns }}"
      answerSchema: {type: objet}
    tools: [tickets, ticket, later]
  - id: tickets
    type: mcp-tool
    needs: [assistant]
    params:
      url: "{{ input.url }}"
      headers:
        X.Site: [1]
  - {id: later, type: set, needs: [check.true, check.false, assistant.true, tickets], tools: [tickets]}
  - {id: check, type: if, needs: [later], params: {condition: input.x > 1}}
  - {id: check, type: mcp-call, params: {tool: a, arguments: [1]}}
  - {id: spare, type: mcp-tool}
  - {type: mcp-tol}
  - {id: other, type: slack}
  - just text
  - {id: bad, type: set, params: [1]}
`)
	expected := []string{
		`1: name: must not contain a slash`,
		`2: env: a file cannot set the environment`,
		`4: triggers.0.params.overlapp: unknown key; did you mean "overlap"?`,
		`4: triggers.0.params.timezone: "Paris" is not a time zone`,
		`4: triggers.0.params.schedule: no date matches`,
		`5: triggers.1.id: duplicate trigger id`,
		`5: triggers.1.type: must be manual, webhook or cron; did you mean "webhook"?`,
		`9: nodes.0.neds: unknown key; did you mean "needs"?`,
		`11: nodes.0.params.model.name: does not support expressions`,
		`12: nodes.0.params.prompt: "later" may not have run yet`,
		`12: nodes.0.params.prompt: "tickets" is a sub-block`,
		`12: nodes.0.params.prompt: there is no node "latr"; did you mean "later"?`,
		`13: nodes.0.params.system: {{ 1 + }}: unexpected token`,
		`14: nodes.0.params.maxTurns: does not support expressions`,
		`15: nodes.0.params.answerSchema: `,
		`16: nodes.0.tools.1: there is no node "ticket"; did you mean "tickets"?`,
		`16: nodes.0.tools.2: "later" is a main node`,
		`19: nodes.1.needs: a sub-block has no input`,
		`21: nodes.1.params.url: a sub-block's params must not contain expressions`,
		`23: nodes.1.params.headers.X.Site: must be`,
		`24: nodes.2.needs.1: no run takes both branches`,
		`24: nodes.2.needs.2: node "assistant" of type agent has no branch "true"`,
		`24: nodes.2.needs.3: "tickets" is not a main node`,
		`24: nodes.2.tools: only agent and mcp-call`,
		`24: nodes.2.needs: dependency cycle: "later" needs "check" needs "later"`,
		`25: nodes.3.params.condition: must be one expression`,
		`26: nodes.4.id: duplicate node id`,
		`26: nodes.4.tools: must name exactly one`,
		`26: nodes.4.params.arguments: must be an object`,
		`27: warning: nodes.5: sub-block "spare" is attached to nothing`,
		`28: nodes.6.id: is required`,
		`28: nodes.6.type: unknown type "mcp-tol"; did you mean "mcp-tool"?`,
		`29: nodes.7.type: no plugin has the block "slack"`,
		`30: nodes.8: must be an object`,
		`31: nodes.9.params: must be an object`,
	}
	if len(diagnostics) != len(expected) {
		t.Fatalf("got %d diagnostics, expected %d:\n%v", len(diagnostics), len(expected), diagnostics)
	}
	for i, diagnostic := range diagnostics {
		if !strings.HasPrefix(diagnostic.String(), "w.yaml:"+expected[i]) {
			t.Errorf(" got %s\nexpected w.yaml:%s", diagnostic, expected[i])
		}
	}
}

func TestWorkflow_KeepsErrorsWhenTruncatingWarnings(t *testing.T) {
	var blocks []byte
	for i := range 300 {
		blocks = fmt.Appendf(blocks, "  - {id: b%d, type: mcp-tool}\n", i)
	}
	text := "nodes:\n" + string(blocks)
	if _, diagnostics := workflowtest.Load(t, text+"  - {id: a, type: set}\n"); len(diagnostics) != 201 || diagnostics.Err() != nil {
		t.Errorf("%d diagnostics: %.300v", len(diagnostics), diagnostics.Err())
	}
	if _, diagnostics := workflowtest.Load(t, text+"  - {id: a, type: if}\n"); !strings.Contains(fmt.Sprint(diagnostics.Err()), "condition: is required") {
		t.Errorf("%.300v", diagnostics)
	}
}

func TestCheck_AppliesFileValidation(t *testing.T) {
	for params, expected := range map[string]string{
		`{"values":1,"values":2}`: `nodes.0.params: duplicate key "values"`,
		`{"values":`:              "the workflow is not JSON",
	} {
		w := workflow.Workflow{Name: "w", Nodes: []workflow.Node{{ID: "a", Type: "set", Params: []byte(params)}}}
		if diagnostics := yamlfile.CheckValue(t.Context(), workflowtest.Catalog, &w); !strings.HasPrefix(diagnostics.Error(), expected) {
			t.Errorf("%s: %v", params, diagnostics)
		}
	}
}

func TestWorkflow_RequiresMainNode(t *testing.T) {
	for _, text := range []string{"name: a", "nodes: []", "nodes: [{id: a, type: mcp-tool}]"} {
		if _, diagnostics := workflowtest.Load(t, text); !strings.Contains(diagnostics.Error(), "at least one main node") {
			t.Errorf("%s: %v", text, diagnostics)
		}
	}
}

func TestWorkflow_RejectsOtherFileFormats(t *testing.T) {
	for text, expected := range map[string]schema.Action{
		`{"nodes": [{"name": "a", "typeVersion": 1}]}`: schema.ImportN8N,
		"url: http://127.0.0.1/mcp":                    schema.StartFromExample,
	} {
		if _, diagnostics := workflowtest.Load(t, text); len(diagnostics) != 1 || diagnostics[0].Remedy == nil || diagnostics[0].Remedy.Action != expected {
			t.Errorf("%s: %v", text, diagnostics)
		}
	}
}

func TestParams_ValidatesParamsFile(t *testing.T) {
	d, err := yamlfile.Read("p.json", []byte("url: http://127.0.0.1/mcp\nheaders: {X-Page: 2}\ntimeout: 5\n"))
	if err != nil || d.IsWorkflow() {
		t.Fatal(d, err)
	}
	params, diagnostics := d.Params(t.Context(), workflowtest.Catalog, "mcp-tool")
	if expected := `p.json:3: timeout: unknown key; did you mean "timeoutSeconds"?`; diagnostics.Error() != expected {
		t.Errorf("got %v, expected %s", diagnostics, expected)
	}
	if !strings.Contains(string(params), `{"X-Page":"2"}`) {
		t.Errorf("got %s", params)
	}
}

func TestSpecs_HaveValidExamples(t *testing.T) {
	for _, spec := range workflow.ListMainSpecs(workflowtest.Catalog) {
		for _, example := range spec.Examples {
			d, err := yamlfile.Read(example.Title, example.Params)
			if err != nil {
				t.Fatal(err)
			}
			if _, diagnostics := d.Params(t.Context(), workflowtest.Catalog, spec.Type); len(diagnostics) > 0 {
				t.Error(diagnostics)
			}
		}
	}
	for _, spec := range workflow.TriggerSpecs() {
		for _, example := range spec.Examples {
			workflowtest.MustLoad(t, fmt.Sprintf("triggers: [{id: t, type: %s, params: %s}]\nnodes: [{id: a, type: set}]", spec.Type, example.Params))
		}
	}
}

func TestCron_NormalizesAndValidatesSchedule(t *testing.T) {
	for schedule, expected := range map[string]string{
		"0  9 * * MON-FRI": "0 0 9 * * MON-FRI",
		"*/5 * * * * *":    "*/5 * * * * *",
		"@every 90s":       "@every 90s",
		"@hourly":          "@hourly",
		"0 0 29 2 *":       "0 0 0 29 2 *",
		"@every 10ms":      "",
		"@often":           "",
		"* * *":            "",
		"61 * * * *":       "",
		"TZ=UTC":           "",
	} {
		w, diagnostics := workflowtest.Load(t, fmt.Sprintf("triggers: [{id: t, type: cron, params: {schedule: %q}}]\nnodes: [{id: a, type: set}]", schedule))
		got, _ := w.Triggers[0].Cron()
		if expected == "" {
			if len(diagnostics) != 1 || diagnostics[0].Path != "triggers.0.params.schedule" {
				t.Errorf("%s: %v", schedule, diagnostics)
			}
		} else if diff := cmp.Diff(workflow.CronParams{Spec: expected, Timezone: "UTC", Overlap: "skip", Input: []byte("{}")}, got); diff != "" || len(diagnostics) > 0 {
			t.Errorf("%s: %v %s", schedule, diagnostics, diff)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(triageWorkflow))
	f.Add([]byte(`{"nodes":[{"id":"a","type":"set","params":{"values":[1e9,"{{ input }}"]}}], /* c */}`))
	f.Add([]byte("a: &a {x: 1}\nnodes: [{<<: *a}]\ntriggers: [{id: 1, type: cron, params: {schedule: '@daily'}}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := yamlfile.Read("f", data)
		if err != nil {
			return
		}
		if !json.Valid(d.JSON) {
			t.Fatalf("not JSON: %s", d.JSON)
		}
		w, diagnostics := d.Workflow(t.Context(), workflowtest.Catalog)
		if diagnostics.Err() == nil && len(workflow.NewGraph(w, workflowtest.Catalog).ReadyNodes(workflow.Progress{})) == 0 {
			t.Error("a valid workflow cannot start")
		}
	})
}

func TestWorkflow_LimitsExpressionSize(t *testing.T) {
	for expected, values := range map[string]string{
		"KiB; the limit is 256 KiB": strings.Repeat("{{ input.a }}", 30_000),
		"at most 500 operations":    "{{ input" + strings.Repeat(".a", 501) + " }}",
	} {
		_, diagnostics := check.Must(yamlfile.Read("f.yaml", []byte("nodes: [{id: a, type: set, params: {values: '"+values+"'}}]"))).Workflow(t.Context(), workflowtest.Catalog)
		if !strings.Contains(diagnostics.Error(), expected) {
			t.Errorf("got %.200v, expected %q", diagnostics, expected)
		}
	}
}
