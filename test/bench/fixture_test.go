//go:build bench && linux

// Package bench_test measures the built product against ./target, an MCP server and a fake model that both respond
// immediately. It prints measurements, and fails only on an incorrect response. docs/performance.md describes the
// method.
package bench_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

const expectedOutput = "done after 10 calls"

// startBackground runs cmd until the test ends, and returns once readinessURL responds with 200.
func startBackground(t *testing.T, cmd *exec.Cmd, readinessURL string) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
	proctest.WaitUntil(t, readinessURL+" to respond", func() bool {
		response, err := http.Get(readinessURL)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func findFreePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// startTarget returns the target's base URL.
func startTarget(t *testing.T, flags ...string) string {
	t.Helper()
	port := findFreePort(t)
	base := "http://127.0.0.1:" + port
	startBackground(t, exec.Command(testbin.BuildProgram(t, "./test/bench/target"), append(flags, "-port", port)...), base+"/stats")
	return base
}

// buildWorkflow returns the workflow that the peers also run, with default settings. params extends the block's params.
func buildWorkflow(name, target, params string) string {
	return fmt.Sprintf(`name: %s
nodes:
  - id: assistant
    type: agent
    params: {model: {provider: openai, name: target, baseUrl: "%s/v1"}, prompt: "{{ input.prompt }}"}
    tools: [tools]
  - {id: tools, type: mcp-tool, params: {url: "%[2]s/mcp", %s}}
`, name, target, params)
}

// apiClient calls a serve process that stores the workflow "bench".
type apiClient struct {
	clitest.Server
	t     *testing.T
	token string
}

func startBenchHost(t *testing.T, u *clitest.User, target string) apiClient {
	t.Helper()
	u.Run(0, "workflow", "apply", u.WriteFile("bench.yaml", buildWorkflow("bench", target, "")))
	token := u.CreateAdminToken()
	return apiClient{u.Serve(), t, token}
}

// assertResponse sends a request whose response must contain expected.
func (a apiClient) assertResponse(method, path, body, expected string) {
	status, got, err := a.SendRequest(a.t.Context(), method, path, a.token, body)
	if err != nil || status >= http.StatusMultipleChoices || !strings.Contains(got.Raw, expected) {
		a.t.Errorf("%s %s: %d %.500s %v", method, path, status, got.Raw, err)
	}
}

func (a apiClient) runWorkflow() {
	a.assertResponse(http.MethodPost, "/api/v1/workflows/bench/runs?wait=true", `{"input":{"prompt":"calls=10"}}`, expectedOutput)
}

// sumMemoryMB sums a field of /proc/PID/status, such as VmRSS or VmHWM, over pids.
func sumMemoryMB(field string, pids ...int) (total float64) {
	for _, pid := range pids {
		status, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/status"))
		_, rest, _ := strings.Cut(string(status), field+":")
		var kB float64
		_, _ = fmt.Sscan(rest, &kB)
		total += kB / 1024
	}
	return total
}

func (a apiClient) readMemoryMB(field string) float64 {
	return sumMemoryMB(field, append(a.PluginPIDs(), a.Pid)...)
}

// measureMedianMs times operation, after half as many warm-up iterations, as peers.mjs does.
func measureMedianMs(iterations int, operation func()) float64 {
	var samples []float64
	for range iterations * 3 / 2 {
		start := time.Now()
		operation()
		samples = append(samples, float64(time.Since(start))/1e6)
	}
	return computeMedian(samples[len(samples)-iterations:])
}

func computeMedian(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// measureThroughput runs operation total times with 32 workers, and returns operations per second.
func measureThroughput(total int, operation func()) float64 {
	var done atomic.Int64
	var workers sync.WaitGroup
	start := time.Now()
	for range 32 {
		workers.Go(func() {
			for done.Add(1) <= int64(total) {
				operation()
			}
		})
	}
	workers.Wait()
	return float64(total) / time.Since(start).Seconds()
}
