package mcpclient

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// ListResources lists the server's resources, and then its templates.
func (c *Client) ListResources(ctx context.Context) ([]node.Resource, error) {
	if !c.hasResources {
		return nil, nil
	}
	var all []node.Resource
	for _, l := range []paginatedList[node.Resource]{
		{key: "resources", readItem: readResource, requestPage: func(ctx context.Context, cursor string) error {
			_, err := c.sdk.ListResources(ctx, &mcp.ListResourcesParams{Meta: buildTraceMeta(ctx), Cursor: cursor})
			return err
		}},
		{key: "resourceTemplates", readItem: readResource, requestPage: func(ctx context.Context, cursor string) error {
			_, err := c.sdk.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Meta: buildTraceMeta(ctx), Cursor: cursor})
			return err
		}},
	} {
		listed, out := l.fetchAll(ctx, c)
		if out.Err != nil && !isMethodNotFound(out) { // many servers have only one of the two
			return nil, transport.WrapWithStage("listing resources", out.Err)
		}
		all = append(all, listed...)
	}
	return slices.DeleteFunc(all, func(r node.Resource) bool { return r.URI == "" }), nil
}

func readResource(s *jsonscan.Scanner) (r node.Resource) {
	for key := range s.Members() {
		switch key {
		case "uri", "uriTemplate":
			r.URI, r.Template = s.ReadString(), key == "uriTemplate"
		case "name":
			r.Name = s.ReadString()
		case "description":
			r.Description = s.ReadString()
		case "mimeType":
			r.MIMEType = s.ReadString()
		}
	}
	return r
}

// ReadResource returns a resource's contents.
func (c *Client) ReadResource(ctx context.Context, uri string) (node.Result, error) {
	var result node.Result
	pending := &transport.PendingRequest{ReadResult: func(s *jsonscan.Scanner) transport.Outcome {
		return readContentResult(s, &result, "contents", func(s *jsonscan.Scanner) node.Part {
			p := node.Part{Type: node.ResourcePart, URI: uri}
			readPartFields(s, &p, false)
			return p
		})
	}}
	out := c.sendRequest(ctx, pending, func(ctx context.Context) error {
		_, err := c.sdk.ReadResource(ctx, &mcp.ReadResourceParams{Meta: buildTraceMeta(ctx), URI: uri})
		return err
	})
	if out.Err != nil {
		return node.Result{}, out.Err
	}
	return result, nil
}
