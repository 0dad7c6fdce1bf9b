//go:build bench && linux

package bench_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// measurements uses the same metric names as peers.mjs.
type measurements map[string]float64

var metricNames = []string{"runMs", "runsPerS", "peakRssMB", "coldRunMs", "callMs", "callsPerS", "call1MBMs", "attach40Ms", "attach1000Ms"}

// TestPeers_ReportsComparison prints the median of three rounds. PEERS and N8N name the installation directories.
func TestPeers_ReportsComparison(t *testing.T) {
	target := startTarget(t)
	type candidate struct {
		name    string
		measure func(*testing.T) measurements
	}
	candidates := []candidate{{"mcpblock", func(t *testing.T) measurements { return measureMcpblock(t, target) }}}
	if dir := os.Getenv("PEERS"); dir != "" {
		for _, name := range []string{"vercel-ai", "openai-agents", "langchain"} {
			candidates = append(candidates, candidate{name, func(t *testing.T) measurements { return measurePeer(t, dir, name, target) }})
		}
	}
	if dir := os.Getenv("N8N"); dir != "" {
		candidates = append(candidates, candidate{"n8n", func(t *testing.T) measurements { return measureN8n(t, dir, target) }})
	}
	samples := map[[2]string][]float64{}
	for range 3 {
		for _, c := range candidates {
			t.Run(c.name, func(t *testing.T) {
				for measure, value := range c.measure(t) {
					samples[[2]string{c.name, measure}] = append(samples[[2]string{c.name, measure}], value)
				}
			})
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\t"+strings.Join(metricNames, "\t")+"\t")
	for _, c := range candidates {
		fmt.Fprint(table, c.name, "\t")
		for _, measure := range metricNames {
			if values := samples[[2]string{c.name, measure}]; values != nil {
				fmt.Fprintf(table, "%.5g", computeMedian(values))
			}
			fmt.Fprint(table, "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush()
}

func measureMcpblock(t *testing.T, target string) measurements {
	u := clitest.New(t)
	serve := startBenchHost(t, u, target)
	f := measurements{"runMs": measureMedianMs(30, serve.runWorkflow), "runsPerS": measureThroughput(128, serve.runWorkflow), "peakRssMB": serve.readMemoryMB("VmHWM")}
	serve.Kill()
	f["coldRunMs"] = measureMedianMs(10, func() {
		if out := u.Run(0, "run", "bench.yaml", "--input", `{"prompt":"calls=10"}`).Stdout(); out != expectedOutput+"\n" {
			t.Error(out)
		}
	})

	g := newEmbeddedHost(t, target)
	tools := g.attach(40)
	f["callMs"] = measureMedianMs(2000, g.newCallFunc(tools, 0))
	f["call1MBMs"] = measureMedianMs(30, g.newCallFunc(tools, 1<<20))
	f["callsPerS"] = measureThroughput(5000, g.newCallFunc(tools, 0))
	tools.Close()
	f["attach40Ms"] = measureMedianMs(100, func() { g.attach(40).Close() })
	f["attach1000Ms"] = measureMedianMs(10, func() { g.attach(1000).Close() })
	return f
}

// embeddedHost is the host package, as another engine would use it, with the real plugin process.
type embeddedHost struct {
	*host.Host
	t      *testing.T
	target string
}

func newEmbeddedHost(t *testing.T, target string) embeddedHost {
	h := host.New(host.Options{PluginDirs: []string{filepath.Dir(testbin.BuildPlugin(t))}})
	t.Cleanup(func() { _ = h.Close() })
	return embeddedHost{h, t, target}
}

func (e embeddedHost) attach(tools int) *host.Toolset {
	params := fmt.Sprintf(`{"url": "%s/mcp?tools=%d", "maxCallsPerTool": 100000}`, e.target, tools)
	set, err := e.Attach(e.t.Context(), host.Scope{}, host.Block{ID: "bench", Type: "mcp-tool", Params: json.RawMessage(params)})
	if err != nil || len(set.Tools()) != tools {
		e.t.Fatal(err)
	}
	return set
}

func (e embeddedHost) newCallFunc(tools *host.Toolset, bytes int) func() {
	call := host.Call{Tool: "bench__search", Arguments: fmt.Appendf(nil, `{"query":"q","bytes":%d}`, bytes)}
	return func() {
		if a, err := tools.Call(e.t.Context(), call); err != nil || a.Status != host.Succeeded {
			e.t.Error(a.Result.Text(), err)
		}
	}
}

func measurePeer(t *testing.T, dir, name, target string) measurements {
	script, err := os.ReadFile("peers.mjs")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "peers.mjs"), script, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("node", filepath.Join(dir, "peers.mjs"), name, target).Output()
	if err != nil {
		t.Fatal(err)
	}
	f := measurements{}
	for _, measure := range metricNames {
		f[measure] = gjson.GetBytes(out, measure).Float()
	}
	return f
}

func measureN8n(t *testing.T, dir, target string) measurements {
	u, port := clitest.New(t), findFreePort(t)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(dir, "node_modules", ".bin", "n8n"), args...)
		cmd.Dir = u.Dir
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + u.Dir, "N8N_LISTEN_ADDRESS=127.0.0.1", "N8N_PORT=" + port, "N8N_RUNNERS_BROKER_PORT=" + findFreePort(t),
			"N8N_DIAGNOSTICS_ENABLED=false", "N8N_VERSION_NOTIFICATIONS_ENABLED=false", "N8N_TEMPLATES_ENABLED=false", "N8N_COMMUNITY_PACKAGES_ENABLED=false",
			"N8N_HIRING_BANNER_ENABLED=false", "N8N_DYNAMIC_BANNERS_ENABLED=false", "N8N_LICENSE_AUTO_RENEW_ENABLED=false",
		}
		return cmd
	}
	definition, err := os.ReadFile("n8n-workflow.json")
	if err != nil {
		t.Fatal(err)
	}
	credential := `[{"id": "benchcredential1", "name": "Target", "type": "openAiApi", "data": {"apiKey": "none", "url": "` + target + `/v1"}}]`
	for _, args := range [][]string{
		{"import:credentials", "--input", u.WriteFile("credential.json", credential)},
		{"import:workflow", "--input", u.WriteFile("workflow.json", strings.ReplaceAll(string(definition), "http://127.0.0.1:8931", target))},
		{"publish:workflow", "--id", "benchworkflow001"},
	} {
		if out, err := command(args...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	start, server := time.Now(), command("start")
	hook := apiClient{URL: "http://127.0.0.1:" + port, t: t}
	startBackground(t, server, hook.URL+"/healthz/readiness")
	run := func() { hook.assertResponse("POST", "/webhook/bench", `{"prompt":"calls=10"}`, expectedOutput) }
	proctest.WaitUntil(t, "the webhook to be registered", func() bool {
		_, got, _ := hook.SendRequest(t.Context(), "POST", "/webhook/bench", "", `{"prompt":"calls=10"}`)
		return strings.Contains(got.Raw, expectedOutput)
	})
	f := measurements{"coldRunMs": float64(time.Since(start).Milliseconds())}
	f["runMs"], f["runsPerS"], f["peakRssMB"] = measureMedianMs(30, run), measureThroughput(128, run), sumMemoryMB("VmHWM", server.Process.Pid)
	return f
}
