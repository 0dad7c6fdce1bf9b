package httpapi_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/app/apptest"
	"github.com/mcpblock/mcpblock/host/internal/httpapi"
	"github.com/mcpblock/mcpblock/host/internal/telemetry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestServer_RejectsUnknownHostsAndCrossOriginRequests(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{URL: &url.URL{Scheme: "https", Host: "agents.example.com"}})
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Host", "localhost:7420", 201},
		{"Host", "[::1]:7420", 201},
		{"Host", "192.0.2.7", 201},
		{"Host", "Agents.Example.com.", 201},
		{"Host", "rebound.example:7420", 403},
		{"Host", "localhost.rebound.example", 403},
		{"Host", "127.0.0.1.rebound.example", 403},
		{"Sec-Fetch-Site", "same-origin", 201},
		{"Sec-Fetch-Site", "same-site", 403},
		{"Sec-Fetch-Site", "cross-site", 403},
		{"Origin", root.baseURL, 201},
		{"Origin", "http://127.0.0.1:1", 403},
		{"Origin", "null", 403},
	} {
		check.Equal(t, c.header+": "+c.value, root.withHeader(c.header, c.value).sendRequest("POST tokens", "").status, c.status)
	}
	rebound := root.withHeader("Host", "rebound.example")
	rebound.expectStatus(403, "GET /", "", "--public-url")
	rebound.expectStatus(200, "GET /healthz", "") // a load balancer sends its own Host header
}

func TestServer_Returns503WhenDatabaseIsUnavailable(t *testing.T) {
	t.Parallel()
	root, a := startServer(t, httpapi.Options{})
	_ = a.DB.Close()
	root.expectStatus(503, "GET /healthz", "")
	root.expectStatus(503, "GET runs", "", `"code":"unavailable"`)
}

func TestInvalidRequest_ReportsFieldWithoutValue(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{})
	const connection = `{"name":"x","type":"bearer","origins":["https://a.example"],"secret":`
	for _, c := range []struct {
		line, body    string
		status        int
		path, message string
	}{
		{"POST connections", connection + `{"token":["hunter2"]}}`, 422, "secret.token", "must be a string"},
		{"POST connections", connection + `{"tokn":"hunter2"}}`, 422, "secret.tokn", "is not a known field"},
		{"POST connections", connection + `{"token":"hunter2","token":"hunter2"}}`, 422, "secret.token", "is a duplicate key"},
		{"POST connections", connection + `{"token":hunter2}}`, 422, "", "not valid JSON"},
		{"POST connections", connection + `{"token":"hunter2\n2"}}`, 422, "secret.token", ""},
		{"POST connections", `"hunter2"`, 422, "", "must be a JSON object"},
		{"POST connections", "", 400, "", "body is required"},
		{"POST tokens", `{"expires":"hunter2"}`, 422, "expires", "must be a time"},
		{"POST tokens", `{"Workflow":"x"}`, 422, "Workflow", "is not a known field"},
		{"PUT environments/staging", `{}`, 422, "protected", "is required"},
		{"PUT environments/staging", `{"protected":null}`, 422, "protected", "is required"},
		{"POST definitions/check", `{"workflow":null}`, 422, "workflow", "is required"},
		{"POST runs", `{"input":{}}`, 422, "workflow", "is required"},
		{"POST runs", `{"workflow":{"name":"x","nodes":[{"id":"a","type":"agent"}]}}`, 422, "nodes.0.params.model", "required"},
		{"POST blocks/check", `{"type":"mcp-tol","params":{}}`, 422, "", "mcp-tol"},
		{"POST workflows/x/runs?wiat=true", "", 422, "wiat", "unknown query parameter"},
		{"GET runs?status=hunter2", "", 422, "status", "one of"},
		{"GET history?since=hunter2", "", 422, "since", "date"},
		{"GET runs?limit=1001", "", 422, "limit", "1000"},
		{"GET runs/none", "", 404, "", "no run"},
		{"GET runs/none/events", "", 404, "", "no run"},
		{"GET nowhere", "", 404, "", "no such route"},
		{"GET /.well-known/oauth-authorization-server", "", 404, "", "no such route"},
		{"PUT users", "", 405, "", "GET or POST"},
		{"POST users", `{"name":"root","role":"admin"}`, 409, "", "root"},
		{"POST session", `{"user":"` + strings.Repeat("a", 17<<10) + `"}`, 413, "", "large"},
	} {
		r := root.expectStatus(c.status, c.line, c.body)
		if r.getField("code") == "" || r.getField("diagnostics.0.path") != c.path || !strings.Contains(r.getField("message"), c.message) ||
			!gjson.Get(r.body, "diagnostics").IsArray() || strings.Contains(r.body, "hunter2") || r.header.Get("Content-Type") != "application/json" {
			t.Errorf("%s %.100s: got %s, expected %q at %q", c.line, c.body, r.body, c.message, c.path)
		}
	}
}

