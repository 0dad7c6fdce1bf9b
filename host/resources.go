package host

import (
	"context"
	"slices"

	"github.com/mcpblock/mcpblock/node"
)

// Library returns a reader for the resources of block's server, which shares the session of its tools. Permissions are
// checked, the timeout applies and secrets are masked, but reads are not counted, truncated or recorded. To expose it
// to a model, wrap it in a tool of a [Block.Inline].
func (t *Toolset) Library(block string) (node.Library, bool) {
	i := slices.IndexFunc(t.connections, func(conn *blockConnection) bool { return conn.frozen.ID == block })
	if i < 0 {
		return nil, false
	}
	return resourceReader{t.connections[i]}, true
}

type resourceReader struct{ *blockConnection }

func (reader resourceReader) Resources(ctx context.Context) (resources []node.Resource, err error) {
	err = reader.readWithRetry(ctx, func(ctx context.Context, source node.Library) (err error) {
		resources, err = source.Resources(ctx)
		return err
	})
	for i, r := range resources {
		resources[i] = reader.toolset.mask.Load().Resource(r)
	}
	return resources, err
}

func (reader resourceReader) ReadResource(ctx context.Context, uri string) (result node.Result, err error) {
	err = reader.readWithRetry(ctx, func(ctx context.Context, source node.Library) (err error) {
		result, err = source.ReadResource(ctx, uri)
		return err
	})
	return reader.toolset.mask.Load().Result(result), err
}

// readWithRetry calls read on an open session, and retries once if the session was lost or its credential was renewed.
func (reader resourceReader) readWithRetry(ctx context.Context, read func(context.Context, node.Library) error) error {
	grant, err := reader.revalidateGrant(ctx)
	if err != nil {
		return err
	}
	failure := reader.readOnce(ctx, grant, read)
	if failure != nil && failure.Code == node.AuthFailed && grant.Renew != nil {
		if err := reader.renewCredential(ctx, &grant, failure); err != nil {
			return err
		}
		failure = reader.readOnce(ctx, grant, read)
	} else if failure != nil && failure.SessionLost {
		failure = reader.readOnce(ctx, grant, read)
	}
	if failure != nil {
		return failure
	}
	return nil
}

func (reader resourceReader) readOnce(ctx context.Context, grant Grant, read func(context.Context, node.Library) error) *node.Error {
	s, failure := reader.connect(ctx, grant, false)
	if failure != nil {
		return failure
	}
	return reader.doRequest(ctx, s, func(ctx context.Context) error {
		if source, ok := s.Session.(node.Library); ok {
			return read(ctx, source)
		}
		return node.Errorf(node.ToolError, "the block does not support resources")
	})
}
