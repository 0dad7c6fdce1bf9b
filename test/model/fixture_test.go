//go:build model && unix

// Package model_test runs the built binaries against a real model, through each API of llama-server.
// The tests assert on what reached the MCP server, never on the model's wording.
package model_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

const workflowFile = "workflow.yaml"

// fixture is a user whose workflowFile connects the real model to an MCP server.
type fixture struct {
	*clitest.User
	mcpServer *mcptest.Server
	// modelParams is the agent's model param, in YAML.
	modelParams string
}

// forEachAPI runs test once for each API, with a new fixture.
func forEachAPI(t *testing.T, test func(*testing.T, fixture)) {
	t.Helper()
	for _, api := range []struct{ name, params, basePath string }{
		{"chat", "provider: openai, api: chat, temperature: 0", "/v1"},
		{"responses", "provider: openai, api: responses, temperature: 0", "/v1"},
		{"messages", "provider: anthropic, options: {temperature: 0}", ""}, // this provider does not send the temperature param
	} {
		t.Run(api.name, func(t *testing.T) {
			modelParams := fmt.Sprintf("{%s, name: SmolLM2-1.7B-Instruct, baseUrl: %q, maxTokens: 256}", api.params, inferenceURL+api.basePath)
			f := fixture{clitest.New(t), startTicketServer(t), modelParams}
			f.WriteFile(workflowFile, fmt.Sprintf(`name: triage
nodes:
  - id: assistant
    type: agent
    tools: [tickets]
    params:
      model: %s
      prompt: "{{ input.question }}"
      maxTurns: 3
  - {id: tickets, type: mcp-tool, params: {url: %q}}
`, modelParams, f.mcpServer.URL))
			test(t, f)
		})
	}
}

func startTicketServer(t *testing.T) *mcptest.Server {
	t.Helper()
	const schema = `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"],"additionalProperties":false}`
	respondWith := func(format string) func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return func(_ context.Context, arguments json.RawMessage) *mcp.CallToolResult {
			return mcptest.NewTextResult(fmt.Sprintf(format, gjson.GetBytes(arguments, "id").Int()))
		}
	}
	return mcptest.Start(t,
		mcptest.Tool{Name: "fetch", Description: "Read one ticket.", Schema: schema, ReadOnly: true, Run: respondWith("Ticket %d is fetched.")},
		mcptest.Tool{Name: "close", Description: "Close a ticket.", Schema: schema, Writes: true, Run: respondWith("Ticket %d is closed.")},
	)
}

func encodeInput(t *testing.T, question string) string {
	t.Helper()
	input, err := json.Marshal(map[string]string{"question": question})
	if err != nil {
		t.Fatal(err)
	}
	return string(input)
}

// assertReceivedCalls compares the calls that reached the MCP server, each as its tool name and compact arguments.
func (f fixture) assertReceivedCalls(t *testing.T, expected ...string) {
	t.Helper()
	var actual []string
	for _, call := range f.mcpServer.Calls() {
		actual = append(actual, call.Tool+gjson.Get(call.Arguments, "@ugly").Raw)
	}
	if !slices.Equal(actual, expected) {
		t.Fatalf("MCP server received %q, expected %q", actual, expected)
	}
}
