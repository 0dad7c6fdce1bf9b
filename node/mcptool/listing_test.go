package mcptool_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpblock/mcpblock/node"
)

func TestAttach_AppliesToolSelection(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeJSON)
	f.setResult("tools/list", `{"tools":[{"name":"search"},{"name":"fetch"},{"name":"delete_item"},{"name":"drop table"}]}`)
	for _, c := range []struct {
		params, tools, unselected string
		warnings                  int
		code                      node.Code
		expectedMessage           string
	}{
		{params: `"include":"all"`, tools: "search fetch delete_item drop table"},
		{params: `"include":"selected","tools":"fetch\r\n search \r\n\r\nfetch"`, tools: "search fetch", unselected: "delete_item drop table"},
		{params: `"include":"except","tools":["delete_item","drop table"]`, tools: "search fetch", unselected: "delete_item drop table"},
		{params: `"include":"except","tools":["reboot"]`, tools: "search fetch delete_item drop table", warnings: 1},
		{params: `"include":"except","tools":["delete_item","delete_items"]`, tools: "search fetch drop table", unselected: "delete_item", warnings: 1},
		{params: `"include":"selected","tools":["serach"]`, code: node.ToolNotFound, expectedMessage: `tool "serach" is not on the server; did you mean "search"?`},
		{params: `"include":"selected","tools":["one","fetch","two"]`, code: node.ToolNotFound, expectedMessage: `"two"`},
		{params: `"include":"except","tools":["delete_itme"]`, code: node.InvalidParams, expectedMessage: `did you mean "delete_item"?`},
		{params: `"include":"except","tools":["deleteItem"]`, code: node.InvalidParams, expectedMessage: `"delete_item"`},
		{params: `"include":"except","tools":["shop__delete_item"]`, code: node.InvalidParams, expectedMessage: `"delete_item"`},
		{params: `"include":"except","tools":"delete_item, fetch"`, code: node.InvalidParams, expectedMessage: "would be offered"},
		{params: `"include":"except","tools":["delete_*"]`, code: node.InvalidParams, expectedMessage: `"delete_item"`},
	} {
		t.Run(c.params, func(t *testing.T) {
			ended := len(f.requestsFor("DELETE"))
			_, listing, err := tryAttach(t, f.buildAttachment(c.params))
			if c.code != "" {
				assertMaskedError(t, err, c.code, c.expectedMessage)
				if len(f.requestsFor("DELETE")) != ended+1 {
					t.Error("the session was not deleted")
				}
				return
			}
			if err != nil || joinToolNames(listing.Tools) != c.tools || strings.Join(listing.Unselected, " ") != c.unselected ||
				len(listing.Warnings) != c.warnings || listing.Named != strings.Contains(c.params, "selected") {
				t.Errorf("got %+v, %v", listing, err)
			}
		})
	}

	t.Run("unfiltered", func(t *testing.T) {
		a := f.buildAttachment(`"include":"selected","tools":["absent"]`)
		a.Unfiltered = true
		if _, listing := attachSession(t, a); len(listing.Tools) != 4 || listing.Named {
			t.Errorf("got %+v", listing)
		}
	})
	t.Run("a later List omits removed tools", func(t *testing.T) {
		s, _ := attachSession(t, f.buildAttachment(`"include":"selected","tools":["search","fetch"]`))
		f.setResult("tools/list", `{"tools":[{"name":"fetch"},{"name":"new"}]}`)
		if listing, err := s.List(t.Context()); err != nil || joinToolNames(listing.Tools) != "fetch" {
			t.Errorf("got %+v, %v", listing, err)
		}
	})
}

func TestAttach_ToleratesMalformedTools(t *testing.T) {
	const schema = `{"type":"object", "properties":{"z":{"maximum":4611686018427387905},"a":{}}}`
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		f.setResult("tools/list", `{"nextCursor":null,"tools":[`+strings.Join([]string{
			`{"inputSchema":` + schema + `,"name":"exact","title":"T","description":"caf\u00e9","outputSchema":{},"annotations":{"readOnlyHint":"yes"},"icons":7}`,
			`{"name":"bare","description":null,"outputSchema":null,"annotations":null}`,
			`{"name":"mistyped","description":{"en":"x"}}`,
			`{"name":"stringly","inputSchema":"{}"}`,
			`{"name":"same","inputSchema":{"a":1,"b":2}}`, `{"name":"same","inputSchema":{"b":2,"a":1}}`,
			`{"name":"conflicting","annotations":{"readOnlyHint":true}}`, `{"name":"conflicting"}`,
			`null`, `{"description":"nameless"}`,
		}, ",")+`]}`)
		_, got := attachSession(t, f.buildAttachment())
		expected := node.Listing{
			Tools: []node.Tool{
				{Name: "exact", Title: "T", Description: "café", InputSchema: []byte(schema), OutputSchema: []byte(`{}`), Annotations: []byte(`{"readOnlyHint":"yes"}`)},
				{Name: "bare", InputSchema: []byte(`{"type":"object"}`)},
				{Name: "same", InputSchema: []byte(`{"a":1,"b":2}`)},
			},
			SetAside: []node.Withheld{
				{Name: "mistyped", Reason: "its description is not a string"},
				{Name: "stringly", Reason: "its inputSchema is not an object"},
				{Name: "conflicting", Reason: "the server lists it twice, with different definitions"},
			},
			Warnings: []string{"2 of the server's tools cannot be used: they have no name"},
		}
		// Compare formatted values, because Tool.Equal ignores differences in JSON encoding.
		if diff := cmp.Diff(fmt.Sprintf("%+v", expected), fmt.Sprintf("%+v", got)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAttach_FollowsPagination(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		f.setHandler("tools/list", func(t *fakeRequest) {
			t.sendResult(map[string]string{
				"":  `{"tools":[{"name":"a"},{"name":"b"}],"nextCursor":"2"}`,
				"2": `{"nextCursor":"3","tools":[{"name":"c"},{"name":"d"}]}`,
				"3": `{"tools":[],"nextCursor":"4"}`,
				"4": `{"tools":[{"name":"e"}],"nextCursor":""}`,
			}[t.getField("params.cursor").Str])
		})
		if _, listing := attachSession(t, f.buildAttachment()); joinToolNames(listing.Tools) != "a b c d e" {
			t.Errorf("got %q", joinToolNames(listing.Tools))
		}
	})
}

