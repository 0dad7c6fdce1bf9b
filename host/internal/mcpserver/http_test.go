package mcpserver_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestServeHTTP_RequiresTokenAuthorizedForServer(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	ctx := t.Context()
	const password = "a long enough password"
	check.Must(f.Access.AddUser(ctx, admin, access.NewUser{Name: "viewer", Role: "viewer", Password: password}))
	check.Must(f.Gateway.Registry.AddServer(ctx, admin, registry.Draft{Name: "other", URL: f.upstream.URL + "/other"}))
	check.Must(f.Workflows.Apply(ctx, admin, repository.Draft{Source: "name: triage\nnodes: [{id: a, type: set}]"}))
	issueToken := func(n access.NewToken) access.IssuedToken { return check.Must(f.Access.CreateToken(ctx, admin, n)) }
	owner := issueToken(access.NewToken{User: "agent", Server: "desk"})
	session := f.connect(owner.Secret).session
	for name, c := range map[string]struct {
		token, session, path string
		status               int
	}{
		"own session":           {owner.Secret, session, "", 200},
		"no token":              {"", session, "", 401},
		"invalid token":         {"mcpb_wrong", "", "", 401},
		"browser login":         {check.Must(f.Access.Login(ctx, "viewer", password, "test")).Secret, "", "", 401},
		"other server's token":  {issueToken(access.NewToken{User: "agent", Server: "other"}).Secret, "", "", 403},
		"workflow token":        {issueToken(access.NewToken{User: "agent", Workflow: "triage"}).Secret, "", "", 403},
		"no execute permission": {issueToken(access.NewToken{User: "viewer", Server: "desk"}).Secret, "", "", 403},
		"other token's session": {f.createToken(""), session, "", 404},
		"unknown server":        {issueToken(access.NewToken{User: "agent"}).Secret, "", "top", 404},
		"unscoped token":        {issueToken(access.NewToken{User: "agent"}).Secret, "", "", 200},
	} {
		client := &rawClient{t: t, url: f.url + c.path, token: c.token, session: c.session}
		got, body := client.roundTrip(ctx, http.MethodPost, listToolsRequest)
		if got.StatusCode != c.status || (c.status == 401) != (got.Header.Get("WWW-Authenticate") != "") || (c.status == 200) != strings.Contains(body, "find") {
			t.Errorf("%s: got %v %s, expected status %d", name, got, body, c.status)
		}
	}

	if _, err := f.Approvals.Decide(ctx, check.Must(f.Access.Authenticate(ctx, owner.Secret)), "any", true, ""); !errors.Is(err, apperror.Forbidden) {
		t.Errorf("Decide with an administrator's server-scoped token: got %v, expected Forbidden", err)
	}
	client := &rawClient{t: t, url: f.url, token: owner.Secret, session: session}
	responseCh := client.startPendingCall("send", `{}`)
	check.Must(0, f.Access.RevokeToken(ctx, admin, owner.ID))
	f.decideApproval(true)
	assertMatches(t, <-responseCh, "forbidden", "revoked")
	assertMatches(t, client.listTools(), "not valid")
	f.assertSentCount(0)
}

func TestServeHTTP_ForwardsToolsAndArgumentsUnchanged(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	const schema = `{"type":"object","required":["ticket"],"properties":{"ticket":{"type":"integer","maximum":9223372036854775807},"a":{"description":"<b> & c"}}}`
	f.upstream.SetTools(mcptest.Tool{Name: "créer/lot", Schema: schema, ReadOnly: true}, mcptest.Tool{Name: "plain"}, mcptest.Tool{Name: "hidden"})
	check.Must(f.Gateway.Registry.EditServer(t.Context(), admin, "desk", registry.Change{
		Selection:  &registry.Selection{Include: registry.Except, Tools: []string{"hidden"}},
		ToolFloors: map[string]registry.Floor{"find": {Effect: "write"}},
	}))
	client := f.connect(f.createToken(""))
	tools := parseLastResult(client.listTools()).Get("tools")
	assertMatches(t, tools.Raw, schema, "!hidden")
	for name, readOnly := range map[string]string{"créer/lot": "true", "plain": "false", "send": "false", "find": "false"} {
		if got := tools.Get(`#(name=="` + name + `").annotations.readOnlyHint`).Raw; got != readOnly {
			t.Errorf("%s: got readOnlyHint %s, expected %s", name, got, readOnly)
		}
	}
	assertMatches(t, tools.Get(`#(name=="find")`).Raw, "!destructiveHint")

	const arguments = `{"ticket":4611686018427387905,"a":1.50}`
	assertMatches(t, client.callTool("créer/lot", arguments), "4611686018427387905", "!isError")
	assertMatches(t, client.callTool("créer/lot", `{}`), "invalid_arguments", `"isError":true`)
	assertMatches(t, client.callTool("créer/lot", `{"ticket":1,"ticket":2}`), "invalid_arguments")
	assertMatches(t, client.callTool("hidden", `{}`), "forbidden")
	assertMatches(t, client.callTool("fnid", `{}`), "tool_not_found")
	if f.assertSentCount(1); f.upstream.Calls()[0].Arguments != arguments {
		t.Errorf("got upstream arguments %s, expected %s", f.upstream.Calls()[0].Arguments, arguments)
	}
	f.waitForCalls(host.Refused, 4)
	if got := f.waitForCalls(host.Succeeded, 1)[0]; got.User != "agent" || got.Server != "desk" || string(got.Arguments) != arguments {
		t.Errorf("got history entry %+v, expected user agent, server desk and arguments %s", got, arguments)
	}

	f.upstream.SetTools(mcptest.Tool{Name: "late"})
	assertMatches(t, client.listTools(), "!late")
	assertMatches(t, f.connect(client.token).listTools(), "late")
}

