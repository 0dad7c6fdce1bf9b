package engine

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/node"
)

// Event is a state change of a run in this process; a replay emits none. An event with only Run set marks the start of
// the run.
type Event struct {
	// Run is a snapshot from when this process acquired the run.
	Run *runstore.Run

	Status runstore.Status
	Error  *node.Error // with Failed
	// Step is a freeze or a model's turn.
	Step *runstore.Step
	// Text is part of a turn that is being generated.
	Text *TextDelta
	// Retry is a model request that has failed and will be sent again.
	Retry *runstore.Retry
	// Call is an attempt that has ended.
	Call *host.Attempt
	// Approval is pending or has just been resolved.
	Approval *approval.Approval
}

// SetObserver registers observer for the events of every run in this process, except Text events. observer must not block.
func (e *Engine) SetObserver(observer func(Event)) { e.observer.Store(&observer) }

func (x *execution) emitEvent(event Event) {
	event.Run = &x.run
	if observer := x.engine.observer.Load(); observer != nil && event.Text == nil {
		(*observer)(event)
	}
	if x.options.OnEvent != nil {
		x.options.OnEvent(event)
	}
}

func parseTraceparent(ctx context.Context, traceparent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
}

func formatTraceparent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}
