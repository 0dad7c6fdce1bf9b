package mcpserver_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

const replayNotice = "not sent again"

// runOnEachDatabase runs a test on SQLite and on Postgres.
func runOnEachDatabase(t *testing.T, timing mcpserver.Timing, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newFixtureWithDatabase(t, "", timing)) })
	t.Run("postgres", func(t *testing.T) { test(t, newFixtureWithDatabase(t, pgtest.Start(t), timing)) })
}

func TestCallLimit_IsExactAcrossHostsAndSessions(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{}, func(t *testing.T, f *fixture) {
		f.setParams(`"maxCallsPerTool":3`)
		hosts, token := []*fixture{f, f.startHost()}, f.createToken("development")
		for _, tool := range []string{"find", "send"} {
			var responseChs []<-chan string
			for i := range 10 {
				responseChs = append(responseChs, hosts[i%2].connect(token).startCall(t.Context(), tool, fmt.Sprintf(`{"n":%d}`, i%3)))
			}
			var bodies []string
			for _, responseCh := range responseChs {
				bodies = append(bodies, <-responseCh)
			}
			all := strings.Join(bodies, "")
			if strings.Count(all, tool+" got") != 3 || strings.Count(all, "limit_reached") != 7 {
				t.Errorf("got %s, expected 3 results and 7 limit_reached errors", all)
			}
			assertMatches(t, all, "!"+replayNotice)
		}
		f.assertSentCount(6)
		f.waitForCalls(host.Succeeded, 6)
		f.waitForCalls(host.Refused, 14)
		assertMatches(t, f.startHost().connect(token).callTool("find", `{}`), "limit_reached", "the call limit resets at")
		assertMatches(t, f.connect(f.createToken("")).callTool("find", `{}`), "find got")

		check.Must(f.DB.Exec(t.Context(), `UPDATE endpoint_counts SET ends_at = ends_at - $1`, time.Hour.Microseconds()))
		client := f.connect(token)
		for _, expected := range []string{"find got", "find got", "find got", "limit_reached"} {
			assertMatches(t, client.callTool("find", `{}`), expected)
		}
	})
}

func TestApproval_DuplicatePendingCallsSendOnce(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{}, func(t *testing.T, f *fixture) {
		f.setParams(`"maxCallsPerTool":2,"approval":"always"`)
		token, other := f.createToken(""), f.startHost()
		for i, tool := range []string{"send", "find"} {
			a, b := f.connect(token), other.connect(token)
			responseChs := []<-chan string{a.startPendingCall(tool, `{"a":1,"b":4611686018427387905}`), b.startPendingCall(tool, `{"b":4611686018427387905, "a":1.0}`)}
			pending := f.waitForApproval()
			assertMatches(t, string(pending.Arguments), "4611686018427387905")
			f.assertSentCount(i)
			f.decideApproval(true)
			for _, responseCh := range responseChs {
				assertMatches(t, <-responseCh, "notifications/progress", "waiting for approval "+pending.ID, tool+" got", "!"+replayNotice)
			}
			f.assertSentCount(i + 1)

			// The response was delivered, so an identical call is a new call. A denied call does not count against the
			// limit.
			for range 2 {
				responseCh := a.startPendingCall(tool, `{"a":1,"b":4611686018427387905}`)
				f.decideApproval(false)
				assertMatches(t, <-responseCh, "approval_denied", "not today")
				proctest.WaitUntil(t, "the record to be retired", func() bool { return f.queryInt(`SELECT COUNT(fingerprint) FROM endpoint_tickets`) == 0 })
			}
		}
		f.assertSentCount(2)
	})
}

func TestApproval_DoesNotExecuteWithoutWaitingClient(t *testing.T) {
	for name, cancelCall := range map[string]func(*fixture, *rawClient){
		"disconnect": func(f *fixture, client *rawClient) {
			f.callAndDisconnect(client, "send", `{}`, func() { f.waitForApproval() })
		},
		"cancel": func(f *fixture, client *rawClient) {
			responseCh := client.startPendingCall("send", `{}`)
			client.roundTrip(f.t.Context(), http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
			<-responseCh
		},
		"shutdown": func(f *fixture, client *rawClient) {
			responseCh := client.startPendingCall("send", `{}`)
			f.endpoint.Drain()
			assertMatches(f.t, <-responseCh, "shutting down")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, mcpserver.Timing{})
			f.setParams(`"maxCallsPerTool":1`)
			token := f.createToken("")
			cancelCall(f, f.connect(token))
			f.decideApproval(true)
			proctest.WaitUntil(t, "the request to end", func() bool { return f.inFlight.Load() == 0 })
			check.NoError(t, f.endpoint.SweepExpiredRecords(t.Context()))
			f.assertSentCount(0)
			f.waitForCalls(host.Pending, 1)

			assertMatches(t, f.startHost().connect(token).callTool("send", `{}`), "send got", "!"+replayNotice)
			f.assertSentCount(1)
			if all := f.waitForCalls("", 1); all[0].Status != host.Succeeded || all[0].Decision.By != admin.User {
				t.Errorf("got history %+v, expected one successful call approved by %s", all, admin.User)
			}
		})
	}
}

