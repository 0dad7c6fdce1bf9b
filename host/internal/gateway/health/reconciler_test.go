package health_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
)

func TestMonitor_KeepsLocalServersRunning(t *testing.T) {
	r := gatewaytest.New(t)
	cli := gatewaytest.NewWithDB(t, r.DB) // another process
	broken := filepath.Join(t.TempDir(), "broken")
	settings := gatewaytest.NewStdioSettings("Local")
	settings.Command.Shared = true
	check.Must(cli.Registry.AddServer(t.Context(), gatewaytest.Admin, registry.Draft{Settings: settings, Variables: map[string]string{"BROKEN_WHILE": broken, "KEY": gatewaytest.Token}}))
	stop := r.StartMonitor()
	waitForPID := func() int {
		proctest.WaitUntil(t, "it runs", func() bool {
			d := cli.GetServer("Local")
			return d.State == node.Running && d.Status == registry.Active && !d.LastKnown && d.Tally.Total == 2
		})
		return check.Must(strconv.Atoi(r.CallLocalTool("pid")))
	}
	first := waitForPID()
	check.Equal(t, "the process of a second run", waitForPID(), first)

	cli.EditServer("Local", registry.Change{Variables: map[string]string{"REGION": "eu"}})
	proctest.WaitForExit(t, first)
	second := waitForPID()

	d := cli.EditServer("Local", registry.Change{Disabled: new(true)})
	gatewaytest.AssertDeepEqual(t, "disabled", []any{d.State, d.LastKnown, len(d.Tools)}, []any{registry.Disabled, true, 2})
	proctest.WaitForExit(t, second)
	check.Equal(t, "a test while disabled", r.TestServer("Local").OK, true)

	check.NoError(t, os.WriteFile(broken, nil, 0o600))
	cli.EditServer("Local", registry.Change{Disabled: new(false)})
	proctest.WaitUntil(t, "it has stopped", func() bool {
		d = cli.GetServer("Local")
		return d.State == node.Stopped && d.Status == registry.Failing
	})
	check.Contains(t, d.Reason, "the key [secret] has expired")
	check.NoError(t, os.Remove(broken))
	third := waitForPID()

	stop()
	proctest.WaitForExit(t, third)
	check.Equal(t, "with no host serving", cli.GetServer("Local").State, node.Stopped)
}
