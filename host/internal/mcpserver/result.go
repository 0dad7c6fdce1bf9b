package mcpserver

import (
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/node"
)

// buildResponse returns the result that a client receives for a finished attempt: the model-facing result, plus the
// original structured content and non-text parts if they fit in maxResultBytes.
func (c *call) buildResponse(a host.Attempt) node.Result {
	if a.Code == node.LimitReached && !c.limitResetsAt.IsZero() {
		return c.toolset.appendNotice(a.Result, fmt.Sprintf("[the call limit resets at %s]", c.limitResetsAt.UTC().Format(time.RFC3339)))
	}
	if a.Code != "" || a.Whole == nil {
		return a.Result
	}
	result, limit := a.Result, c.toolset.maxResultBytes()
	if a.Warning != "" {
		// Clients validate a successful result against the output schema, and would replace the notice that the write
		// succeeded with an error of their own.
		result.IsError = true
		return result
	}
	if result.CutFrom == 0 && len(a.Whole.Structured) <= limit {
		result.Structured = a.Whole.Structured
		if slices.ContainsFunc(a.Whole.Content, isNonText) && contentSize(*a.Whole)-imageSize(result) <= limit {
			notices := result.Content[:len(result.Content)-len(a.Whole.Fit(limit).Content)]
			result.Content = slices.Concat(notices, a.Whole.Content)
		}
	} else if len(c.toolset.findTool(a.Tool).OutputSchema) > 0 {
		// If the tool has an output schema, clients discard a successful result without structured content, including
		// its text.
		cause := node.Errorf(node.ResultTooLarge, "the tool ran and succeeded, but its result exceeds maxResultKB, so only text content is returned")
		result.IsError, result.Content = true, slices.Concat(node.TextResult(cause.Error()).Content, result.Content)
		result = result.Fit(limit)
	}
	return result
}

func isNonText(p node.Part) bool { return p.Type != node.TextPart }

func contentSize(r node.Result) (n int) {
	for _, p := range r.Content {
		n += len(p.Text) + len(p.Data) + len(p.URI) + len(p.Name) + len(p.MIMEType) + len(p.Type)
	}
	return n
}

// imageSize returns the bytes of image data in a truncated result. Images have a separate size limit.
func imageSize(r node.Result) (n int) {
	for _, p := range r.Content {
		n += len(p.Data)
	}
	return n
}

// replayResult returns the stored result for a retry. It appends a replay notice, in case the client intended a second
// call.
func (t *frozenToolset) replayResult(a host.Attempt) node.Result {
	if a.Code == node.OutcomeUnknown || !a.Sent {
		return a.Result
	}
	return t.appendNotice(a.Result, fmt.Sprintf("[not sent again: this is the result of the identical call made at %s, whose response was not delivered]",
		a.Started.UTC().Format(time.RFC3339)))
}

// appendNotice appends notice to r, truncating r so that the text stays within maxResultBytes.
func (t *frozenToolset) appendNotice(r node.Result, notice string) node.Result {
	if maxTextBytes := t.maxResultBytes() - len(notice) - len("\n"); len(r.Text()) > maxTextBytes {
		r.Content = node.Result{Content: r.Content, CutFrom: r.CutFrom}.Fit(maxTextBytes).Content
	}
	r.Content = slices.Concat(r.Content, node.TextResult(notice).Content)
	return r
}

// callResult is the wire format of a tools/call result. The SDK's type would decode and re-encode every image.
type callResult struct {
	mcp.ResultBase
	ResultType string           `json:"resultType,omitempty"`
	Content    []map[string]any `json:"content"`
	Structured any              `json:"structuredContent,omitempty"`
	IsError    bool             `json:"isError,omitempty"`
}

// firstSessionlessVersion is the MCP version that removed sessions and added resultType.
const firstSessionlessVersion = "2026-07-28"

func newCallResult(r node.Result, version string) *callResult {
	out := &callResult{Content: make([]map[string]any, len(r.Content)), IsError: r.IsError}
	if version >= firstSessionlessVersion {
		out.ResultType = "complete"
	}
	if len(r.Structured) > 0 {
		out.Structured = r.Structured
	}
	for i, p := range r.Content {
		out.Content[i] = encodeContentPart(p)
	}
	return out
}

func encodeContentPart(p node.Part) map[string]any {
	withMIMEType := func(fields map[string]any) map[string]any {
		if p.MIMEType != "" {
			fields["mimeType"] = p.MIMEType
		}
		return fields
	}
	switch p.Type {
	case node.TextPart:
		return map[string]any{"type": p.Type, "text": p.Text}
	case node.ImagePart, node.AudioPart:
		return map[string]any{"type": p.Type, "data": p.Data, "mimeType": p.MIMEType}
	case node.LinkPart:
		link := withMIMEType(map[string]any{"type": p.Type, "uri": p.URI, "name": p.Name})
		if p.Text != "" {
			link["description"] = p.Text
		}
		return link
	case node.ResourcePart:
		if p.Data != "" {
			return map[string]any{"type": p.Type, "resource": withMIMEType(map[string]any{"uri": p.URI, "blob": p.Data})}
		}
		return map[string]any{"type": p.Type, "resource": withMIMEType(map[string]any{"uri": p.URI, "text": p.Text})}
	default: // one part of an unknown type makes a client reject the whole result
		return map[string]any{"type": node.TextPart, "text": node.Result{Content: []node.Part{p}}.Fit(maxPlaceholderBytes).Text()}
	}
}

const maxPlaceholderBytes = 256
