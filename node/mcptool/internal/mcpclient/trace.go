package mcpclient

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// buildTraceMeta returns the _meta member that propagates the traceparent of ctx, or nil if it has none.
func buildTraceMeta(ctx context.Context) mcp.Meta {
	if traceparent, ok := transport.TraceFromContext(ctx); ok {
		return mcp.Meta{"traceparent": traceparent}
	}
	return nil
}
