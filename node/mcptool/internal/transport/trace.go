package transport

import (
	"context"

	"golang.org/x/net/http/httpguts"
)

type traceKey struct{}

// WithTrace returns a context whose requests propagate the W3C traceparent.
func WithTrace(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" || !httpguts.ValidHeaderFieldValue(traceparent) {
		return ctx
	}
	return context.WithValue(ctx, traceKey{}, traceparent)
}

// TraceFromContext returns the traceparent that [WithTrace] stored in ctx.
func TraceFromContext(ctx context.Context) (traceparent string, ok bool) {
	traceparent, ok = ctx.Value(traceKey{}).(string)
	return traceparent, ok
}
