package mcptool

import (
	"context"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

var _ node.DeferringCaller = (*session)(nil)

func (s *session) CallOrDefer(ctx context.Context, call node.Call) (node.Result, node.DeferredResult, error) {
	var deferred node.DeferredResult
	result, err := runWithTimeout(transport.WithTrace(ctx, call.Trace), s, func(ctx context.Context) (result node.Result, err error) {
		if result, deferred, err = s.client.CallToolOrDefer(ctx, call); err != nil || deferred != nil {
			return result, err
		}
		return s.truncateResult(result, call.FitTo), nil
	})
	if deferred != nil {
		deferred = deferredResult{deferred, s, call.FitTo}
	}
	return result, deferred, err
}

// deferredResult truncates its result and sanitizes its error as [session.Call] does.
type deferredResult struct {
	node.DeferredResult
	session  *session
	maxBytes int
}

func (r deferredResult) Load(ctx context.Context) (node.Result, error) {
	result, err := r.DeferredResult.Load(ctx)
	if err != nil {
		return node.Result{}, r.session.toNodeError(err)
	}
	return r.session.truncateResult(result, r.maxBytes), nil
}

// truncateResult masks result and truncates it to maxBytes, unless that is 0.
func (s *session) truncateResult(result node.Result, maxBytes int) node.Result {
	if maxBytes <= 0 {
		return result
	}
	return s.currentMask().Result(result).Fit(maxBytes)
}
