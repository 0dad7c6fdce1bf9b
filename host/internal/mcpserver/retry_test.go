package mcpserver_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestRetry_CountsOnceAndReportsProgress(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{}, func(t *testing.T, f *fixture) {
		f.setParams(`"maxCallsPerTool":1`)
		client := f.connect(f.createToken("development"))
		for _, tool := range []string{"find", "send"} {
			f.upstream.RejectCalls(1, "0")
			assertMatches(t, client.callTool(tool, `{}`), "will be retried", tool+" got", "!isError")
			assertMatches(t, client.callTool(tool, `{"n":2}`), "limit_reached")
		}
		f.assertSentCount(2)
	})
}

func TestRetry_OutlivesClientOnlyIfApproved(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{}, func(t *testing.T, f *fixture) {
		f.upstream.RejectCalls(1, "25")
		f.callAndDisconnect(f.connect(f.createToken("development")), "send", `{"n":1}`, func() { f.waitForCalls(host.Retrying, 1) })
		f.waitForCalls(host.Refused, 1)

		f.upstream.RejectCalls(1, "2")
		client := f.connect(f.createToken(""))
		f.callAndDisconnect(client, "send", `{}`, func() {
			f.decideApproval(true)
			proctest.WaitUntil(t, "the first attempt", func() bool { return len(f.listCalls(host.Retrying)) > 0 })
		})
		assertMatches(t, client.callTool("send", `{}`), "send got")
		check.Equal(t, "approvals", len(f.listApprovals(approval.Approved)), 1)
		f.assertSentCount(1)
	})
}

func TestWrite_OutcomeIsStoredAfterDatabaseOutage(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{}, func(t *testing.T, f *fixture) {
		unblock := f.blockSendTool()
		responseCh := f.connect(f.createToken("development")).startCall(t.Context(), "send", `{}`)
		proctest.WaitUntil(t, "the write", func() bool { return len(f.upstream.Calls()) == 1 })
		check.Must(f.DB.Exec(t.Context(), `ALTER TABLE endpoint_tickets RENAME TO unavailable`))
		unblock()
		assertMatches(t, <-responseCh, `"text":"sent"`)
		check.Must(f.DB.Exec(t.Context(), `UPDATE unavailable SET held_until = 1; ALTER TABLE unavailable RENAME TO endpoint_tickets`))
		f.waitForCalls(host.Succeeded, 1)
		check.Equal(t, "unknown outcomes", f.queryInt(`SELECT COUNT(*) FROM unknown_outcomes`), 0)
	})
}

func TestWrite_LateOutcomeReplacesUnknownOutcome(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{}, func(t *testing.T, f *fixture) {
		unblock, otherHost := f.blockSendTool(), f.startHost()
		f.connect(f.createToken("development")).startCall(t.Context(), "send", `{}`)
		proctest.WaitUntil(t, "the write", func() bool { return len(f.upstream.Calls()) == 1 })
		proctest.WaitUntil(t, "the other host to expire the lease", func() bool {
			check.Must(f.DB.Exec(t.Context(), `UPDATE endpoint_tickets SET held_until = 1 WHERE status = 'claimed'`))
			check.NoError(t, otherHost.endpoint.SweepExpiredRecords(t.Context()))
			return len(f.listCalls(host.Unknown)) == 1
		})
		unblock()
		f.waitForCalls(host.Succeeded, 1)
		check.Equal(t, "unknown outcomes", f.queryInt(`SELECT COUNT(*) FROM unknown_outcomes`), 0)
	})
}
