package trigger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/trigger"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
	day    = 24 * time.Hour
)

func TestSchedules(t *testing.T) {
	forEachBackend(t, map[string]func(*fixture){
		"FiresOnceAcrossHosts":          testFiresOnceAcrossHosts,
		"KeepsIntervalAcrossRestarts":   testKeepsIntervalAcrossRestarts,
		"RunsLatestTickAfterDowntime":   testRunsLatestTickAfterDowntime,
		"SkipsTickOlderThanOneHour":     testSkipsTickOlderThanOneHour,
		"DelaysTickBehindWaitingRun":    testDelaysTickBehindWaitingRun,
		"RetriesTransientFailures":      testRetriesTransientFailures,
		"RecordsRefusedRun":             testRecordsRefusedRun,
		"RecognizesRunOfCrashedHost":    testRecognizesRunOfCrashedHost,
		"HandlesBackwardClockSteps":     testHandlesBackwardClockSteps,
		"FollowsEnablement":             testFollowsEnablement,
		"ContinuesAfterRunsOfFormat6":   testContinuesAfterRunsOfFormat6,
		"SkipsTicksBeforeRestore":       testSkipsTicksBeforeRestore,
		"BoundsAndPrunesRecords":        testBoundsAndPrunesRecords,
		"RunsOrRecordsEachTickOnlyOnce": testRunsOrRecordsEachTickOnlyOnce,
	})
}

func testFiresOnceAcrossHosts(f *fixture) {
	f.enableSchedule(admin, "@every 6s")
	hosts := []*testHost{f.startHost(), f.startHost(), f.startHost()}
	for offset := second; offset <= 25*second; offset += second {
		var polls sync.WaitGroup
		for _, h := range hosts {
			polls.Go(func() { h.pollAt(offset) })
		}
		polls.Wait()
	}
	f.assertTicks("6s 12s 18s 24s")
	for _, h := range hosts {
		check.Equal(f.t, "log", h.log.String(), "")
	}
	run := check.Must(f.Runs.ListRuns(f.t.Context(), admin, runstore.Filter{Workflow: f.name})).Items[0]
	check.Equal(f.t, "output", string(check.Must(f.Runs.WaitForRun(f.t.Context(), admin, run.ID)).Output), `"n is 7"`)
}

func testKeepsIntervalAcrossRestarts(f *fixture) {
	f.enableSchedule(admin, "@every 6s")
	check.Equal(f.t, "next tick before any poll", f.getStatus(second).Next, f.epoch.Add(6*second))
	for offset := second; offset < 29*second; offset += 4500 * time.Millisecond {
		f.startHost().pollAt(offset)
	}
	f.assertTicks("6s 12s 18s 24s")
}

func testRunsLatestTickAfterDowntime(f *fixture) {
	f.enableSchedule(admin, "* * * * * *")
	f.startHost().pollAt(second)
	check.Equal(f.t, "delay", f.getStatus(30*day).Delayed.Reason, trigger.Missed)
	h := f.startHost()
	h.pollAt(30 * day)
	f.assertTicks("1s 720h0m0s", "2591998 missed 2s-719h59m59s")
	check.Equal(f.t, "observed count", h.skippedCount, 2591998)
	check.Contains(f.t, h.log.String(), "WARN", "count=2591998", "reason=missed")
}

func testSkipsTickOlderThanOneHour(f *fixture) {
	f.enableSchedule(admin, "@every 24h")
	f.startHost().pollAt(day+hour, 2*day+hour+second)
	f.assertTicks("24h0m0s", "1 missed 48h0m0s-48h0m0s")
}

func testDelaysTickBehindWaitingRun(f *fixture) {
	server, ctx := mcptest.Start(f.t, mcptest.Tool{Name: "save", Writes: true}), f.t.Context()
	f.enableSource(admin, `triggers: [{id: tick, type: cron, params: {schedule: "@every 1m"}}]
nodes: [{id: desk, type: mcp-tool, params: {url: "`+server.URL+`"}}, {id: call, type: mcp-call, tools: [desk], params: {tool: save}}]`)
	h := f.startHost()
	h.pollAt(minute)
	runID := check.Must(f.Runs.ListRuns(ctx, admin, runstore.Filter{Workflow: f.name})).Items[0].ID
	waiting := check.Must(f.Runs.WaitForRun(ctx, admin, runID))
	h.pollAt(2*minute, 2*minute+second, 3*minute, 4*minute)
	f.assertTicks("1m0s", "2 overlap 2m0s-3m0s")
	status := f.getStatus(4 * minute)
	check.Equal(f.t, "delayed tick", status.Delayed, trigger.DelayedTick{Time: f.epoch.Add(4 * minute), Reason: trigger.Overlap, Detail: "run " + runID + " had not ended"})
	check.Equal(f.t, "next tick", status.Next, f.epoch.Add(5*minute))

	check.Must(f.Approvals.Decide(ctx, admin, waiting.Approvals[0].ID, true, ""))
	proctest.WaitUntil(f.t, "the run to end", func() bool { return check.Must(f.Runs.GetReport(ctx, admin, runID)).Status.Final() })
	h.pollAt(4*minute + 30*second)
	f.assertTicks("1m0s 4m0s", "2 overlap 2m0s-3m0s")
	check.Must(f.Runs.WaitForRun(ctx, admin, check.Must(f.Runs.ListRuns(ctx, admin, runstore.Filter{Workflow: f.name})).Items[0].ID))
}

