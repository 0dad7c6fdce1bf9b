//go:build bench && linux

package bench_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
)

const (
	largeRunCount    = 100
	largeResultBytes = 10_000_000
)

// startReplayProxy returns the URL of a proxy to target that responds to every tools/call with result, as JSON or as an
// event stream.
func startReplayProxy(t *testing.T, target, result string, isEventStream bool) string {
	encoded := []byte(result)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if gjson.GetBytes(body, "method").Str != "tools/call" {
			w.Header().Set("Content-Type", "application/json")
			if response, err := http.Post(target+"/mcp", "application/json", bytes.NewReader(body)); err == nil {
				defer response.Body.Close()
				w.WriteHeader(response.StatusCode)
				_, _ = io.Copy(w, response.Body)
			}
			return
		}
		mediaType, prefix := "application/json", ""
		if isEventStream {
			mediaType, prefix = "text/event-stream", "data: "
		}
		w.Header().Set("Content-Type", mediaType)
		fmt.Fprint(w, prefix, `{"result":`)
		_, _ = w.Write(encoded)
		fmt.Fprintf(w, `,"jsonrpc":"2.0","id":%s}`+"\n\n", gjson.GetBytes(body, "id").Raw)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// TestLargeResults_ReportsMemoryAndStorage starts 100 runs at once, each of which receives a result of 10 MB.
func TestLargeResults_ReportsMemoryAndStorage(t *testing.T) {
	const line, row = "a line of \"text\" for the result, 50 bytes long...\n", `{"id":123456,"name":"a row of 50 bytes of JSON."},`
	target := startTarget(t, "-model-delay", "2s")
	text := strings.Repeat(line, largeResultBytes/len(line))
	textResult := `{"content":[{"type":"text","text":` + string(check.Must(json.Marshal(text))) + `}]}`
	rows := `{"rows":[` + strings.Repeat(row, largeResultBytes/len(row)) + `null]}`
	sdkServer := newSDKServer()
	sseServer := httptest.NewServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return sdkServer }, nil))
	t.Cleanup(sseServer.Close)

	textBlock := `url: "` + startReplayProxy(t, target, textResult, false) + `"`
	call := fmt.Sprintf("  - {id: call, type: mcp-call, tools: [tools], params: {tool: search, arguments: {query: q, bytes: %d}}}\n", largeResultBytes-200)
	model := fmt.Sprintf(`model: {provider: openai, name: target, baseUrl: "%s/v1"}`, target)
	for _, c := range []struct {
		name, block, nodes string
		// outputPath selects the part of a run's report that must have expectedLength bytes.
		outputPath     string
		expectedLength int
		isWaiting      bool
	}{
		{name: "call", block: textBlock},
		{name: "call_with_waiting_clients", block: textBlock, isWaiting: true},
		{name: "event_stream", block: `url: "` + startReplayProxy(t, target, textResult, true) + `"`},
		{name: "sse", block: `transport: sse, url: "` + sseServer.URL + `"`},
		{name: "stdio", block: "server: local"},
		{
			name: "structured", block: `url: "` + startReplayProxy(t, target, `{"content":[],"structuredContent":`+rows+`}`, false) + `"`,
			outputPath: "output.structuredContent", expectedLength: len(rows),
		},
		{
			name: "call_then_slow_node", block: textBlock, outputPath: "output", expectedLength: len("10000000"),
			nodes: call + `  - {id: slow, type: agent, needs: [call], params: {` + model + `, prompt: "{{ nodes.call.text[0:100] }}"}}
  - {id: last, type: set, needs: [slow], params: {values: "{{ len(nodes.call.text) }}"}}` + "\n",
		},
		{
			name: "agent", block: textBlock, outputPath: "output", expectedLength: len("done after 1 calls"),
			nodes: `  - {id: assistant, type: agent, tools: [tools], params: {` + model + `, prompt: "calls=1"}}` + "\n",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := clitest.New(t)
			if c.name == "stdio" {
				u.Run(0, "server", "add", "local", "--", check.Must(os.Executable()), "-stdio")
			}
			u.Run(0, "workflow", "apply", u.WriteFile("large.yaml", "name: large\nnodes:\n"+cmp.Or(c.nodes, call)+"  - {id: tools, type: mcp-tool, params: {timeoutSeconds: 300, "+c.block+"}}\n"))
			token := u.CreateAdminToken()
			host, start := apiClient{u.Serve(), t, token}, time.Now()
			assertOutput := func(report gjson.Result) {
				if length := len(report.Get(cmp.Or(c.outputPath, "output.text")).String()); length != cmp.Or(c.expectedLength, largeResultBytes) {
					t.Errorf("got an output of %d bytes in %.500s", length, report.Raw)
				}
			}
			runIDs := make([]string, largeRunCount)
			var clients sync.WaitGroup
			for i := range runIDs {
				clients.Go(func() {
					_, report, err := host.SendRequest(t.Context(), http.MethodPost, fmt.Sprint("/api/v1/workflows/large/runs?wait=", c.isWaiting), token, `{}`)
					if runIDs[i] = strings.Clone(check.Must(report, err).Get("id").Str); c.isWaiting {
						assertOutput(report)
					}
				})
			}
			clients.Wait()
			for host.countRuns("status=queued")+host.countRuns("status=running") > 0 {
				time.Sleep(200 * time.Millisecond)
			}
			elapsed, totalMB, hostMB := time.Since(start), host.readMemoryMB("VmHWM"), sumMemoryMB("VmHWM", host.Pid)
			check.Equal(t, "succeeded runs", host.countRuns("status=succeeded"), largeRunCount)
			_, report, err := host.SendRequest(t.Context(), http.MethodGet, "/api/v1/runs/"+runIDs[0], token, "")
			assertOutput(check.Must(report, err))
			_ = host.Signal(os.Interrupt)
			host.Wait()
			databaseBytes := check.Must(os.Stat(filepath.Join(u.Home, "mcpblock.db"))).Size()
			t.Logf("%.0f s; peak memory %.0f MB, of which the host %.0f MB; %.2f MB stored for each run", elapsed.Seconds(), totalMB, hostMB, float64(databaseBytes)/largeRunCount/1e6)
		})
	}
}
