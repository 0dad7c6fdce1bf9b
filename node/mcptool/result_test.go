package mcptool_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
)

func TestCall_ParsesResults(t *testing.T) {
	failed := node.TextResult("no")
	failed.IsError = true
	cases := map[string]node.Result{
		`{"content":[{"type":"text","text":"no"}],"isError":true}`: failed,
		`{"isError":true}`:                                                                     {IsError: true},
		`{"content":null,"structuredContent":null}`:                                            {},
		`{"structuredContent":{"z":4611686018427387905, "a":1.0}}`:                             {Structured: []byte(`{"z":4611686018427387905, "a":1.0}`)},
		`{"content":[],"structuredContent":[1,2]}`:                                             {Structured: []byte(`[1,2]`)},
		`{"resultType":"complete","content":"bare"}`:                                           node.TextResult("bare"),
		`{"content":[{"text":{"a":1}}]}`:                                                       node.TextResult(`{"a":1}`),
		"{\"content\":[{\"text\":\"a\xffb\\ud800c\\ud83d\\ude00\\n\\\"\",\"type\":\"text\"}]}": node.TextResult("a\uFFFDb\uFFFDc😀\n\""),
		`{"content":[{"type":"text","text":"a"},{"type":"image","data":"AAAA","mimeType":"image/png"},{"type":"audio","data":"BBBB","mimeType":"audio/wav"},` +
			`{"type":"resource_link","uri":"doc://a","name":"A","description":"d"},{"type":"resource","resource":{"uri":"doc://b","blob":"CCCC"}},{"type":"hologram","depth":3}]}`: {Content: []node.Part{
			{Type: node.TextPart, Text: "a"},
			{Type: node.ImagePart, Data: "AAAA", MIMEType: "image/png"},
			{Type: node.AudioPart, Data: "BBBB", MIMEType: "audio/wav"},
			{Type: node.LinkPart, URI: "doc://a", Name: "A", Text: "d"},
			{Type: node.ResourcePart, URI: "doc://b", Data: "CCCC"},
			{Type: "hologram"},
		}},
	}
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		s, _ := attachSession(t, f.buildAttachment())
		for raw, expected := range cases {
			f.setResult("tools/call", raw)
			got, err := callTool(t, s, "work")
			if diff := cmp.Diff(expected, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", raw, err, diff)
			}
		}
	})
}

func TestCall_AcceptsJSONRPCEnvelopeVariants(t *testing.T) {
	const result = `{"content":[{"type":"text","text":"ok"}],"id":77}`
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		s, _ := attachSession(t, f.buildAttachment())
		for _, envelope := range []string{
			`{"result":RESULT,"jsonrpc":"2.0","id":ID}`,
			`{"result":RESULT,"id":ID,"jsonrpc":"2.0"}`,
			`{"jsonrpc":"2.0","id":ID.0,"result":RESULT}`,
			`{"result":RESULT,"id":ID,"padding":"` + strings.Repeat("x", 300) + `"}`,
			`{"jsonrpc":"2.0","id":"ID","result":RESULT,"error":null}`,
			"\uFEFF" + `{"id":ID,"result":RESULT}`,
			`[{"jsonrpc":"2.0","method":"notifications/progress"},{"jsonrpc":"2.0","id":9999,"result":{}},{"jsonrpc":"2.0","id":ID,"result":RESULT}]`,
		} {
			f.setHandler("tools/call", func(t *fakeRequest) {
				t.sendMessage(strings.NewReplacer("ID", t.id, "RESULT", result).Replace(envelope))
			})
			assertCallResult(t, s, "work", "ok")
		}
	})
}

