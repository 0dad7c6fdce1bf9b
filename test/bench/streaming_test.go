//go:build bench && linux

package bench_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
)

// startTimestampModel serves a model whose reply has deltaCount lines, interval apart, each with the time at which it was sent.
func startTimestampModel(t *testing.T, deltaCount int, interval time.Duration) (workflow string) {
	model := modeltest.Script(t, modeltest.Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		for range deltaCount {
			time.Sleep(interval)
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"@%d\n"}}]}`+"\n\n", time.Now().UnixMicro())
			_ = http.NewResponseController(w).Flush()
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\n")
	}})
	return fmt.Sprintf(`{name: stream, nodes: [{id: a, type: agent, params: {model: %s, prompt: Go.}}]}`, model.Params)
}

var timestampPattern = regexp.MustCompile(`@(\d{16})`)

// reportLatency reads output to its end, and reports how long after it was sent each timestamp first appeared.
func reportLatency(t *testing.T, label string, output io.Reader, expectedCount int) {
	latencies := map[string]float64{}
	lines := bufio.NewScanner(output)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		for _, match := range timestampPattern.FindAllStringSubmatch(lines.Text(), -1) {
			if sent, _ := strconv.ParseInt(match[1], 10, 64); latencies[match[1]] == 0 {
				latencies[match[1]] = float64(time.Since(time.UnixMicro(sent))) / 1e6
			}
		}
	}
	var samples []float64
	for _, latency := range latencies {
		samples = append(samples, latency)
	}
	if len(samples) != expectedCount {
		t.Fatalf("%s showed %d deltas, expected %d", label, len(samples), expectedCount)
	}
	reportMetric(label+": median latency of a delta", computeMedian(samples), "ms")
	reportMetric(label+": maximum", slices.Max(samples), "ms")
}

// TestWideStreaming_ReportsLatency times text from the model's socket to the user.
func TestWideStreaming_ReportsLatency(t *testing.T) {
	const deltaCount = 300
	u := clitest.New(t)
	file := u.WriteFile("stream.yaml", startTimestampModel(t, deltaCount, 10*time.Millisecond))
	for _, command := range []string{"run", "chat"} {
		cmd := u.Command(command, file)
		cmd.Stdin = strings.NewReader("Go.\n")
		stderr, _ := cmd.StderrPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		reportLatency(t, "mcpblock "+command, stderr, deltaCount)
		if err := cmd.Wait(); err != nil {
			t.Fatal(err)
		}
	}

	u.Run(0, "workflow", "apply", file)
	token, serve := u.CreateAdminToken(), u.Serve()
	_, run, _ := serve.SendRequest(t.Context(), http.MethodPost, "/api/v1/workflows/stream/runs", token, "")
	request, _ := http.NewRequest(http.MethodGet, serve.URL+"/api/v1/runs/"+run.Get("id").Str+"/events", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reportLatency(t, "The API's events", response.Body, deltaCount)

	for _, count := range []int{10_000, 100_000} {
		long := u.WriteFile("long.yaml", startTimestampModel(t, count, 0))
		reportMetric(fmt.Sprintf("mcpblock run, with a reply of %d deltas", count), measureMedianMs(2, func() { u.Run(0, "run", long) }), "ms")
	}
}
