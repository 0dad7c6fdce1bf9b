//go:build conformance

package vault_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauthtest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/conformancetest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
)

func TestConformance(t *testing.T) {
	plugins := filepath.Dir(testbin.BuildPlugin(t))
	for _, revision := range conformancetest.Revisions {
		required, _ := conformancetest.ListRequiredScenarios(t, revision)
		// Client credentials are an extension, which the suite skips unless forced.
		for _, scenario := range append(required, "auth/client-credentials-basic", "auth/client-credentials-jwt") {
			t.Run(revision+"/"+scenario, func(t *testing.T) {
				t.Parallel()
				conformancetest.Run(t, fmt.Sprintf("%q %q %q", check.Must(os.Executable()), plugins, t.TempDir()), revision, scenario, "--force")
			})
		}
	}
}

// TestMain lets the suite start this binary as its client.
func TestMain(m *testing.M) {
	scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO")
	if scenario == "" {
		m.Run()
	} else if err := runScenario(context.Background(), scenario, os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runScenario acts as a user: it adds a connection, signs in and calls the server's tools. After auth_failed it signs
// in again, at most twice.
func runScenario(ctx context.Context, scenario, plugins, home, rawURL string) error {
	db := check.Must(database.Open(ctx, home, ""))
	defer db.Close()
	h := host.New(host.Options{PluginDirs: []string{plugins}})
	defer h.Close()
	v := openVault(db, "")
	_, err := v.Add(ctx, admin, newScenarioConnection(scenario, rawURL))
	if err != nil {
		return err
	}
	for range 3 {
		if err = signIn(ctx, v); err != nil {
			break
		}
		if err = callAllTools(ctx, h, v, rawURL); getErrorCode(err) != node.AuthFailed {
			break
		}
	}
	return err
}

func newScenarioConnection(scenario, rawURL string) vault.NewConnection {
	var scenarioContext struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
		Key    string `json:"private_key_pem"`
	}
	check.Must(0, json.Unmarshal([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &scenarioContext))
	settings := &oauth.Settings{URL: rawURL, ClientID: scenarioContext.ID}
	if strings.HasPrefix(scenario, "auth/client-credentials") {
		settings.Grant = oauth.ClientCredentials
	}
	if scenario == "auth/basic-cimd" {
		settings.ClientMetadataURL = "https://conformance-test.local/client-metadata.json"
	}
	return vault.NewConnection{Name: "suite", Type: vault.OAuth, OAuth: settings, Secret: vault.Secret{ClientSecret: scenarioContext.Secret, PrivateKey: scenarioContext.Key}}
}

func signIn(ctx context.Context, v *vault.Vault) error {
	authorizationURL, err := v.BeginSignIn(ctx, admin, "suite", "http://127.0.0.1/callback")
	if err != nil || authorizationURL == "" {
		return err
	}
	callbackQuery, err := oauthtest.Consent(authorizationURL)
	if err != nil {
		return err
	}
	return check.ErrorOf(v.FinishSignIn(ctx, callbackQuery))
}

func callAllTools(ctx context.Context, h *host.Host, v *vault.Vault, rawURL string) error {
	params := check.Must(json.Marshal(map[string]string{"url": rawURL, "connection": "suite"}))
	scope := host.Scope{Directory: directory{v}, Environment: host.Environment{Open: true}}
	tools, err := h.Attach(ctx, scope, host.Block{ID: "suite", Type: "mcp-tool", Params: params})
	if err != nil {
		return err
	}
	defer tools.Close()
	for _, tool := range tools.Tools() {
		attempt, err := tools.Call(ctx, host.Call{Tool: tool.ExposedName, Arguments: []byte("{}")})
		if err != nil {
			return err
		}
		if attempt.Code != "" {
			return node.Errorf(attempt.Code, "%s", attempt.Result.Text())
		}
	}
	return nil
}

type directory struct{ *vault.Vault }

func (d directory) Resolve(ctx context.Context, t host.Target) (host.Grant, error) {
	credential, err := d.Credential(ctx, admin, "", t.Connection, t.Address)
	return host.Grant{
		Connection: t.Connection, Credential: credential, Network: node.Network{Private: true},
		Renew: func(ctx context.Context, challenge string) (node.Credential, error) {
			return d.Renew(ctx, t.Connection, credential, challenge)
		},
	}, err
}