func TestSession_HasSeparateUpstreamSession(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{DisconnectTimeout: time.Millisecond})
	token := f.createToken("")
	waitForSessionCount := func(n int) {
		t.Helper()
		proctest.WaitUntil(t, "the server's sessions to end", func() bool { return f.upstream.SessionCount() == n })
	}
	a, b := f.connect(token), f.connect(token)
	for _, client := range []*rawClient{a, b, a} {
		client.callTool("find", `{}`)
	}
	if calls := f.upstream.Calls(); calls[0].Session != calls[2].Session || calls[0].Session == calls[1].Session {
		t.Errorf("got upstream calls %v, expected one upstream session per client", calls)
	}

	responseCh := a.startPendingCall("send", `{}`)
	if got, _ := a.roundTrip(t.Context(), http.MethodDelete, ""); got.StatusCode != http.StatusNoContent {
		t.Errorf("DELETE: got %v, expected status 204", got)
	}
	<-responseCh
	waitForSessionCount(1)
	assertMatches(t, a.listTools(), "no such session")

	check.Must(b.sendRequest(t.Context(), http.MethodGet, "")).Body.Close() //nolint:bodyclose // closed on this line
	waitForSessionCount(0)
	assertMatches(t, b.callTool("find", `{}`), "find got", "was reopened")
	f.endpoint.Close(t.Context())
	waitForSessionCount(0)
}

func TestSession_IdleTimeoutClosesUpstreamSession(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{IdleTimeout: 20 * time.Millisecond})
	token := f.createToken("")
	for _, client := range []*rawClient{f.connect(token), {t: t, url: f.url, token: token}} {
		for range 2 {
			assertMatches(t, client.callTool("find", `{}`), "find got")
			proctest.WaitUntil(t, "the server's session to end", func() bool { return f.upstream.SessionCount() == 0 })
		}
	}
}

func TestSession_EvictsLeastRecentlyUsedAtLimit(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	token := f.createToken("")
	busy, oldest, otherTokenClient := f.connect(token), f.connect(token), f.connect(f.createToken(""))
	responseCh := busy.startPendingCall("send", `{}`)
	oldest.listTools()
	for range mcpserver.MaxClients - 1 {
		f.connect(token)
	}
	assertMatches(t, oldest.listTools(), "no such session")
	proctest.WaitUntil(t, "the evicted client's upstream session to close", func() bool { return f.upstream.SessionCount() == 1 })
	assertMatches(t, otherTokenClient.listTools(), "find")
	f.decideApproval(true)
	assertMatches(t, <-responseCh, "send got")
}

type bearerTransport string

func (b bearerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(req)
}

