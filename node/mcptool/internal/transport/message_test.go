package transport

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
)

var seedMessages = []string{
	`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"a\n"},{"resource":{"uri":"u","blob":"AA"}},7],"structuredContent":{"a":[1e9]}}}`,
	`{"result":{"tools":[{"name":"a","inputSchema":{"type":"object"},"annotations":null},{}],"nextCursor":"x"},"id":1}`,
	`[{"id":1,"error":{"code":-1,"message":"no","data":[]}},{"jsonrpc":"2.0","id":"a","method":"ping"}]`,
	` { "id" : 1 , "result" : { "content" : [ ] , "isError" : true } } `,
	`{"id":1,"result":{"content":[1,]}}`, `{"id":1,"result":{"a":1,}}`, `{"id":1,"result":{"a" 1}}`, `{"id":1,"result":{1:1}}`, `{"id":1,"result":{"a":01}}`,
}

type stubReceiver struct{ pending *PendingRequest }

func (r stubReceiver) claimRequest(string) *PendingRequest { return r.pending }
func (stubReceiver) onResponse(*PendingRequest)            {}
func (stubReceiver) onRequest(*jsonrpc.Request)            {}

// FuzzReceiveMessages checks that a result is valid JSON and does not alias the buffer of its message.
func FuzzReceiveMessages(f *testing.F) {
	for _, seed := range seedMessages {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		var result json.RawMessage
		pending := &PendingRequest{ReadResult: func(s *jsonscan.Scanner) Outcome {
			result = s.ReadRaw()
			return Outcome{}
		}}
		reused := bytes.Clone(message)
		new(dispatcher).receiveMessages(reused, stubReceiver{pending})
		clear(reused) // simulates reuse of the buffer
		if result != nil && !json.Valid(result) {
			t.Errorf("%q gives the result %q", message, result)
		}
	})
}