func TestApproval_DisconnectBeforeClaimPreventsWrite(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	client, listStarted, unblock := f.connect(f.createToken("")), make(chan struct{}), make(chan struct{})
	f.callAndDisconnect(client, "send", `{}`, func() {
		f.waitForApproval()
		// The guard lists the tools again between an approval and its write.
		f.upstream.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
			f.upstream.SetInterceptor(nil)
			close(listStarted)
			<-unblock
			return true
		})
		f.decideApproval(true)
		<-listStarted
	})
	close(unblock)
	proctest.WaitUntil(t, "the lease to be released", func() bool { return f.queryInt(`SELECT held_until FROM endpoint_tickets`) == 0 })
	f.assertSentCount(0)
	assertMatches(t, client.callTool("send", `{}`), "send got")
	f.assertSentCount(1)
}

func TestApproval_IsScopedToTokenArgumentsAndDefinition(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	token := f.createToken("")
	f.callAndDisconnect(f.connect(token), "send", `{}`, func() { f.waitForApproval() })
	f.decideApproval(true)
	for _, startCall := range []func() <-chan string{
		func() <-chan string { return f.connect(f.createToken("")).startPendingCall("send", `{}`) },
		func() <-chan string { return f.connect(token).startPendingCall("send", `{"n":2}`) },
	} {
		responseCh := startCall()
		f.decideApproval(false)
		assertMatches(t, <-responseCh, "approval_denied")
	}
	f.upstream.SetTools(mcptest.Tool{Name: "send", Description: "Now it sends to everyone."})
	assertMatches(t, f.connect(token).callTool("send", `{}`), "tool_changed")
	f.assertSentCount(0)
}

func TestRetry_ReplaysUndeliveredResult(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{}, func(t *testing.T, f *fixture) {
		token, other := f.createToken("development"), f.startHost()
		for i, retryInFlight := range []bool{true, false} {
			unblock := f.blockSendTool()
			f.callAndDisconnect(f.connect(token), "send", `{}`, func() {
				proctest.WaitUntil(t, "the write", func() bool { return len(f.upstream.Calls()) == 2*i+1 })
			})
			if !retryInFlight {
				unblock()
				f.waitForCalls(host.Succeeded, 2*i+1)
			}
			client := other.connect(token)
			client.listTools()
			responseCh := client.startCall(t.Context(), "send", `{}`)
			time.AfterFunc(50*time.Millisecond, unblock)
			assertMatches(t, <-responseCh, `"text":"sent"`, replayNotice)
			f.assertSentCount(2*i + 1)
			assertMatches(t, client.callTool("send", `{}`), `"text":"sent"`, "!"+replayNotice)
			f.assertSentCount(2*i + 2)
		}
	})
}

func TestRetry_SendsAgainAfterResultTTL(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{ResultTTL: time.Millisecond})
	unblock := f.blockSendTool()
	client := f.connect(f.createToken("development"))
	f.callAndDisconnect(client, "send", `{}`, func() { f.waitForCalls(host.Claimed, 1) })
	unblock()
	proctest.WaitUntil(t, "the record to be deleted", func() bool { return f.queryInt(`SELECT COUNT(*) FROM endpoint_tickets`) == 0 })
	assertMatches(t, client.callTool("send", `{}`), `"text":"sent"`, "!"+replayNotice)
	f.assertSentCount(2)
}

func TestLease_IsRenewedDuringSlowWrite(t *testing.T) {
	const leaseTTL = 2 * time.Second
	f := newFixture(t, mcpserver.Timing{LeaseTTL: leaseTTL})
	unblock := f.blockSendTool()
	responseCh := f.connect(f.createToken("development")).startCall(t.Context(), "send", `{}`)
	f.waitForCalls(host.Claimed, 1)
	getLeaseExpiry := func() time.Time { return time.UnixMicro(int64(f.queryInt(`SELECT held_until FROM endpoint_tickets`))) }
	firstExpiry := getLeaseExpiry()
	proctest.WaitUntil(t, "a renewal after the first expiry", func() bool { return getLeaseExpiry().Sub(firstExpiry) > leaseTTL })
	check.NoError(t, f.endpoint.SweepExpiredRecords(t.Context()))
	f.waitForCalls(host.Claimed, 1)
	unblock()
	assertMatches(t, <-responseCh, `"text":"sent"`)
}

