package subprocess

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"

	"github.com/tidwall/gjson"
)

// maxLineBytes is the line length at which the server is stopped. The client has a lower limit, above which it fails
// one call and skips to the next line.
const maxLineBytes = 128 << 20

var errLineTooLong = fmt.Errorf("was stopped, since it printed a line of over %d MiB", maxLineBytes>>20)

// messageReader filters a server's stdout, which may contain banners and logs, to JSON-RPC lines. A long line is
// classified by its first chunk and never fully buffered.
type messageReader struct {
	pipe    *os.File
	reader  *bufio.Reader
	process *process

	length    int  // of the current line so far
	inMessage bool // the current line is a message
	unread    []byte
}

func newMessageReader(pipe *os.File, p *process) *messageReader {
	return &messageReader{pipe: pipe, reader: bufio.NewReaderSize(pipe, 64<<10), process: p}
}

func (m *messageReader) Read(p []byte) (int, error) {
	for len(m.unread) == 0 {
		chunk, err := m.reader.ReadSlice('\n')
		partial := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case len(chunk) == 0:
			return 0, m.closeWithCause(errExited)
		case m.length > maxLineBytes:
			return 0, m.closeWithCause(errLineTooLong)
		case m.length == 0:
			chunk = bytes.TrimLeft(chunk, "\uFEFF \t\r\n")
			m.inMessage = isMessage(chunk) || partial && messageStartPattern().Match(chunk)
		}
		if m.length += len(chunk); !partial {
			m.length = 0
		}
		if m.inMessage {
			m.unread = chunk
		} else {
			_, _ = m.process.tail.Write(chunk)
		}
	}
	n := copy(p, m.unread)
	m.unread = m.unread[n:]
	return n, nil
}

// isMessage reports whether line is a JSON-RPC message. For a batch it checks the first element.
func isMessage(line []byte) bool {
	line = bytes.TrimLeft(bytes.TrimPrefix(line, []byte("[")), " ")
	return bytes.HasPrefix(line, []byte("{")) && gjson.GetBytes(line, "jsonrpc").Str == "2.0" &&
		(gjson.GetBytes(line, "id").Exists() || gjson.GetBytes(line, "method").Exists())
}

// messageStartPattern matches the first chunk of a long message, whose jsonrpc and id members may come last.
var messageStartPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\{\s*"(jsonrpc|id|result|error|method|params)"`)
})

func (m *messageReader) closeWithCause(cause error) error {
	m.process.stop(cause)
	_ = m.Close()
	return m.process.getExitError()
}

func (m *messageReader) Close() error {
	_ = m.process.Close()
	_ = m.pipe.Close()
	return nil
}
