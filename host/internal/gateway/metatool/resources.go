package metatool

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpblock/mcpblock/node"
)

// maxURILength bounds the work of matching a URI against a server's templates.
const maxURILength = 4096

func (d *discovery) resourceReader() node.Library {
	reader, _ := d.toolset.Library(d.toolset.Frozen().Blocks[0].ID)
	return reader
}

// listResources fetches the server's current resources. They change often, so they are not frozen.
func (d *discovery) listResources(ctx context.Context) ([]node.Resource, error) {
	resources, err := d.resourceReader().Resources(ctx)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.resources = resources
	return resources, nil
}

// readResource returns a resource that the server has listed.
func (d *discovery) readResource(ctx context.Context, uri string) (node.Result, error) {
	d.mu.Lock()
	known := d.resources
	d.mu.Unlock()
	if !isListed(known, uri) {
		if latest, err := d.listResources(ctx); err != nil {
			return node.Result{}, err
		} else if !isListed(latest, uri) {
			return node.Result{}, &node.Error{Code: node.Forbidden, Unsent: true,
				Message: "the server lists no such resource, and no template that matches uri; " + discoverTool + " shows those that can be read"}
		}
	}
	return d.resourceReader().ReadResource(ctx, uri)
}

func isListed(resources []node.Resource, uri string) bool {
	noTraversal := !hasPathTraversal(uri)
	return slices.ContainsFunc(resources, func(r node.Resource) bool {
		if !r.Template {
			return r.URI == uri
		}
		template, err := uritemplate.New(r.URI)
		return err == nil && noTraversal && len(r.URI) <= maxURILength && template.Match(uri) != nil
	})
}

// hasPathTraversal reports whether uri could escape its template's directory after any number of percent-decoding
// passes.
func hasPathTraversal(uri string) bool {
	for {
		decoded, err := url.PathUnescape(uri)
		if err != nil && strings.Contains(strings.ToLower(uri), "%2e") {
			return true // a lenient decoder would continue past this error
		} else if err != nil || decoded == uri {
			break
		}
		uri = decoded
	}
	segments := strings.FieldsFunc(uri, func(r rune) bool { return strings.ContainsRune(`/\?#&=;:,% `, r) })
	return slices.Contains(segments, "..") || strings.ContainsFunc(uri, unicode.IsControl)
}
