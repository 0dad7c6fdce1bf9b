package node

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/schema"
)

// Tool is a tool as its server defines it. Schemas are the server's own bytes.
type Tool struct {
	Name         string          `json:"name"`
	Title        string          `json:"title,omitempty"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	// Annotations holds MCP's hints, such as readOnlyHint. They are unverified.
	Annotations json.RawMessage `json:"annotations,omitempty"`
}

// Declared returns the effect that the server claims for the tool, or Auto if it claims none.
func (t Tool) Declared() Effect {
	switch readOnly := gjson.GetBytes(t.Annotations, "readOnlyHint").Type; {
	case readOnly == gjson.True:
		return Read
	case readOnly == gjson.False, gjson.GetBytes(t.Annotations, "destructiveHint").Type == gjson.True:
		return Write
	default:
		return Auto
	}
}

// Destructive reports whether the tool may delete something, which MCP assumes
// unless the server says otherwise.
func (t Tool) Destructive() bool {
	return t.Declared() != Read && gjson.GetBytes(t.Annotations, "destructiveHint").Type != gjson.False
}

// Equal reports whether two definitions mean the same, whatever their key order and spacing.
func (t Tool) Equal(u Tool) bool {
	return t.Name == u.Name && t.Title == u.Title && t.Description == u.Description &&
		equalJSON(t.InputSchema, u.InputSchema) &&
		equalJSON(t.OutputSchema, u.OutputSchema) &&
		equalJSON(t.Annotations, u.Annotations)
}

func equalJSON(a, b []byte) bool {
	return bytes.Equal(a, b) || bytes.Equal(CanonicalizeJSON(a), CanonicalizeJSON(b))
}

// Listing is what a session offers once the block's selection is applied.
type Listing struct {
	// Tools have distinct names.
	Tools []Tool
	// Named is set if the builder selected these tools by name, and so trusts those that have no hint.
	Named bool
	// Unselected names the tools that the server has and the selection leaves out.
	Unselected []string
	// SetAside lists selected tools whose definitions are unusable.
	SetAside []Withheld
	Warnings []string
}

// Withheld is a tool that an agent is not given, and why.
type Withheld struct {
	Name   string `json:"name"`
	Code   Code   `json:"code,omitempty"`
	Reason string `json:"reason"`
	// Remedy is set only by a host.
	Remedy *schema.Remedy `json:"remedy,omitempty"`
}
