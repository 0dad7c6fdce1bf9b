package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/schema"
)

// captureStdout runs a command and returns its standard output alone.
func (o cliRunner) captureStdout(line string, status int) string {
	o.Helper()
	cmd := o.buildCommand(line)
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		o.Fatalf("%s: %v, expected exit status %d:\n%s", line, err, status, out)
	}
	return string(out)
}

const invalidWorkflow = `name: triage
nodes:
  - id: assistant
    type: agent
    params:
      model: {provider: opnai, name: m}
      prompt: "{{ nodes.earlier }}"
    tools: [tickets]
  - id: tickets
    type: mcp-tool
    params:
      url: http://127.0.0.1:1/mcp
      headers:
        Authorization: Bearer planted
      approvall: never
`

func TestValidate_ReportsEveryDiagnostic(t *testing.T) {
	o := newCLIRunner(t)
	file := filepath.Join(t.TempDir(), "triage.json") // the extension does not matter
	if err := os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(invalidWorkflow, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"validate ", "run ", "workflow apply "} {
		o.run(command+file, 2,
			file+`:6: nodes.0.params.model.provider: `,
			file+`:7: nodes.0.params.prompt: there is no node "earlier"`,
			file+`:14: nodes.1.params.headers.Authorization: is a credential`,
			file+`:15: nodes.1.params.approvall: unknown key; did you mean "approval"?`)
	}
	var found struct {
		Valid       bool
		Diagnostics schema.Diagnostics
	}
	if err := json.Unmarshal([]byte(o.captureStdout("validate --json "+file, 2)), &found); err != nil || found.Valid || len(found.Diagnostics) != 4 {
		t.Errorf("got %+v and error %v, expected 4 diagnostics", found, err)
	}
	o.withStdin("a: 1\na: 2\n").run("validate - --json", 2, `"line": 2`)
	o.withStdin(`{"mcpServers": {}}`).run("validate -", 2, "mcpblock server import")
	o.withStdin("url: http://127.0.0.1:1/mcp\nheaders: {X-Version: 2}\n").run("validate -", 0, "valid for mcp-tool")
	o.withStdin("nodes: [{id: a, type: set}, {id: b, type: mcp-gateway}]").run("validate -", 0, "warning", "attached to nothing")
	o.run("validate absent.yaml", 2, "absent.yaml")
}

func TestExample_PrintsValidDocuments(t *testing.T) {
	o := newCLIRunner(t)
	for example, flags := range map[string]string{
		"": "", "workflow": "", "workflow --json": "", "agent": "--type agent", "mcp-gateway": "--type mcp-gateway",
	} {
		if output := o.withStdin(o.captureStdout("example "+example, 0)).run("validate - "+flags, 0); strings.Contains(output, "warning") {
			t.Error(output)
		}
	}
	o.run("example mcp-tol", 2, `did you mean "mcp-tool"?`)
}

func TestValidate_AcceptsManualWorkflows(t *testing.T) {
	o := newCLIRunner(t)
	page, err := os.ReadFile(filepath.Join(testbin.Root(), "docs", "workflows.md"))
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("no workflow was found", err)
	}
	for _, block := range blocks {
		o.withStdin(string(block[1])).run("validate -", 0, "The workflow is valid")
	}
}
