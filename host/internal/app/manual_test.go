package app_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

func TestManual_IsUpToDate(t *testing.T) {
	const file = "../../../docs/workflows.md"
	page := string(check.Must(os.ReadFile(file)))
	expected := page
	for part, specs := range map[string][]node.Spec{"nodes": workflow.ListMainSpecs(app.NewNodeTypes(nil)), "triggers": workflow.TriggerSpecs()} {
		text := "<!-- generated: " + part + " -->\n"
		old := regexp.MustCompile("(?s)" + text + ".*?<!-- end -->")
		if !old.MatchString(page) {
			t.Fatalf("%s has no generated section for the %s", file, part)
		}
		for _, spec := range specs {
			text += fmt.Sprintf("### `%s`\n\n%s\n\n%s\n\n", spec.Type, spec.Summary, spec.Help)
			if len(spec.Fields) > 0 {
				text += spec.Fields.Markdown() + "\n"
			}
		}
		expected = old.ReplaceAllLiteralString(expected, text+"<!-- end -->")
	}
	if *update {
		check.Must(0, os.WriteFile(file, []byte(expected), 0o644))
	} else if diff := cmp.Diff(page, expected); diff != "" {
		t.Errorf("%s is out of date; run this test with -update:\n%s", file, diff)
	}
}
