//go:build unix

package httpapi_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// serveProcess is "mcpblock serve", from the built binary, and a client of it.
type serveProcess struct {
	client
	*clitest.Process
}

// newDebugUser returns a user whose commands log at level Debug.
func newDebugUser(t *testing.T, env ...string) *clitest.User {
	u := clitest.New(t)
	u.Env = append(append(u.Env, env...), "MCPBLOCK_LOG=debug")
	return u
}

func startServeProcess(t *testing.T, u *clitest.User, flags ...string) *serveProcess {
	t.Helper()
	started := u.Start("", append([]string{"serve", "--listen", "127.0.0.1:0", "--json"}, flags...)...)
	proctest.WaitUntil(t, "serve prints its URL", func() bool { return gjson.Valid(started.Stdout()) })
	return &serveProcess{newClient(t, started.Get("address").Str), started}
}

// createAdmin follows the setup link, as the first user does.
func (p *serveProcess) createAdmin() *serveProcess {
	_, code, _ := strings.Cut(p.Get("setup").Str, "/setup#")
	login := p.expectStatus(200, "POST session/setup", `{"code":"`+code+`","user":"root","password":"planted-login-password"}`)
	cookie, _, _ := strings.Cut(login.header.Get("Set-Cookie"), ";")
	p.client = p.withToken(p.withHeader("Cookie", cookie).expectStatus(201, "POST tokens", "").getField("secret"))
	p.responseLog = &syncBuffer{}
	return p
}

func (p *serveProcess) terminate() { _ = p.Signal(syscall.SIGTERM) }

func TestServe_DrainsRunsOnShutdown(t *testing.T) {
	t.Parallel()
	u := newDebugUser(t)
	p := startServeProcess(t, u, "--log-format", "json").createAdmin()
	server, release := startSlowMCPServer(t)
	writes := startMCPServer(t)
	p.applyWorkflow(callWorkflow, "slow", "slow", "url: "+quoteJSON(server.URL))
	p.applyWorkflow(callWorkflow, "close", "close", "url: "+quoteJSON(writes.URL))
	waiting := p.expectStatus(200, "POST workflows/close/runs?wait=true", "", `"status":"waiting"`)
	lines := openEventStream(p.client, waiting.getField("id"))

	var requestGroup sync.WaitGroup
	requestGroup.Go(func() {
		p.expectStatus(200, "POST workflows/slow/runs?wait=true", "", `"status":"succeeded"`, "at last")
	})
	proctest.WaitUntil(t, "the call arrives", func() bool { return len(server.Calls()) == 1 })
	p.terminate()
	proctest.WaitUntil(t, "/healthz returns 503", func() bool { return p.sendRequest("GET /healthz", "").status == 503 })
	p.expectStatus(503, "POST workflows/slow/runs", "", `"code":"unavailable"`)
	release()
	requestGroup.Wait()
	for lines.Scan() {
		check.Equal(t, "end event received", lines.Text() == "event: end", false)
	}
	check.Equal(t, "stream error", lines.Err(), nil)
	p.RequireExitCode(0)
	for line := range strings.Lines(p.Stderr()) {
		if !gjson.Valid(line) || gjson.Get(line, "level").Str == "ERROR" {
			t.Errorf("got log line %s, expected JSON below level ERROR", line)
		}
	}

	next := startServeProcess(t, u)
	next.header = p.header
	check.Equal(t, "the setup link of the second start", next.Get("setup").Str, "")
	next.expectStatus(200, "POST approvals/"+waiting.getField("approvals.0.id")+"/approve", "")
	next.expectStatus(200, "GET runs/"+waiting.getField("id")+"?wait=true", "", `"status":"succeeded"`)
	check.Equal(t, "writes", len(writes.Calls()), 1)
}