func testRetriesTransientFailures(f *fixture) {
	f.enableSchedule(admin, "@every 2h")
	h := f.startHost()
	h.startErr = apperror.Busy.Errorf("the queue is full")
	h.pollAt(2*hour, 2*hour+second)
	check.Equal(f.t, "delay", f.getStatus(2*hour+second).Delayed.Cause, trigger.Cause{Reason: trigger.Busy, Detail: "the queue is full"})
	check.Contains(f.t, h.log.String(), "delayed a schedule tick", "reason=busy")
	h.pollAt(3*hour+second, 4*hour)
	f.startHost().pollAt(4*hour + second)
	f.assertTicks("4h0m0s", "1 busy 2h0m0s-2h0m0s")

	h.startErr = errors.New("private cause")
	h.pollAt(6 * hour)
	check.NotContains(f.t, f.getStatus(6*hour).Delayed.Detail, "private cause")
	check.Contains(f.t, h.log.String(), "private cause")
	h.startErr = nil
	h.pollAt(6*hour + second)
	f.assertTicks("4h0m0s 6h0m0s", "1 busy 2h0m0s-2h0m0s")
}

func testRecordsRefusedRun(f *fixture) {
	ctx := f.t.Context()
	check.Must(f.Access.AddUser(ctx, admin, access.NewUser{Name: "ada", Role: "builder"}))
	f.enableSchedule(check.Must(f.Access.Actor(ctx, "ada", "")), "@every 1m")
	check.Must(f.DB.Exec(ctx, `UPDATE users SET role = 'viewer' WHERE name = 'ada'`))
	f.startHost().pollAt(minute, 2*minute)
	f.assertTicks("", "2 start_failed 1m0s-2m0s")
	check.Contains(f.t, f.getStatus(0).Skipped[0].Detail, "workflows.run")
	check.Equal(f.t, "kind for an anonymous reader", apperror.KindOf(check.ErrorOf(f.Triggers.ListSchedules(ctx, access.Actor{}, f.name))), apperror.Unauthenticated)
}

// crashAt polls with a host that stops after it stores a run, before it advances the cursor.
func (f *fixture) crashAt(offset time.Duration) {
	h := f.startHost()
	h.afterStart = runtime.Goexit
	var poll sync.WaitGroup
	poll.Go(func() { h.pollAt(offset) })
	poll.Wait()
}

func testRecognizesRunOfCrashedHost(f *fixture) {
	f.enableSchedule(admin, "@every 1m")
	f.crashAt(2 * minute)
	f.startHost().pollAt(2*minute+second, 4*minute)
	f.assertTicks("2m0s 4m0s", "1 missed 3m0s-3m0s", "1 missed 1m0s-1m0s")
}

func testHandlesBackwardClockSteps(f *fixture) {
	f.enableSchedule(admin, "@every 10m")
	h := f.startHost()
	h.pollAt(10*minute, 20*minute, 9*minute, 10*minute, 20*minute, 30*minute)
	f.assertTicks("10m0s 20m0s 30m0s")
	// A clock that was a year ahead must not stop the schedule for a year.
	h.pollAt(365*day, 29*minute, 30*minute, 40*minute)
	check.Equal(f.t, "ticks with a run", fmt.Sprint(f.listRunTicks()), "[10m0s 20m0s 30m0s 40m0s 8760h0m0s]")
}

func testFollowsEnablement(f *fixture) {
	ctx, h := f.t.Context(), f.startHost()
	f.enableSchedule(admin, "@every 1h")
	h.pollAt(2 * hour)
	f.enableSchedule(admin, "@every 1h")
	h.pollAt(3 * hour)
	f.assertTicks("2h0m0s 3h0m0s", "1 missed 1h0m0s-1h0m0s")

	f.enableSchedule(admin, "@yearly")
	check.Equal(f.t, "day of the next tick of a new schedule", f.getStatus(3*hour).Next.YearDay(), 1)

	f.enableSource(admin, "triggers: [{id: tick, type: webhook}]\nnodes: [{id: a, type: set}]")
	h.pollAt(4 * hour)
	f.enableSchedule(admin, "@every 1h")
	f.assertTicks("2h0m0s 3h0m0s")

	h.pollAt(minute)
	check.NoError(f.t, f.Workflows.Disable(ctx, admin, f.name))
	h.pollAt(6 * hour)
	check.Equal(f.t, "run count", len(f.listRunTicks()), 2)
	check.Equal(f.t, "schedule count", len(check.Must(f.Triggers.ListSchedules(ctx, admin, f.name))), 0)
}

