package transport

import (
	"context"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node"
)

// Stdio is the transport to a local process, with one message per line.
type Stdio struct {
	lines      lineReader
	longLine   messageBuffer
	dispatcher dispatcher
	r          io.Closer
	w          io.WriteCloser
	writeLock  chan struct{} // held while a line is written
}

// NewStdio returns a transport over a process's stdout (r) and stdin (w). Its connection closes both.
func NewStdio(r io.ReadCloser, w io.WriteCloser) *Stdio {
	return &Stdio{lines: lineReader{r: r, limit: maxResponseBytes}, r: r, w: w, writeLock: make(chan struct{}, 1)}
}

// Kind returns [KindStdio].
func (*Stdio) Kind() Kind { return KindStdio }

// Authorize does nothing: a local process gets its credential in its environment.
func (*Stdio) Authorize(node.Credential) error { return nil }

// Connect implements [mcp.Transport].
func (s *Stdio) Connect(context.Context) (mcp.Connection, error) {
	return newStreamConnection(&s.dispatcher, s), nil
}

func (s *Stdio) readMessage() (rawMessage, error) {
	s.longLine.reset()
	line, err := s.lines.readLineStart()
	if !errors.Is(err, errTooLong) {
		return rawMessage{data: line}, err
	}
	_, _ = s.longLine.Write(line)
	if err := s.lines.appendLineRest(&s.longLine); err != nil {
		return s.longLine.getExcerpt(), err
	}
	return s.longLine.takeMessage(), nil
}

func (s *Stdio) releaseBuffers() { s.longLine.reset() }

func (s *Stdio) skipMessage(start []byte) ([]byte, error) { return s.lines.skipLine(start) }

// sendMessage returns when ctx is done, even if the server has stopped reading. The write continues in the background, so
// that the next message is not appended to a partial line.
func (s *Stdio) sendMessage(ctx context.Context, message []byte, pending *PendingRequest) Outcome {
	for i, b := range message {
		if b == '\n' || b == '\r' { // in JSON, these can only be whitespace
			message[i] = ' '
		}
	}
	select {
	case s.writeLock <- struct{}{}:
	case <-ctx.Done():
		return Outcome{Err: NewContextError(ctx)}
	}
	if pending != nil {
		failure := pending.checkSendDeadline()
		if ctx.Err() != nil {
			failure = NewContextError(ctx)
		}
		if failure != nil {
			<-s.writeLock
			return Outcome{Err: failure}
		}
		pending.sent = true
	}

	written := make(chan Outcome, 1)
	go func() {
		defer func() { <-s.writeLock }()
		var out Outcome
		if n, err := s.w.Write(append(message, '\n')); err != nil {
			out.Err = &node.Error{Code: node.ServerUnreachable, SessionLost: true, Unsent: n < len(message), Message: "the server has stopped reading stdin"}
		}
		written <- out
	}()
	select {
	case out := <-written:
		return out
	case <-ctx.Done():
		return Outcome{Err: NewContextError(ctx)}
	}
}

func (s *Stdio) close() {
	_ = s.w.Close()
	_ = s.r.Close()
}
