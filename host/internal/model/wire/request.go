package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/model"
)

// NoReply replaces the blank text of a reply, which providers reject.
const NoReply = "(no reply)"

// DescribeEmptyResult returns the text that replaces a blank result.
func DescribeEmptyResult(r model.Result) string {
	if r.Result.IsError {
		return "The call failed, with no output."
	}
	return "(no output)"
}

// requestEncoder builds the requests of one conversation. Equal messages give
// equal bytes, also after they were stored, since prompt caches match a prefix.
type requestEncoder struct {
	format     Format
	omitted    FeatureSet
	head       []byte
	headDigest string
	entries    []entry
	// nativeFrom is the index of the first message whose native form may be sent.
	nativeFrom int
	// callIDs are those of every reply that has been encoded.
	callIDs map[string]bool
}

// entry is a message, encoded as one or more of the API's list items.
type entry struct {
	message *model.Message
	encoded []byte
	native  bool
	// digest covers the head and all entries up to this one, if the format binds reasoning to it.
	digest string
}

func newRequestEncoder(format Format) requestEncoder {
	return requestEncoder{format: format, omitted: FeatureSet{}, callIDs: map[string]bool{}}
}

// omit leaves feature out of later requests, and reports whether that changes them.
func (e *requestEncoder) omit(feature Feature) bool {
	if feature == NativeReplies {
		if !slices.ContainsFunc(e.entries, func(item entry) bool { return item.native }) {
			return false
		}
		e.nativeFrom, e.entries = len(e.entries), nil
		return true
	}
	if e.omitted[feature] = true; bytes.Equal(e.format.EncodeHead(e.omitted), e.head) {
		return false
	}
	e.head, e.entries = nil, nil
	return true
}

// encode returns the request for messages, and the digest that the reply to it must store.
// The request is valid until the next call, unless [requestEncoder.releaseBuffer] precedes that.
func (e *requestEncoder) encode(messages []*model.Message) (request []byte, digest string) {
	if e.head == nil {
		e.head = e.format.EncodeHead(e.omitted)
		e.headDigest = e.extendDigest("", e.head)
	}
	digest, size := e.headDigest, len("]}")
	for i, message := range messages {
		if i >= len(e.entries) || e.entries[i].message != message {
			e.entries = append(e.entries[:i], e.encodeEntry(messages, i, digest))
		}
		digest, size = e.entries[i].digest, size+len(e.entries[i].encoded)+len(",")
	}
	e.head = slices.Grow(e.head, size) // the messages go in its spare capacity, which saves copying the tools
	request = e.head
	for _, item := range e.entries[:len(messages)] {
		request = append(AppendSeparator(request), item.encoded...)
	}
	return append(request, "]}"...), digest
}

// releaseBuffer leaves the last request unchanged from now on. After a failure the transport may still be reading it.
func (e *requestEncoder) releaseBuffer() { e.head = slices.Clip(e.head) }

func (e *requestEncoder) encodeEntry(messages []*model.Message, index int, prefixDigest string) entry {
	item := entry{message: messages[index]}
	switch reply := item.message.Reply; {
	case reply != nil:
		for _, call := range reply.Calls {
			e.callIDs[call.ID] = true
		}
		native := reply.Native[e.format.Traits().NativeKey]
		if item.native = native != nil && index >= e.nativeFrom && (reply.PrefixDigest == "" || reply.PrefixDigest == prefixDigest); !item.native {
			item.encoded = e.format.EncodeReply(*reply)
		} else if item.encoded = NormalizeJSON(native); native.Kind() == '[' {
			item.encoded = item.encoded[1 : len(item.encoded)-1]
		}
	case item.message.Results != nil:
		item.encoded = e.format.EncodeResults(item.message.Results)
	default:
		// Mistral and many chat templates reject a user message that follows no reply, as after a failed run.
		if index > 0 && messages[index-1].Reply == nil {
			item.encoded = append(e.format.EncodeReply(model.Reply{}), ',')
		}
		item.encoded = append(AppendString(append(item.encoded, `{"role":"user","content":`...), OrPlaceholder(item.message.User, "(no message)")), '}')
	}
	item.digest = e.extendDigest(prefixDigest, item.encoded)
	return item
}

func (e *requestEncoder) extendDigest(digest string, data []byte) string {
	if !e.format.Traits().BindsReasoningToPrefix {
		return ""
	}
	return ComputeDigest([]byte(digest), data)
}

// ComputeDigest returns a short hexadecimal hash of the concatenation of parts.
func ComputeDigest(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// CallIDs assigns the ids of one reply's calls.
type CallIDs struct {
	earlier, assigned map[string]bool
	counter           int
}

func (e *requestEncoder) newCallIDs() *CallIDs {
	return &CallIDs{earlier: e.callIDs, assigned: map[string]bool{}, counter: len(e.callIDs)}
}

// Assign returns id, or a new one if id is empty or the conversation has used it.
func (c *CallIDs) Assign(id string) string {
	for id == "" || c.assigned[id] || c.earlier[id] {
		c.counter++
		id = fmt.Sprintf("call%05d", c.counter) // Mistral requires nine letters and digits
	}
	c.assigned[id] = true
	return id
}
