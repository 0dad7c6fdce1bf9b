//go:build bench && linux

package bench_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "modernc.org/sqlite" // to fill a database faster than runs could

	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
)

func reportMetric(label string, value float64, unit string) {
	fmt.Printf("%-64s %9.4g %s\n", label, value, unit)
}

// TestWideRuns_ReportsLatency times workloads other than the peer comparison's.
func TestWideRuns_ReportsLatency(t *testing.T) {
	target := startTarget(t)
	var ids, blocks strings.Builder
	for i := range 49 {
		fmt.Fprint(&ids, ", b", i)
		fmt.Fprintf(&blocks, "  - {id: b%d, type: mcp-tool, params: {url: %q, include: selected, tools: [lookup_1]}}\n", i, target+"/mcp")
	}
	manyBlocksWorkflow := strings.Replace(buildWorkflow("blocks", target, "include: selected, tools: [search]"), "tools: [tools", "tools: [tools"+ids.String(), 1) + blocks.String()
	for _, database := range []string{"SQLite", "Postgres"} {
		u := clitest.New(t)
		if database == "Postgres" {
			u.Env = []string{"MCPBLOCK_DATABASE_URL=" + pgtest.Start(t)}
		}
		for _, source := range []string{
			manyBlocksWorkflow,
			buildWorkflow("writes", target, "effect: write"),
			strings.Replace(buildWorkflow("long", target, "maxCallsPerTool: 200"), "prompt:", "maxTurns: 201, prompt:", 1),
		} {
			u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", source))
		}
		serve := startBenchHost(t, u, target)
		run := func(name string, calls int) func() {
			body := fmt.Sprintf(`{"env":"development","input":{"prompt":"calls=%d"}}`, calls)
			return func() {
				serve.assertResponse(http.MethodPost, "/api/v1/workflows/"+name+"/runs?wait=true", body, fmt.Sprintf("done after %d calls", calls))
			}
		}
		reportMetric(database+": a run of 10 reads", measureMedianMs(30, serve.runWorkflow), "ms")
		reportMetric(database+": the same, 32 at once", measureThroughput(256, serve.runWorkflow), "runs/s")
		reportMetric(database+": a run of 10 writes", measureMedianMs(30, run("writes", 10)), "ms")
		reportMetric(database+": a run of 200 reads", measureMedianMs(4, run("long", 200)), "ms")
		reportMetric(database+": a run with 50 blocks", measureMedianMs(10, run("blocks", 10)), "ms")
		serve.Kill()
		reportMetric(database+": mcpblock run", measureMedianMs(10, func() { u.Run(0, "run", "bench.yaml", "--input", `{"prompt":"calls=10"}`) }), "ms")
	}
	g := newEmbeddedHost(t, target)
	reportMetric("Attach 10,000 tools", measureMedianMs(4, func() { g.attach(10000).Close() }), "ms")
	reportMetric("A 10 MB result", measureMedianMs(10, g.newCallFunc(g.attach(40), 10<<20)), "ms")
}

// TestWideData_ReportsQueryLatency times reading from 100,000 runs and a million calls.
func TestWideData_ReportsQueryLatency(t *testing.T) {
	u, target := clitest.New(t), startTarget(t)
	serve := startBenchHost(t, u, target)
	serve.runWorkflow()
	run := u.Run(0, "runs", "list", "--json").Get("items.0.id").Str
	db, err := sql.Open("sqlite", filepath.Join(u.Home, "mcpblock.db")+"?_pragma=busy_timeout(30000)&_pragma=cache_size(-500000)")
	if err == nil {
		_, err = db.Exec(`
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100000)
			INSERT INTO runs (id, workflow, version, definition, environment, user_name, token, trigger_id, idempotency_key, conversation, status, owner, started_at, ended_at)
			SELECT printf('0%019d', i), 'w' || (i % 20), 1, definition, environment, user_name, '', '', '', '', iif(i % 997 = 0, 'failed', status), '', started_at, ended_at
			FROM n, (SELECT * FROM runs LIMIT 1);
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000000)
			INSERT INTO calls (run, node, turn, position, revision, server, tool, status, started_at, duration, entry, result)
			SELECT printf('0%019d', i / 10), node, i % 10, 0, 1, 's' || (i % 3), 't' || (i % 200), iif(i % 997 = 0, 'failed', status), started_at - (1000000 - i) * 80000, duration, entry, result
			FROM n, (SELECT * FROM calls LIMIT 1)`)
	}
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"/runs", "/runs?status=failed", "/runs?workflow=w3&status=cancelled", "/runs?workflow=w3&status=failed", "/runs?needsAttention=true", "/runs/" + run + "/timeline",
		"/history", "/history?server=s1", "/history?tool=t7&status=failed", "/history?server=s1&status=unknown", "/history?server=s1&tool=absent",
		"/history?server=absent&status=succeeded", "/history/activity?server=s1", "/approvals", "/workflows", "/servers",
	} {
		reportMetric("GET "+path, measureMedianMs(6, func() { serve.assertResponse(http.MethodGet, "/api/v1"+path, "", "") }), "ms")
	}
	reportMetric("A run of 10 reads", measureMedianMs(30, serve.runWorkflow), "ms")
	params := u.WriteFile("p.json", fmt.Sprintf(`{"url": "%s/mcp"}`, target))
	for _, args := range [][]string{
		{"--version"}, {"validate", "bench.yaml"}, {"tools", params}, {"call", params, "search", `{"query":"q"}`},
		{"runs", "list"}, {"runs", "show", run}, {"history"}, {"approval", "list"}, {"server", "list"}, {"runs", "prune"},
	} {
		reportMetric("mcpblock "+strings.Join(args, " "), measureMedianMs(6, func() { u.Run(0, args...) }), "ms")
	}
	start := time.Now()
	if err := u.Command("history", "export").Run(); err != nil {
		t.Fatal(err)
	}
	reportMetric("mcpblock history export", time.Since(start).Seconds(), "s")
}

