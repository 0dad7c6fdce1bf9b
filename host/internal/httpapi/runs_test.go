package httpapi_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/httpapi"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauthtest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// orderSensitiveJSON is JSON that changes if it is decoded into a map and encoded again.
const orderSensitiveJSON = `{"z":4611686018427387905,"a":1.50,"tag":"<b>&"}`

func TestAPI_PreservesRawJSON(t *testing.T) {
	t.Parallel()
	root, a := startServer(t, httpapi.Options{})
	server := startMCPServer(t)
	root.applyWorkflow(callWorkflow, "close", "close", "url: "+quoteJSON(server.URL))

	waiting := root.withHeader("Content-Type", "application/x-www-form-urlencoded").
		expectStatus(200, "POST workflows/close/runs?wait=true", "\uFEFF"+`{"input":`+orderSensitiveJSON+`}`, `"status":"waiting"`, `"arguments":`+orderSensitiveJSON)
	root.expectStatus(200, "GET approvals", "", orderSensitiveJSON)
	root.expectStatus(200, "POST approvals/"+waiting.getField("approvals.0.id")+"/approve", "", `"decidedBy":"root"`)
	root.expectStatus(409, "POST approvals/"+waiting.getField("approvals.0.id")+"/deny", "")
	done := root.expectStatus(200, "GET runs/"+waiting.getField("id")+"?wait=true", "", `"status":"succeeded"`)
	check.Equal(t, "response body compared with run --json", done.body, string(check.Must(database.Encode(check.Must(a.Runs.GetReport(t.Context(), access.Local(), done.getField("id"))))))+"\n")
	root.expectStatus(200, "GET runs/"+done.getField("id")+"/timeline", "", `"input":`+orderSensitiveJSON)
	root.expectStatus(200, "GET history?tool=close", "", orderSensitiveJSON)
	check.Contains(t, root.expectStatus(200, "GET history/export", "", orderSensitiveJSON).header.Get("Content-Disposition"), "history.jsonl")

	root.expectStatus(200, "POST blocks/call?wait=true", `{"type":"mcp-tool","params":{"url":"`+server.URL+`"},"tool":"search","arguments":`+orderSensitiveJSON+`}`, `"status":"succeeded"`)
	check.Equal(t, "calls", len(server.Calls()), 2)
	for _, call := range server.Calls() {
		check.Equal(t, "arguments received by the server", call.Arguments, orderSensitiveJSON)
	}
	root.expectStatus(200, "POST workflows", `{"workflow":{"name":"raw","nodes":[{"id":"a","type":"set","params":{"values":`+orderSensitiveJSON+`}}]}}`)
	root.expectStatus(200, "GET workflows/raw", "", orderSensitiveJSON)
}

func TestStartRun_IsIdempotentAndReportsStatus(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{})
	server, release := startSlowMCPServer(t)
	root.applyWorkflow(callWorkflow, "slow", "slow", "url: "+quoteJSON(server.URL))
	root.applyWorkflow(callWorkflow, "absent", "absent", "url: "+quoteJSON(server.URL))

	once := root.withHeader("Idempotency-Key", "order-1")
	id := once.expectStatus(202, "POST workflows/slow/runs", "", `"status":"running"`).getField("id")
	release()
	once.expectStatus(200, "POST workflows/slow/runs?wait=true", "", id, "at last")
	check.Equal(t, "calls", len(server.Calls()), 1)

	root.expectStatus(200, "POST workflows/absent/runs?wait=true", "", `"status":"failed"`, `"code":"tool_not_found"`)
	next := root.expectStatus(200, "GET runs?limit=1", "", "absent").getField("next")
	root.expectStatus(200, "GET runs?limit=1&cursor="+next, "", id)
	root.expectStatus(409, "POST workflows", `{"base":0,"source":`+quoteJSON(fmt.Sprintf(callWorkflow, "slow", "other", "url: "+quoteJSON(server.URL)))+`}`)
	root.expectStatus(200, "GET /metrics", "", "mcpblock_runs_started_total 2", `mcpblock_calls_total{code="",status="succeeded"} 1`,
		`mcpblock_http_requests_total{route="POST /api/v1/workflows/{name}/runs",status="202"} 1`, "mcpblock_runs_working")
	proctest.WaitUntil(t, "the failed run is counted", func() bool {
		return strings.Contains(root.sendRequest("GET /metrics", "").body, `mcpblock_runs_total{code="tool_not_found",status="failed"} 1`)
	})

	server.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	root.expectStatus(422, "POST blocks/survey", `{"type":"mcp-tool","params":{"url":"`+server.URL+`"}}`, `"code":"auth_failed"`, `"remedy":{"action":"check_credential"}`)
}

