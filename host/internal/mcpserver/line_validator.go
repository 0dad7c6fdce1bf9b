package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

// lineValidator wraps a client's streams for the SDK, which closes the session on the first malformed line. It responds
// to a malformed line with a JSON-RPC error and forwards valid lines.
type lineValidator struct {
	in     *bufio.Reader
	unread []byte

	mu  sync.Mutex
	out io.Writer
}

func (l *lineValidator) Read(p []byte) (int, error) {
	for len(l.unread) == 0 {
		line, err := l.readLine()
		if err != nil {
			return 0, err
		} else if len(line) == 0 {
			continue
		}
		if rpcErr := validateLine(line); rpcErr == nil {
			l.unread = slices.Concat(line, []byte("\n"))
		} else if err := l.writeErrorResponse(line, rpcErr); err != nil {
			return 0, err
		}
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

// readLine returns the next line with surrounding whitespace and byte order marks trimmed, or a prefix of a line longer
// than maxMessageBytes.
func (l *lineValidator) readLine() (line []byte, err error) {
	for more := true; more; {
		var part []byte
		if part, more, err = l.in.ReadLine(); err != nil && line == nil {
			return nil, err
		} else if len(line) <= maxMessageBytes {
			line = append(line, part...)
		}
	}
	if len(line) > maxMessageBytes {
		return line, nil
	}
	return bytes.Trim(line, " \t\r\uFEFF"), nil
}

// validateLine returns an error if line is not a JSON-RPC message or batch. The error never quotes line.
func validateLine(line []byte) *jsonrpc.Error {
	if len(line) > maxMessageBytes {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf("the line exceeds the message size limit of %d MiB", maxMessageBytes>>20)}
	} else if !json.Valid(line) {
		return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the line is not valid JSON; send each message on one line"}
	}
	invalidErr := &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the line is not a JSON-RPC 2.0 message"}
	messages, seenIDs := gjson.ParseBytes(line).Array(), map[jsonrpc.ID]bool{}
	if len(messages) == 0 {
		return invalidErr
	}
	for _, element := range messages {
		message, err := jsonrpc.DecodeMessage([]byte(element.Raw))
		if err != nil {
			return invalidErr
		} else if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			if seenIDs[request.ID] {
				return invalidErr
			}
			seenIDs[request.ID] = true
		}
	}
	return nil
}

// writeErrorResponse responds to line with rpcErr, using the request ID in line if it is valid.
func (l *lineValidator) writeErrorResponse(line []byte, rpcErr *jsonrpc.Error) error {
	var id json.RawMessage
	if rawID := gjson.GetBytes(line, "id"); rpcErr.Code != jsonrpc.CodeParseError && !rawID.IsBool() && rawID.Type != gjson.JSON && gjson.Valid(rawID.Raw) {
		id = json.RawMessage(rawID.Raw)
	}
	return json.NewEncoder(l).Encode(map[string]any{"jsonrpc": "2.0", "id": id, "error": rpcErr})
}

func (l *lineValidator) Write(message []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.out.Write(message)
}

// Close is a no-op: the caller owns the streams.
func (*lineValidator) Close() error { return nil }