func TestServer_RejectsOversizedBody(t *testing.T) {
	t.Parallel()
	root, a := startServer(t, httpapi.Options{})
	root.applyWorkflow(echoWorkflow)
	hook := "Bearer " + root.expectStatus(200, "POST workflows/echo/enable", "").getField("webhooks.0.secret")
	server := httpapi.New(a, httpapi.Options{URL: check.Must(url.Parse(root.baseURL)), Metrics: telemetry.NewMetrics(nil)})
	for path, authorization := range map[string]string{"/api/v1/workflows/echo/runs": root.header.Get("Authorization"), "/hooks/echo/inbox": hook} {
		for _, length := range []int64{10 << 20, -1} {
			request := httptest.NewRequest(http.MethodPost, root.baseURL+path, bytes.NewReader(make([]byte, 10<<20)))
			request.Header.Set("Authorization", authorization)
			request.ContentLength = length
			recorder := httptest.NewRecorder()
			server.ServeHTTP(recorder, request)
			check.Equal(t, fmt.Sprint(path, " of length ", length), recorder.Code, 413)
			check.Contains(t, recorder.Body.String(), `"code":"too_large"`)
		}
	}
}

func TestInternalError_IsLoggedAndNotDisclosed(t *testing.T) {
	t.Parallel()
	var log syncBuffer
	a := apptest.Open(t, app.Config{Log: slog.New(slog.NewTextHandler(&log, nil))})
	check.Must(a.DB.Exec(t.Context(), `ALTER TABLE users RENAME TO mislaid`))
	for cause, a := range map[string]*app.App{"no such table": a, "panic": {Gateway: a.Gateway, Log: a.Log}} {
		recorder := httptest.NewRecorder()
		httpapi.New(a, httpapi.Options{URL: &url.URL{Scheme: "http", Host: "localhost"}, Metrics: telemetry.NewMetrics(nil)}).
			ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/session", nil))
		if recorder.Code != 500 || gjson.Get(recorder.Body.String(), "code").Str != "internal" || strings.Contains(recorder.Body.String(), cause) {
			t.Errorf("status %d: %s", recorder.Code, recorder.Body)
		}
		check.Contains(t, log.String(), cause)
	}
}

