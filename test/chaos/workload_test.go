//go:build unix

package chaos_test

import (
	"context"
	"fmt"
	"hash/fnv"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

var environments = []string{"production", "development"}

// workload is the users of one round: they start runs, call /mcp and decide approvals.
type workload struct {
	t       *testing.T
	cluster *cluster
	round   int
	// firstCallIndex is the index of the round's first call at the server.
	firstCallIndex int

	stopClients, stopOperator context.CancelFunc
	clients, operator         sync.WaitGroup

	runIDs       sync.Map // label to id, of every run that a host accepted
	approved     sync.Map // the exact arguments of each write that was approved
	clientWrites sync.Map // the arguments of each write through /mcp, to the response
	resumedCount int
}

func startWorkload(t *testing.T, c *cluster, round int) *workload {
	w := &workload{t: t, cluster: c, round: round, firstCallIndex: len(c.server.Calls())}
	var clientCtx, operatorCtx context.Context
	clientCtx, w.stopClients = context.WithCancel(t.Context())
	operatorCtx, w.stopOperator = context.WithCancel(t.Context())
	w.clients.Go(func() { w.startRuns(clientCtx) })
	for _, environment := range environments {
		w.clients.Go(func() { w.sendClientWrites(clientCtx, environment) })
	}
	w.operator.Go(func() {
		for ; operatorCtx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			w.decideApprovals()
		}
	})
	return w
}

// repeatUntilAccepted repeats a request, which has label as its idempotency key, until a host has accepted it.
func (w *workload) repeatUntilAccepted(label, path, token, body string) {
	for ; w.t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
		if response, ok := w.cluster.sendRequest(http.MethodPost, path, token, body, "Idempotency-Key", label); ok {
			w.runIDs.Store(label, response.Get("id").Str)
			return
		}
	}
}

func (w *workload) startRuns(ctx context.Context) {
	for n := 0; ctx.Err() == nil; n++ {
		environment := environments[n%2]
		label := fmt.Sprint(environment, "-", w.round, "-", n)
		w.repeatUntilAccepted(label, "/api/v1/workflows/work/runs", w.cluster.adminToken, fmt.Sprintf(`{"env":%q,"input":{"task":%q}}`, environment, label))
		time.Sleep(300 * time.Millisecond)
	}
}

// sendBurst sends size webhooks at once, and returns when all have been accepted.
func (w *workload) sendBurst(size int) {
	var senders sync.WaitGroup
	for n := range size {
		label := fmt.Sprint(burstPrefix, "-", w.round, "-", n)
		senders.Go(func() {
			w.repeatUntilAccepted(label, "/hooks/work/in", w.cluster.webhookSecret, fmt.Sprintf(`{"task":%q}`, label))
		})
	}
	senders.Wait()
}

// sendClientWrites calls the write tool through /mcp, and repeats each call until both the host and the server
// can be reached, as a client would.
func (w *workload) sendClientWrites(ctx context.Context, environment string) {
	for n := 0; ctx.Err() == nil; n++ {
		arguments := fmt.Sprintf(`{"label":"%s-client-%d-%d","position":"0"}`, environment, w.round, n)
		for w.t.Context().Err() == nil {
			time.Sleep(100 * time.Millisecond)
			_, response, err := w.cluster.pickHost().SendRequest(w.t.Context(), http.MethodPost, "/mcp/desk", w.cluster.clientTokens[environment],
				`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","arguments":`+arguments+`,"_meta":{
				"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`,
				"Accept", "application/json, text/event-stream", "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "write")
			if err == nil && strings.Contains(response.Raw, `"result"`) && !strings.Contains(response.Raw, `"text":"server_unreachable`) {
				w.clientWrites.Store(arguments, response.Raw)
				break
			}
		}
	}
}

// decideApprovals approves three writes in four, and always decides the same write the same way. It denies a write
// that may already have been sent.
func (w *workload) decideApprovals() {
	pending, _ := w.cluster.callAPI(http.MethodGet, "/approvals", "")
	for _, approval := range pending.Get("items").Array() {
		arguments, verb := approval.Get("arguments|@ugly").Raw, "/deny"
		hash := fnv.New32()
		if hash.Write([]byte(arguments)); hash.Sum32()%4 != 0 && approval.Get("whyCode").Str == "protected_write" {
			w.approved.Store(arguments, true)
			verb = "/approve"
		}
		if _, ok := w.cluster.callAPI(http.MethodPost, "/approvals/"+approval.Get("id").Str+verb, `{}`); !ok {
			return
		}
	}
}

// finishRuns stops the clients and waits for every run to end. It resumes the runs that were stopped because the random
// kills made them look like the cause.
func (w *workload) finishRuns() {
	w.stopClients()
	w.clients.Wait()
	proctest.WaitUntilWithTimeout(w.t, "every run to end", 5*time.Minute, func() bool {
		unfinished := w.cluster.listUnfinishedRuns(w.t)
		for _, run := range unfinished {
			if run.Get("needsAttention").Bool() && strings.Contains(run.Get("error.message").Str, "died 10 times") {
				if _, ok := w.cluster.callAPI(http.MethodPost, "/runs/"+run.Get("id").Str+"/resume", ""); ok {
					w.resumedCount++
				}
			}
		}
		return len(unfinished) == 0
	})
	w.stopOperator()
	w.operator.Wait()
}

func (c *cluster) listUnfinishedRuns(t *testing.T) []gjson.Result {
	// A run can go from waiting back to running between two requests.
	runs := slices.Concat(c.listAll(t, "/runs?status=queued"), c.listAll(t, "/runs?status=running"), c.listAll(t, "/runs?status=waiting"))
	if len(runs) > 0 {
		return runs
	}
	return slices.DeleteFunc(c.listAll(t, "/runs?workflow=work"), func(run gjson.Result) bool { return run.Get("ended").Exists() })
}
