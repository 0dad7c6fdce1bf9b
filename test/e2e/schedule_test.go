package e2e_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestSchedule_ReportsTicksMissedBeforeServing(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", `{name: work, triggers: [{id: tick, type: cron, params: {schedule: "@every 1s"}}], nodes: [{id: a, type: set}]}`))
	u.Run(0, "workflow", "enable", "work", "--env", "development")
	enabled := u.Run(0, "workflow", "enable", "work", "--json")
	check.Equal(t, "environment", enabled.Get("environment").Str, "development")
	token := u.CreateAdminToken()
	proctest.WaitUntil(t, "two ticks to be due", func() bool { return time.Since(enabled.Get("since").Time()) > 2*time.Second })

	host := u.Serve()
	proctest.WaitUntil(t, "two runs", func() bool {
		_, runs, _ := host.SendRequest(t.Context(), http.MethodGet, "/api/v1/runs?status=succeeded", token, "")
		return runs.Get("items.#").Int() >= 2
	})
	check.Contains(t, u.Run(0, "workflow", "show", "work").Stdout(), "Schedule tick: next tick at 2", "missed")
	_, schedules, err := host.SendRequest(t.Context(), http.MethodGet, "/api/v1/workflows/work/schedules", token, "")
	check.NoError(t, err)
	for _, status := range []gjson.Result{schedules.Get("0"), u.Run(0, "workflow", "show", "work", "--json").Get("schedules.0")} {
		check.Equal(t, "missed ticks are listed", status.Get(`skipped.#(reason=="missed").count`).Int() > 0, true)
	}

	request := check.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, host.URL+"/metrics", nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	check.NoError(t, err)
	defer response.Body.Close()
	metrics := string(check.Must(io.ReadAll(response.Body)))
	const series = `mcpblock_schedule_ticks_skipped_total{reason="missed"} `
	check.Contains(t, metrics, series)
	check.NotContains(t, metrics, series+"0")
}
