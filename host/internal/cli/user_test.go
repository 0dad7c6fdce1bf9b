package cli_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

func TestUserAndRoleCommands_ManageAccounts(t *testing.T) {
	o := newCLIRunner(t)
	o.run("user add ann --role admin", 0, "tokens only")
	o.run("user add ann", 1, "already")
	o.run("user add bea --role bilder", 2, "builder")
	o.run("user add bea --password", 2, "one line")
	o.run("user add bea --password planted-word", 2, "expected only a NAME")
	o.withStdin("\uFEFFplanted word\r\n").run("user add bea --password", 0, "viewer, password")
	o.run("role set lead approve aprove", 2, `no permission "aprove"`)
	o.run("role set lead approve tools.execute", 0)
	o.run("role list", 0, "lead: tools.execute approve")
	o.run("user edit bea --role lead", 0)
	o.run("role delete lead", 1, "assigned to bea")
	o.run("user disable bea --json", 0, `"disabled": true`)
	o.run("user enable bea", 0)
	o.run("user delete ann", 1, "no administrator")
	o.run("user list", 0, "ann", "lead")
	o.assertNoPlaintext("planted")

	db, err := database.Open(t.Context(), o.home, "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if login, err := access.New(db).Login(t.Context(), "bea", "planted word", ""); err != nil || login.Actor.Role != "lead" {
		t.Errorf("got actor %+v and error %v, expected role lead", login.Actor, err)
	}
}

func TestTokenCommands_CreateListAndRevoke(t *testing.T) {
	o := newCLIRunner(t)
	o.run("token create ann", 1, "user add")
	o.run("user add ann --role admin", 0)
	secret := o.run("token create ann", 0)
	if !regexp.MustCompile(`^mcpb_\w{26}\n$`).MatchString(secret) {
		t.Errorf("got output %q, expected only a token", secret)
	}
	o.assertNoPlaintext(strings.TrimSpace(secret))
	for flags, expected := range map[string]string{"--expires soon": "such as 30d", "--expires 2001-01-01": "in the past", "--server=": "--server is empty"} {
		o.run("token create ann "+flags, 2, expected)
	}
	var token access.IssuedToken
	if err := json.Unmarshal([]byte(o.run("token create ann --json --env development --expires 30d --label nightly", 0)), &token); err != nil {
		t.Fatal(err)
	}
	if days := token.Expires.Sub(token.Created).Round(24*time.Hour) / (24 * time.Hour); days != 30 || token.Environment != "development" {
		t.Errorf("got %+v, expected a 30-day token for development", token.Token)
	}
	o.run("token list", 0, token.ID, "nightly")
	o.run("token revoke "+token.ID, 0)
	o.run("token revoke mcpb_planted", 1, "token list")
	if list := o.run("token list --json", 0, `"user": "ann"`); strings.Contains(list, token.ID) || strings.Contains(list, "mcpb_") {
		t.Errorf("got %s, expected no revoked token and no secret", list)
	}
}

func TestEnvironmentAndNetworkCommands_UpdatePolicies(t *testing.T) {
	o := newCLIRunner(t)
	o.run("environment set staging", 0, "staging: protected")
	o.run("environment set development --no-self-approval", 0, "development: open, no self-approval")
	o.run("environment set development --open=false", 0, "development: protected, no self-approval")
	o.run("environment set production --open", 2, "stays protected")
	o.run("environment list --json", 0, `"name": "staging"`)
	o.run("environment delete staging", 0)

	o.run("network allow localhost:11434", 2, "such as http://")
	o.run("network allow http://localhost:11434/v1", 0)
	o.run("network list", 0, "http://localhost:11434 ")
	o.run("network deny http://localhost:11434", 0)
	o.run("network list --json", 0, "[]")
}
