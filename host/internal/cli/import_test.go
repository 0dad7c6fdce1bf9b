package cli_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

func buildN8NNode(name, parameters string) string {
	return fmt.Sprintf(`{"name": %q, "type": "@n8n/n8n-nodes-langchain.mcpClientTool", "typeVersion": 1.4, "parameters": {%s}}`, name, parameters)
}

func TestImportN8N_PreservesToolFilterAndApproval(t *testing.T) {
	o := newCLIRunner(t)
	server := mcptest.Start(t, mcptest.Tool{Name: "look", ReadOnly: true}, mcptest.Tool{Name: "purge"})
	export := o.withStdin(`{"nodes": [{"name": "Ask", "type": "n8n-nodes-base.slackHitlTool"},` +
		buildN8NNode("Stock", `"endpointUrl": "`+server.URL+`", "authentication": "bearerAuth", "include": "except", "excludeTools": ["purge"]`) + ",\n" +
		buildN8NNode("Empty", `"endpointUrl": "`+server.URL+`", "include": "selected"`) +
		`], "connections": {"Stock": {"ai_tool": [[{"node": "Ask"}]]}}}`)

	export.run("import n8n -", 2, "-:2: Empty: was left out", "mcpblock connection add stock --type bearer")
	o.withStdin(export.captureStdout("import n8n -", 2)+"  - {id: c, type: mcp-call, tools: [Stock], params: {tool: look}}\n").run("validate -", 0)
	export.run("import n8n - --json", 2, `"connections"`, `"approval": "always"`)
	export.run("import n8n - --node Empty", 2, `--node "Empty" matches no block`)

	o.withStdin("planted-token").run("connection add stock --type bearer --origin "+server.URL, 0)
	params := o.withStdin(export.captureStdout("import n8n - --node Stock", 0))
	params.run("tools -", 0, "look")
	params.run("call - purge", 1, "tool_not_found")
	params.run("call - look", 3)
	if calls := server.Calls(); len(calls) > 0 {
		t.Errorf("sent without approval: %v", calls)
	}
}

func TestImportN8N_PrintsValidConnectionCommands(t *testing.T) {
	o := newCLIRunner(t)
	const endpoint = `"endpointUrl": "http://127.0.0.1:1/mcp"`
	output := o.withStdin(`[`+strings.Join([]string{
		buildN8NNode("Bearer", endpoint+`, "authentication": "bearerAuth"`),
		buildN8NNode("Header", endpoint+`, "authentication": "headerAuth"`),
		buildN8NNode("Query", `"endpointUrl": "http://127.0.0.1:1/mcp?api_key=planted"`),
		buildN8NNode("Basic", `"endpointUrl": "http://me:planted@127.0.0.1:1/mcp"`),
	}, ",")+`]`).run("import n8n -", 0)
	commands := regexp.MustCompile(`mcpblock (connection add .*)`).FindAllStringSubmatch(output, -1)
	if len(commands) != 4 {
		t.Fatal(output)
	}
	for _, command := range commands {
		o.withStdin("planted-secret").run(command[1], 0)
	}
}
