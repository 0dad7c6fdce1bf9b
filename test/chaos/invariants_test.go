//go:build unix

package chaos_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// checkInvariants compares what the server received in one round with the records, and adds the outcomes to counts.
func checkInvariants(t *testing.T, w *workload, counts map[string]int) {
	recorded := checkRuns(t, w, counts)
	for _, call := range w.cluster.listAll(t, "/history?tool=write") {
		arguments, status := call.Get("arguments|@ugly").Raw, call.Get("status").Str
		// A client's repeat of a write has a record of its own, so the one that may have been sent takes precedence.
		if _, isClientWrite := w.clientWrites.Load(arguments); isClientWrite && !mayHaveBeenSent(recorded[arguments]) {
			recorded[arguments] = status
		}
	}
	for arguments, response := range w.clientWrites.Range {
		status := recorded[arguments.(string)]
		if counts["client writes "+cmp.Or(status, "not listed")]++; strings.Contains(response.(string), `"done"`) != (status == "succeeded") {
			t.Errorf("the write %s is recorded as %q, but its client got %s", arguments, status, response)
		}
	}
	seenPositions, writesPerLabel := map[string]bool{}, map[string]int{}
	for _, call := range w.cluster.server.Calls()[w.firstCallIndex:] {
		if call.Tool != "write" {
			continue
		}
		label := gjson.Get(call.Arguments, "label").Str
		positionKey := label + " " + gjson.Get(call.Arguments, "position").Str
		if seenPositions[positionKey] {
			t.Errorf("sent twice: %s", call.Arguments)
		}
		if _, ok := w.approved.Load(call.Arguments); !ok && strings.HasPrefix(label, "production") {
			t.Errorf("sent without approval: %s", call.Arguments)
		}
		if writesPerLabel[label]++; writesPerLabel[label] > writeLimit {
			t.Errorf("over the limit: %s", call.Arguments)
		}
		if status := recorded[call.Arguments]; !mayHaveBeenSent(status) {
			t.Errorf("received, but recorded as %q: %s", status, call.Arguments)
		}
		seenPositions[positionKey] = true
		delete(recorded, call.Arguments)
	}
	for arguments, status := range recorded {
		if status == "succeeded" {
			t.Errorf("never received, but recorded as %q: %s", status, arguments)
		}
	}
	if counts["writes received"] += len(seenPositions); len(seenPositions) == 0 {
		t.Error("the server received no writes")
	}
	counts["runs resumed by a person"] += w.resumedCount
}

func mayHaveBeenSent(status string) bool { return status == "succeeded" || status == "unknown" }

// checkRuns checks the report of every accepted run, and returns the status of each of their writes, by arguments.
func checkRuns(t *testing.T, w *workload, counts map[string]int) map[string]string {
	recorded := map[string]string{}
	for label, id := range w.runIDs.Range {
		var run gjson.Result
		proctest.WaitUntil(t, fmt.Sprint("the report of run ", id), func() (ok bool) {
			run, ok = w.cluster.callAPI(http.MethodGet, fmt.Sprint("/runs/", id), "")
			return ok
		})
		counts["runs "+run.Get("status").Str]++
		if !strings.HasPrefix(label.(string), burstPrefix) && run.Get("error.code").Str == "server_unreachable" && run.Get("calls.#").Int() == 0 {
			continue // only a webhook's run waits for a server that is down at its start
		}
		resultCount := 0
		for _, call := range run.Get("calls").Array() {
			if call.Get("position").Int() >= 0 {
				resultCount++
			}
			if call.Get("tool").Str != "write" {
				continue
			}
			status := call.Get("status").Str
			recorded[call.Get("arguments|@ugly").Raw] = status
			counts["run writes "+status]++
			// Every fault is shorter than the retry deadline, so only a person or the call limit stops a write.
			isStopped := call.Get("code").Str == "limit_reached" || call.Get("code").Str == "approval_denied" && !call.Get("decision.approved").Bool()
			if !mayHaveBeenSent(status) && !isStopped {
				t.Errorf("a permitted write was dropped: %s", call.Raw)
			}
			if status == "unknown" && !run.Get("needsAttention").Bool() {
				t.Errorf("run %s has an unknown outcome, but needs no attention", id)
			}
		}
		if expected := fmt.Sprint(label, " got ", resultCount); run.Get("output").Str != expected {
			t.Errorf("expected the output %q in %.2000s", expected, run.Raw)
		}
	}
	return recorded
}

// checkRestore starts the hosts on a restored database, and checks that none of its runs continues by itself. Those
// runs have all finished since the backup, so it then cancels them.
func checkRestore(t *testing.T, c *cluster, counts map[string]int) {
	callCount := len(c.server.Calls())
	c.startHosts()
	held := c.listUnfinishedRuns(t)
	if counts["runs held after a restore"] += len(held); len(held) == 0 {
		t.Error("the backup has no unfinished run")
	}
	// A run that takes several seconds shows that the hosts have had time to resume the others.
	c.server.RejectCalls(1, "2")
	label := fmt.Sprint(burstPrefix, "-probe-", callCount)
	_, probe, err := c.pickHost().SendRequest(t.Context(), http.MethodPost, "/hooks/work/in?wait=true", c.webhookSecret, fmt.Sprintf(`{"task":%q}`, label))
	check.Equal(t, "status of a new run", check.Must(probe, err).Get("status").Str, "succeeded")
	for _, call := range c.server.Calls()[callCount:] {
		if gjson.Get(call.Arguments, "label").Str != label {
			t.Errorf("sent after a restore: %s", call.Arguments)
		}
	}
	for _, run := range held {
		if !run.Get("needsAttention").Bool() {
			t.Errorf("a restored run needs no attention: %s", run.Raw)
		}
		proctest.WaitUntil(t, "the run is cancelled", func() bool {
			_, _ = c.callAPI(http.MethodPost, "/runs/"+run.Get("id").Str+"/cancel", "")
			report, _ := c.callAPI(http.MethodGet, "/runs/"+run.Get("id").Str, "")
			return report.Get("status").Str == "cancelled"
		})
	}
}