func TestHostCrash_MarksWriteUnknownAndRequiresApproval(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{}, func(t *testing.T, f *fixture) {
		unblock, token, crashedHost := f.blockSendTool(), f.createToken("development"), f.startHost()
		crashedHost.connect(token).startCall(t.Context(), "send", `{}`)
		proctest.WaitUntil(t, "the write", func() bool { return len(f.upstream.Calls()) == 1 })
		crashedHost.endpoint.Drain()
		check.Must(0, crashedHost.DB.Close())
		check.Must(f.DB.Exec(t.Context(), `UPDATE endpoint_tickets SET held_until = 1`))
		unblock()
		abortedCtx, abort := context.WithCancel(t.Context())
		abort()
		crashedHost.endpoint.Close(abortedCtx)

		client := f.connect(token)
		assertMatches(t, client.callTool("send", `{}`), "outcome_unknown")
		f.waitForCalls(host.Unknown, 1)
		assertMatches(t, client.callTool("send", `{"n":2}`), `"text":"sent"`)
		responseCh := f.connect(f.createToken("development")).startPendingCall("send", `{}`)
		assertMatches(t, f.waitForApproval().Why, "outcome is unknown")
		f.assertSentCount(2)
		f.decideApproval(true)
		assertMatches(t, <-responseCh, `"text":"sent"`)

		check.NoError(t, toolcall.PruneClientCalls(t.Context(), f.DB, time.Now().Add(time.Hour), 100))
		outcome := check.Must(f.UnknownOutcomes.List(t.Context(), admin))[0]
		check.Equal(t, "environment", outcome.Calls[0].Environment, "development")
		check.Must(f.UnknownOutcomes.Acknowledge(t.Context(), admin, outcome.ID, "checked"))
		check.Equal(t, "note", f.listCalls(host.Unknown)[0].Acknowledgement.Note, "checked")
		check.ErrorContains(t, check.ErrorOf(f.UnknownOutcomes.Acknowledge(t.Context(), admin, outcome.ID, "")), outcome.ID)
		assertMatches(t, client.callTool("send", `{}`), `"text":"sent"`)
		f.assertSentCount(4)
	})
}

func TestApproval_ExpiryRejectsCall(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	f.setParams(`"approvalTimeoutMinutes":0.002`)
	assertMatches(t, f.connect(f.createToken("")).callTool("send", `{}`), "approval_expired")
	f.assertSentCount(0)
}

func TestSweep_FinalizesAbandonedCalls(t *testing.T) {
	runOnEachDatabase(t, mcpserver.Timing{ResultTTL: time.Millisecond}, func(t *testing.T, f *fixture) {
		client := f.connect(f.createToken(""))
		for i, decide := range []func(){func() { f.decideApproval(true) }, func() { f.decideApproval(false) }, func() {}} {
			f.callAndDisconnect(client, "send", fmt.Sprintf(`{"n":%d}`, i), func() { f.waitForApproval() })
			decide()
		}
		check.Must(f.DB.Exec(t.Context(), `UPDATE approvals SET expires_at = 1`))
		check.Must(f.DB.Exec(t.Context(), `UPDATE endpoint_tickets SET due_at = 1`))
		var codes []string
		for _, call := range f.waitForCalls(host.Refused, 3) {
			codes = append(codes, string(call.Code))
		}
		assertMatches(t, fmt.Sprint(codes), "[approval_expired approval_denied approval_denied]")
		proctest.WaitUntil(t, "records, due approvals and call counts to be cleared", func() bool {
			return f.queryInt(`SELECT (SELECT COUNT(*) FROM endpoint_tickets) + (SELECT COUNT(*) FROM approvals WHERE due_at > 0) + calls FROM endpoint_counts`) == 0
		})
		if f.assertSentCount(0); len(f.listApprovals(approval.Expired)) != 1 {
			t.Error("expected exactly one expired approval")
		}
	})
}

func TestCall_RecordsReadBeforeResponding(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	client := f.connect(f.createToken(""))
	for i := range 5 {
		client.callTool("find", `{}`)
		if got := f.listCalls(host.Succeeded); len(got) != i+1 {
			t.Fatalf("got %d reads in history, expected %d", len(got), i+1)
		}
	}
}

func TestCallLimit_DeletesExpiredCounters(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	f.connect(f.createToken("")).callTool("find", `{}`)
	check.Must(f.DB.Exec(t.Context(), `UPDATE endpoint_counts SET ends_at = 1`))
	f.connect(f.createToken("")).callTool("find", `{}`)
	f.startHost()
	proctest.WaitUntil(t, "the expired counter to be deleted", func() bool { return f.queryInt(`SELECT COUNT(*) FROM endpoint_counts`) == 1 })
}

func TestCall_RepairsArguments(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	f.upstream.SetTools(mcptest.Tool{Name: "count", Schema: `{"type":"object","properties":{"depth":{"type":"integer"}}}`, ReadOnly: true})
	assertMatches(t, f.connect(f.createToken("")).callTool("count", `{"depth":"3"}`), "!isError")
	if f.assertSentCount(1); f.upstream.Calls()[0].Arguments != `{"depth":3}` {
		t.Errorf(`got upstream arguments %s, expected {"depth":3}`, f.upstream.Calls()[0].Arguments)
	}
}
