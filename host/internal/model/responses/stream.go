package responses

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/model/wire"
)

// accumulator needs no deltas: the stream repeats each finished item, and ends with the whole response.
type accumulator struct {
	items      []string
	response   *wire.Object
	generating bool
}

// NewAccumulator implements [wire.Format].
func (*Format) NewAccumulator() wire.Accumulator { return &accumulator{} }

func (a *accumulator) Add(event gjson.Result) (text string, generating bool) {
	eventType := event.Get("type").Str
	switch eventType {
	case "response.output_text.delta":
		text, a.generating = event.Get("delta").Str, true
	case "response.function_call_arguments.delta":
		a.generating = true
	case "response.output_item.added":
		a.generating = event.Get("item.type").Str != "reasoning" // reasoning may be silent for minutes
	case "response.output_item.done":
		if item := event.Get("item"); item.IsObject() {
			a.items, a.generating = append(a.items, item.Raw), false
		}
	case "response.completed", "response.incomplete", "response.failed":
		a.response, a.generating = &wire.Object{}, true
		a.response.Set("status", wire.QuoteJSON(strings.TrimPrefix(eventType, "response.")))
		for _, key := range []string{"output", "usage", "incomplete_details"} {
			if value := event.Get("response." + key); value.Exists() {
				a.response.Set(key, value.Raw)
			}
		}
	}
	return text, a.generating
}

func (a *accumulator) Assemble() []byte {
	if a.response == nil {
		return nil
	}
	// Encrypted reasoning is final in output_item.done, and some servers end with an empty output.
	if len(a.items) >= int(a.response.Get("output").Get("#").Int()) {
		a.response.Set("output", "["+strings.Join(a.items, ",")+"]")
	}
	return []byte(a.response.Encode())
}
