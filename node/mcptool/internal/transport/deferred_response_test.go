package transport

import (
	"io"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
)

func TestReceiveRawMessage_DefersLargeResult(t *testing.T) {
	text := strings.Repeat("0123456789", spoolThreshold/4)
	result := `"result":{"id":9,"text":"` + text + `"}`
	newStdio := func(stream string) messageStream { return NewStdio(io.NopCloser(strings.NewReader(stream)), nil) }
	newSSE := func(stream string) messageStream {
		return &sseStream{events: newEventReader(strings.NewReader(stream), maxResponseBytes)}
	}
	for name, c := range map[string]struct {
		stream     messageStream
		isDeferred bool
	}{
		"leading id":                 {newStdio(`{"id":7,` + result + "}\n"), true},
		"trailing id at end of file": {newStdio(`{` + result + `,"jsonrpc":"2.0","id":7}`), true},
		"batch":                      {newStdio(`[{"id":7,` + result + "}]\n"), false},
		"event after a long comment": {newSSE(": " + text + "\r\ndata: {" + result + `,"id":7}` + "\r\n\r\n"), true},
		"event of several lines":     {newSSE("data: {\ndata: " + result + ",\ndata: \"id\": 7\ndata: }\n\n"), true},
	} {
		t.Run(name, func(t *testing.T) {
			defer c.stream.releaseBuffers()
			var parsedText string
			pending := &PendingRequest{id: "7", CanDefer: true, ReadResult: func(s *jsonscan.Scanner) Outcome {
				for key := range s.Members() {
					if key == "text" {
						parsedText = s.ReadString()
					}
				}
				return Outcome{}
			}}
			new(dispatcher).receiveRawMessage(check.Must(c.stream.readMessage()), &responseReader{pending: pending})
			out := *pending.Outcome()
			if check.Equal(t, "deferred", out.Deferred != nil, c.isDeferred); out.Deferred != nil {
				check.Equal(t, "bytes parsed before Parse", len(parsedText), 0)
				out = out.Deferred.Parse()
			}
			if out.Err != nil || parsedText != text {
				t.Errorf("got error %v and %d bytes of text, expected %d", out.Err, len(parsedText), len(text))
			}
		})
	}
}
