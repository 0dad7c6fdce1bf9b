// Package telemetry provides a host's metrics, run logs and traces.
package telemetry

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/trigger"
	"github.com/mcpblock/mcpblock/node"
)

// Metrics holds the metrics of one process. Label values come from fixed sets, never from names supplied by a user, a
// server or a model.
type Metrics struct {
	// Handler serves them in the Prometheus format.
	http.Handler

	runsStarted, runs, calls, approvals, tokens, requests    *prometheus.CounterVec
	cachedTokens, reasoningTokens, retries, callRetries      *prometheus.CounterVec
	skippedTicks                                             *prometheus.CounterVec
	runDuration, callDuration, turnDuration, requestDuration *prometheus.HistogramVec
}

// NewMetrics returns metrics that are all zero. getLoad is [engine.Engine.GetLoad].
func NewMetrics(getLoad func() engine.Load) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "mcpblock", Name: name + "_total", Help: help}, labels)
		registry.MustRegister(c)
		return c
	}
	buckets := []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Namespace: "mcpblock", Name: name + "_duration_seconds", Help: help, Buckets: buckets}, labels)
		registry.MustRegister(h)
		return h
	}
	gauge := func(name, help string, value func() int) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: "mcpblock", Name: name, Help: help}, func() float64 { return float64(value()) }))
	}
	gauge("runs_working", "Runs that this process is executing.", func() int { return getLoad().Active })
	gauge("runs_held", "Runs that wait for user action and keep their sessions in this process.", func() int { return getLoad().Idle })
	gauge("runs_queued", "Runs that are stored and wait for capacity, on all hosts.", func() int { return getLoad().Queued })

	m := &Metrics{
		Handler:         promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		runsStarted:     counter("runs_started", "Runs started in this process."),
		runs:            counter("runs", "Runs finished in this process.", "status", "code"),
		calls:           counter("calls", "Tool calls that ended, refusals included.", "status", "code"),
		approvals:       counter("approvals", "Approvals that a run in this process waited for (pending) or acted on.", "status"),
		tokens:          counter("model_tokens", "Tokens that models reported.", "direction"),
		cachedTokens:    counter("model_cached_input_tokens", "Input tokens that were read from a prompt cache."),
		reasoningTokens: counter("model_reasoning_tokens", "Output tokens that were spent on reasoning."),
		retries:         counter("model_retries", "Model requests that failed transiently and were scheduled again."),
		callRetries:     counter("call_retries", "Tool calls of runs that provably did not run and were scheduled again."),
		skippedTicks:    counter("schedule_ticks_skipped", "Schedule ticks that this process recorded as skipped.", "reason"),
		requests:        counter("http_requests", "HTTP requests served.", "route", "status"),
		runDuration:     histogram("run", "Time from a run's start to its end, waits included.", "status"),
		callDuration:    histogram("call", "Duration of a tool call.", "effect"),
		turnDuration:    histogram("model_turn", "Duration of a model turn."),
		requestDuration: histogram("http_request", "Duration of an HTTP request.", "route"),
	}
	m.runsStarted.WithLabelValues()
	m.retries.WithLabelValues()
	m.callRetries.WithLabelValues()
	m.turnDuration.WithLabelValues()
	for _, reason := range trigger.Reasons {
		m.skippedTicks.WithLabelValues(string(reason))
	}
	return m
}

// Observe counts an event of the engine.
func (m *Metrics) Observe(e engine.Event) {
	switch {
	case e.Call != nil:
		m.calls.WithLabelValues(string(e.Call.Status), codeLabel(e.Call.Code)).Inc()
		if e.Call.Sent {
			m.callDuration.WithLabelValues(string(e.Call.Effect)).Observe(e.Call.Duration.Seconds())
		}
	case e.Approval != nil:
		m.approvals.WithLabelValues(string(e.Approval.Status)).Inc()
	case e.Retry != nil && e.Retry.Tool != "":
		m.callRetries.WithLabelValues().Inc()
	case e.Retry != nil:
		m.retries.WithLabelValues().Inc()
	case e.Step != nil:
		if e.Step.Kind == runstore.TurnStep {
			m.turnDuration.WithLabelValues().Observe(e.Step.Duration.Seconds())
			m.tokens.WithLabelValues("input").Add(float64(max(e.Step.Usage.InputTokens, 0)))
			m.tokens.WithLabelValues("output").Add(float64(max(e.Step.Usage.OutputTokens, 0)))
			m.cachedTokens.WithLabelValues().Add(float64(e.Step.Usage.CachedInputTokens))
			m.reasoningTokens.WithLabelValues().Add(float64(e.Step.Usage.ReasoningTokens))
		}
	case e.Status == "":
		m.runsStarted.WithLabelValues().Inc()
	case e.Status.Final():
		m.runs.WithLabelValues(string(e.Status), codeLabel(errorCode(e))).Inc()
		m.runDuration.WithLabelValues(string(e.Status)).Observe(time.Since(e.Run.Started).Seconds())
	}
}

// ObserveSkippedTicks counts skipped schedule ticks.
func (m *Metrics) ObserveSkippedTicks(ticks trigger.SkippedTicks) {
	m.skippedTicks.WithLabelValues(string(ticks.Reason)).Add(float64(ticks.Count))
}

// ObserveRequest counts an HTTP request. route is the pattern that it matched, if any.
func (m *Metrics) ObserveRequest(route string, status int, duration time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.requestDuration.WithLabelValues(route).Observe(duration.Seconds())
}

func errorCode(e engine.Event) node.Code {
	if e.Error == nil {
		return ""
	}
	return e.Error.Code
}

// codeLabel maps unknown codes to "other" to bound label cardinality, because plugins can define their own.
func codeLabel(code node.Code) string {
	switch code {
	case "", node.InvalidParams, node.ServerUnreachable, node.AuthFailed, node.ToolNotFound, node.ToolChanged, node.InvalidArguments,
		node.Forbidden, node.LimitReached, node.WriteRefused, node.ApprovalDenied, node.ApprovalExpired, node.Timeout, node.OutcomeUnknown,
		node.ResultTooLarge, node.ToolError, nodetype.ModelFailed, nodetype.TurnLimit, nodetype.ExpressionFailed, runstore.HostFailed:
		return string(code)
	}
	return "other"
}