func TestWebhook_AuthenticatesAndStartsRuns(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{})
	root.applyWorkflow(echoWorkflow)
	enabled := root.expectStatus(200, "POST workflows/echo/enable", "")
	line, hook := "POST "+enabled.getField("webhooks.0.path"), root.withToken(enabled.getField("webhooks.0.secret"))

	first := hook.withHeader("Idempotency-Key", "1").expectStatus(200, line+"?wait=true&source=shop", orderSensitiveJSON)
	check.Equal(t, "response body", first.body, `{"id":"`+first.getField("id")+`","status":"succeeded","output":`+orderSensitiveJSON+"}\n")
	hook.withHeader("Idempotency-Key", "1").expectStatus(202, line, `{}`, first.getField("id"))
	hook.expectStatus(200, line+"?wait=true", "", `"output":{}`)
	hook.expectStatus(400, line, "a=b", "not valid JSON")

	hook.expectStatus(401, "GET runs/"+first.getField("id"), "")
	check.Equal(t, "response to an invalid secret compared with an unknown workflow", root.expectStatus(401, line, "").body, hook.expectStatus(401, "POST /hooks/other/inbox", "").body)
	rotated := root.withToken(root.expectStatus(200, "POST workflows/echo/triggers/inbox/secret", "").getField("secret"))
	hook.expectStatus(401, line, "")
	rotated.expectStatus(202, line, "")
	root.expectStatus(204, "POST workflows/echo/disable", "")
	rotated.expectStatus(401, line, "")
}

// openEventStream returns the lines of a run's event stream.
func openEventStream(c client, run string) *bufio.Scanner {
	response := check.Must(c.openRequest("GET runs/"+run+"/events", "")) //nolint:bodyclose // closed with the test
	c.t.Cleanup(func() { _ = response.Body.Close() })
	check.Equal(c.t, "content type", response.Header.Get("Content-Type"), "text/event-stream")
	return bufio.NewScanner(response.Body)
}

func readUntil(t *testing.T, lines *bufio.Scanner, part string) {
	t.Helper()
	for lines.Scan() {
		if strings.Contains(lines.Text(), part) {
			return
		}
	}
	t.Fatalf("the stream ended (%v) without %q", lines.Err(), part)
}

func TestEventStream_DeliversEventsIncrementally(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{})
	root.applyWorkflow(callWorkflow, "close", "close", "url: "+quoteJSON(startMCPServer(t).URL))
	lines := openEventStream(root, root.expectStatus(202, "POST workflows/close/runs", `{"input":{"note":"two\n\nlines"}}`).getField("id"))
	readUntil(t, lines, `"status":"waiting"`)
	root.expectStatus(200, "POST approvals/"+gjson.Get(strings.TrimPrefix(lines.Text(), "data: "), "approvals.0.id").Str+"/approve", "")
	readUntil(t, lines, "close got")
	readUntil(t, lines, "event: end")
}

func TestOAuthCallback_CompletesSignInOnce(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{})
	server := startMCPServer(t)
	oauthtest.Start(t, server)
	name := root.expectStatus(201, "POST servers", `{"name":"Desk","url":"`+server.URL+`","auth":{"type":"oauth"}}`, `"needsSignIn":true`).getField("settings.connection")
	begin := func() string { return root.expectStatus(200, "POST connections/"+name+"/sign-in", "").getField("link") }
	returning := root.withCookieJar().withHeader("Sec-Fetch-Site", "cross-site")

	refused := check.Must(oauthtest.Consent(begin()))
	refused.Del("code")
	refused.Set("error", "<b>no</b>")
	if page := returning.sendRequest("GET /oauth/callback?"+refused.Encode(), ""); page.status < 400 || strings.Contains(page.body, "<b>") {
		t.Errorf("status %d: %s", page.status, page.body)
	}

	link := begin()
	check.Contains(t, link, url.QueryEscape(root.baseURL+"/oauth/callback"))
	callback := "GET /oauth/callback?" + check.Must(oauthtest.Consent(link)).Encode()
	returning.expectStatus(200, callback, "", "Signed in")
	returning.expectStatus(404, callback, "", "Could not sign in")
	root.expectStatus(200, "POST servers/Desk/test", "", `"ok":true`)
}

// BenchmarkRun compares a run through the API with the same run without it.
func BenchmarkRun(b *testing.B) {
	root, a := startServer(b, httpapi.Options{})
	root.applyWorkflow(echoWorkflow)
	b.Run("engine", func(b *testing.B) {
		for b.Loop() {
			started := check.Must(a.Engine.StartRun(b.Context(), access.Local(), engine.Request{Workflow: "echo", Input: json.RawMessage(orderSensitiveJSON)}))
			check.Must(a.Runs.WaitForRun(b.Context(), access.Local(), started.ID))
		}
	})
	b.Run("api", func(b *testing.B) {
		for b.Loop() {
			root.expectStatus(200, "POST workflows/echo/runs?wait=true", `{"input":`+orderSensitiveJSON+`}`)
		}
	})
}
