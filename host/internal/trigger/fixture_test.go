package trigger_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/app/apptest"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/trigger"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
)

var admin = access.Local()

// fixture is one workflow with the cron trigger "tick". Its times are offsets from epoch.
type fixture struct {
	*app.App
	t    *testing.T
	name string
	// epoch is the time of the first enablement, truncated to seconds.
	epoch time.Time
}

// forEachBackend runs the tests on one app for each database. Its engine is serving, but only the tests poll schedules.
func forEachBackend(t *testing.T, tests map[string]func(*fixture)) {
	t.Parallel()
	for _, backend := range []string{"sqlite", "postgres"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			config := app.Config{VaultKey: "test-vault-key-01"}
			if backend == "postgres" {
				config.DatabaseURL = pgtest.Start(t)
			}
			a := apptest.Open(t, config)
			t.Cleanup(check.Must(a.Engine.Serve(t.Context())))
			for name, test := range tests {
				t.Run(name, func(t *testing.T) {
					defer func() { check.NoError(t, a.Workflows.Disable(t.Context(), admin, name)) }()
					test(&fixture{App: a, t: t, name: name})
				})
			}
		})
	}
}

// enableSchedule stores and enables a version whose trigger has schedule and allows overlap.
func (f *fixture) enableSchedule(a access.Actor, schedule string) {
	f.enableSource(a, fmt.Sprintf(`triggers: [{id: tick, type: cron, params: {schedule: %q, overlap: allow, input: {n: 7}}}]
nodes: [{id: echo, type: set, params: {values: "n is {{ input.n }}"}}]`, schedule))
}

func (f *fixture) enableSource(a access.Actor, source string) {
	check.Must(f.Workflows.Apply(f.t.Context(), admin, repository.Draft{Source: "name: " + f.name + "\n" + source}))
	since := check.Must(f.Workflows.Enable(f.t.Context(), a, f.name, 0, "")).Since
	if f.epoch.IsZero() {
		f.epoch = since.Truncate(time.Second)
	}
}

// testHost is a process that polls schedules.
type testHost struct {
	fixture *fixture
	poll    func(context.Context, time.Time) error
	log     strings.Builder
	// skippedCount is the sum of the counts that OnSkip received.
	skippedCount int64
	// startErr, if set, is returned instead of starting a run.
	startErr error
	// afterStart, if set, is called after a run is stored.
	afterStart func()
}

func (f *fixture) startHost() *testHost {
	h, service := &testHost{fixture: f}, *f.Triggers
	service.Engine, service.Log = h, slog.New(slog.NewTextHandler(&h.log, nil))
	service.OnSkip = func(ticks trigger.SkippedTicks) { h.skippedCount += ticks.Count }
	h.poll = trigger.NewPoller(&service)
	return h
}

func (h *testHost) StartTriggeredRun(ctx context.Context, a access.Actor, b repository.Binding, key string, input json.RawMessage) (engine.RunHandle, error) {
	if h.startErr != nil {
		return engine.RunHandle{}, h.startErr
	}
	run, err := h.fixture.Engine.StartTriggeredRun(ctx, a, b, key, input)
	if h.afterStart != nil {
		h.afterStart()
	}
	return run, err
}

func (h *testHost) pollAt(offsets ...time.Duration) {
	for _, offset := range offsets {
		if err := h.poll(h.fixture.t.Context(), h.fixture.epoch.Add(offset)); err != nil {
			h.fixture.t.Error(err)
		}
	}
}

func (f *fixture) listRunTicks() (offsets []time.Duration) {
	for _, key := range check.Must(database.QueryAll(f.t.Context(), f.DB, database.Value[string], `SELECT idempotency_key FROM runs WHERE workflow = $1 ORDER BY 1`, f.name)) {
		offsets = append(offsets, check.Must(time.Parse("tick "+time.RFC3339, key)).Sub(f.epoch))
	}
	return offsets
}

func (f *fixture) getStatus(offset time.Duration) trigger.ScheduleStatus {
	return check.Must(trigger.ListSchedulesAt(f.Triggers, f.t.Context(), admin, f.name, f.epoch.Add(offset)))[0]
}

// assertTicks checks the ticks that have a run, and the skipped ticks as "COUNT REASON FIRST-LAST", newest first.
func (f *fixture) assertTicks(expectedRuns string, expectedSkipped ...string) {
	f.t.Helper()
	check.Equal(f.t, "ticks with a run", fmt.Sprint(f.listRunTicks()), "["+expectedRuns+"]")
	var skipped []string
	for _, s := range f.getStatus(0).Skipped {
		skipped = append(skipped, fmt.Sprintf("%d %s %s-%s", s.Count, s.Reason, s.First.Sub(f.epoch), s.Last.Sub(f.epoch)))
	}
	check.Equal(f.t, "skipped ticks", strings.Join(skipped, "; "), strings.Join(expectedSkipped, "; "))
}
