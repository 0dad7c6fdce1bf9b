package cli_test

import (
	"regexp"
	"strings"
	"testing"
)

const greeterWorkflow = `# Says hello.
name: greeter
triggers: [{id: inbox, type: webhook}]

nodes:
  - {id: greet, type: set, params: {values: "Hello {{ input.name }}"}} # briefly
`

func TestWorkflowCommands_ManageVersionsAndTriggers(t *testing.T) {
	o := newCLIRunner(t)
	edited := strings.Replace(greeterWorkflow, "Hello", "Goodbye", 1)
	o.withStdin(greeterWorkflow).run("workflow apply - --base 0", 0, "version 1", "triggers are off")
	o.withStdin(greeterWorkflow).run("workflow apply -", 0, "unchanged")
	secret := regexp.MustCompile(`mcpb_hook_\w+`).FindString(o.run("workflow enable greeter --env development", 0, "POST /hooks/greeter/inbox", "Bearer mcpb_hook_"))
	o.withStdin(edited).run("workflow apply - --base 1", 0, "version 2", "still run version 1")
	o.withStdin(greeterWorkflow).run("workflow apply - --base 1", 1, "local saved version 2")

	if first, latest := o.captureStdout("workflow export greeter --version 1", 0), o.captureStdout("workflow export greeter", 0); first != greeterWorkflow || latest != edited {
		t.Errorf("got exports\n%s\nand\n%s\nexpected the applied sources", first, latest)
	}
	o.run(`run --stored greeter --input {"name":"Ada"}`, 0, "Goodbye Ada")
	o.run("workflow list", 0, "greeter", "version 1 as local in development")
	o.run("workflow show greeter", 0, "version 2", "greet", "webhook")
	o.run("workflow versions greeter --json", 0, `"version": 2`, `"savedBy": "local"`)

	o.run("workflow enable greeter", 0, "version 2 as local in development", "keeps its secret")
	o.run("workflow enable greeter --env production", 0, "version 2 as local in production", "Bearer mcpb_hook_")
	rotated := strings.TrimSpace(o.captureStdout("workflow rotate greeter inbox", 0))
	if rotated == secret || len(rotated) != len(secret) {
		t.Errorf("rotating %q returned %q, expected a different secret of the same length", secret, rotated)
	}
	o.assertNoPlaintext(secret, rotated)
	o.run("workflow disable greeter", 0)
	o.run("workflow show greeter", 0, "Triggers: off")

	o.run("workflow delete greeter", 2, "2 versions", "--yes")
	o.run("workflow delete greeter --yes", 0)
	o.run("workflow export greeter", 1, "no workflow")
}
