package registry_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

// randomKey is a secret that is detectable by its randomness alone.
const randomKey = "MzY4YjQ0ZTEtOWI3Yy00ZDFmLWE2"

// readDataDirectory returns the concatenated files of the data directory.
func readDataDirectory(r *gatewaytest.Fixture) string {
	var all strings.Builder
	for _, file := range check.Must(filepath.Glob(filepath.Join(r.DB.Home, "*"))) {
		all.Write(check.Must(os.ReadFile(file)))
	}
	return all.String()
}

func TestAdd_StoresURLSecretInVault(t *testing.T) {
	r, s, ctx := gatewaytest.New(t), gatewaytest.StartTicketServer(t), t.Context()
	s.SetInterceptor(func(w http.ResponseWriter, req *http.Request) bool {
		known := req.URL.RequestURI() == "/mcp/"+randomKey+"?region=eu&siteKey="+gatewaytest.Token
		if !known {
			http.Error(w, "there is no "+req.URL.RequestURI(), http.StatusBadRequest)
		}
		return known
	})
	fullURL, redacted := s.URL+"/"+randomKey+"?region=eu&siteKey="+gatewaytest.Token, s.URL+"/***?region=eu&siteKey=***"
	settings := registry.Settings{Name: "Tickets", URL: fullURL, Selection: registry.Selection{Include: registry.Except, Tools: []string{"purge"}}}
	check.Equal(t, "unsaved", check.Must(r.Health.TestDraft(ctx, gatewaytest.Admin, registry.Draft{Settings: settings})).OK, true)
	d := r.AddServer(settings)
	gatewaytest.AssertDeepEqual(t, "shown", []any{d.Address, d.Settings.URL, d.Variables}, []any{redacted, redacted, []string{}})
	set := check.Must(r.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams))
	r.EditServer("Tickets", registry.Change{URL: &redacted, Limits: &access.Limits{}}) // as a form does
	check.Equal(t, "called", r.CallForOutcome(set, "search"), "succeeded")
	gatewaytest.AssertDeepEqual(t, "by its URL", gatewaytest.ListToolNames(check.Must(r.AttachBlock(gatewaytest.InProduction, `{"url":%q}`, fullURL)).Tools()), []string{"close", "note", "search"})

	for _, c := range []registry.Change{{URL: new(gatewaytest.ExampleURL + "/***")}, {Auth: &registry.Auth{Type: vault.OAuth}}} {
		_, err := r.Registry.EditServer(ctx, gatewaytest.Admin, "Tickets", c)
		check.Contains(t, err, "give the whole URL again")
	}
	r.EditServer("Tickets", registry.Change{URL: new(strings.Replace(fullURL, randomKey, randomKey+"b", 1))})
	check.Equal(t, "with another secret", r.CallForOutcome(set, "search"), "tool_changed")
	report := r.TestServer("Tickets")
	check.Equal(t, "connected", report.OK, false)
	check.NotContains(t, gatewaytest.MarshalJSON(report)+gatewaytest.MarshalJSON(set.Frozen()), randomKey, gatewaytest.Token)
	if disk := readDataDirectory(r); strings.Contains(disk, randomKey) || strings.Contains(disk, gatewaytest.Token) {
		t.Error("the data directory contains the secret in plaintext")
	}

	local := r.EditServer("Tickets", registry.Change{Command: gatewaytest.NewStdioSettings("").Command, Variables: map[string]string{"REGION": "eu"}})
	gatewaytest.AssertDeepEqual(t, "made local", local.Variables, []string{"REGION"})
	r.EditServer("Tickets", registry.Change{URL: &s.URL})
	gatewaytest.AssertDeepEqual(t, "secrets left", check.Must(database.QueryAll(ctx, r.DB, database.Value[string], `SELECT id FROM secrets WHERE id LIKE 'server/%'`)), nil)
}

