package cli_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host/internal/vault/oauthtest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
)

// cliRunner runs the built binary on a data directory, with no terminal.
type cliRunner struct {
	*testing.T
	home, vaultKey, stdin string
}

func newCLIRunner(t *testing.T) cliRunner {
	t.Parallel()
	return cliRunner{T: t, home: t.TempDir()}
}

func (o cliRunner) withStdin(input string) cliRunner { o.stdin = input; return o }
func (o cliRunner) withKey(key string) cliRunner     { o.vaultKey = key; return o }

func (o cliRunner) buildCommand(line string) *exec.Cmd {
	cmd := exec.CommandContext(o.Context(), testbin.BuildHost(o), strings.Fields(line)...)
	cmd.Env = append(os.Environ(), "MCPBLOCK_HOME="+o.home, "MCPBLOCK_VAULT_KEY="+o.vaultKey, "MCPBLOCK_DATABASE_URL=")
	cmd.Stdin = strings.NewReader(o.stdin)
	return cmd
}

// run checks a command's exit status and that its output contains each of parts. It returns the combined output, which
// must not contain "planted", the marker of test secrets.
func (o cliRunner) run(line string, status int, parts ...string) string {
	o.Helper()
	cmd := o.buildCommand(line)
	out, _ := cmd.CombinedOutput()
	text := string(out)
	if got := cmd.ProcessState.ExitCode(); got != status || strings.Contains(text, "planted") {
		o.Errorf("%s: exit status %d, expected %d and no secret:\n%s", line, got, status, text)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			o.Errorf("%s: expected %q in:\n%s", line, part, text)
		}
	}
	return text
}

// buildCallCommand returns the command that calls the tool "look" with a connection.
func (o cliRunner) buildCallCommand(server *mcptest.Server, connection string) string {
	file := filepath.Join(o.TempDir(), "params.json")
	params := fmt.Sprintf(`{"url": %q, "connection": %q, "headers": {"X-Site": "north"}}`, server.URL, connection)
	if err := os.WriteFile(file, []byte(params), 0o600); err != nil {
		o.Fatal(err)
	}
	return "call " + file + " look"
}

func (o cliRunner) assertNoPlaintext(secrets ...string) {
	o.Helper()
	_ = filepath.WalkDir(o.home, func(path string, _ os.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		for _, secret := range secrets {
			if strings.Contains(string(data), secret) {
				o.Errorf("%s contains the plaintext secret %q", path, secret)
			}
		}
		return nil
	})
}

func TestConnection_AuthenticatesEveryRequest(t *testing.T) {
	for name, c := range map[string]struct{ flags, input, expected string }{
		"bearer":  {"--type bearer", "\uFEFFplanted-token\r\n", "Bearer planted-token"},
		"UTF-16":  {"--type bearer", "\xff\xfe" + strings.Join(strings.Split("planted-token\r\n", ""), "\x00") + "\x00", "Bearer planted-token"},
		"basic":   {"--type basic --user ops", "planted word\n", "Basic b3BzOnBsYW50ZWQgd29yZA=="},
		"api-key": {"--type api-key --query key --header X-One --header X-Two", "planted-1\r\nplanted-2\r\nplanted&3\r\n", "planted-1 planted-2 planted&3"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newCLIRunner(t)
			server := mcptest.Start(t, mcptest.Tool{Name: "look", ReadOnly: true, Run: func(context.Context, json.RawMessage) *mcp.CallToolResult {
				return mcptest.NewTextResult("you sent " + c.expected)
			}})
			var methods sync.Map
			server.SetInterceptor(func(_ http.ResponseWriter, r *http.Request) bool {
				methods.Store(r.Method, true)
				got := cmp.Or(r.Header.Get("Authorization"), r.Header.Get("X-One")+" "+r.Header.Get("X-Two")+" "+r.URL.Query().Get("key"))
				if got != c.expected || r.Header.Get("X-Site") != "north" {
					t.Errorf("%s request has unexpected credentials %q or X-Site %q", r.Method, got, r.Header.Get("X-Site"))
				}
				return true
			})
			o.withStdin(c.input).run("connection add desk --origin "+server.URL+" "+c.flags, 0)
			o.run(o.buildCallCommand(server, "desk"), 0, "you sent", "[secret]")
			if _, closed := methods.Load(http.MethodDelete); !closed {
				t.Error("the session was not closed")
			}
			o.run("connection show desk", 0, node.Origin(server.URL))
			o.run("connection list --json", 0, `"name": "desk"`)
			o.assertNoPlaintext("planted", c.expected)
		})
	}
}