func TestServe_SupportsTLSAndPublicURL(t *testing.T) {
	t.Parallel()
	// Its certificate is for 127.0.0.1, and its client trusts it.
	tlsServer := httptest.NewUnstartedServer(nil)
	tlsServer.EnableHTTP2 = true
	tlsServer.StartTLS()
	t.Cleanup(tlsServer.Close)
	certificate, file := tlsServer.TLS.Certificates[0], filepath.Join(t.TempDir(), "both.pem")
	if err := os.WriteFile(file, slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: check.Must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))})), 0o600); err != nil {
		t.Fatal(err)
	}
	p := startServeProcess(t, newDebugUser(t), "--tls-cert", file, "--tls-key", file, "--public-url", "https://Agents.example.com:443/")
	p.httpClient = tlsServer.Client()
	check.Contains(t, p.Get("setup").Str, "https://agents.example.com/setup#")
	p.createAdmin().expectStatus(200, "GET settings", "", `"publicUrl":"https://agents.example.com"`)
	p.withHeader("Host", "agents.example.com").expectStatus(200, "GET /runs/any", "", `<div id="root">`)
	p.terminate()
	p.RequireExitCode(0)
}

func TestServe_RejectsInvalidFlags(t *testing.T) {
	t.Parallel()
	for flags, expected := range map[string]string{
		"--listen 7420":                            "a host and a port",
		"--public-url agents.example.com":          "a scheme and a host",
		"--public-url https://example.com/agents":  "no path",
		"--trusted-proxy nginx":                    "an IP address",
		"--log-format xml":                         "text or json",
		"--tls-cert none.pem":                      "tls-key",
		"--tls-cert none.pem --tls-key absent.pem": "none.pem",
	} {
		check.Contains(t, newDebugUser(t).Run(2, strings.Fields("serve --listen 127.0.0.1:0 "+flags)...).Stderr(), expected)
	}
}

// RoundTrip adds the client's token to another library's requests.
func (c client) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, c.header)
	return c.httpClient.Transport.RoundTrip(r)
}

// connectMCPSession opens an MCP session with a registered server, through the endpoint.
func connectMCPSession(c client, server string) *mcp.ClientSession {
	session := check.Must(mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(c.t.Context(),
		&mcp.StreamableClientTransport{Endpoint: c.baseURL + "/mcp/" + server, HTTPClient: &http.Client{Transport: c}, MaxRetries: -1}, nil))
	c.t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestServe_ServesAndDrainsMCPEndpoint(t *testing.T) {
	t.Parallel()
	p := startServeProcess(t, newDebugUser(t)).createAdmin()
	server, release := startSlowMCPServer(t)
	p.expectStatus(201, "POST servers", `{"name":"Help desk","url":"`+server.URL+`"}`)
	p.withCookieJar().expectStatus(401, "POST /mcp/Help%20desk", "{}")
	p.withHeader("Host", "rebound.example").expectStatus(403, "POST /mcp/Help%20desk", "{}")

	session := connectMCPSession(p.client, "Help%20desk")
	check.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "absent"}))
	p.expectStatus(201, "POST servers", `{"name":"quick","url":"`+startMCPServer(t).URL+`"}`)
	check.Must(connectMCPSession(p.client, "quick").CallTool(t.Context(), &mcp.CallToolParams{Name: "search"}))
	p.expectStatus(200, "GET /metrics", "", `calls_total{code="tool_not_found",status="refused"} 1`, `calls_total{code="",status="succeeded"} 1`,
		`call_duration_seconds_count{effect="read"} 1`)

	var requestGroup sync.WaitGroup
	requestGroup.Go(func() {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "slow"})
		check.Contains(t, fmt.Sprint(string(check.Must(json.Marshal(result))), err), "at last")
	})
	proctest.WaitUntil(t, "the call arrives", func() bool { return len(server.Calls()) == 1 })
	p.terminate()
	proctest.WaitUntil(t, "serve logs its shutdown", func() bool { return strings.Contains(p.Stderr(), "stopping") })
	release()
	requestGroup.Wait()
	p.RequireExitCode(0)
	check.Equal(t, "open server sessions", server.SessionCount(), 0)
	check.Equal(t, "requests were aborted", strings.Contains(p.Stderr(), "aborted requests"), false)
}
