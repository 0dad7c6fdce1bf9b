package transport

import (
	"bytes"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/node/mcptool/internal/spool"
)

const (
	// spoolThreshold is the size above which a message is spooled.
	spoolThreshold = 256 << 10
	// headBytes is how much of the start of a spooled message is searched for its id.
	headBytes = 4 << 10
)

// rawMessage is a received message.
type rawMessage struct {
	// data is the message, or only its start if the message is spooled or oversized.
	data []byte
	// tail has the last bytes received of a message that is spooled or oversized.
	tail []byte
	// spooled, if not nil, has the whole message. The receiver must close it.
	spooled *spool.Buffer
}

// findResultID returns the id of a spooled message that is a single successful response, or "".
func (m rawMessage) findResultID() string {
	head := bytes.TrimSpace(bytes.TrimPrefix(m.data, byteOrderMark))
	if !bytes.HasPrefix(head, []byte("{")) || !gjson.GetBytes(head, "result").Exists() {
		return ""
	}
	if id := gjson.GetBytes(head, "id").String(); id != "" {
		return id
	}
	return findTrailingID(m.tail)
}

// messageBuffer assembles a message from fragments. The zero value is empty.
type messageBuffer struct {
	size    int
	data    *bytes.Buffer // nil until the first fragment, and once the message is spooled
	spooled rawMessage
}

func (b *messageBuffer) isEmpty() bool { return b.data == nil && b.size == 0 }

// Write appends fragment, and never fails.
func (b *messageBuffer) Write(fragment []byte) (int, error) {
	if b.isEmpty() {
		b.data = getBuffer()
	}
	b.size += len(fragment)
	if m := &b.spooled; m.spooled != nil {
		m.spooled.Append(fragment)
		m.tail = getTail(append(m.tail, getTail(fragment)...))
	} else if b.data.Write(fragment); b.size > spoolThreshold {
		data := b.data.Bytes()
		*m = rawMessage{data: bytes.Clone(data[:headBytes]), tail: bytes.Clone(getTail(data)), spooled: new(spool.Buffer)}
		m.spooled.Append(data)
		putBuffer(b.data)
		b.data = nil
	}
	return len(fragment), nil
}

func getTail(data []byte) []byte { return data[max(0, len(data)-idSearchBytes):] }

// takeMessage returns the message, whose data is valid until reset. The caller owns its spool.
func (b *messageBuffer) takeMessage() rawMessage {
	m := b.getExcerpt()
	m.spooled, b.spooled.spooled = b.spooled.spooled, nil
	return m
}

// getExcerpt returns the message without its spool.
func (b *messageBuffer) getExcerpt() rawMessage {
	if b.data != nil {
		return rawMessage{data: b.data.Bytes(), tail: getTail(b.data.Bytes())}
	}
	return rawMessage{data: b.spooled.data, tail: b.spooled.tail}
}

func (b *messageBuffer) reset() {
	if putBuffer(b.data); b.spooled.spooled != nil {
		b.spooled.spooled.Close()
	}
	*b = messageBuffer{}
}
