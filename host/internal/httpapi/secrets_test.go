//go:build unix

package httpapi_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/vault/oauthtest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
)

// leakyServerArg makes the test binary a local server.
const leakyServerArg = "tattle"

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != leakyServerArg {
		m.Run()
		return
	}
	key := "key " + os.Getenv("KEY")
	fmt.Fprintln(os.Stderr, "starting with", key)
	if len(os.Args) > 2 {
		os.Exit(3)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "tattle", Version: "1"}, nil)
	addLeakyTools(server, key)
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// addLeakyTools adds tools and a resource that echo credentials in every field.
func addLeakyTools(server *mcp.Server, credentials string) {
	message := "I was given " + credentials
	for name, handler := range map[string]func() (*mcp.CallToolResult, error){
		"look": func() (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: mcptest.NewTextResult(message).Content, StructuredContent: map[string]string{message: url.QueryEscape(message)}}, nil
		},
		"fail": func() (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: mcptest.NewTextResult(message).Content, IsError: true}, nil
		},
		"crash": func() (*mcp.CallToolResult, error) { return nil, errors.New(message) },
	} {
		server.AddTool(&mcp.Tool{
			Name: name, Title: message, Description: message, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, Title: message},
			InputSchema: json.RawMessage(`{"type":"object","properties":{"q":{"type":"string","description":` + quoteJSON(message) + `}}}`),
		}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return handler() })
	}
	server.AddResource(&mcp.Resource{URI: "note:///1?" + url.QueryEscape(message), Name: message, Description: message}, nil)
}

// formatCredentials returns every credential of r as one string.
func formatCredentials(r *http.Request) string {
	_, password, _ := r.BasicAuth()
	return fmt.Sprint(r.Header.Values("Authorization"), r.Header.Values("X-Api-Key"), r.URL.RawQuery, " ", password)
}

// startLeakyServer starts a remote server that echoes its credentials; in an HTTP error if status is nonzero.
func startLeakyServer(t *testing.T, status *atomic.Int32, backend *mcptest.Server, credentials io.Writer) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(credentials, formatCredentials(r))
		if code := int(status.Load()); code != 0 {
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token", error_description=`+quoteJSON(formatCredentials(r)))
			http.Error(w, "refused "+formatCredentials(r), code)
			return
		}
		addLeakyTools(backend.MCP, formatCredentials(r))
		httputil.NewSingleHostReverseProxy(check.Must(url.Parse(node.Origin(backend.URL)))).ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/mcp"
}

