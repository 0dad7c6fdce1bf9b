package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/node"
)

// flushTimeout limits how long an unavailable collector can delay process exit.
const flushTimeout = 3 * time.Second

// StartTracing sends the engine's spans over OTLP/HTTP, if the standard variables
// name a collector. Call stop after closing the engine, to send the last of them.
func StartTracing(ctx context.Context) (stop func(), err error) {
	endpoint := getExporterEnv("ENDPOINT")
	if endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return func() {}, nil
	}
	// The exporter would fall back on a collector at localhost.
	if node.Origin(endpoint) == "" {
		return nil, apperror.Invalid.Errorf("OTEL_EXPORTER_OTLP_ENDPOINT must be an http or https URL, such as http://localhost:4318")
	}
	if getExporterEnv("PROTOCOL") == "grpc" {
		return nil, apperror.Invalid.Errorf("traces are not sent over gRPC; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use the collector's HTTP port")
	}
	logExportError := func(err error) { slog.Warn("traces could not be sent", "error", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(logExportError))
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("starting to send traces: %w", err)
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "mcpblock")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, apperror.Invalid.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	otel.SetTracerProvider(provider)
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			logExportError(err)
		}
	}, nil
}

// getExporterEnv returns an OTLP exporter environment variable, preferring the trace-specific one.
func getExporterEnv(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}
