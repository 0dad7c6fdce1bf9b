package wire

import (
	"encoding/json/jsontext"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/schema"
)

// AppendString appends text as a JSON string. Invalid UTF-8 is replaced.
func AppendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

// QuoteJSON returns text as a JSON string.
func QuoteJSON(text string) string { return string(AppendString(nil, text)) }

// AppendSeparator appends the comma that the next item of a list needs.
func AppendSeparator(out []byte) []byte {
	if len(out) == 0 || out[len(out)-1] == '[' {
		return out
	}
	return append(out, ',')
}

// NormalizeJSON returns valid JSON without whitespace and with minimal escapes, which storing it may have changed.
func NormalizeJSON(value []byte) []byte {
	normalized, _ := jsontext.AppendFormat(nil, value, jsontext.AllowInvalidUTF8(true))
	return normalized
}

// OrPlaceholder returns text, or placeholder if text is blank.
func OrPlaceholder(text, placeholder string) string {
	if strings.TrimSpace(text) == "" {
		return placeholder
	}
	return text
}

// SetString returns object with the string at path set to text, and everything else unchanged.
func SetString(object, path, text string) string {
	if current := gjson.Get(object, path); current.Type != gjson.String || current.Str != text {
		object, _ = sjson.SetRaw(object, path, QuoteJSON(text)) // paths are constants
	}
	return object
}

// GetStringOrJSON returns the content of a string, and any other value as its JSON. Arguments arrive as either.
func GetStringOrJSON(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// JoinText returns content if it is a string, and otherwise the text of its parts of type partType.
func JoinText(content gjson.Result, partType string) string {
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.ForEach {
		if part.Get("type").Str == partType {
			text.WriteString(part.Get("text").Str)
		}
	}
	return text.String()
}

// GetCount returns the non-negative integer at path, or 0.
func GetCount(usage gjson.Result, path string) int {
	return int(min(max(usage.Get(path).Int(), 0), 1<<31-1))
}

// SanitizeCall returns call as later requests may contain it. A provider rejects
// a transcript with a malformed name or arguments, though its own model wrote them.
func SanitizeCall(call model.Call) model.Call {
	arguments, err := schema.ParseArguments([]byte(call.Arguments))
	if call.Name, call.Arguments = SanitizeIdentifier(call.Name), string(arguments); err != nil {
		call.Arguments = "{}"
	}
	return call
}

// SanitizeIdentifier returns text as 1 to 64 letters, digits, hyphens and underscores.
func SanitizeIdentifier(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, OrPlaceholder(text, "unnamed"))
	return text[:min(len(text), 64)]
}
