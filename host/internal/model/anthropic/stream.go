package anthropic

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/model/wire"
)

// accumulator merges the events of a stream into one message. The SDK's own
// replaces a tool input that is not JSON with {}, which would then be sent as a call.
type accumulator struct {
	message, usage wire.Object
	blocks         []*contentBlock
	blocksByIndex  map[int64]*contentBlock
	generating     bool
}

type contentBlock struct {
	fields wire.Object
	input  strings.Builder
}

func (b *contentBlock) Encode() string {
	if input := b.input.String(); gjson.Valid(input) {
		b.fields.Set("input", input)
	} else if input != "" {
		b.fields.Set("input", wire.QuoteJSON(input)) // the guard reports it to the model
	}
	return b.fields.Encode()
}

func (*format) NewAccumulator() wire.Accumulator {
	return &accumulator{blocksByIndex: map[int64]*contentBlock{}}
}

func (a *accumulator) Add(event gjson.Result) (text string, generating bool) {
	switch event.Get("type").Str {
	case "message_start":
		a.usage.Merge(event.Get("message.usage"))
	case "content_block_start":
		block, start := &contentBlock{}, event.Get("content_block")
		block.fields.Merge(start)
		a.blocks, a.blocksByIndex[event.Get("index").Int()] = append(a.blocks, block), block
		text, a.generating = start.Get("text").Str, start.Get("type").Str != "thinking" // thinking may be omitted from the stream
	case "content_block_delta":
		if block := a.blocksByIndex[event.Get("index").Int()]; block != nil {
			text = block.addDelta(event.Get("delta"))
		}
	case "message_delta":
		a.message.Merge(event.Get("delta"))
		a.usage.Merge(event.Get("usage")) // the counts are cumulative
	}
	return text, a.generating
}

func (b *contentBlock) addDelta(delta gjson.Result) (text string) {
	switch delta.Get("type").Str {
	case "text_delta":
		fragment := delta.Get("text")
		b.fields.Extend("text", fragment)
		return fragment.Str
	case "input_json_delta":
		b.input.WriteString(delta.Get("partial_json").Str)
	case "thinking_delta":
		b.fields.Extend("thinking", delta.Get("thinking"))
	case "signature_delta":
		b.fields.Extend("signature", delta.Get("signature"))
	}
	return ""
}

func (a *accumulator) Assemble() []byte {
	if a.message.Get("stop_reason").Str == "" {
		return nil
	}
	a.message.Set("content", wire.EncodeArray(a.blocks))
	a.message.Set("usage", a.usage.Encode())
	return []byte(a.message.Encode())
}
