package workflow_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/workflowtest"
)

// runWorkflow evaluates set and if nodes, and returns the ids of each batch of ready nodes.
func runWorkflow(tb testing.TB, w *workflow.Workflow, input string) (batches []string, output string) {
	tb.Helper()
	p := workflow.Progress{Input: json.RawMessage(input), Outputs: map[string]json.RawMessage{}}
	g := workflow.NewGraph(w, workflowtest.Catalog)
	for ready := g.ReadyNodes(p); len(ready) > 0; ready = g.ReadyNodes(p) {
		var ids []string
		for _, n := range ready {
			out, err := workflowtest.Catalog.Execute(tb.Context(), &nodetype.Task{Node: n, Progress: p})
			if err != nil {
				tb.Fatal(err)
			}
			p.Outputs[n.ID], ids = out, append(ids, n.ID)
		}
		batches = append(batches, strings.Join(ids, " "))
	}
	return batches, string(g.Output(p))
}

func TestReady_HandlesBranchesAndJoins(t *testing.T) {
	w := workflowtest.MustLoad(t, `nodes:
  - {id: join, type: set, needs: [high2, low], params: {values: "{{ nodes.high ?? nodes.low }}"}}
  - {id: check, type: if, params: {condition: "{{ input.n > 1 }}"}}
  - {id: side, type: set}
  - {id: high, type: set, needs: [check.true, side], params: {values: high}}
  - {id: high2, type: if, needs: [high], params: {condition: "{{ false }}"}}
  - {id: low, type: set, needs: [check.false], params: {values: low}}
  - {id: never, type: set, needs: [high2.true, side]}
`)
	for input, expected := range map[string]string{
		`{"n":2}`: `check side, high, high2, join: "high"`,
		`{"n":1}`: `check side, low, join: "low"`,
	} {
		if batches, output := runWorkflow(t, w, input); strings.Join(batches, ", ")+": "+output != expected {
			t.Errorf("%s: got %q and %s, expected %s", input, batches, output, expected)
		}
	}
	// The join could read side, so it waits for it even though high will be skipped.
	ready := workflow.NewGraph(w, workflowtest.Catalog).ReadyNodes(workflow.Progress{Outputs: map[string]json.RawMessage{"check": []byte("false"), "low": []byte("1")}})
	if len(ready) != 1 || ready[0].ID != "side" {
		t.Errorf("ready: %v", ready)
	}
}

func TestReady_PrefersExactIDOverBranch(t *testing.T) {
	batches, _ := runWorkflow(t, workflowtest.MustLoad(t, `nodes:
  - {id: a, type: if, params: {condition: "{{ false }}"}}
  - {id: a.true, type: set}
  - {id: b, type: set, needs: [a.true]}
`), "")
	if got := strings.Join(batches, ", "); got != "a a.true, b" {
		t.Error(got)
	}
}

func buildChainWorkflow(length int) string {
	var text strings.Builder
	text.WriteString("nodes:\n  - {id: n0, type: set, params: {values: 1}}\n")
	for i := range length - 1 {
		fmt.Fprintf(&text, "  - {id: n%d, type: set, needs: [n%d], params: {values: '{{ nodes.n%[2]d + 1 }}'}}\n", i+1, i)
	}
	return text.String()
}

func TestWorkflow_RunsLongChainAndLimitsNodeCount(t *testing.T) {
	if _, output := runWorkflow(t, workflowtest.MustLoad(t, buildChainWorkflow(1000)), ""); output != "1000" {
		t.Error(output)
	}
	if _, diagnostics := workflowtest.Load(t, buildChainWorkflow(2001)); len(diagnostics) != 1 || !strings.Contains(diagnostics.Error(), "the limit is 2000") {
		t.Error(diagnostics)
	}
}

func BenchmarkReady(b *testing.B) {
	g := workflow.NewGraph(workflowtest.MustLoad(b, buildChainWorkflow(1000)), workflowtest.Catalog)
	for b.Loop() {
		g.ReadyNodes(workflow.Progress{})
	}
}
