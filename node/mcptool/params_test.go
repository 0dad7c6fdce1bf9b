package mcptool_test

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool"
	"github.com/mcpblock/mcpblock/schema"
)

var update = flag.Bool("update", false, "rewrite the table of params in docs/block.md")

const exampleURL = "https://mcp.example.com/mcp"

func configureBlock(t testing.TB, params json.RawMessage) node.Config {
	t.Helper()
	config, err := mcptool.New().Configure(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestConfigure_BuildsPolicy(t *testing.T) {
	if diff := cmp.Diff(node.Config{Policy: node.DefaultPolicy(), Address: exampleURL}, configureBlock(t, newAttachment(exampleURL).Params)); diff != "" {
		t.Errorf("defaults: %s", diff)
	}
	got := configureBlock(t, newAttachment(exampleURL, `"timeoutSeconds":0.25,"effect":"write","approval":"always","approvalTimeoutMinutes":0.5,
		"maxCallsPerTool":3,"maxResultKB":16,"optional":true`).Params)
	expected := node.Policy{
		Timeout: 250 * time.Millisecond, Effect: node.Write, Approval: node.Always, ApprovalTimeout: 30 * time.Second,
		MaxCallsPerTool: 3, MaxResultBytes: 16 << 10, Optional: true,
	}
	if diff := cmp.Diff(expected, got.Policy); diff != "" {
		t.Error(diff)
	}
	if tiny := configureBlock(t, newAttachment(exampleURL, `"timeoutSeconds":1e-30`).Params); tiny.Policy.Timeout <= 0 {
		t.Errorf("a tiny timeout became %v", tiny.Policy.Timeout)
	}
}

func TestConfigure_RejectsInvalidParams(t *testing.T) {
	with := func(more string) string { return string(newAttachment(exampleURL, more).Params) }
	for _, c := range []struct{ params, path, expectedMessage string }{
		{`{}`, "url", "is required"},
		{`{"url":"ftp://example.com"}`, "url", "http://"},
		{with(`"inclde":"selected"`), "inclde", `did you mean "include"`},
		{with(`"command":"sh"`), "command", "unknown key"},
		{with(`"include":"selected"`), "tools", "at least one"},
		{with(`"include":"selected","tools":" \n"`), "tools", "at least one"},
		{with(`"tools":["search"]`), "tools", "every tool offered"},
		{with(`"timeoutSeconds":0`), "timeoutSeconds", "above 0"},
		{with(`"timeoutSeconds":301`), "timeoutSeconds", "at most 300"},
		{with(`"approvalTimeoutMinutes":1e18`), "approvalTimeoutMinutes", "at most"},
		{with(`"maxResultKB":9007199254740992`), "maxResultKB", "at most"},
		{with(`"maxCallsPerTool":0`), "maxCallsPerTool", "at least 1"},
		{with(`"server":"tickets"`), "url", "together with server"},
		{`{"server":"tickets","connection":"mine"}`, "connection", "together with server"},
		{`{"server":"tickets","transport":"sse"}`, "transport", "together with server"},
		{`{"url":"{{ input.url }}"}`, "url", "literal"},
		{with(`"approval":"{{ input.mode }}"`), "approval", "literal"},
		{with(`"include":"except","tools":["a","{{ input.tool }}"]`), "tools.1", "literal"},
		{with(`"headers":{"X-Site":"{{input.site}}"}`), "headers.X-Site", "literal"},
		{`{"url":"https://me:s3cr3t@mcp.example.com/mcp"}`, "url", "belongs in a connection"},
		{`{"url":"https://me:s3cr3t#1@mcp.example.com/mcp"}`, "url", "must be"},
		{`{"url":"https://mcp.example.com:8443/mcp?v=2&api_key=s3cr3t"}`, "url", "belongs in a connection"},
		{`{"url":"https://mcp.example.com/mcp?exaApiKey=s3cr3t"}`, "url", "belongs in a connection"},
		{`{"url":"https://mcp.example.com/mcp?access%5Ftoken=s3cr3t"}`, "url", "belongs in a connection"},
		{`{"url":"https://mcp.example.com/mcp?$(id)token=s3cr3t"}`, "url", "belongs in a connection"},
		{with(`"headers":{"authorization":"Bearer s3cr3t"}`), "headers.authorization", "belongs in a connection"},
		{with(`"headers":{"Authorization":"Basic s3cr3t"}`), "headers.Authorization", "belongs in a connection"},
		{with(`"headers":{"Authorization":"Token s3cr3t"}`), "headers.Authorization", "belongs in a connection"},
		{with(`"headers":{"X-Api-Key":"s3cr3t"}`), "headers.X-Api-Key", "belongs in a connection"},
		{with(`"headers":{"Cookie":"id=s3cr3t"}`), "headers.Cookie", "credential"},
		{with(`"headers":{"CF-Access-Client-Secret":"s3cr3t"}`), "headers.CF-Access-Client-Secret", "credential"},
		{with(`"headers":{"X-Pass-On":"Bearer s3cr3t"}`), "headers.X-Pass-On", "credential"},
		{with(`"headers":{"Authorization: Bearer s3cr3t":""}`), "headers", "not a header name"},
		{with(`"headers":{"Authorization: Bearer s3cr3t":null}`), "headers", "not a header name"},
		{with(`"headers":["Authorization: Bearer s3cr3t"]`), "headers", "must be an object"},
		{with(`"headers":{"mcp-session-id":"1"}`), "headers.mcp-session-id", "protocol"},
		{with(`"headers":{"Mcp-Param-Region":"north"}`), "headers.Mcp-Param-Region", "protocol"},
		{with(`"headers":{"Host":"elsewhere"}`), "headers.Host", "protocol"},
		{with(`"headers":{"X-Site":"a\r\nX-Admin: s3cr3t"}`), "headers.X-Site", "line break"},
		{with(`"headers":{"X-Site":"a","x-site":"b"}`), "headers.x-site", "twice"},
	} {
		config := configureBlock(t, json.RawMessage(c.params))
		ds := config.Diagnostics
		if len(ds) != 1 || ds[0].Warning || ds[0].Path != c.path || !strings.Contains(ds[0].Message, c.expectedMessage) {
			t.Errorf("%s: got %q, expected one error at %s containing %q", c.params, ds.Error(), c.path, c.expectedMessage)
			continue
		}
		if strings.Contains(ds.Error()+config.Address, "s3cr3t") {
			t.Errorf("%s: %q, %q contains the secret", c.params, ds.Error(), config.Address)
		}
		_, _, err := tryAttach(t, node.Attachment{Params: json.RawMessage(c.params)})
		assertMaskedError(t, err, node.InvalidParams, c.expectedMessage)
	}
}

func TestConfigure_GivesRemedyForCredential(t *testing.T) {
	withHeader := func(header string) string { return string(newAttachment(exampleURL, `"headers":{`+header+`}`).Params) }
	const origin = "https://mcp.example.com"
	for params, expectedParams := range map[string][]string{
		`{"url":"https://me:s3cr3t@mcp.example.com/mcp"}`:               {"type", "basic", "origin", origin},
		`{"url":"https://mcp.example.com:8443/mcp?v=2&api_key=s3cr3t"}`: {"type", "api-key", "origin", origin + ":8443", "query", "api_key"},
		`{"url":"https://mcp.example.com/mcp?access%5Ftoken=s3cr3t"}`:   {"type", "api-key", "origin", origin, "query", "access_token"},
		withHeader(`"authorization":"Bearer s3cr3t"`):                   {"type", "bearer", "origin", origin},
		withHeader(`"Authorization":"Basic s3cr3t"`):                    {"type", "basic", "origin", origin},
		withHeader(`"Authorization":"Token s3cr3t"`):                    {"type", "api-key", "origin", origin, "header", "Authorization"},
		withHeader(`"X-Api-Key":"s3cr3t"`):                              {"type", "api-key", "origin", origin, "header", "X-Api-Key"},
	} {
		expected := schema.NewRemedy(schema.StoreCredential, append(expectedParams, "field", "connection")...)
		_, _, attachErr := tryAttach(t, node.Attachment{Params: json.RawMessage(params)})
		for _, err := range []error{configureBlock(t, json.RawMessage(params)).Diagnostics, attachErr} {
			if got := schema.RemedyOf(err); !reflect.DeepEqual(got, expected) {
				t.Errorf("%s: got remedy %v, expected %v", params, got, expected)
			}
		}
	}
}

func TestConfigure_AcceptsValidParams(t *testing.T) {
	for _, params := range []json.RawMessage{
		newAttachment(exampleURL+"?tools=40&project_key=OPS&max_tokens=5&author=me", `"tools":[]`).Params,
		newAttachment(exampleURL, `"headers":{"X-Site":"north","X-MCP-Toolsets":"repos","User-Agent":"ours","X-Filter":"{\"a\":{\"b\":1}}"}`).Params,
		json.RawMessage(`{"server":"tickets","transport":"http","url":"","connection":null}`),
	} {
		if err := configureBlock(t, params).Diagnostics.Err(); err != nil {
			t.Errorf("%s: %v", params, err)
		}
	}
}

func TestConfigure_ReportsAllDiagnosticsInFieldOrder(t *testing.T) {
	var paths []string
	for _, d := range configureBlock(t, json.RawMessage(`{"extra":1,"effect":"raed","tools":["a"],"headers":{"X-Api-Key":"k"},"url":"https://a:b@c"}`)).Diagnostics {
		paths = append(paths, d.Path)
	}
	if got, expected := strings.Join(paths, " "), "url headers.X-Api-Key tools effect extra"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestSpec_ExamplesRun(t *testing.T) {
	for _, example := range mcptool.New().Spec().Examples {
		t.Run(example.Title, func(t *testing.T) {
			if ds := configureBlock(t, example.Params).Diagnostics; len(ds) > 0 {
				t.Fatal(ds)
			}
			m := modeStream
			if gjson.GetBytes(example.Params, "transport").Str == "sse" {
				m = modeSSE
			}
			f := startFakeServer(t, m)
			f.setResult("tools/list", `{"tools":[{"name":"search"},{"name":"fetch"},{"name":"delete_ticket"}]}`)
			a := node.Attachment{Params: example.Params, Network: loopback}
			if name := gjson.GetBytes(example.Params, "server").Str; name != "" {
				a.Server = &node.Server{Name: name, URL: f.URL, Transport: "http"}
			} else {
				a.Params, _ = sjson.SetBytes(example.Params, "url", f.URL)
			}
			s, listing := attachSession(t, a)
			if !strings.HasPrefix(joinToolNames(listing.Tools), "search fetch") || len(listing.Warnings) > 0 {
				t.Errorf("got %+v", listing)
			}
			assertCallResult(t, s, "search", "done")
		})
	}
}

func TestManual_ParamsTableMatchesSpec(t *testing.T) {
	const path, open, end = "../../docs/block.md", "<!-- params -->\n", "<!-- /params -->"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), open)
	table, after, _ := strings.Cut(rest, end)
	expected := mcptool.New().Spec().Fields.Markdown()
	if *update {
		if err := os.WriteFile(path, []byte(before+open+expected+end+after), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(expected, table); diff != "" {
		t.Errorf("%s is out of date; run `go test ./node/mcptool -run Manual -update`:\n%s", path, diff)
	}
}

func FuzzConfigure(f *testing.F) {
	for _, example := range mcptool.New().Spec().Examples {
		f.Add([]byte(example.Params))
	}
	f.Add([]byte(`{"url":"http://a?key=%","headers":{"a":[[1]]},"timeoutSeconds":1e999}`))
	f.Fuzz(func(t *testing.T, params []byte) {
		if p := configureBlock(t, params).Policy; p.Timeout <= 0 || p.ApprovalTimeout <= 0 || p.MaxCallsPerTool < 1 || p.MaxResultBytes < 1024 {
			t.Errorf("%q gives %+v", params, p)
		}
	})
}