func TestSessionlessClient_SharesUpstreamSessionUntilToolsChange(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	ctx, token := t.Context(), f.createToken("")
	connect := func() *mcp.ClientSession {
		session := check.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(ctx,
			&mcp.StreamableClientTransport{Endpoint: f.url, HTTPClient: &http.Client{Transport: bearerTransport(token)}}, nil))
		t.Cleanup(func() { _ = session.Close() })
		if version := session.InitializeResult().ProtocolVersion; version != "2026-07-28" {
			t.Fatalf("got protocol version %s, expected 2026-07-28", version)
		}
		return session
	}
	for range 2 {
		session := connect()
		check.Must(session.ListTools(ctx, nil))
		check.Must(session.CallTool(ctx, &mcp.CallToolParams{Name: "find"}))
	}
	if calls := f.upstream.Calls(); calls[0].Session != calls[1].Session {
		t.Errorf("got upstream calls %v, expected one upstream session while the tools are unchanged", calls)
	}
	f.upstream.SetTools(mcptest.Tool{Name: "late"})
	session := connect()
	if tools := check.Must(session.ListTools(ctx, nil)).Tools; len(tools) != 3 {
		t.Errorf("got %d tools for a new client, expected 3", len(tools))
	}
	proctest.WaitUntil(t, "unused upstream sessions to close", func() bool { return f.upstream.SessionCount() == 1 })

	send := &mcp.CallToolParams{Name: "send", Arguments: json.RawMessage(`{"n":1}`)}
	callCtx, cancelCall := context.WithCancel(ctx)
	go func() { _, _ = session.CallTool(callCtx, send) }()
	f.waitForApproval()
	cancelCall()
	proctest.WaitUntil(t, "the request to end", func() bool { return f.inFlight.Load() == 0 })
	f.decideApproval(true)
	f.assertSentCount(2)
	assertMatches(t, check.Must(session.CallTool(ctx, send)).Content[0].(*mcp.TextContent).Text, `send got {"n":1}`)
	f.assertSentCount(3)
}

func TestAttach_ReportsFailingServerAndRetries(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	client := f.connect(f.createToken(""))
	f.upstream.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	assertMatches(t, client.listTools(), `"error"`, "auth_failed: desk")
	assertMatches(t, client.callTool("find", `{}`), `"isError":true`, "auth_failed: desk")
	f.waitForCalls(host.Failed, 1)
	f.upstream.SetInterceptor(nil)
	assertMatches(t, client.callTool("find", `{}`), "find got")
	check.Must(f.Gateway.Registry.SetEnabled(t.Context(), admin, "desk", false))
	assertMatches(t, client.callTool("find", `{}`), "forbidden", "disabled")
}

func TestSetParams_ValidatesAndRequiresAdministrator(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	ctx, client := t.Context(), f.connect(f.createToken(""))
	for params, expected := range map[string]string{
		`{"server":"desk","maxCalls":3}`:  "maxCalls",
		`{"url":"https://example.com/x"}`: "must name a registered server",
		`{"server":"disk"}`:               `no registered server "disk"`,
	} {
		_, err := mcpserver.SetParams(ctx, f.App, admin, json.RawMessage(params))
		assertMatches(t, errors.Join(err, errors.New("")).Error(), expected)
	}
	if _, err := mcpserver.SetParams(ctx, f.App, check.Must(f.Access.Authenticate(ctx, client.token)), json.RawMessage(`{"server":"desk"}`)); !errors.Is(err, apperror.Forbidden) {
		t.Errorf("SetParams with the client's token: got %v, expected Forbidden", err)
	}
	assertMatches(t, client.listTools(), "send")
	f.setParams(`"effect":"read"`)
	assertMatches(t, client.listTools(), "find", "!send")
	check.Must(f.Gateway.Registry.EditServer(ctx, admin, "desk", registry.Change{Name: new("help")}))
	assertMatches(t, string(check.Must(mcpserver.Params(ctx, f.App, admin, "help"))), `{"effect":"read","server":"help"}`)
}

func TestAttach_QueuedCallsShareFailure(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{})
	f.setParams(`"timeoutSeconds":1`)
	client := f.connect(f.createToken(""))
	var attemptCount atomic.Int32
	f.upstream.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
		attemptCount.Add(1)
		<-t.Context().Done()
		return false
	})
	var responseChs []<-chan string
	for range 10 {
		responseChs = append(responseChs, client.startCall(t.Context(), "find", `{}`))
	}
	for _, responseCh := range responseChs {
		assertMatches(t, <-responseCh, `"isError":true`)
	}
	if n := attemptCount.Load(); n >= 10 {
		t.Errorf("got %d connection attempts, expected fewer than 10", n)
	}
}

func TestServeHTTP_LimitsConcurrentRequestsPerToken(t *testing.T) {
	f := newFixture(t, mcpserver.Timing{ProgressInterval: time.Hour})
	client := f.connect(f.createToken(""))
	first := client.startPendingCall("send", `{}`)
	for range mcpserver.MaxRequests - 1 {
		client.startPendingCall("send", `{}`)
	}
	assertMatches(t, client.callTool("find", `{}`), "concurrent requests")
	assertMatches(t, f.connect(f.createToken("")).callTool("find", `{}`), "find got")
	client.roundTrip(t.Context(), http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	<-first
	proctest.WaitUntil(t, "a call to be accepted", func() bool { return strings.Contains(client.callTool("find", `{}`), "find got") })
}
