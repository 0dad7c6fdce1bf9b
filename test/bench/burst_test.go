//go:build bench && linux

package bench_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
)

// sendBurst sends count webhook requests at once, each on its own connection, and returns the time to the last response.
func sendBurst(t *testing.T, host clitest.Server, workflow, secret string, count int) time.Duration {
	var senders sync.WaitGroup
	start := time.Now()
	for range count {
		senders.Go(func() {
			status, body, err := host.SendRequest(t.Context(), http.MethodPost, "/hooks/"+workflow+"/in", secret, `{"prompt":"calls=1"}`)
			if err != nil || status != http.StatusAccepted {
				t.Errorf("got status %d, body %s and error %v, expected 202", status, body.Raw, err)
			}
		})
	}
	senders.Wait()
	return time.Since(start)
}

// countRuns returns the number of runs that match query.
func (a apiClient) countRuns(query string) (count int) {
	for cursor := ""; ; {
		_, page, err := a.SendRequest(a.t.Context(), http.MethodGet, "/api/v1/runs?limit=200&"+query+"&cursor="+cursor, a.token, "")
		count += len(check.Must(page, err).Get("items").Array())
		if cursor = page.Get("next").Str; cursor == "" {
			return count
		}
	}
}

func TestBurst_FinishesWhileAnotherServerHangs(t *testing.T) {
	const burstSize, hungCount = 5000, 1000
	clitest.ForEachDatabase(t, func(t *testing.T, u *clitest.User) {
		secrets := map[string]string{}
		for name, toolDelay := range map[string]string{"burst": "200ms", "hung": "1h"} {
			source := buildWorkflow(name, startTarget(t, "-model-delay", "2s", "-tool-delay", toolDelay), "timeoutSeconds: 300") + "triggers: [{id: in, type: webhook}]"
			u.Run(0, "workflow", "apply", u.WriteFile(name+".yaml", source))
			secrets[name] = u.Run(0, "workflow", "enable", name, "--json").Get("webhooks.0.secret").Str
		}
		token := u.CreateAdminToken()
		host := apiClient{u.Serve(), t, token}
		sendBurst(t, host.Server, "hung", secrets["hung"], hungCount)
		start := time.Now()
		acceptTime := sendBurst(t, host.Server, "burst", secrets["burst"], burstSize)
		for _, status := range []string{"queued", "running"} {
			for {
				_, page, err := host.SendRequest(t.Context(), http.MethodGet, "/api/v1/runs?workflow=burst&limit=1&status="+status, token, "")
				if len(check.Must(page, err).Get("items").Array()) == 0 {
					break
				}
				time.Sleep(500 * time.Millisecond)
			}
		}
		t.Logf("%d webhooks accepted in %.1f s and finished in %.0f s; peak memory %.0f MB, of which the host %.0f MB",
			burstSize, acceptTime.Seconds(), time.Since(start).Seconds(), host.readMemoryMB("VmHWM"), sumMemoryMB("VmHWM", host.Pid))
		check.Equal(t, "succeeded runs", host.countRuns("workflow=burst&status=succeeded"), burstSize)
		host.Kill()
	})
}
