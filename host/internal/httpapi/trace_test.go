//go:build unix

package httpapi_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/mcpblock/mcpblock/internal/testing/check"
)

// startCollector starts an OTLP/HTTP receiver. Its concatenated request bodies decode as one message.
func startCollector(t *testing.T) (variable string, received *syncBuffer) {
	received = &syncBuffer{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		check.Equal(t, "path", r.URL.Path, "/v1/traces")
		_, _ = received.Write(check.Must(io.ReadAll(r.Body)))
	}))
	t.Cleanup(server.Close)
	return "OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, received
}

func TestTracing_ExportsAndPropagatesSpans(t *testing.T) {
	t.Parallel()
	endpoint, received := startCollector(t)
	server := startMCPServer(t)
	// With this delay, only the flush on exit can send them.
	p := startServeProcess(t, newDebugUser(t, endpoint, "OTEL_BSP_SCHEDULE_DELAY=3600000")).createAdmin()
	p.applyWorkflow(`
name: traced
nodes:
  - id: agent
    type: agent
    params: {prompt: Go, model: {provider: script, turns: [{calls: [{tool: desk__search}]}, {say: Done}]}}
    tools: [desk]
  - {id: desk, type: mcp-tool, params: {url: %q}}`, server.URL)
	const caller = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	p.withHeader("Traceparent", caller).expectStatus(200, "POST workflows/traced/runs?wait=true", "", `"status":"succeeded"`)
	p.expectStatus(200, "GET /metrics", "", "mcpblock_model_turn_duration_seconds_count 2", `mcpblock_call_duration_seconds_count{effect="read"} 1`)
	p.terminate()
	p.RequireExitCode(0)

	var data tracepb.TracesData
	if err := proto.Unmarshal([]byte(received.String()), &data); err != nil || len(data.ResourceSpans) == 0 {
		t.Fatalf("no traces: %v\n%s", err, p.Stderr())
	}
	check.Contains(t, data.ResourceSpans[0].Resource.String(), `"mcpblock"`)
	spans := map[string]*tracepb.Span{}
	for _, span := range data.ResourceSpans[0].ScopeSpans[0].Spans {
		spans[hex.EncodeToString(span.SpanId)] = span
	}
	traceparent := server.Calls()[0].Header.Get("Traceparent")
	var ancestors []string
	for span := spans[strings.Split(traceparent+"--", "-")[2]]; span != nil; span = spans[hex.EncodeToString(span.ParentSpanId)] {
		check.Contains(t, traceparent, fmt.Sprintf("-%x-", span.TraceId))
		if ancestors = append(ancestors, strings.Fields(span.Name)[0]); fmt.Sprintf("00-%x-%x-01", span.TraceId, span.ParentSpanId) == caller {
			ancestors = append(ancestors, "caller")
		}
	}
	check.Equal(t, "ancestors of traceparent "+traceparent, strings.Join(ancestors, " < "), "call < turn < run < caller")
}
