package node

import (
	"encoding/json"
	"strings"
)

// PartType is the content type of a [Part]. A server may send a type that is not listed here.
type PartType string

// The types of part that MCP defines.
const (
	TextPart     PartType = "text"
	ImagePart    PartType = "image"
	AudioPart    PartType = "audio"
	LinkPart     PartType = "resource_link"
	ResourcePart PartType = "resource" // embedded: a URI with Text or Data
)

// Part is one piece of a result.
type Part struct {
	Type PartType `json:"type"`
	// Text is valid UTF-8. For a link it is the description.
	Text string `json:"text,omitempty"`
	// Data is base64, as the server sent it.
	Data     string `json:"data,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`
	URI      string `json:"uri,omitempty"`
	Name     string `json:"name,omitempty"`
}

// Result is a tool's response.
type Result struct {
	Content    []Part          `json:"content"`
	Structured json.RawMessage `json:"structuredContent,omitempty"`
	IsError    bool            `json:"isError,omitempty"`
	// CutFrom is the size of the text before [Result.Fit] truncated it; 0 if it was not truncated.
	CutFrom int `json:"cutFrom,omitempty"`
}

// TextResult returns a result of one text part.
func TextResult(text string) Result {
	return Result{Content: []Part{{Type: TextPart, Text: text}}}
}

// Text returns the text parts, with a line break between them.
func (r Result) Text() string {
	var texts []string
	for _, p := range r.Content {
		if p.Type == TextPart {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}
