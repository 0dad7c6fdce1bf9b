package telemetry_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/telemetry"
	"github.com/mcpblock/mcpblock/node"
)

func TestEvents_AreCountedAndLoggedWithoutPayloads(t *testing.T) {
	t.Parallel()
	var logOutput strings.Builder
	log := slog.New(slog.NewTextHandler(&logOutput, &slog.HandlerOptions{Level: slog.LevelDebug}))
	metrics := telemetry.NewMetrics(func() engine.Load { return engine.Load{Active: 3, Idle: 4, Queued: 5} })
	arguments := json.RawMessage(`{"q":"private"}`)
	for _, e := range []engine.Event{
		{},
		{Step: &runstore.Step{Kind: runstore.FreezeStep, Text: "private"}},
		{Step: &runstore.Step{Kind: runstore.TurnStep, Text: "private", Usage: model.Usage{InputTokens: 7, OutputTokens: -1, CachedInputTokens: 5, ReasoningTokens: 2}}},
		{Retry: &runstore.Retry{Cause: "private"}},
		{Approval: &approval.Approval{Status: approval.Pending, Arguments: arguments}},
		{Status: runstore.Waiting},
		{Call: &host.Attempt{Status: host.Refused, Code: node.LimitReached, Effect: node.Read}},
		{Call: &host.Attempt{Status: host.Failed, Code: "made_up", Sent: true, Effect: node.Read, Arguments: arguments, Result: node.TextResult("private")}},
		{Status: runstore.Failed, Error: node.Errorf(nodetype.TurnLimit, "private")},
	} {
		e.Run = &runstore.Run{ID: "r1", Workflow: "triage", Started: time.Now()}
		metrics.Observe(e)
		telemetry.LogEvent(log, e)
	}
	recorder := httptest.NewRecorder()
	metrics.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))

	var got []string
	for line := range strings.Lines(recorder.Body.String()) {
		if sample, hasPrefix := strings.CutPrefix(line, "mcpblock_"); hasPrefix && !strings.Contains(line, "_bucket") && !strings.Contains(line, "_sum") {
			got = append(got, sample)
		}
	}
	const expected = `approvals_total{status="pending"} 1
call_duration_seconds_count{effect="read"} 1
call_retries_total 0
calls_total{code="limit_reached",status="refused"} 1
calls_total{code="other",status="failed"} 1
model_cached_input_tokens_total 5
model_reasoning_tokens_total 2
model_retries_total 1
model_tokens_total{direction="input"} 7
model_tokens_total{direction="output"} 0
model_turn_duration_seconds_count 1
run_duration_seconds_count{status="failed"} 1
runs_held 4
runs_queued 5
runs_started_total 1
runs_total{code="turn_limit",status="failed"} 1
runs_working 3
schedule_ticks_skipped_total{reason="busy"} 0
schedule_ticks_skipped_total{reason="missed"} 0
schedule_ticks_skipped_total{reason="overlap"} 0
schedule_ticks_skipped_total{reason="restored"} 0
schedule_ticks_skipped_total{reason="start_failed"} 0
`
	if got := strings.Join(got, ""); got != expected {
		t.Errorf("got\n%sexpected\n%s", got, expected)
	}
	if text := logOutput.String(); strings.Contains(text, "private") || !strings.Contains(text, `level=WARN msg="run failed" run=r1 workflow=triage code=turn_limit`) {
		t.Errorf("the log:\n%s", text)
	}
}

func TestStartTracing_RejectsUnsupportedConfiguration(t *testing.T) {
	for _, c := range []struct{ endpoint, protocol, disabled, expected string }{
		{"", "grpc", "", ""},
		{"collector.invalid:4318", "", "true", ""},
		{"collector.invalid:4318", "", "", "must be an http or https URL"},
		{"http://collector.invalid:4317", "grpc", "", "http/protobuf"},
	} {
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.endpoint)
		t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", c.protocol)
		t.Setenv("OTEL_SDK_DISABLED", c.disabled)
		if _, err := telemetry.StartTracing(t.Context()); (err == nil) != (c.expected == "") || !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
