//go:build bench && linux

package bench_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/clitest"
)

var soakDuration = flag.Duration("soak", 10*time.Minute, "duration of the soak test")

// TestSoak_ReportsResourceUsage keeps a host busy with reads, approved writes and cancelled runs,
// and prints the resource usage of the host and its plugin after each tenth of the duration.
func TestSoak_ReportsResourceUsage(t *testing.T) {
	u, target := clitest.New(t), startTarget(t)
	u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", buildWorkflow("writes", target, "effect: write")))
	serve := startBenchHost(t, u, target)
	goroutines := regexp.MustCompile(`(?m)^go_goroutines (\d+)`)
	runs := 0
	fmt.Println("  runs  memory MB  goroutines  descriptors")
	for range 10 {
		for deadline := time.Now().Add(*soakDuration / 10); time.Now().Before(deadline) && !t.Failed(); runs += 3 * 32 {
			measureThroughput(32, func() {
				serve.runWorkflow()
				for _, approve := range []bool{true, false} {
					_, waiting, _ := serve.SendRequest(t.Context(), http.MethodPost, "/api/v1/workflows/writes/runs?wait=true", serve.token, `{"input":{"prompt":"calls=1"}}`)
					if run := "/api/v1/runs/" + waiting.Get("id").Str; approve {
						serve.assertResponse(http.MethodPost, "/api/v1/approvals/"+waiting.Get("approvals.0.id").Str+"/approve", `{}`, "approved")
						serve.assertResponse(http.MethodGet, run+"?wait=true", "", "done after 1 calls")
					} else {
						serve.assertResponse(http.MethodPost, run+"/cancel", "", "cancelled")
					}
				}
			})
			time.Sleep(time.Second)
		}
		descriptors := 0
		for _, pid := range append(serve.PluginPIDs(), serve.Pid) {
			open, _ := os.ReadDir(fmt.Sprint("/proc/", pid, "/fd"))
			descriptors += len(open)
		}
		_, metrics, _ := serve.SendRequest(t.Context(), http.MethodGet, "/metrics", serve.token, "")
		fmt.Printf("%6d %10.0f %11s %12d\n", runs, serve.readMemoryMB("VmRSS"), goroutines.FindStringSubmatch(metrics.Raw)[1], descriptors)
	}
}
