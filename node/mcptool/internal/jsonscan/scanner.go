// Package jsonscan is a single-pass pull parser for JSON messages.
package jsonscan

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"iter"
	"sync"
)

// Scanner parses a JSON message in one pass and validates only its syntax. After a syntax error it yields zero values.
//
// Complete values are delegated to jsontext. Traversal is implemented here so that a long string, which is most of a
// large result, is validated and decoded in one pass: jsontext needs two passes and twice the time.
type Scanner struct {
	rest        []byte
	size        int // of the whole message
	invalid     bool
	syntaxError string // jsontext's error message, if any, prefixed with ": "

	values  jsontext.Decoder
	input   bytes.Buffer
	scratch *bytes.Buffer
}

const maxPooledBytes = 4 << 20

var scratchPool = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// New returns a Scanner for message. The caller must call Release.
func New(message []byte) *Scanner {
	s := &Scanner{rest: message, size: len(message), scratch: scratchPool.Get().(*bytes.Buffer)}
	s.scratch.Grow(len(message))
	return s
}

// Release returns the scratch buffer to the pool, unless it exceeds maxPooledBytes. s must not be used afterwards.
func (s *Scanner) Release() {
	if s.scratch.Cap() <= maxPooledBytes {
		scratchPool.Put(s.scratch)
	}
}

// Size returns the length of the whole message in bytes.
func (s *Scanner) Size() int { return s.size }

// Invalid reports whether a syntax error has been found so far.
func (s *Scanner) Invalid() bool { return s.invalid }

// ErrorDetail returns the description of the syntax error prefixed with ": ", or "" if there is none.
func (s *Scanner) ErrorDetail() string { return s.syntaxError }

// Peek returns the first byte of the next token, or 0 if there is none.
func (s *Scanner) Peek() byte {
	for ; len(s.rest) > 0; s.rest = s.rest[1:] {
		if b := s.rest[0]; b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

func (s *Scanner) consumeByte(b byte) bool {
	if s.Peek() != b {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *Scanner) requireSyntax(condition bool) {
	if !condition {
		s.rest, s.invalid = nil, true
	}
}

// Members yields the keys of the next value, if it is an object. A member that
// the loop leaves unread is skipped. The loop must not break.
func (s *Scanner) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := s.openContainer('{', '}'); more; more = s.nextElement('}') {
			s.requireSyntax(s.Peek() == '"')
			key := s.ReadString()
			s.requireSyntax(s.consumeByte(':') && s.Peek() != 0)
			remaining := len(s.rest)
			if s.invalid || !yield(key) {
				return
			}
			if len(s.rest) == remaining {
				s.ReadValue()
			}
		}
	}
}

// Items yields once per element of the next value, if it is an array. An element that the loop does not read is
// skipped.
func (s *Scanner) Items(yield func() bool) {
	for more := s.openContainer('[', ']'); more; more = s.nextElement(']') {
		s.requireSyntax(s.Peek() != 0)
		remaining := len(s.rest)
		if s.invalid || !yield() {
			return
		}
		if len(s.rest) == remaining {
			s.ReadValue()
		}
	}
}

// openContainer reports whether an element follows. A value of another kind is skipped.
func (s *Scanner) openContainer(start, end byte) bool {
	if !s.consumeByte(start) {
		s.ReadValue()
		return false
	}
	return !s.consumeByte(end)
}

func (s *Scanner) nextElement(end byte) bool {
	more := s.consumeByte(',')
	s.requireSyntax(more || s.consumeByte(end))
	return more
}

var lenientOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// ReadValue returns the next value as a slice that aliases the message.
func (s *Scanner) ReadValue() []byte {
	s.Peek()
	s.input = *bytes.NewBuffer(s.rest)
	s.values.Reset(&s.input, lenientOptions...)
	v, err := s.values.ReadValue()
	v, s.rest = s.rest[:len(v)], s.rest[len(v):]
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !s.invalid {
		s.syntaxError = ": " + syntax.Err.Error()
	}
	s.requireSyntax(err == nil)
	return v
}

// ReadRaw returns a copy of the next value, or nil for null.
func (s *Scanner) ReadRaw() json.RawMessage {
	if v := s.ReadValue(); len(v) > 0 && v[0] != 'n' {
		return bytes.Clone(v)
	}
	return nil
}

// ReadString returns the next value as valid UTF-8: the contents of a string, "" for null, and the JSON of any other
// value.
func (s *Scanner) ReadString() string {
	if !s.consumeByte('"') {
		return toValidUTF8(s.ReadRaw())
	}
	decoded, rest, ok := unquoteString(s.rest, s.scratch.AvailableBuffer()[:len(s.rest)])
	s.rest = rest
	s.requireSyntax(ok)
	return decoded
}
