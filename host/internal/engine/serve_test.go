package engine_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/notify"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestWebhook_RunsEnabledVersionAsEnablingUser(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		source := `{name: work, triggers: [{id: in, type: webhook}], nodes: [{id: echo, type: set, params: {values: "first {{ input.n }}"}}]}`
		f.applyWorkflow(source)
		secret := check.Must(f.Workflows.Enable(t.Context(), f.addUser("enabler", "builder"), "work", 0, "")).Webhooks[0].Secret
		f.applyWorkflow(strings.Replace(source, "first", "second", 1))
		postWebhook := func(secret, key, input string) (string, error) {
			started, _, err := f.Triggers.StartWebhookRun(t.Context(), "work", "in", secret, key, json.RawMessage(input))
			return started.ID, err
		}
		first := check.Must(postWebhook(secret, "k", `{"n":1}`))
		assertReport(t, f.waitForRun(first), runstore.Succeeded, "first 1", `"user":"enabler"`, `"trigger":"in"`)
		if check.Must(postWebhook(secret, "k", `{"n":2}`)) != first || check.Must(postWebhook(secret, "", `{"n":2}`)) == first {
			t.Error("expected the first run ID for the same idempotency key, and a new ID without a key")
		}
		if _, err := postWebhook("wrong", "", `{}`); !errors.Is(err, apperror.Unauthenticated) || len(f.listRuns()) != 2 {
			t.Errorf("got error %v and %d runs, expected Unauthenticated and 2 runs", err, len(f.listRuns()))
		}
	})
}

func TestServe_DeliversEscapedNoticesInOrder(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		notices := make(chan notify.Notice, 10)
		webhookServer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var n notify.Notice
			if body, _ := io.ReadAll(r.Body); json.Unmarshal(body, &n) == nil && r.URL.Path == "/services/secret-path" {
				notices <- n
			}
		}))
		defer webhookServer.Close()
		f.updateSettings(settings.Change{NotifyURL: new(webhookServer.URL + "/services/secret-path"), PublicURL: new("https://flows.example.com/")})
		server := mcptest.Start(t, mcptest.Tool{Name: "<!channel>"})
		model := modeltest.Script(t, modeltest.Calls(modeltest.Call{"desk____channel_", `{}`}), findCallReply)
		f.applyWorkflow(strings.Replace(model.Workflow(server.URL, "approvalTimeoutMinutes: 0.005"), "prompt:", "maxTurns: 2, prompt:", 1))
		id := f.runWorkflow(admin, "").ID
		for _, expected := range []notify.Event{notify.ApprovalPending, notify.NeedsAttention, notify.RunFailed} {
			select {
			case n := <-notices:
				if n.Event != expected || n.Run != id || !strings.Contains(n.Text, "<https://flows.example.com/") || strings.Contains(n.Text, "<!") {
					t.Errorf("got notice %+v, expected event %s", n, expected)
				}
			case <-time.After(proctest.Timeout):
				t.Fatalf("timed out waiting for event %s", expected)
			}
		}
	})
}

func TestPrune_KeepsUnfinishedRuns(t *testing.T) {
	forEachBackend(t, func(t *testing.T, f fixture) {
		server := mcptest.Start(t, findTool, saveTool)
		f.updateSettings(settings.Change{SessionHoldMinutes: new(0.0)})
		f.applyWorkflow(modeltest.Script(t, findCallReply, saveCallReply).Workflow(server.URL, ""))
		ended, waiting := f.approveAndWait(f.runWorkflow(admin, "")), f.runWorkflow(admin, "")
		if deleted := check.Must(f.Engine.PruneRuns(t.Context(), admin)); deleted != 0 {
			t.Errorf("got %d deleted runs, expected 0 without a retention setting", deleted)
		}
		f.updateSettings(settings.Change{RetentionDays: new(1e-9)})
		check.Must(f.Engine.PruneRuns(t.Context(), admin))
		if _, err := f.Runs.GetReport(t.Context(), admin, ended.ID); !errors.Is(err, apperror.NotFound) {
			t.Errorf("got error %v, expected NotFound", err)
		}
		if calls := check.Must(f.History.List(t.Context(), admin, history.Filter{})).Items; len(calls) != 2 || calls[0].Run != waiting.ID {
			t.Errorf("got history %+v, expected the 2 calls of the waiting run", calls)
		}
		assertReport(t, f.approveAndWait(waiting), runstore.Succeeded)
	})
}
