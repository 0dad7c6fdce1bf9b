package registry_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

// uuidKey is a secret that no heuristic detects.
const uuidKey = "3f2b8c1e-7d4a-4e9b-a6c5-0d1e2f3a4b5c"

func TestLocation_IsEncryptedAndVisibleOnlyToEditors(t *testing.T) {
	r, s, ctx := gatewaytest.New(t), gatewaytest.StartTicketServer(t), t.Context()
	s.SetInterceptor(func(w http.ResponseWriter, req *http.Request) bool {
		http.Error(w, "unknown key "+filepath.Base(req.URL.Path), http.StatusBadRequest)
		return false
	})
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL + "/" + uuidKey})
	r.AddServer(registry.Settings{Name: "OAuth", URL: s.URL + "/oauth/" + uuidKey}, &registry.Auth{Type: vault.OAuth})
	local := gatewaytest.NewStdioSettings("Local", "-p", "zq!7")
	r.AddServer(local)
	check.Contains(t, r.TestServer("Tickets").Cause, "unknown key [secret]")
	check.Equal(t, "local server connects", r.TestServer("Local").OK, true)

	viewer := r.AddUser("reader", access.ViewServers, access.ViewServerDetails, access.EditWorkflows)
	editor := r.AddUser("editor", access.ViewServers, access.ViewServerDetails, access.UpdateServers)
	listVisible := func(a access.Actor) string {
		visible := gatewaytest.MarshalJSON(check.Must(r.Registry.ListServers(ctx, a))) + gatewaytest.MarshalJSON(check.Must(r.Vault.List(ctx, a)))
		for _, name := range []string{"Tickets", "OAuth", "Local"} {
			visible += gatewaytest.MarshalJSON(check.Must(r.Registry.GetServer(ctx, a, name)))
		}
		return visible
	}
	check.NotContains(t, listVisible(viewer), uuidKey, "zq!7")
	check.Contains(t, listVisible(viewer), node.Origin(s.URL), local.Command.Path)
	check.Contains(t, listVisible(editor), uuidKey)
	check.NotContains(t, listVisible(editor), "zq!7")
	check.Contains(t, listVisible(gatewaytest.Admin), uuidKey, "zq!7")
	check.Equal(t, "OAuth URL", check.Must(r.Vault.Get(ctx, gatewaytest.Admin, "OAuth")).OAuth.URL, s.URL+"/oauth/"+uuidKey)
	check.NotContains(t, readDataDirectory(r), uuidKey, "zq!7")
}

func TestAddress_IsKeyedAndSurvivesRotation(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	settings := registry.Settings{Name: "Tickets", URL: s.URL + "/" + uuidKey}
	getAddress := func(r *gatewaytest.Fixture, params string, args ...any) string {
		return check.Must(r.AttachBlock(gatewaytest.InProduction, params, args...)).Frozen().Blocks[0].Address
	}
	r.AddServer(settings)
	address := getAddress(r, gatewaytest.TicketsParams)
	check.Contains(t, address, node.Origin(s.URL)+"#")
	check.Equal(t, "address of a block with the same URL", getAddress(r, `{"url":%q}`, settings.URL), address)

	check.Must(r.Vault.Rotate(t.Context(), gatewaytest.Admin, ""))
	restarted := gatewaytest.NewWithDB(t, r.DB)
	restarted.EditServer("Tickets", registry.Change{URL: &s.URL})
	check.NotContains(t, getAddress(restarted, gatewaytest.TicketsParams), address)
	restarted.EditServer("Tickets", registry.Change{URL: &settings.URL})
	check.Equal(t, "address after a rotation", getAddress(restarted, gatewaytest.TicketsParams), address)

	other := gatewaytest.NewWithDB(t, databasetest.SQLite(t))
	other.AddServer(settings)
	check.NotContains(t, getAddress(other, gatewaytest.TicketsParams), address)
}

func TestLocation_FailsClosedWithoutKey(t *testing.T) {
	r, s, ctx := gatewaytest.New(t), gatewaytest.StartTicketServer(t), t.Context()
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	check.NoError(t, os.Remove(filepath.Join(r.DB.Home, "vault.key")))
	r = gatewaytest.NewWithDB(t, r.DB)
	check.Contains(t, r.GetServer("Tickets").Warnings, "the vault is locked")
	check.NodeError(t, check.ErrorOf(r.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams)), node.AuthFailed, "the vault is locked")
	check.NodeError(t, check.ErrorOf(r.AttachBlock(gatewaytest.InProduction, `{"url":%q}`, s.URL)), node.AuthFailed, "the vault is locked")

	check.Must(r.Vault.Reset(ctx, gatewaytest.Admin))
	r.EditServer("Tickets", registry.Change{Limits: &access.Limits{}})
	check.Contains(t, r.TestServer("Tickets").Cause, "give its URL again")
	r.EditServer("Tickets", registry.Change{URL: &s.URL})
	check.Equal(t, "connects with the URL given again", r.TestServer("Tickets").OK, true)
}

func TestCall_IsRefusedAfterAnotherServerTakesTheName(t *testing.T) {
	r, s := gatewaytest.New(t), gatewaytest.StartTicketServer(t)
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	set := check.Must(r.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams))
	r.EditServer("Tickets", registry.Change{Name: new("Archive")})
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	check.Equal(t, "outcome", r.CallForOutcome(set, "search"), "tool_changed")
}

func TestLocation_KeysAreMaskedInSuccessfulResults(t *testing.T) {
	const hexKey = "9f86d081884c7d659a2feaa0c55ad015"
	r := gatewaytest.New(t)
	r.AddServer(gatewaytest.NewStdioSettings("Local", "-p", "abc123", hexKey, "--tenant="+uuidKey, "/srv/docs2027"))
	check.Contains(t, r.CallLocalTool("echo"), `["-p" "[secret]" "[secret]" "--tenant=[secret]" "/srv/docs2027"]`)
}

func TestApprovedCall_IsPostponedWhileTheVaultIsLocked(t *testing.T) {
	r, s, ctx := gatewaytest.New(t), gatewaytest.StartTicketServer(t), t.Context()
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	set := check.Must(r.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams))
	pending := check.Must(set.Check(ctx, host.Call{Tool: "tickets__search", Arguments: []byte(`{}`), Turn: 1, Confirm: true}))
	check.Equal(t, "status", pending.Status, host.Pending)

	keyFile := filepath.Join(r.DB.Home, "vault.key")
	check.NoError(t, os.Rename(keyFile, keyFile+".moved"))
	restarted, plugins := gatewaytest.NewWithDB(t, r.DB), host.New(host.Options{})
	defer plugins.Close()
	locked := plugins.Restore(restarted.NewScope(gatewaytest.InProduction), set.Frozen())
	postponed, err := locked.Execute(ctx, pending, host.Decision{Approved: true})
	check.ErrorContains(t, err, "the vault is locked")
	check.Equal(t, "status while locked", postponed.Status, host.Pending)
	check.Equal(t, "outcome of a new call", restarted.CallForOutcome(locked, "search"), "auth_failed")
}