func TestCall_ParsesEventStreamVariants(t *testing.T) {
	t.Parallel()
	for _, m := range []responseMode{modeStream, modeSSE} {
		f := startFakeServer(t, m)
		s, _ := attachSession(t, f.buildAttachment())
		for _, stream := range []string{
			"data:REPLY\r\n\r\n",
			"data: REPLY\r\r",
			": keep-alive\n\nevent: ping\ndata: 12:00\n\ndata: not JSON\n\ndata:\n\ndata: REPLY\n\n",
			`data: {"jsonrpc":"2.0","method":"notifications/message","params":{"id":ID,"result":{}}}` + "\n\ndata: REPLY\n\n",
			"data: {\"id\":ID,\ndata: \"result\":{\"content\":\"ok\"}}\n\n",
		} {
			f.setHandler("tools/call", func(t *fakeRequest) {
				t.writeToStream(strings.NewReplacer("ID", t.id, "REPLY", `{"id":`+t.id+`,"result":{"content":"ok"}}`).Replace(stream))
				if m == modeStream {
					blockUntilCancelled(t) // a stream may stay open after its response
				}
			})
			assertCallResult(t, s, "work", "ok")
		}
	}
}

func TestCall_IgnoresSSEErrorWithoutID(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeSSE)
	f.setHandler("tools/call", func(t *fakeRequest) {
		t.sendMessage(`{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"unknown method notifications/cancelled"}}`)
		t.sendText("done")
	})
	s, _ := attachSession(t, f.buildAttachment())
	assertCallResult(t, s, "work", "done")
}

func TestSession_RespondsToServerRequests(t *testing.T) {
	t.Parallel()
	for _, m := range []responseMode{modeStream, modeSSE} {
		f := startFakeServer(t, m)
		responses := make(chan string, 1)
		f.setHandler("response", func(t *fakeRequest) { responses <- t.getField("result").Raw + t.getField("error.message").Str })
		f.setHandler("tools/call", func(t *fakeRequest) {
			// Reuse the ID of the client's request; this must not be treated as its response.
			t.sendMessage(`{"jsonrpc":"2.0","id":` + t.id + `,"method":` + t.getField("params.name").Raw + `,"params":{"message":"?"}}`)
			select {
			case response := <-responses:
				t.sendText(response)
			case <-t.Context().Done():
			}
		})
		s, _ := attachSession(t, f.buildAttachment())
		assertCallResult(t, s, "ping", "{}")
		assertCallResult(t, s, "elicitation/create", "client does not support elicitation")
		assertCallResult(t, s, "roots/list", "client does not support roots")
	}
}

func TestCall_MapsErrorResponsesToCodes(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		s, _ := attachSession(t, f.buildAttachment())
		for i, c := range []struct {
			members         string
			code            node.Code
			expectedMessage string
		}{
			{`"error":{"code":-32602,"message":"bad sku","data":{"field":"sku"}}`, node.ToolError, `bad sku; details: {"field":"sku"}`},
			{`"result":null,"error":"it broke"`, node.ToolError, "it broke"},
			{`"error":{"code":-32021,"message":"needs sampling"}`, node.ToolError, "does not support"},
			{`"result":{"resultType":"input_required","requestState":"x"}`, node.ToolError, "input_required"},
			{`"result":{"resultType":"task","taskId":"1"}`, node.ToolError, "background task"},
			{`"result":{"task":{"taskId":"1"}}`, node.ToolError, "background task"},
			{`"result":{"resultType":"promise"}`, node.ToolError, `"promise"`},
			{`"result":{"content":[` + strings.Repeat("0,", 100_000) + `0]}`, node.ResultTooLarge, "100000 parts"},
			{`"result":null`, node.ServerUnreachable, "is malformed"},
			{`"result":{"content":[{"type":"text","text":"cut sh`, node.ServerUnreachable, "not valid JSON"},
			{`"other":1`, node.ServerUnreachable, "neither a result nor an error"},
		} {
			f.setHandler("tools/call", func(t *fakeRequest) { t.sendMessage(`{"jsonrpc":"2.0","id":` + t.id + `,` + c.members + `}`) })
			_, err := callTool(t, s, "work")
			if e := assertMaskedError(t, err, c.code, c.expectedMessage); e.Unsent || e.SessionLost || len(f.requestsFor("tools/call")) != i+1 {
				t.Errorf("%.80s: got %+v after %d calls", c.members, e, len(f.requestsFor("tools/call")))
			}
		}
	})
}