func TestEditor_ServesAssetsAndIndexFallback(t *testing.T) {
	t.Parallel()
	script := strings.Repeat("let a;", 1000)
	server := httptest.NewServer(newServerWithoutDatabase(httpapi.Options{Editor: fstest.MapFS{
		"index.html": {Data: []byte("<!doctype html>page")}, "assets/a-1.js": {Data: []byte(script)},
	}}))
	t.Cleanup(server.Close)
	c := newClient(t, server.URL)
	for _, path := range []string{"/", "/setup", "/runs/01H", "/servers/api.example.com", "/index.html"} {
		page := c.expectStatus(200, "GET "+path, "", "page")
		check.Contains(t, fmt.Sprint(page.header), "text/html", "no-cache", "script-src 'self';", "frame-ancestors 'none'", "nosniff")
		c.withHeader("If-None-Match", page.header.Get("Etag")).expectStatus(304, "GET "+path, "")
	}
	gzipped := c.withHeader("Accept-Encoding", "gzip").expectStatus(200, "GET /assets/a-1.js", "")
	check.Contains(t, fmt.Sprint(gzipped.header), "javascript", "immutable", "Content-Encoding:[gzip]")
	check.Equal(t, "unzipped", string(check.Must(io.ReadAll(check.Must(gzip.NewReader(strings.NewReader(gzipped.body)))))), script)
	c.withHeader("Accept-Encoding", "identity").expectStatus(200, "GET /assets/a-1.js", "", script)
	check.Equal(t, "caching of a missing file", c.expectStatus(404, "GET /assets/a-0.js", "").header.Get("Cache-Control"), "no-store")
	check.Equal(t, "caching of the API", c.expectStatus(200, "GET openapi.json", "").header.Get("Cache-Control"), "no-store")
}

// blockingReader is a request body that calls onRead and then blocks until release is closed.
type blockingReader struct {
	onRead  func()
	release <-chan struct{}
}

func (s blockingReader) Read([]byte) (int, error) {
	s.onRead()
	<-s.release
	return 0, io.EOF
}

func TestServer_LimitsConcurrentRequests(t *testing.T) {
	t.Parallel()
	root, a := startServer(t, httpapi.Options{})
	server := httpapi.New(a, httpapi.Options{URL: check.Must(url.Parse(root.baseURL)), Metrics: telemetry.NewMetrics(nil)})
	getStatus := func(method, path string, body io.Reader) int {
		request, recorder := httptest.NewRequest(method, root.baseURL+path, body), httptest.NewRecorder()
		request.Header = root.header.Clone()
		server.ServeHTTP(recorder, request)
		return recorder.Code
	}
	var admitted, requestGroup sync.WaitGroup
	release := make(chan struct{})
	for range 1024 {
		admitted.Add(1)
		requestGroup.Go(func() { getStatus(http.MethodPost, "/api/v1/users", blockingReader{admitted.Done, release}) })
	}
	admitted.Wait()
	check.Equal(t, "status above the limit", getStatus(http.MethodGet, "/api/v1/me", nil), 429)
	check.Equal(t, "health", getStatus(http.MethodGet, "/healthz", nil), 200)
	close(release)
	requestGroup.Wait()
	check.Equal(t, "status after release", getStatus(http.MethodGet, "/api/v1/me", nil), 200)
}

func TestEventStream_ClosesWhenPermissionsChange(t *testing.T) {
	t.Parallel()
	root, a := startServer(t, httpapi.Options{})
	root.applyWorkflow(callWorkflow, "close", "close", "url: "+quoteJSON(startMCPServer(t).URL))
	run := root.expectStatus(200, "POST workflows/close/runs?wait=true", "", `"status":"waiting"`).getField("id")
	root.expectStatus(200, "PUT roles/powerless", `{"permissions":[]}`)
	handler := httpapi.New(a, httpapi.Options{URL: check.Must(url.Parse(root.baseURL)), Metrics: telemetry.NewMetrics(nil)})
	handler.SetKeepAliveInterval(10 * time.Millisecond)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for user, change := range map[string]string{"demoted": `{"role":"powerless"}`, "disabled": `{"disabled":true}`} {
		root.expectStatus(201, "POST users", `{"name":"`+user+`","role":"viewer"}`)
		c := newClient(t, server.URL).withToken(root.expectStatus(201, "POST tokens", `{"user":"`+user+`"}`).getField("secret"))
		c.httpClient.Timeout = time.Minute
		lines := openEventStream(c, run)
		root.expectStatus(200, "PATCH users/"+user, change)
		for lines.Scan() {
			check.Equal(t, "end event received", lines.Text() == "event: end", false)
		}
		check.Equal(t, "stream error for the "+user+" user", lines.Err(), nil)
	}
}
