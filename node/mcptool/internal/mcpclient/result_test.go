package mcpclient

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

var seedResults = []string{
	`{"content":[{"type":"text","text":"a\n"},{"resource":{"uri":"u","blob":"AA"}},7],"structuredContent":{"a":[1e9]}}`,
	`{"tools":[{"name":"a","inputSchema":{"type":"object"},"annotations":null},{}],"nextCursor":"x"}`,
	` { "content" : [ ] , "isError" : true } `,
	`{"content":[1,]}`, `{"a":1,}`, `{"a" 1}`, `{1:1}`, `{"a":01}`,
}

// FuzzReadResult checks that parsed results hold valid JSON and UTF-8, and do not alias the buffer of their message.
func FuzzReadResult(f *testing.F) {
	for _, seed := range seedResults {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		var result node.Result
		var tools page[Tool]
		var resources page[node.Resource]
		for _, read := range []func(*jsonscan.Scanner) transport.Outcome{
			func(s *jsonscan.Scanner) transport.Outcome { return readContentResult(s, &result, "content", readPart) },
			func(s *jsonscan.Scanner) transport.Outcome {
				return paginatedList[Tool]{key: "tools", readItem: readTool}.readPage(s, &tools)
			},
			func(s *jsonscan.Scanner) transport.Outcome {
				return paginatedList[node.Resource]{key: "tools", readItem: readResource}.readPage(s, &resources)
			},
		} {
			reused := bytes.Clone(message)
			s := jsonscan.New(reused)
			read(s)
			s.Release()
			clear(reused) // simulates reuse of the buffer
		}
		raws := []json.RawMessage{result.Structured}
		for _, tool := range tools.items {
			raws = append(raws, tool.InputSchema, tool.OutputSchema, tool.Annotations)
		}
		if slices.ContainsFunc(raws, func(raw json.RawMessage) bool { return raw != nil && !json.Valid(raw) }) || !utf8.ValidString(result.Text()) {
			t.Errorf("%q gives %+v and %+v", message, result, tools.items)
		}
	})
}