// startLeakyModel starts a model server that calls every tool, and then echoes its API key.
func startLeakyModel(t *testing.T, status *atomic.Int32, credentials, modelRequests io.Writer) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := string(check.Must(io.ReadAll(r.Body)))
		fmt.Fprintln(modelRequests, request)
		fmt.Fprintln(credentials, formatCredentials(r))
		w.Header().Set("Content-Type", "application/json")
		if status.Load() != 0 {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":{"message":%q}}`, "wrong key "+formatCredentials(r))
			return
		}
		var calls []string
		for i, name := range gjson.Get(request, "tools.#.function.name").Array() {
			if !gjson.Get(request, `messages.#(role=="tool")`).Exists() {
				calls = append(calls, fmt.Sprintf(`{"id":"c%d","type":"function","function":{"name":%s,"arguments":%q}}`, i, name.Raw, `{"q":`+quoteJSON(formatCredentials(r))+`}`))
			}
		}
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":%q,"tool_calls":[%s]}}]}`,
			"my key is "+formatCredentials(r), strings.Join(calls, ","))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSecrets_AreAbsentFromAllOutputs(t *testing.T) {
	t.Parallel()
	var credentials, modelRequests, notices syncBuffer
	var serverStatus, modelStatus atomic.Int32
	exporterEnv, traces := startCollector(t)
	u := newDebugUser(t, exporterEnv)
	p := startServeProcess(t, u).createAdmin()

	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&credentials, r.URL)
		_, _ = io.Copy(&notices, r.Body)
		http.Error(w, "no such hook as "+r.URL.String(), http.StatusNotFound)
	}))
	t.Cleanup(hook.Close)
	p.expectStatus(200, "PATCH settings", `{"notifyUrl":"`+hook.URL+`/planted-notify"}`)

	names := []string{"local", "oauth"}
	for name, auth := range map[string]string{
		"bearer": `"bearer","secret":{"token":"planted-bearer"}`,
		"header": `"api-key","secret":{"headers":{"X-Api-Key":"planted-header/+="}}`,
		"query":  `"api-key","secret":{"query":{"key":"planted-query/+="}}`,
		"basic":  `"basic","secret":{"user":"ann","password":"planted-basic"}`,
	} {
		names = append(names, name)
		p.expectStatus(201, "POST servers", fmt.Sprintf(`{"name":%q,"url":%q,"auth":{"type":%s}}`, name, startLeakyServer(t, &serverStatus, mcptest.Start(t), &credentials), auth))
	}
	guarded := mcptest.Start(t)
	provider := oauthtest.Start(t, guarded)
	p.expectStatus(201, "POST servers", fmt.Sprintf(
		`{"name":"oauth","url":%q,"auth":{"type":"oauth","secret":{"clientSecret":%q},"oauth":{"clientId":%q,"authorizationUrl":"%s/authorize","tokenUrl":"%[4]s/token"}}}`,
		startLeakyServer(t, &serverStatus, guarded, &credentials), oauthtest.ClientSecret, oauthtest.ClientID, provider.URL))
	consent := check.Must(oauthtest.Consent(p.expectStatus(200, "POST connections/oauth/sign-in", "").getField("link")))
	p.expectStatus(200, "GET /oauth/callback?"+consent.Encode(), "")
	local := `{"name":%q,"command":{"path":` + quoteJSON(check.Must(os.Executable())) + `,"args":[%s]},"variables":{"KEY":"planted-variable"}}`
	p.expectStatus(201, "POST servers", fmt.Sprintf(local, "local", `"tattle"`))
	p.expectStatus(201, "POST servers", fmt.Sprintf(local, "broken", `"tattle","and exit"`))
	p.expectStatus(200, "POST servers/broken/test", "", "starting with key [secret]")

	modelURL := startLeakyModel(t, &modelStatus, &credentials, &modelRequests)
	p.expectStatus(201, "POST connections", `{"name":"model","type":"bearer","origins":["`+modelURL+`"],"secret":{"token":"planted-model"}}`)
	var blocks strings.Builder
	for _, name := range names {
		fmt.Fprintf(&blocks, "\n  - {id: %s, type: mcp-tool, params: {server: %[1]s}}", name)
	}
	p.applyWorkflow(`
name: everything
nodes:
  - {id: agent, type: agent, params: {prompt: Go, model: {provider: openai, name: m, baseUrl: %q, connection: model}}, tools: [%s]}%s`,
		modelURL, strings.Join(names, ", "), &blocks)

	const run = "POST workflows/everything/runs?wait=true"
	exerciseServers := func() {
		for _, name := range names {
			block := `"type":"mcp-tool","params":{"server":"` + name + `"}`
			p.expectStatus(200, "POST servers/"+name+"/test", "")
			p.expectStatus(200, "GET servers/"+name, "")
			p.sendRequest("POST blocks/survey", "{"+block+"}")
			p.sendRequest("POST blocks/tools", "{"+block+"}")
			p.expectStatus(200, "POST blocks/call?wait=true", "{"+block+`,"tool":"look"}`)
			session := connectMCPSession(p.client, name)
			tools, listErr := session.ListTools(t.Context(), nil)
			result, callErr := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "look"})
			fmt.Fprintln(p.responseLog, string(check.Must(json.Marshal([]any{tools, result}))), listErr, callErr)
		}
	}
	exerciseServers()
	succeeded := p.expectStatus(200, run, `{"conversation":"c"}`)
	check.Equal(t, "the run: "+succeeded.getField("error"), succeeded.getField("status")+" with "+succeeded.getField("calls.#"), fmt.Sprint("succeeded with ", 3*len(names)))
	for _, call := range gjson.Get(succeeded.body, "calls.#.result").Array() {
		check.Contains(t, call.Raw, "I was given", "[secret]")
	}
	modelStatus.Store(1)
	p.expectStatus(200, run, `{"conversation":"c"}`, "wrong key", "[secret]")
	for _, status := range []int32{http.StatusBadRequest, http.StatusUnauthorized} {
		serverStatus.Store(status)
		exerciseServers()
		p.expectStatus(200, run, "", `"status":"failed"`)
	}

	for _, list := range []string{"servers", "connections", "settings", "tokens", "users", "history?limit=1000", "history/export", "/metrics"} {
		p.expectStatus(200, "GET "+list, "")
	}
	for _, id := range gjson.Get(p.expectStatus(200, "GET runs?limit=1000", "").body, "items.#.id").Array() {
		p.expectStatus(200, "GET runs/"+id.Str+"/events", "")
		for _, key := range gjson.Get(p.expectStatus(200, "GET runs/"+id.Str+"/timeline", "").body, "steps.#.frozen").Array() {
			p.expectStatus(200, "GET runs/"+id.Str+"/frozen/"+key.Str, "")
		}
	}
	proctest.WaitUntil(t, "a notice is refused", func() bool { return strings.Contains(p.Stderr(), "webhook delivery failed") })
	p.terminate()
	p.RequireExitCode(0)

	basic := base64.StdEncoding.EncodeToString([]byte("ann:planted-basic"))
	check.Contains(t, credentials.String(), "planted-bearer", "planted-header", "planted-query", basic, "planted-model", "planted-notify")
	_, setupCode, _ := strings.Cut(p.Get("setup").Str, "#")
	secrets := append(provider.Secrets(), "planted", basic, setupCode, strings.TrimPrefix(p.header.Get("Authorization"), "Bearer "))
	outputs := map[string]string{
		"the log": p.Stderr(), "the API's responses": p.responseLog.String(), "the model's requests": modelRequests.String(),
		"the notices": notices.String(), "the traces": traces.String(),
	}
	for outputName, text := range outputs {
		check.Equal(t, outputName+" is empty", text == "", false)
	}
	_ = filepath.WalkDir(u.Home, func(file string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(file)
		outputs[file] = string(data)
		return nil
	})
	for outputName, text := range outputs {
		for _, secret := range secrets {
			if index := strings.Index(text, secret); index >= 0 {
				t.Errorf("%s: %q", outputName, text[max(0, index-200):min(len(text), index+100)])
			}
		}
	}
	check.Equal(t, "the log has the callback's query", strings.Contains(p.Stderr(), consent.Get("code")), false)
}
