package transport

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

var bufferPool = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func getBuffer() *bytes.Buffer { return bufferPool.Get().(*bytes.Buffer) }

// putBuffer returns b to bufferPool, unless its capacity exceeds 4 MiB.
func putBuffer(b *bytes.Buffer) {
	if b != nil && b.Cap() <= 4<<20 {
		b.Reset()
		bufferPool.Put(b)
	}
}

// errTooLong is returned with the prefix of a message that exceeds the size limit.
var errTooLong = errors.New("message too long")

// maxSkipFactor is the multiple of the size limit after which skipping an oversized message fails and the stream is
// closed.
const maxSkipFactor = 8

// fragmentBytes is the size of the parts in which a long line is read.
const fragmentBytes = 32 << 10

// lineReader splits a stream into lines. Unlike bufio.Scanner it scans each byte once, recovers from an oversized
// line, and retains no large buffer while idle.
type lineReader struct {
	r     io.Reader
	limit int
	// splitOnCR makes a carriage return end a line, as in an event stream.
	splitOnCR bool

	buf        *bytes.Buffer
	afterCR    bool
	err        error
	idleBuffer [512]byte
}

// readLine returns a line that is valid until the next call. The last may have no line end.
func (l *lineReader) readLine() ([]byte, error) { return l.readFragment(l.limit) }

// readLineStart is readLine, except that it also returns errTooLong for a line that must be spooled.
func (l *lineReader) readLineStart() ([]byte, error) {
	return l.readFragment(min(l.limit, spoolThreshold))
}

// appendLineRest appends the rest of the current line to b. It returns errTooLong, within the line, if b exceeds the limit.
func (l *lineReader) appendLineRest(b *messageBuffer) error {
	for b.size <= l.limit {
		fragment, err := l.readFragment(min(l.limit-b.size, fragmentBytes))
		if _, _ = b.Write(fragment); errors.Is(err, io.EOF) {
			return nil
		} else if !errors.Is(err, errTooLong) {
			return err
		}
	}
	return errTooLong
}

// readFragment returns the rest of the current line, or errTooLong with a part of it that exceeds maxBytes.
func (l *lineReader) readFragment(maxBytes int) ([]byte, error) {
	for scanned := 0; ; l.fillBuffer() {
		if l.buf == nil {
			if l.err != nil {
				return nil, l.err
			}
			continue
		}
		if l.afterCR && l.buf.Len() > 0 {
			if l.afterCR = false; l.buf.Bytes()[0] == '\n' {
				l.buf.Next(1)
			}
		}
		data := l.buf.Bytes()
		switch end := l.indexLineEnd(data[scanned:]); {
		case end >= 0 && scanned+end > maxBytes:
			return l.buf.Next(scanned + end), errTooLong
		case end >= 0:
			end += scanned
			l.afterCR = data[end] == '\r'
			return l.buf.Next(end + 1)[:end], nil
		case len(data) > maxBytes:
			return l.buf.Next(len(data)), errTooLong
		case len(data) == 0:
			l.releaseBuffer()
		case errors.Is(l.err, io.EOF):
			return l.buf.Next(len(data)), nil
		case l.err != nil:
			return nil, l.err
		}
		scanned = len(data)
	}
}

func (l *lineReader) indexLineEnd(data []byte) int {
	if !l.splitOnCR {
		return bytes.IndexByte(data, '\n')
	}
	// Search in chunks, so that many short CR-terminated lines do not each scan all of data for LF.
	const step = 4096
	for offset := 0; offset < len(data); offset += step {
		part := data[offset:min(offset+step, len(data))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return offset + end
		}
	}
	return -1
}

func (l *lineReader) fillBuffer() {
	if l.err != nil {
		return
	}
	space := l.idleBuffer[:]
	if l.buf != nil {
		l.buf.Grow(16 << 10)
		space = l.buf.AvailableBuffer()[:l.buf.Available()]
	}
	var n int
	if n, l.err = l.r.Read(space); l.buf == nil {
		l.buf = getBuffer()
	}
	l.buf.Write(space[:n])
}

// skipLine discards the rest of the line whose bytes so far end with start, and returns its last bytes.
func (l *lineReader) skipLine(start []byte) (tail []byte, err error) {
	tail = bytes.Clone(getTail(start))
	for skipped := 0; skipped <= maxSkipFactor*l.limit; {
		fragment, err := l.readFragment(min(l.limit, fragmentBytes))
		if tail = append(getTail(tail), getTail(fragment)...); !errors.Is(err, errTooLong) {
			return tail, err
		}
		skipped += len(fragment)
	}
	return nil, errTooLong
}

func (l *lineReader) releaseBuffer() {
	putBuffer(l.buf)
	l.buf = nil
}
