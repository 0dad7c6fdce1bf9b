package nodetype

import (
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// Tracer creates the spans of runs. It does nothing until the program installs a provider.
var Tracer = otel.Tracer("github.com/mcpblock/mcpblock")

// EndSpan ends span, with an error status if err fails the run.
func EndSpan(span trace.Span, err error) {
	if failure := FindRunFailure(err); failure != nil {
		span.SetStatus(codes.Error, string(failure.Code))
	}
	span.End()
}
