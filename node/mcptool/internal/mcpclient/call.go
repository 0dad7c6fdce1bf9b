package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// CallTool sends one call, at most once.
func (c *Client) CallTool(ctx context.Context, call node.Call) (node.Result, error) {
	result, _, err := c.sendCall(ctx, call, false)
	return result, err
}

// CallToolOrDefer is CallTool, except that it defers a large result.
func (c *Client) CallToolOrDefer(ctx context.Context, call node.Call) (node.Result, node.DeferredResult, error) {
	return c.sendCall(ctx, call, true)
}

func (c *Client) sendCall(ctx context.Context, call node.Call, canDefer bool) (node.Result, node.DeferredResult, error) {
	arguments := bytes.TrimSpace(call.Arguments)
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	// The arguments are spliced into the request body, so they must be exactly one JSON object.
	if arguments[0] != '{' || !gjson.ValidBytes(arguments) {
		return node.Result{}, nil, &node.Error{Code: node.InvalidArguments, Unsent: true, Message: "the arguments must be a JSON object"}
	}
	params := &mcp.CallToolParams{Meta: buildTraceMeta(ctx), Name: call.Tool}
	if c.headerParams.hasHeaderParams(call.Tool) {
		params.Arguments = json.RawMessage(arguments)
	}

	var result node.Result
	pending := &transport.PendingRequest{AtMostOnce: true, Arguments: arguments, SendBy: call.SendBy, CanDefer: canDefer, ReadResult: func(s *jsonscan.Scanner) transport.Outcome {
		return readContentResult(s, &result, "content", readPart)
	}}
	out := c.sendRequest(ctx, pending, func(ctx context.Context) error {
		_, err := c.sdk.CallTool(ctx, params)
		return err
	})
	if out.Err != nil {
		return node.Result{}, nil, classifyCallError(out)
	} else if out.Deferred != nil {
		return node.Result{}, deferredResult{out.Deferred, &result}, nil
	}
	if failure := findRelayedTimeout(result); failure != nil {
		return node.Result{}, nil, failure
	}
	return result, nil, nil
}

// readContentResult parses a tools/call or resources/read result into r. partsKey names the array of parts.
func readContentResult(s *jsonscan.Scanner, r *node.Result, partsKey string, part func(*jsonscan.Scanner) node.Part) transport.Outcome {
	r.Content = []node.Part{}
	var kind string
	var hasTask bool
	for key := range s.Members() {
		switch key {
		case partsKey:
			if s.Peek() == '[' {
				for range s.Items {
					if len(r.Content) <= maxParts {
						r.Content = append(r.Content, part(s))
					}
				}
			} else if s.Peek() != 'n' {
				r.Content = append(r.Content, part(s))
			}
		case "structuredContent", "toolResult": // toolResult predates content
			r.Structured = s.ReadRaw()
		case "isError":
			r.IsError = s.ReadString() == "true"
		case "resultType":
			kind = s.ReadString()
		case "task":
			hasTask = s.Peek() == '{'
		}
	}
	switch {
	case len(r.Content) > maxParts:
		return transport.Outcome{Err: node.Errorf(node.ResultTooLarge, "the result has more than the limit of %d parts", maxParts)}
	case kind == "input_required":
		return transport.Outcome{Err: node.Errorf(node.ToolError, "the server requires more input to complete the call (input_required): %s", transport.MissingCapabilityHint)}
	case kind == "task", hasTask && len(r.Content) == 0 && r.Structured == nil:
		return transport.Outcome{Err: node.Errorf(node.ToolError, "the server started a background task instead of returning a result; it may still be running, and mcpblock does not support tasks")}
	case kind != "" && kind != "complete":
		return transport.Outcome{Err: node.Errorf(node.ToolError, "the server's result has the unsupported resultType %q", kind)}
	}
	return transport.Outcome{}
}

// readPart parses a content part leniently: the tool has already run, so a malformed part must not fail the call.
func readPart(s *jsonscan.Scanner) (p node.Part) {
	if s.Peek() != '{' {
		return node.Part{Type: node.TextPart, Text: s.ReadString()}
	}
	readPartFields(s, &p, true)
	if p.Type == "" && p.Text != "" {
		p.Type = node.TextPart
	} else if p.Type == "" {
		p.Type = "unknown"
	}
	return p
}

func readPartFields(s *jsonscan.Scanner, p *node.Part, isTopLevel bool) {
	for key := range s.Members() {
		switch key {
		case "type":
			if isTopLevel {
				p.Type = node.PartType(s.ReadString())
			}
		case "text":
			p.Text = s.ReadString()
		case "description":
			if p.Text == "" {
				p.Text = s.ReadString()
			}
		case "data", "blob":
			p.Data = s.ReadString()
		case "mimeType":
			p.MIMEType = s.ReadString()
		case "uri":
			p.URI = s.ReadString()
		case "name":
			p.Name = s.ReadString()
		case "resource":
			if isTopLevel {
				readPartFields(s, p, false)
			}
		}
	}
}