func TestAttach_RejectsInvalidToolLists(t *testing.T) {
	t.Parallel()
	var page atomic.Int32
	for name, c := range map[string]struct {
		list            func(*fakeRequest)
		code            node.Code
		expectedMessage string
	}{
		"repeated cursor": {func(t *fakeRequest) { t.sendResult(`{"tools":[{"name":"a"}],"nextCursor":"x"}`) }, node.ServerUnreachable, "repeats a page cursor"},
		"too many pages":  {func(t *fakeRequest) { t.sendResult(fmt.Sprintf(`{"tools":[],"nextCursor":"%d"}`, page.Add(1))) }, node.ResultTooLarge, "2000 pages"},
		"too many tools":  {func(t *fakeRequest) { t.sendResult(`{"tools":[` + strings.Repeat(`{},`, 20_000) + `{}]}`) }, node.ResultTooLarge, "20000"},
		"too many bytes": {func(t *fakeRequest) {
			t.sendResult(fmt.Sprintf(`{"tools":[],"nextCursor":"%d"%s}`, page.Add(1), strings.Repeat(" ", 2<<20)))
		}, node.ResultTooLarge, "64 MiB"},
		"no list":                     {func(t *fakeRequest) { t.sendResult(`{"tools":{"a":{}}}`) }, node.ServerUnreachable, "no tools array"},
		"an error":                    {func(t *fakeRequest) { t.sendError(-32603, "database is down") }, node.ServerUnreachable, "database is down"},
		"advertised method not found": {nil, node.ServerUnreachable, "no such method"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startFakeServer(t, modeJSON)
			f.setHandler("tools/list", c.list)
			_, listing, err := tryAttach(t, f.buildAttachment())
			if assertMaskedError(t, err, c.code, "listing tools", c.expectedMessage); len(listing.Tools) > 0 {
				t.Error("got a partial list, expected no tools")
			}
		})
	}
}

func TestSession_ListsAndReadsResources(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeStream)
	s, _ := attachSession(t, f.buildAttachment())
	if got, err := s.(node.Library).Resources(t.Context()); got != nil || err != nil || len(f.requestsFor("resources/list")) > 0 {
		t.Errorf("without the capability: got %v, %v", got, err)
	}

	f.setResult("initialize", `{"protocolVersion":"2025-11-25","capabilities":{"resources":{}}}`)
	f.setHandler("tools/list", nil)
	f.setResult("resources/list", `{"resources":[{"uri":"doc://a","name":"A","description":"first","mimeType":"text/plain"},{"name":"lost"}]}`)
	f.setResult("resources/read", `{"contents":[{"uri":"doc://a","text":"hello"},{"blob":"AAAA","mimeType":"image/png"}]}`)
	s, listing := attachSession(t, f.buildAttachment())
	if len(listing.Tools) != 0 || len(listing.Warnings) != 1 {
		t.Errorf("a server without tools: got %+v", listing)
	}
	resourceReader, expected := s.(node.Library), []node.Resource{{URI: "doc://a", Name: "A", Description: "first", MIMEType: "text/plain"}}
	if got, err := resourceReader.Resources(t.Context()); err != nil || !cmp.Equal(got, expected) {
		t.Errorf("without templates: got %+v, %v", got, err)
	}
	f.setResult("resources/templates/list", `{"resourceTemplates":[{"uriTemplate":"doc://{id}","name":"Any"}]}`)
	if got, err := resourceReader.Resources(t.Context()); err != nil || !cmp.Equal(got, append(expected, node.Resource{URI: "doc://{id}", Template: true, Name: "Any"})) {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err := resourceReader.ReadResource(t.Context(), "doc://a")
	if diff := cmp.Diff([]node.Part{
		{Type: node.ResourcePart, URI: "doc://a", Text: "hello"},
		{Type: node.ResourcePart, URI: "doc://a", Data: "AAAA", MIMEType: "image/png"},
	}, got.Content); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
