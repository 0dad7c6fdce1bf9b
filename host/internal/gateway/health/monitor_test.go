package health_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
)

// advanceSchedule moves every next_check earlier by d, to simulate elapsed time.
func advanceSchedule(r *gatewaytest.Fixture, d time.Duration) {
	r.ExecSQL(`UPDATE server_health SET next_check = next_check - $1`, d.Microseconds())
}

func waitForStatus(t *testing.T, r *gatewaytest.Fixture, name string, status registry.Status) (d registry.Detail) {
	t.Helper()
	proctest.WaitUntil(t, name+" is "+string(status), func() bool {
		d = r.GetServer(name)
		return d.Status == status && !d.Checked.IsZero()
	})
	return d
}

func TestMonitor_DetectsFailureAndRecovery(t *testing.T) {
	r, s, off := gatewaytest.New(t), gatewaytest.StartTicketServer(t), gatewaytest.StartTicketServer(t)
	gatewaytest.RequireHeaders(s, "Authorization", "Bearer "+gatewaytest.Token, "X-Site", "north")
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL, Headers: map[string]string{"X-Site": "north"}}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	r.AddServer(registry.Settings{Name: "Off", URL: off.URL, Disabled: true})
	for range 3 {
		gatewaytest.NewWithDB(t, r.DB).StartMonitor()
	}
	d := waitForStatus(t, r, "Tickets", registry.Active)
	next := check.Must(database.QueryAll(t.Context(), r.DB, func(at *time.Time) []any { return []any{database.Time(at)} }, `SELECT MAX(next_check) FROM server_health`))[0]
	check.Equal(t, "time to the next check", next.Sub(d.Checked).Round(time.Minute), 10*time.Minute)
	check.Must(r.Pins.PinTools(t.Context(), gatewaytest.Admin, "Tickets", policy.Review{Digest: d.Digest}))

	gatewaytest.RequireHeaders(s, "Authorization", "another")
	advanceSchedule(r, 10*time.Minute)
	d = waitForStatus(t, r, "Tickets", registry.Failing)
	gatewaytest.AssertDeepEqual(t, "failure", []any{d.Code, d.LastKnown, len(d.Tools)}, []any{node.AuthFailed, true, 4})
	check.Contains(t, d.Cause, "sign in again")
	check.NotContains(t, d.Cause, "unreachable", gatewaytest.Token)

	gatewaytest.RequireHeaders(s)
	s.SetTools(mcptest.Tool{Name: "export"})
	advanceSchedule(r, time.Minute)
	gatewaytest.AssertDeepEqual(t, "changes noticed", gatewaytest.FormatDifferences(waitForStatus(t, r, "Tickets", registry.Active).Offer), []string{"export added"})
	gatewaytest.AssertDeepEqual(t, "listings by three hosts", []int{s.ListRequestCount(), off.ListRequestCount(), s.SessionCount()}, []int{2, 0, 0})

	s.Stop()
	advanceSchedule(r, 10*time.Minute)
	check.Equal(t, "code", waitForStatus(t, r, "Tickets", registry.Failing).Code, node.ServerUnreachable)
	check.Equal(t, "disabled", r.GetServer("Off").Health, registry.Health{Status: registry.Inactive})
}

func TestHealthCheck_ReleasesClaimOnCancellation(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	reached, release := make(chan struct{}, 16), make(chan struct{})
	s.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
		select {
		case <-release:
		case reached <- struct{}{}:
			<-release
		}
		return true
	})
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	stop := r.StartMonitor()
	<-reached
	stop()
	close(release)
	check.Equal(t, "health", r.GetServer("Tickets").Health, registry.Health{Status: registry.Active})
	r.StartMonitor()
	waitForStatus(t, r, "Tickets", registry.Active)
}
