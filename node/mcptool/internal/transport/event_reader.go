package transport

import (
	"bytes"
	"errors"
	"io"
)

// eventReader reads a text/event-stream.
type eventReader struct {
	lines lineReader
	// lastID and retry are the most recent id and retry fields, used to resume the stream.
	lastID, retry string

	data messageBuffer
	// midLine is set if readEvent returned errTooLong within a line rather than between lines.
	midLine bool
}

type event struct {
	name string
	rawMessage
}

// isMessage also accepts the event name "error", which some servers use for a JSON-RPC error.
func (e event) isMessage() bool { return e.name == "" || e.name == "message" || e.name == "error" }

func newEventReader(r io.Reader, limit int) *eventReader {
	return &eventReader{lines: lineReader{r: r, limit: limit, splitOnCR: true}}
}

// readEvent returns the next event that has data, valid until the next call. A
// stream that ends cleanly may leave out its last blank line.
func (e *eventReader) readEvent() (event, error) {
	e.data.reset()
	name, id := "", e.lastID
	for {
		line, err := e.lines.readLineStart()
		field, value := splitField(line)
		switch {
		case errors.Is(err, errTooLong) && (len(line) > e.lines.limit || field != "data"):
			if e.midLine = true; len(line) > e.lines.limit {
				return event{data: value, tail: getTail(value)}, err
			} else if _, err := e.lines.skipLine(nil); err != nil {
				return event{}, err
			}
		case errors.Is(err, errTooLong):
			e.appendData(value)
			if err := e.lines.appendLineRest(&e.data); err != nil {
				e.midLine = true
				return event{rawMessage: e.data.getExcerpt()}, err
			}
		case errors.Is(err, io.EOF) && !e.data.isEmpty():
			return e.takeEvent(name), nil
		case err != nil:
			return event{}, err
		case len(line) == 0:
			if e.lastID = id; !e.data.isEmpty() {
				return e.takeEvent(name), nil
			}
			name = ""
		case field == "event":
			name = string(value)
		case field == "id":
			id = string(value)
		case field == "retry":
			e.retry = string(value)
		case field == "data":
			if e.appendData(value); e.data.size > e.lines.limit {
				e.midLine = false
				return event{rawMessage: e.data.getExcerpt()}, errTooLong
			}
		}
	}
}

func (e *eventReader) appendData(line []byte) {
	if !e.data.isEmpty() {
		_, _ = e.data.Write([]byte{'\n'})
	}
	_, _ = e.data.Write(line)
}

// takeEvent returns the completed event. Only a message keeps its spool.
func (e *eventReader) takeEvent(name string) event {
	completed := event{name, e.data.getExcerpt()}
	if completed.isMessage() {
		completed.rawMessage = e.data.takeMessage()
	}
	return completed
}

func splitField(line []byte) (field string, value []byte) {
	name, value, _ := bytes.Cut(bytes.TrimPrefix(line, byteOrderMark), []byte(":"))
	if len(name) > len("retry") {
		return "", nil
	}
	return string(name), bytes.TrimPrefix(value, []byte(" "))
}

// skipEvent discards the rest of the oversized event whose data so far ends with start, and returns the last bytes of its data.
func (e *eventReader) skipEvent(start []byte) (tail []byte, err error) {
	tail = bytes.Clone(start[max(0, len(start)-idSearchBytes):])
	if e.midLine {
		if tail, err = e.lines.skipLine(start); err != nil {
			return nil, err
		}
	}
	for skipped := 0; skipped < maxSkipFactor*e.lines.limit; {
		line, err := e.lines.readLine()
		if err != nil || len(line) == 0 {
			return tail, err
		}
		skipped += len(line)
		if field, value := splitField(line); field == "data" {
			tail = append(tail[max(0, len(tail)-idSearchBytes):], value[max(0, len(value)-idSearchBytes):]...)
		}
	}
	return nil, errTooLong
}

func (e *eventReader) releaseBuffers() {
	e.data.reset()
	e.lines.releaseBuffer()
}
