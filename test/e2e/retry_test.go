package e2e_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func waitForRetry(t *testing.T, u *clitest.User) (run gjson.Result) {
	t.Helper()
	proctest.WaitUntil(t, "the retry is stored", func() bool {
		run = u.Run(0, "runs", "list", "--json").Get("items.0")
		return run.Get("retries.0").Exists()
	})
	return run
}

func assertMinDelay(t *testing.T, earlier, later modeltest.Request, minDelay time.Duration) {
	t.Helper()
	if delay := later.Received.Sub(earlier.Received); delay < minDelay {
		t.Errorf("request %d followed after %v, expected at least %v", later.Index, delay, minDelay)
	}
}

func TestRun_RetriesTransientFaults(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		abandoned := []modeltest.Call{newSaveCall(`{"n":0}`)}
		u, server := clitest.New(t), mcptest.Start(t, saveTool)
		model := modeltest.Sequence(t,
			modeltest.Reply{Calls: abandoned, BeforeStop: func(*http.Request) { panic(http.ErrAbortHandler) }},
			modeltest.Reply{Calls: abandoned, BeforeStop: blockUntil(nil)},
			modeltest.Calls(newSaveCall(`{"n":1}`)),
			modeltest.Raw(http.StatusOK, `{"error":{"code":502}}`),
			modeltest.Raw(http.StatusTooManyRequests, `[{"error":{"message":"Quota.","details":[{"retryDelay": "2s"}]}}]`),
		).Use(api, `"idleTimeoutSeconds": 2`)
		done := u.Run(0, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--env", "development", "--json")
		check.Equal(t, "output and retries", done.Get("output").Str+done.Get("retries").Raw, "done")
		check.Equal(t, "received calls", formatReceivedCalls(server), `save{"n":1}`)
		check.Contains(t, done.Stderr(), "turn 1, attempt 2 failed", "no data arrived", "turn 2, attempt 2 failed", "HTTP 429", "Next attempt at")
		assertMinDelay(t, model.Requests()[4], model.Requests()[5], 2*time.Second)
	})
}

func TestRun_RetriesDuringOutage(t *testing.T) {
	t.Parallel()
	getRecoveryTime := sync.OnceValue(func() time.Time { return time.Now().Add(6 * time.Second) })
	u, server := clitest.New(t), mcptest.Start(t, findTool)
	model := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
		if time.Now().Before(getRecoveryTime()) {
			return modeltest.Raw(http.StatusServiceUnavailable, "")
		}
		return modeltest.Reply{Text: "done"}
	})
	check.Equal(t, "stdout", u.Run(0, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, ""))).Stdout(), "done\n")
	if count := len(model.Requests()); count > 6 {
		t.Errorf("the model got %d requests", count)
	}
}

func TestRun_FailsWhenRetryCannotHelp(t *testing.T) {
	t.Parallel()
	u, server := clitest.New(t), mcptest.Start(t, findTool)
	stopped := modeltest.Script(t)
	stopped.Stop()
	unavailable := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return modeltest.Raw(http.StatusServiceUnavailable, "") })
	for _, tt := range []struct {
		model         *modeltest.Model
		code, message string
	}{
		{stopped, "server_unreachable", "that the server is running"},
		{modeltest.Sequence(t, modeltest.Raw(http.StatusUnauthorized, "")), "auth_failed", "no key was sent"},
		{modeltest.Sequence(t, modeltest.Raw(http.StatusTooManyRequests, `{"error":{"code":"insufficient_quota"}}`)), "model_failed", "add credit"},
		{modeltest.Sequence(t, modeltest.Raw(http.StatusTooManyRequests, "", "Retry-After", "3600")), "model_failed", "a delay of 1h0m0s"},
		{unavailable.Use(modeltest.Chat, `"retryTimeoutMinutes": 0.02`), "model_failed", "the last within model.retryTimeoutMinutes (0.02)"},
	} {
		failed := u.Run(1, "run", u.WriteFile("w.yaml", tt.model.Workflow(server.URL, "")), "--json")
		check.Equal(t, "error.code and retries", failed.Get("error.code").Str+failed.Get("retries").Raw, tt.code)
		check.Contains(t, failed.Get("error.message").Str, "assistant: model openai stand-in at", tt.message)
		if tt.code == "auth_failed" {
			check.Equal(t, "remedy", failed.Get("error.remedy.action").Str, "store_credential")
			check.Contains(t, u.Run(0, "runs", "show", failed.Get("id").Str).Stdout(), "mcpblock connection add NAME --type bearer", "set model.connection to NAME")
		}
	}
}