// TestWideWaiting_ReportsResourceUsage measures 2,000 runs that wait for approval, and new runs started meanwhile.
func TestWideWaiting_ReportsResourceUsage(t *testing.T) {
	u, target := clitest.New(t), startTarget(t)
	u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", buildWorkflow("waits", target, "approval: always")))
	serve := startBenchHost(t, u, target)
	reportMetric("A run before", measureMedianMs(30, serve.runWorkflow), "ms")
	measureThroughput(2000, func() {
		serve.assertResponse(http.MethodPost, "/api/v1/workflows/waits/runs?wait=true", `{"input":{"prompt":"calls=1"}}`, `"status":"waiting"`)
	})
	reportMetric("Memory with 2,000 waiting, host and plugin", serve.readMemoryMB("VmRSS"), "MB")
	reportMetric("Its peak", serve.readMemoryMB("VmHWM"), "MB")
	reportMetric("A run beside them", measureMedianMs(30, serve.runWorkflow), "ms")
	before := readCPUTime(serve.Pid)
	time.Sleep(5 * time.Second)
	reportMetric("The host's use of a core while they wait", 100*(readCPUTime(serve.Pid)-before).Seconds()/5, "%")

	pending, start := u.Run(0, "approval", "list", "--json").Get("#.id").Array(), time.Now()
	var next atomic.Int64
	measureThroughput(len(pending), func() {
		serve.assertResponse(http.MethodPost, "/api/v1/approvals/"+pending[next.Add(1)-1].Str+"/approve", `{}`, "")
	})
	for u.Run(0, "runs", "list", "--status", "waiting", "--json").Get("items.#").Int() > 0 {
		time.Sleep(200 * time.Millisecond)
	}
	reportMetric("Approving and resuming them all", time.Since(start).Seconds(), "s")
}

func readCPUTime(pid int) time.Duration {
	stat, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	var user, system time.Duration
	_, _ = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	return (user + system) * 10 * time.Millisecond
}

// TestWideOverload_ReportsLatency requests more runs than a host executes and queues, while the model's responses are blocked.
func TestWideOverload_ReportsLatency(t *testing.T) {
	u := clitest.New(t)
	u.Env = []string{"MCPBLOCK_MAX_QUEUED_RUNS=1000"}
	blocked, unblock := context.WithCancel(t.Context())
	model := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
		<-blocked.Done()
		return modeltest.Reply{Text: "done"}
	})
	defer unblock()
	u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", model.Workflow(mcptest.Start(t, mcptest.Tool{Name: "find"}).URL, "")))
	token, serve := u.CreateAdminToken(), u.Serve()
	var mu sync.Mutex
	latenciesByStatus := map[int][]float64{}
	measureThroughput(2000, func() {
		start := time.Now()
		status, _, _ := serve.SendRequest(t.Context(), http.MethodPost, "/api/v1/workflows/work/runs", token, `{}`)
		mu.Lock()
		defer mu.Unlock()
		latenciesByStatus[status] = append(latenciesByStatus[status], float64(time.Since(start))/1e6)
	})
	for status, samples := range latenciesByStatus {
		reportMetric(fmt.Sprintf("%d responses with status %d, 32 at once", len(samples), status), computeMedian(samples), "ms")
	}
}
