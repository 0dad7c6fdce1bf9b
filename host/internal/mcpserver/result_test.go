package mcpserver_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

func TestCall_OmitsInvalidStructuredContentOfWrite(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	f.upstream.SetTools(mcptest.Tool{Name: "save", OutputSchema: `{"type":"object","required":["id"]}`, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"key":"stored"}`)}
	}})
	got := parseLastResult(f.connect(f.createToken("development")).callTool("save", `{}`))
	assertMatches(t, got.Raw, "the write succeeded, so do not repeat it", "stored", `"isError":true`, "!structuredContent")
	f.waitForCalls("succeeded", 1)
}

func TestCall_ConvertsAndTruncatesResults(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	const secret, outputSchema = "secret-0123456789", `{"type":"object","required":["id"]}`
	check.Must(f.Gateway.Registry.EditServer(t.Context(), admin, "desk", registry.Change{Auth: &registry.Auth{Type: vault.Bearer, Secret: vault.Secret{Token: secret}}}))
	f.setParams(`"maxResultKB":1`)
	longText := strings.Repeat("é", 5000)
	newStructuredResult := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{StructuredContent: json.RawMessage(text)}
	}
	cases := map[string]struct {
		output   string
		result   *mcp.CallToolResult
		expected []string
	}{
		"structured":          {outputSchema, newStructuredResult(`{"id":4611686018427387905}`), []string{`"structuredContent":{"id":4611686018427387905}`, `"type":"text"`, "!isError"}},
		"secret":              {outputSchema, newStructuredResult(`{"id":"` + secret + `"}`), []string{"structuredContent", "!" + secret}},
		"schema violation":    {outputSchema, newStructuredResult(`{}`), []string{"tool_error", `"isError":true`, "!structuredContent"}},
		"long text":           {"", mcptest.NewTextResult(longText), []string{"the full size is 10000 bytes", "!isError"}},
		"long with schema":    {outputSchema, newStructuredResult(`{"id":"` + longText + `"}`), []string{"result_too_large: the tool ran", `"isError":true`, "!structuredContent"}},
		"long without schema": {"", newStructuredResult(`{"id":"` + longText + `"}`), []string{"result cut", "!isError", "!structuredContent"}},
		"long audio":          {"", &mcp.CallToolResult{Content: []mcp.Content{&mcp.AudioContent{Data: []byte(longText), MIMEType: "audio/wav"}}}, []string{"not shown"}},
		"parts": {"", &mcp.CallToolResult{Content: []mcp.Content{
			&mcp.ImageContent{Data: []byte("png"), MIMEType: "image/png"},
			&mcp.AudioContent{Data: []byte("wav"), MIMEType: "audio/wav"},
			&mcp.ResourceLink{URI: "desk://1", Name: "one", Description: secret},
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "desk://2", Text: "two"}},
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "desk://3", Blob: []byte("bin")}},
		}}, []string{
			`{"data":"cG5n","mimeType":"image/png","type":"image"},{"data":"d2F2","mimeType":"audio/wav","type":"audio"}`,
			`"name":"one","type":"resource_link","uri":"desk://1"}`, "!" + secret,
			`{"resource":{"text":"two","uri":"desk://2"},"type":"resource"},{"resource":{"blob":"Ymlu","uri":"desk://3"},"type":"resource"}`,
		}},
	}
	for name, c := range cases {
		f.upstream.SetTools(mcptest.Tool{Name: name, OutputSchema: c.output, ReadOnly: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult { return c.result }})
	}
	client := f.connect(f.createToken(""))
	for name, c := range cases {
		got := parseLastResult(client.callTool(name, `{}`))
		assertMatches(t, name+": "+got.Raw, c.expected...)
		size := 0
		for _, text := range got.Get("content.#.text").Array() {
			size += len(text.Str)
		}
		if size > 1024 {
			t.Errorf("%s: got %d bytes of text, expected at most 1024", name, size)
		}
	}
	f.waitForCalls("", len(cases))
	if maxResultBytes := f.queryInt(`SELECT MAX(octet_length(result)) FROM calls`); maxResultBytes > 1024+200 {
		t.Errorf("got a result of %d bytes in history, expected it truncated to maxResultKB", maxResultBytes)
	}
}