func TestResume_RetriesRefusedConnectionAfterFirstTurn(t *testing.T) {
	t.Parallel()
	u, server, model := clitest.New(t), mcptest.Start(t, saveTool), modeltest.Script(t, modeltest.Calls(newSaveCall(`{}`)))
	waiting := u.Run(3, "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--json")
	u.Run(0, "approval", "approve", waiting.Get("approvals.0.id").Str)
	model.Stop()
	resumed := u.Start("", "resume", waiting.Get("id").Str, "--json")
	check.Contains(t, waitForRetry(t, u).Get("retries.0.cause").Str, "connection refused")
	check.Equal(t, "retries", u.Run(0, "runs", "cancel", waiting.Get("id").Str, "--json").Get("retries").Raw, "")
	check.Equal(t, "status", resumed.RequireExitCode(1).Get("status").Str, "cancelled")
}

func TestRetry_SurvivesRestart(t *testing.T) {
	t.Parallel()
	const retryAfter = 6 * time.Second
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
				server := mcptest.Start(t, saveTool)
				model := modeltest.Sequence(t, modeltest.Calls(newSaveCall(`{}`)), modeltest.Raw(http.StatusTooManyRequests, `{"error":"Slow down."}`, "Retry-After", fmt.Sprint(retryAfter.Seconds())))
				u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", model.Workflow(server.URL, "")))
				token, first := u.CreateAdminToken(), u.Serve()
				_, _, _ = first.SendRequest(t.Context(), http.MethodPost, "/api/v1/workflows/work/runs", token, `{"env":"development"}`)
				run := waitForRetry(t, u)
				check.Equal(t, "[status,retries.0.turn,retries.0.attempts]", run.Get("[status,retries.0.turn,retries.0.attempts]").Raw, `["running",2,1]`)
				if err := first.Signal(signal); err != nil {
					t.Fatal(err)
				}
				first.Wait()
				check.Contains(t, u.Run(0, "runs", "show", run.Get("id").Str).Stdout(), "retrying the model", "Slow down.", "Next attempt at")

				_, done, _ := u.Serve().SendRequest(t.Context(), http.MethodGet, "/api/v1/runs/"+run.Get("id").Str+"?wait=true", token, "")
				check.Equal(t, "status", done.Get("status").Str, "succeeded")
				check.Equal(t, "received calls", formatReceivedCalls(server), "save{}")
				check.Equal(t, "model request count", len(model.Requests()), 3)
				assertMinDelay(t, model.Requests()[1], model.Last(), retryAfter)
			})
		})
	}
}

func TestServe_PacesRunsThatShareRateLimit(t *testing.T) {
	t.Parallel()
	const runCount, turnCount, requestsPerSecond, burstSize = 200, 2, 20, 100
	burstComplete := make(chan struct{})
	limit := rate.NewLimiter(requestsPerSecond, requestsPerSecond)
	var rejectedCount atomic.Int32
	u, server := clitest.New(t), mcptest.Start(t, saveTool)
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		// The first requests are released together, so that even a slow host exceeds the limit.
		if r.Index == burstSize {
			close(burstComplete)
		}
		<-burstComplete
		switch {
		case !limit.Allow():
			rejectedCount.Add(1)
			return modeltest.Raw(http.StatusTooManyRequests, "", "Retry-After", "1")
		case r.Turn < turnCount:
			return modeltest.Calls(newSaveCall(`{}`))
		}
		return modeltest.Reply{Text: "done"}
	})
	u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", model.Workflow(server.URL, "")))
	token, host := u.CreateAdminToken(), u.Serve()
	var runs sync.WaitGroup
	for range runCount {
		runs.Go(func() {
			_, run, err := host.SendRequest(t.Context(), http.MethodPost, "/api/v1/workflows/work/runs?wait=true", token, `{"env":"development"}`)
			if run.Get("status").Str != "succeeded" {
				t.Errorf("got %s, %v", run.Raw, err)
			}
		})
	}
	runs.Wait()
	check.Equal(t, "call count", len(server.Calls()), runCount)
	// Without a shared limiter, each waiting run is rejected again after each delay.
	if count := rejectedCount.Load(); count == 0 || count > runCount+runCount/4 {
		t.Errorf("the model rejected %d requests", count)
	}
}