func TestConnection_EnforcesOriginAndLimits(t *testing.T) {
	o := newCLIRunner(t)
	boundServer, other := mcptest.Start(t, mcptest.Tool{Name: "look", ReadOnly: true}), mcptest.Start(t)
	other.SetInterceptor(func(http.ResponseWriter, *http.Request) bool {
		t.Error("unexpected request to the unbound server")
		return true
	})
	o.run(o.buildCallCommand(other, "desk"), 1, "auth_failed", `no connection "desk"`)
	o.withStdin("planted-one").run("connection add desk --origin "+boundServer.URL, 0)
	o.run(o.buildCallCommand(other, "desk"), 1, "forbidden", "is bound to")
	o.run("connection edit desk --origin "+other.URL, 2, "is empty")

	o.run("connection edit desk --env development", 0)
	o.run(o.buildCallCommand(boundServer, "desk"), 1, "forbidden", "only in development")
	o.withStdin("planted-two").run("connection edit desk", 0)
	o.run("connection show desk", 0, "development")
	o.run("connection edit desk --env=", 0)
	o.run(o.buildCallCommand(boundServer, "desk"), 0)
	if calls := boundServer.Calls(); len(calls) != 1 || calls[0].Header.Get("Authorization") != "Bearer planted-two" {
		t.Errorf("got calls %v, expected one with the updated token", calls)
	}

	boundServer.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	o.run(o.buildCallCommand(boundServer, "desk"), 1, "auth_failed", "sign in again")
	o.run("connection delete desk", 0)
	o.run("connection delete desk", 1, "there is no connection")
}

func TestConnectionAdd_RejectsInvalidUsage(t *testing.T) {
	o := newCLIRunner(t).withStdin("planted-token\n")
	for flags, expected := range map[string]string{
		"planted-token":                        "expected only a NAME",
		"--type token":                         "must be bearer, api-key, basic or oauth",
		"--type api-key":                       "--header NAME or --query NAME",
		"--type api-key --header A --header B": "one line for each",
		"--type api-key --header A:planted":    "without its value",
		"--type basic":                         "--user",
		"--type bearer --header X-Key":         "of type api-key",
		"--type bearer --client-id x":          "of type oauth",
		"--origin desk.example":                "starts with https://",
		"--env prod":                           `no environment "prod"`,
	} {
		o.run("connection add desk --origin https://desk.example "+flags, 2, expected)
	}
	o.run("connection list --json", 0, "[]")
}

func TestConnectionSignIn_StoresAndRefreshesTokens(t *testing.T) {
	o := newCLIRunner(t)
	server := mcptest.Start(t, mcptest.Tool{Name: "look", ReadOnly: true})
	provider := oauthtest.Start(t, server)
	call := o.buildCallCommand(server, "desk")
	o.run("connection add desk --type oauth --url "+server.URL, 0, "connection sign-in")
	o.run(call, 1, "auth_failed", "connection sign-in desk")
	o.run("connection sign-in desk --redirect-url http://desk.example:80/", 2, "loopback")

	signIn := o.buildCommand("connection sign-in desk --redirect-url http://127.0.0.1:0/callback")
	progress, _ := signIn.StderrPipe()
	if err := signIn.Start(); err != nil {
		t.Fatal(err)
	}
	var link string
	for lines := bufio.NewScanner(progress); !strings.HasPrefix(link, provider.URL) && lines.Scan(); {
		link = strings.TrimSpace(lines.Text())
	}
	for _, request := range []struct {
		link   string
		status int
	}{{strings.Replace(link, "state=", "state=stray", 1), http.StatusBadRequest}, {link, http.StatusOK}} {
		response, err := http.Get(request.link)
		if err != nil || response.StatusCode != request.status {
			t.Fatalf("opening %q: %v, %v", request.link, response, err)
		}
		response.Body.Close()
	}
	if err := signIn.Wait(); err != nil {
		t.Fatal(err)
	}
	o.run(call, 0, "look got")

	provider.Revoke("access")
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() { o.run(call, 0, "look got") })
	}
	processes.Wait()
	if n := len(provider.Grants("refresh_token")); n != 1 {
		t.Errorf("got %d token refreshes from 4 processes, expected 1", n)
	}

	provider.Revoke("")
	o.run(call, 1, "auth_failed", "sign in again")
	o.run("connection list", 0, "needs sign-in")
	o.assertNoPlaintext(provider.Secrets()...)
}

func TestConnection_UsesClientCredentialsGrant(t *testing.T) {
	o := newCLIRunner(t)
	server := mcptest.Start(t, mcptest.Tool{Name: "look", ReadOnly: true})
	provider := oauthtest.Start(t, server)
	o.withStdin("planted-mistake").run("connection add desk --type oauth --client-credentials --client-id "+oauthtest.ClientID+" --url "+server.URL, 0)
	o.run("connection sign-in desk", 1, "invalid_client")
	o.run("connection edit desk --scope tickets", 2, "client secret is empty")
	o.withStdin(oauthtest.ClientSecret).run("connection edit desk --scope tickets", 0)
	o.run("connection edit desk --role builder", 0)
	o.run(o.buildCallCommand(server, "desk"), 0, "look got")
	if grants := provider.Grants("client_credentials"); len(grants) != 1 || grants[0].Get("scope") != "tickets" {
		t.Errorf("got grants %v, expected one with scope tickets", grants)
	}
}
