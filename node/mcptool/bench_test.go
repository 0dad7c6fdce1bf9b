package mcptool_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/node/mcptool"
)

// These benchmarks check that time and memory are linear in the input size. They include the server's work.

func BenchmarkAttach(b *testing.B) {
	for _, n := range []int{40, 1_000, 10_000} {
		b.Run(fmt.Sprint(n, " tools"), func(b *testing.B) {
			tools := make([]string, n)
			for i := range tools {
				tools[i] = fmt.Sprintf(`{"name":"lookup_%d","description":"Looks up records that match a query.","inputSchema":{"type":"object","properties":{%s"query":{"type":"string"}}}}`,
					i, strings.Repeat(`"state":{"type":"string","enum":["open","closed","all"]},`, 7))
			}
			f, block := startFakeServer(b, modeJSON), mcptool.New()
			f.setResult("tools/list", `{"tools":[`+strings.Join(tools, ",")+`]}`)
			for b.Loop() {
				s, listing, err := block.Attach(b.Context(), f.buildAttachment())
				if err != nil || len(listing.Tools) != n {
					b.Fatal(len(listing.Tools), err)
				}
				_ = s.Close(b.Context())
			}
		})
	}
}

func BenchmarkCall(b *testing.B) {
	for _, m := range []responseMode{modeJSON, modeStream, modeSSE} {
		for _, size := range []int{200, 1_000_000, 10_000_000} {
			b.Run(fmt.Sprint(m, "/", size, " bytes"), func(b *testing.B) {
				f := startFakeServer(b, m)
				f.setResult("tools/call", `{"content":[{"type":"text","text":"`+strings.Repeat(`a line of \"text\"..\n`, size/20)+`"}]}`)
				s, _ := attachSession(b, f.buildAttachment())
				for b.Loop() {
					if _, err := callTool(b, s, "work"); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