func TestAdd_ExtractsArgumentSecretsToVariables(t *testing.T) {
	r := gatewaytest.New(t)
	const ref = "${ARG_SECRET_1}"
	r.AddServer(gatewaytest.NewStdioSettings("Local"))
	for _, c := range []struct{ given, stored string }{
		{"--api-key|" + gatewaytest.Token, "--api-key|" + ref},
		{"--token=" + gatewaytest.Token, "--token=" + ref},
		{"-e|GITHUB_PAT=" + gatewaytest.Token, "-e|GITHUB_PAT=" + ref},
		{"--header|Authorization: Bearer " + gatewaytest.Token, "--header|Authorization: Bearer " + ref},
		{"postgres://desk:" + gatewaytest.Token + "@db/main", "postgres://desk:" + ref + "@db/main"},
		{"https://example.com/mcp?key=" + gatewaytest.Token + "&v=2", "https://example.com/mcp?key=" + ref + "&v=2"},
		{`--config|{"apiKey":"` + gatewaytest.Token + `"}`, `--config|{"apiKey":"` + ref + `"}`},
		{"--password=" + gatewaytest.Token + "&b; c", "--password=" + ref},
		{"Host=db;Password=" + gatewaytest.Token + " b;Port=1", "Host=db;Password=" + ref + ";Port=1"},
		{"API_KEY=" + gatewaytest.Token + " npx server", "API_KEY=" + ref + " npx server"},
		{"https://" + gatewaytest.Token + "@example.com/repo", "https://" + ref + "@example.com/repo"},
		{"https://example.com/s/" + randomKey + "/sse", "https://example.com/s/" + ref + "/sse"},
		{"sk-" + randomKey, ref},
		{"--token|-" + gatewaytest.Token, "--token|" + ref},
		{"--header|X-Anything: " + randomKey, "--header|X-Anything: " + ref},
		{"/srv/" + randomKey + "|0123456789abcdef0123456789abcdef|--no-auth|/srv/docs|postgres://desk@db", ""},
		{"--token-file|/etc/token|--max-tokens|100|--no-auth|--compat|on|http://host:80/a@b", ""},
	} {
		check.NoError(t, r.Registry.DeleteServer(t.Context(), gatewaytest.Admin, "Local"))
		given := strings.Split(c.given, "|")
		d := r.AddServer(gatewaytest.NewStdioSettings("Local", given...))
		if c.stored == "" {
			c.stored = c.given
		}
		check.Equal(t, "stored", strings.Join(d.Settings.Command.Args[1:], "|"), c.stored)
		// A hexadecimal argument stays visible to editors, but is masked in results.
		echoed := strings.NewReplacer(ref, "[secret]", "0123456789abcdef0123456789abcdef", "[secret]").Replace(c.stored)
		check.Contains(t, r.CallLocalTool("echo"), fmt.Sprintf("%q", strings.Split(echoed, "|")), fmt.Sprint("bytes=", len(c.given)))
	}
	d := r.EditServer("Local", registry.Change{Command: gatewaytest.NewStdioSettings("Local", "--password", gatewaytest.Token).Command})
	gatewaytest.AssertDeepEqual(t, "after an edit", d.Variables, []string{"ARG_SECRET_1"})
	gatewaytest.AssertDeepEqual(t, "after a form is saved again", r.EditServer("Local", registry.Change{Command: d.Settings.Command}).Variables, d.Variables)
	gatewaytest.AssertDeepEqual(t, "once no argument needs it", r.EditServer("Local", registry.Change{Command: gatewaytest.NewStdioSettings("Local").Command}).Variables, nil)
	if strings.Contains(readDataDirectory(r), gatewaytest.Token) {
		t.Error("the data directory contains the secret in plaintext")
	}
}

func TestVariables_AreWriteOnly(t *testing.T) {
	r := gatewaytest.New(t)
	draft := registry.Draft{Settings: gatewaytest.NewStdioSettings("Local", "--key=${KEY}", "${OTHER}"), Variables: map[string]string{"KEY": gatewaytest.Token, "REGION": "eu"}}
	check.Equal(t, "unsaved", check.Must(r.Health.TestDraft(t.Context(), gatewaytest.Admin, draft)).Message, "Connected. 2 tools available.")
	d := check.Must(r.Registry.AddServer(t.Context(), gatewaytest.Admin, draft))
	gatewaytest.AssertDeepEqual(t, "added", []any{d.Variables, d.State, d.Status, d.Transport}, []any{[]string{"KEY", "REGION"}, node.Stopped, registry.Active, "stdio"})
	check.Equal(t, "echo", r.CallLocalTool("echo"), `bytes=31 args=["--key=[secret]" "${OTHER}"] key=[secret] length=16 region=eu`)

	d = r.EditServer("Local", registry.Change{Name: new("local"), Variables: map[string]string{"REGION": "us"}})
	r.EditServer("local", registry.Change{Name: new("Local")})
	check.Contains(t, r.CallLocalTool("echo"), "length=16 region=us")
	check.NotContains(t, gatewaytest.MarshalJSON(d), gatewaytest.Token)
	if strings.Contains(readDataDirectory(r), gatewaytest.Token) {
		t.Error("the data directory contains the secret in plaintext")
	}

	_, err := r.Registry.EditServer(t.Context(), gatewaytest.Admin, "Local", registry.Change{RemoveVariables: []string{"KEY"}})
	check.Contains(t, err, "still refers to ${KEY}")
	r.EditServer("Local", registry.Change{RemoveVariables: []string{"REGION"}})
	check.Equal(t, "region", strings.HasSuffix(r.CallLocalTool("echo"), "region="), true)

	r.ExecSQL(`DELETE FROM secrets WHERE id LIKE 'server/%'`)
	check.Contains(t, r.TestServer("Local").Cause, "lost its secrets", "give KEY again")
	r.EditServer("Local", registry.Change{Variables: map[string]string{"KEY": gatewaytest.Token}})
	check.Equal(t, "after restoring the variable", r.TestServer("Local").OK, true)
	check.NoError(t, r.Registry.DeleteServer(t.Context(), gatewaytest.Admin, "Local"))
	gatewaytest.AssertDeepEqual(t, "secrets left", check.Must(database.QueryAll(t.Context(), r.DB, database.Value[string], `SELECT id FROM secrets`)), []string{"server-address-key"})
}
