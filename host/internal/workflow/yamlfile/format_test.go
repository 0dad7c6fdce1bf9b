package yamlfile_test

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/workflowtest"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
	"github.com/mcpblock/mcpblock/node"
)

const commentedWorkflow = `# Owned by the help desk.

name: triage # keep it short

nodes:
  # The one that talks.
  - id: assistant
    tools: [tickets, wiki]
    type: agent
    params:
      model: {provider: openai, name: some-model}
      system: |
        Be kind 🙂
        and brief.
      prompt: '{{ input.question }}' # from the form

  - id: tickets
    type: mcp-tool
    params: &shared
      url: http://127.0.0.1:8080/mcp # staging
      headers: {X-Version: 1.10}

  # Read only.
  - id: wiki
    type: mcp-tool
    params:
      <<: *shared
      timeoutSeconds: 5
`

func formatWorkflow(tb testing.TB, w *workflow.Workflow, previousSource string) string {
	tb.Helper()
	text, err := yamlfile.FormatWorkflow(tb.Context(), workflow.NewChecker(workflowtest.Catalog), w, previousSource)
	if err != nil {
		tb.Fatal(err)
	}
	return text
}

func TestFormat_PreservesCommentsAndLayout(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(*workflow.Workflow)
		changes []string
	}{
		"nothing": {func(*workflow.Workflow) {}, nil},
		"a value": {
			func(w *workflow.Workflow) { workflowtest.ReplaceParam(&w.Nodes[0], "input.question", "input.text") },
			[]string{"'{{ input.question }}'", `"{{ input.text }}"`},
		},
		"new keys": {
			func(w *workflow.Workflow) {
				w.Description, w.Nodes[2].Position = "404", &workflow.Position{X: 10, Y: -2.5}
			},
			[]string{"short\n", "short\ndescription: \"404\"\n", "Seconds: 5\n", "Seconds: 5\n    position: {x: 10, y: -2.5}\n"},
		},
		"a renamed node": {
			func(w *workflow.Workflow) { w.Nodes[2].ID, w.Nodes[0].Tools[1] = "docs", "docs" },
			[]string{"wiki", "docs"},
		},
		"a deleted node": {
			func(w *workflow.Workflow) { w.Nodes, w.Nodes[0].Tools = w.Nodes[:2], []string{"tickets"} },
			[]string{", wiki]", "]", "\n  # Read only" + strings.Split(commentedWorkflow, "# Read only")[1], ""},
		},
		"beside a merge": {
			func(w *workflow.Workflow) { workflowtest.ReplaceParam(&w.Nodes[2], ":5", ":6") },
			[]string{"Seconds: 5", "Seconds: 6"},
		},
		"an anchor, for one of its uses": {
			func(w *workflow.Workflow) { workflowtest.ReplaceParam(&w.Nodes[1], "8080", "9090") },
			[]string{
				" &shared", "", "8080", "9090", "1.10", `"1.10"`, "'", `"`,
				"<<: *shared", "url: http://127.0.0.1:8080/mcp\n      headers:\n        X-Version: \"1.10\"",
			},
		},
	} {
		w := workflowtest.MustLoad(t, commentedWorkflow)
		c.edit(w)
		got := formatWorkflow(t, w, commentedWorkflow)
		if diff := cmp.Diff(strings.NewReplacer(c.changes...).Replace(commentedWorkflow), got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if diff := cmp.Diff(w, workflowtest.MustLoad(t, got)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestFormat_RoundTripsAnyValue(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	text := rapid.OneOf(
		rapid.String(),
		rapid.StringOf(rapid.RuneFrom([]rune("a1 \n\t\r#:-'\"{[,|>&*!🙂\ue000\u2028\ufeff"))),
		rapid.SampledFrom([]string{"", "null", "~", "True", "1e3", ".5", "012", "<<", "2027-01-04", "1e999", "a\n\n"}),
	).AsAny()
	number := rapid.SampledFrom([]any{json.Number("18446744073709551617"), json.Number("1.50"), json.Number("1E+2"), nil, true})
	leaf := rapid.OneOf(text, number)
	value := rapid.OneOf(leaf, rapid.SliceOfN(leaf, 0, 3).AsAny(),
		rapid.MapOfN(rapid.Map(text, func(v any) string { return v.(string) }), rapid.OneOf(leaf, rapid.SliceOfN(leaf, 0, 2).AsAny()), 0, 3).AsAny())
	rapid.Check(t, func(rt *rapid.T) {
		previousSource := ""
		for range 2 {
			params, _ := json.Marshal(map[string]any{"values": value.Draw(rt, "value")})
			original := formatWorkflow(t, &workflow.Workflow{Name: "w", Nodes: []workflow.Node{{ID: "a", Type: "set", Params: params}}}, previousSource)
			reloaded, _ := workflowtest.Load(t, original)
			if !strings.HasPrefix(original, "name: w") || string(node.CanonicalizeJSON(reloaded.Nodes[0].Params)) != string(node.CanonicalizeJSON(params)) {
				rt.Fatalf("%s was written as\n%s", params, original)
			}
			previousSource = original
		}
	})
}