func TestCall_PreservesArgumentBytes(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		s, _ := attachSession(t, f.buildAttachment())
		const exact = "{\"z\": 4611686018427387905,\n\"a\":\"<b>&\\u00e9\u2028\", \"n\":1.50}"
		for sent, expected := range map[string]string{exact: exact, "": "{}"} {
			if _, err := s.Call(t.Context(), node.Call{Tool: "work", Arguments: json.RawMessage(sent)}); err != nil {
				t.Fatal(err)
			}
			calls := f.requestsFor("tools/call")
			if got := calls[len(calls)-1].getField("params").Raw; got != `{"name":"work","arguments":`+expected+`}` {
				t.Errorf("the server got %s", got)
			}
		}
		for _, bad := range []string{`{},"name":"other"`, `[]`, `{`} {
			_, err := s.Call(t.Context(), node.Call{Tool: "work", Arguments: json.RawMessage(bad)})
			if e := assertMaskedError(t, err, node.InvalidArguments); !e.Unsent || len(f.requestsFor("tools/call")) != 2 {
				t.Errorf("%s was sent", bad)
			}
		}
	})
}

func TestCall_MasksBeforeTruncating(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		f.setHandler("tools/call", func(t *fakeRequest) { t.sendText(secret + strings.Repeat("é", 2_500_000)) })
		a := f.buildAttachment()
		a.Credential = bearerCredential(f.URL, secret)
		s, _ := attachSession(t, a)
		result, err := s.Call(t.Context(), node.Call{Tool: "work", FitTo: 16 << 10})
		text := result.Text()
		if err != nil || len(text) > 16<<10 || !utf8.ValidString(text) || !strings.HasPrefix(text, "[secret]é") || !strings.Contains(text, "5000008 bytes") {
			t.Errorf("got %d bytes, %.20q, %v", len(text), text, err)
		}
		if whole, err := callTool(t, s, "work"); err != nil || len(whole.Text()) != len(secret)+5_000_000 {
			t.Errorf("without FitTo: got %d bytes, %v", len(whole.Text()), err)
		}
	})
}