// Format 6 stored runs with the same keys but no cursor, and counted @every from the start of the process.
func testContinuesAfterRunsOfFormat6(f *fixture) {
	f.enableSchedule(admin, "@every 1m")
	binding := check.Must(f.Workflows.GetBinding(f.t.Context(), f.name, "tick"))
	check.Must(f.Engine.StartTriggeredRun(f.t.Context(), admin, binding, f.epoch.Add(10*minute+50*second).Format(time.RFC3339), []byte(`{"n":7}`)))
	f.startHost().pollAt(11*minute, 12*minute)
	f.assertTicks("10m50s 11m50s")
}

func testSkipsTicksBeforeRestore(f *fixture) {
	f.enableSchedule(admin, "@every 1m")
	setRestoreTime := func(restoredAt time.Time) {
		// On Postgres any update changes the row's identity, which would count as another restore.
		check.Must(f.DB.Exec(f.t.Context(), `UPDATE storage_identity SET restored_at = $1, identity = ''`, database.TimeValue(restoredAt)))
	}
	defer setRestoreTime(time.Time{})
	setRestoreTime(f.epoch.Add(3*minute + second))
	f.startHost().pollAt(3*minute + 2*second)
	f.assertTicks("", "3 restored 1m0s-3m0s")
	setRestoreTime(f.epoch.Add(5 * minute))
	f.startHost().pollAt(7 * minute)
	f.assertTicks("7m0s", "1 missed 6m0s-6m0s", "5 restored 1m0s-5m0s")
}

func testBoundsAndPrunesRecords(f *fixture) {
	f.enableSchedule(admin, "@every 24h")
	h := f.startHost()
	for i := 1; i <= trigger.MaxSkipRecords+5; i++ {
		h.startErr = apperror.Forbidden.Errorf("refusal %d", i)
		h.pollAt(time.Duration(i) * day)
	}
	countRecords := func() int {
		return len(check.Must(database.QueryAll(f.t.Context(), f.DB, database.Value[int], `SELECT id FROM skipped_ticks`)))
	}
	check.Equal(f.t, "record count", countRecords(), trigger.MaxSkipRecords)
	check.Equal(f.t, "newest record", f.getStatus(0).Skipped[0].Detail, fmt.Sprint("refusal ", trigger.MaxSkipRecords+5))
	check.NoError(f.t, trigger.PruneSkippedTicks(f.Triggers, f.t.Context(), f.epoch.Add((trigger.MaxSkipRecords+5)*day+hour)))
	check.Equal(f.t, "record count after pruning", countRecords(), 30)
}

// The oracle is arithmetic: each multiple of the interval has one run or lies in one record, and never both.
func testRunsOrRecordsEachTickOnlyOnce(f *fixture) {
	const interval = 6 * second
	f.enableSchedule(admin, "@every 6s")
	random, now := rand.New(rand.NewPCG(14, 4)), second
	hosts := []*testHost{f.startHost(), f.startHost()}
	for range 80 {
		now += time.Duration(random.Int64N(int64(interval)))
		index := random.IntN(len(hosts))
		hosts[index].startErr = nil
		switch random.IntN(10) {
		case 0:
			hosts[index] = f.startHost()
		case 1:
			now += time.Duration(random.Int64N(int64(2 * hour)))
		case 2:
			f.crashAt(now)
		case 3:
			hosts[index].startErr = apperror.Busy.Errorf("the queue is full")
		case 4:
			hosts[index].startErr = apperror.Forbidden.Errorf("the user is disabled")
		case 5:
			hosts[index].pollAt(max(second, now-minute))
		}
		hosts[index].pollAt(now)
	}
	now += interval
	f.startHost().pollAt(now)

	occurrences := map[time.Duration]int{}
	for _, tick := range f.listRunTicks() {
		occurrences[tick]++
	}
	for _, s := range f.getStatus(now).Skipped {
		check.Equal(f.t, "count of a record", s.Count, int64(s.Last.Sub(s.First)/interval)+1)
		for tick := s.First; !tick.After(s.Last); tick = tick.Add(interval) {
			occurrences[tick.Sub(f.epoch)]++
		}
	}
	check.Equal(f.t, "tick count", len(occurrences), int(now/interval))
	for tick := interval; tick <= now; tick += interval {
		if occurrences[tick] != 1 {
			f.t.Fatalf("tick %s has %d runs and records, expected 1", tick, occurrences[tick])
		}
	}
}
