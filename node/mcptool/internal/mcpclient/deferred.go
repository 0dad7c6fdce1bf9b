package mcpclient

import (
	"context"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// deferredResult implements [node.DeferredResult].
type deferredResult struct {
	response *transport.DeferredResponse
	// result is where the request's ReadResult stores the parsed response.
	result *node.Result
}

func (r deferredResult) Size() int { return r.response.Size() }

func (r deferredResult) Discard(context.Context) { r.response.Discard() }

func (r deferredResult) Load(context.Context) (node.Result, error) {
	out := r.response.Parse()
	result := *r.result
	*r.result = node.Result{} // the request may stay referenced by its connection
	if out.Err != nil {
		return node.Result{}, classifyCallError(out)
	}
	if failure := findRelayedTimeout(result); failure != nil {
		return node.Result{}, failure
	}
	return result, nil
}
