// Package textformat formats the values in diagnostics and validation errors.
package textformat

import (
	"encoding/json"
	"strings"
)

// Truncate shortens untrusted text to bound the length of a message.
func Truncate(text string) string {
	const limit = 200
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// MarshalJSON encodes value as JSON, without HTML escaping.
func MarshalJSON(value any) string {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // every caller passes plain data
	return strings.TrimSuffix(text.String(), "\n")
}

// MapToStrings returns the result of format for each of items.
func MapToStrings[T any](items []T, format func(T) string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = format(item)
	}
	return words
}

// JoinWithOr joins words as "a, b or c".
func JoinWithOr(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