func TestCall_RejectsOversizedResponse(t *testing.T) {
	t.Parallel()
	megabyte := strings.Repeat("x", 1<<20)
	unboundedResponse := func(start, more string) func(*fakeRequest) {
		return func(t *fakeRequest) {
			for t.writeToStream(strings.ReplaceAll(start, "ID", t.id)); t.Context().Err() == nil; {
				t.writeToStream(more)
			}
		}
	}
	oversizedResponse := func(start, more, end string) func(*fakeRequest) {
		return func(t *fakeRequest) {
			t.writeToStream(strings.ReplaceAll(start, "ID", t.id))
			for range 33 {
				t.writeToStream(more)
			}
			t.writeToStream(strings.ReplaceAll(end, "ID", t.id))
		}
	}
	for name, c := range map[string]struct {
		mode  responseMode
		reply func(*fakeRequest)
	}{
		"unbounded JSON":          {modeJSON, unboundedResponse(`{"id":ID,"result":{"content":"`, megabyte)},
		"unbounded event":         {modeStream, unboundedResponse(`id: 1`+"\n\n"+`data: {"id":ID,"result":{"content":"`, megabyte)},
		"unbounded notifications": {modeStream, unboundedResponse("", ": "+megabyte+"\n\n")},
		"large Content-Length": {modeJSON, func(t *fakeRequest) {
			t.ResponseWriter.Header().Set("Content-Length", "1000000000")
			t.writeToStream("{")
			blockUntilCancelled(t)
		}},
		"compressed": {modeJSON, func(t *fakeRequest) {
			t.ResponseWriter.Header().Set("Content-Encoding", "gzip")
			t.ResponseWriter.Header().Set("Content-Type", "application/json")
			gzipWriter, _ := gzip.NewWriterLevel(t.ResponseWriter, gzip.BestSpeed)
			for range 33 {
				_, _ = io.WriteString(gzipWriter, megabyte)
			}
			_ = gzipWriter.Close()
		}},
		"SSE, id first":   {modeSSE, oversizedResponse(`data: {"id":ID,"result":{"content":"`, megabyte, "\"}}\n\n")},
		"SSE, id last":    {modeSSE, oversizedResponse(`data: {"result":{"content":"`, megabyte, "\"},\"id\":ID}\n\n")},
		"SSE, many lines": {modeSSE, oversizedResponse(`data: {"result":{"content":[`+"\n", `data: "`+megabyte+"\",\n", "data: 0]},\ndata: \"id\":ID}\n\n")},
	} {
		t.Run(name, func(t *testing.T) { // sequential, to limit memory
			f := startFakeServer(t, c.mode)
			release := make(chan struct{})
			f.setHandler("tools/call", func(t *fakeRequest) {
				if t.getField("params.name").Str == "large" {
					c.reply(t)
					return
				}
				<-release
				t.sendText("done")
			})
			s, _ := attachSession(t, f.buildAttachment())
			var concurrent sync.WaitGroup
			concurrent.Go(func() {
				if _, err := callTool(t, s, "work"); err != nil {
					t.Errorf("concurrent call: %v", err)
				}
			})
			proctest.WaitUntil(t, "the other call has arrived", func() bool { return len(f.requestsFor("tools/call")) == 1 })
			_, err := callTool(t, s, "large")
			close(release)
			concurrent.Wait()
			assertMaskedError(t, err, node.ResultTooLarge, "32 MiB")
		})
	}
}

func TestCall_ResumesInterruptedStreamWithoutResending(t *testing.T) {
	t.Parallel()
	f := startFakeServer(t, modeStream)
	f.setHandler("tools/call", func(t *fakeRequest) {
		t.writeToStream("id: " + t.id + "\nretry: 1\ndata:\n\nid: unfinished\ndata: {")
		dropConnection(t)
	})
	f.setHandler(http.MethodGet, func(t *fakeRequest) {
		if len(f.requestsFor(http.MethodGet)) > 1 { // the first time, it has nothing yet
			t.id = t.getHeader("Last-Event-ID")
			t.sendText("late")
		} else {
			t.writeToStream(": wait\n\n")
		}
	})
	s, _ := attachSession(t, f.buildAttachment())
	assertCallResult(t, s, "work", "late")

	for _, code := range []int{http.StatusMethodNotAllowed, http.StatusNotFound} {
		f.setHandler(http.MethodGet, statusHandler(code, ""))
		_, err := callTool(t, s, "work")
		if e := assertMaskedError(t, err, node.ServerUnreachable, "did not resume"); e.Unsent || e.SessionLost != (code == http.StatusNotFound) {
			t.Errorf("%d: got %+v", code, e)
		}
	}
	if n := len(f.requestsFor("tools/call")); n != 3 {
		t.Errorf("3 calls reached the server %d times", n)
	}
}

func TestCall_MatchesConcurrentResponsesByID(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		f.setHandler("tools/call", func(t *fakeRequest) { t.sendText(strings.Repeat(t.getField("params.name").Str, 2000)) })
		s, _ := attachSession(t, f.buildAttachment())
		var calls sync.WaitGroup
		for i := range 50 {
			calls.Go(func() {
				name := fmt.Sprint("tool", i)
				if result, err := callTool(t, s, name); err != nil || result.Text() != strings.Repeat(name, 2000) {
					t.Errorf("%s: got %.20q, %v", name, result.Text(), err)
				}
			})
		}
		calls.Wait()
	})
}
