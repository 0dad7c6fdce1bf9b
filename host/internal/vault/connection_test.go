package vault_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/apperror/apperrortest"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

const serverURL = "https://desk.example/mcp"

func newBearerConnection(name, token string) vault.NewConnection {
	return vault.NewConnection{Name: name, Type: vault.Bearer, Origins: []string{serverURL}, Secret: vault.Secret{Token: token}}
}

func assertAuthorizationHeader(t *testing.T, v *vault.Vault, name, expected string) {
	t.Helper()
	if c, err := v.Credential(t.Context(), admin, "", name, serverURL); err != nil || c.Headers["Authorization"] != expected {
		t.Errorf("%s sends %q, %v; expected %q", name, c.Headers["Authorization"], err, expected)
	}
}

type stringMap = map[string]string

func TestCredential_SupportsEachConnectionType(t *testing.T) {
	t.Parallel()
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx, v := t.Context(), openVault(db, "")
		for name, c := range map[string]struct {
			kind     vault.Type
			secret   vault.Secret
			expected node.Credential
		}{
			"byte order mark and CRLF": {vault.Bearer, vault.Secret{Token: "\uFEFFplanted-token\r\n"},
				node.Credential{Headers: stringMap{"Authorization": "Bearer planted-token"}, Secrets: []string{"planted-token"}}},
			"scheme prefix": {vault.Bearer, vault.Secret{Token: "bearer planted-token"},
				node.Credential{Headers: stringMap{"Authorization": "Bearer planted-token"}, Secrets: []string{"planted-token"}}},
			"two headers": {vault.APIKey, vault.Secret{Headers: stringMap{"x-app-key": "planted-a==\n", "Authorization": "Token planted-b"}},
				node.Credential{Headers: stringMap{"X-App-Key": "planted-a==", "Authorization": "Token planted-b"}, Secrets: []string{"Token planted-b", "planted-a==", "planted-b"}}},
			"query": {vault.APIKey, vault.Secret{Query: stringMap{"apiKey": "planted&key"}},
				node.Credential{Query: stringMap{"apiKey": "planted&key"}, Secrets: []string{"planted&key"}}},
			"password with spaces": {vault.Basic, vault.Secret{User: "ops", Password: " planted \n"},
				node.Credential{Headers: stringMap{"Authorization": "Basic b3BzOiBwbGFudGVkIA=="}, Secrets: []string{"b3BzOiBwbGFudGVkIA==", " planted "}}},
		} {
			check.Must(v.Add(ctx, admin, vault.NewConnection{Name: name, Type: c.kind, Origins: []string{"HTTPS://Desk.example:443/x"}, Secret: c.secret}))
			c.expected.Origins = []string{"https://desk.example"}
			got := check.Must(openVault(db, "").Credential(ctx, admin, "production", name, serverURL))
			type fields node.Credential // without its Equal method, which ignores Secrets
			if diff := cmp.Diff(fields(c.expected), fields(got), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
		}
		if listJSON := string(check.Must(json.Marshal(check.Must(v.List(ctx, admin))))); strings.Contains(listJSON, "planted") || !strings.Contains(listJSON, "X-App-Key") {
			t.Errorf("the list is %s", listJSON)
		}
		assertNoPlaintext(t, db, "planted")

		_, err := v.Add(ctx, admin, newBearerConnection("query", "another"))
		apperrortest.CheckKind(t, err, apperror.Conflict)
		check.Must(db.Exec(ctx, `INSERT INTO workflows (name, latest, issued) VALUES ('triage', 1, 1), ('other', 1, 1)`))
		check.Must(db.Exec(ctx, `INSERT INTO workflow_versions SELECT name, 1, '', '', 0, '', '' FROM workflows`))
		check.Must(db.Exec(ctx, `INSERT INTO workflow_references VALUES ('connection', 'query', 'triage', 1), ('server', 'query', 'other', 1)`))
		check.Must(db.Exec(ctx, `INSERT INTO servers (id, revision, name, prefix, connection, endpoint, record, listing) VALUES ('', '', 'Desk', '', 'query', '', '', '')`))
		apperrortest.CheckKind(t, v.Delete(ctx, admin, "query"), apperror.Conflict, `used by the server "Desk", the workflow "triage";`)
		check.NoError(t, v.Delete(ctx, admin, "two headers"))
		apperrortest.CheckKind(t, v.Delete(ctx, admin, "two headers"), apperror.NotFound)
		if n := len(check.Must(database.QueryAll(ctx, db, database.Value[string], `SELECT id FROM secrets`))); n != 4 {
			t.Errorf("got %d secrets, expected 4", n)
		}
	})
}

func TestAdd_RejectsInvalidConnectionWithoutLeakingSecret(t *testing.T) {
	t.Parallel()
	v := openVault(databasetest.SQLite(t), "")
	newConnection := func(kind vault.Type, s vault.Secret, o *oauth.Settings) vault.NewConnection {
		return vault.NewConnection{Name: "c", Type: kind, Origins: []string{serverURL}, Secret: s, OAuth: o}
	}
	for expected, n := range map[string]vault.NewConnection{
		"name: |type: |origins: must include":                      {},
		"name: must be":                                            newBearerConnection("two\nlines", "planted"),
		"secret.token: is empty":                                   newBearerConnection("c", " \n"),
		"secret.token: contains a line break":                      newBearerConnection("c", "planted\r\nX-Other: 1"),
		"secret.token: is longer":                                  newBearerConnection("c", strings.Repeat("planted", 3000)),
		"secret.token: is not valid UTF-8":                         newBearerConnection("c", "planted\xff"),
		"origins: each must|contains a user name":                  {Name: "c", Type: vault.Bearer, Origins: []string{"desk.example", "https://u:planted@desk.example"}},
		"no environment \"prod\"|no role \"x\"":                    {Name: "c", Limits: access.Limits{Environments: []string{"prod"}, Roles: []string{"x"}}},
		"secret.password: is for a connection":                     newConnection(vault.Bearer, vault.Secret{Token: "planted", Password: "planted"}, nil),
		"requires a header name":                                   newConnection(vault.APIKey, vault.Secret{}, nil),
		"without its value":                                        newConnection(vault.APIKey, vault.Secret{Headers: stringMap{"X-Key: planted": "planted"}}, nil),
		"secret.query: ":                                           newConnection(vault.APIKey, vault.Secret{Query: stringMap{"key=planted": "planted"}}, nil),
		"set by the protocol":                                      newConnection(vault.APIKey, vault.Secret{Headers: stringMap{"mcp-session-id": "planted"}}, nil),
		"more than once":                                           newConnection(vault.APIKey, vault.Secret{Headers: stringMap{"X-Key": "planted", "x-key": "planted"}}, nil),
		"must not contain a colon|password: is empty":              newConnection(vault.Basic, vault.Secret{User: "u:planted"}, nil),
		"oauth: is for a connection":                               newConnection(vault.Basic, vault.Secret{User: "u"}, &oauth.Settings{}),
		"oauth.url: has the origin https://other.example":          newConnection(vault.OAuth, vault.Secret{}, &oauth.Settings{URL: "https://other.example/mcp"}),
		"oauth.clientId|secret.clientSecret":                       newConnection(vault.OAuth, vault.Secret{}, &oauth.Settings{Grant: oauth.ClientCredentials}),
		"tokenUrl: must be an https|authorizationUrl: is required": newConnection(vault.OAuth, vault.Secret{}, &oauth.Settings{TokenURL: "http://login.example/token"}),
		"secret.privateKey: must be":                               newConnection(vault.OAuth, vault.Secret{PrivateKey: "planted"}, &oauth.Settings{ClientID: "id"}),
	} {
		_, err := v.Add(t.Context(), admin, n)
		apperrortest.CheckKind(t, err, apperror.Invalid, strings.Split(expected, "|")...)
		if strings.Contains(err.Error(), "planted") {
			t.Errorf("the error quotes the secret: %v", err)
		}
	}
	if remaining := check.Must(v.List(t.Context(), admin)); len(remaining) != 0 {
		t.Errorf("got connections %v, expected none", remaining)
	}
}

func TestCredential_EnforcesOriginsAndLimits(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), databasetest.SQLite(t)
	v, n := openVault(db, ""), newBearerConnection("desk", "planted-token")
	n.Limits = access.Limits{Environments: []string{"production"}, Roles: []string{"builder"}}
	check.Must(v.Add(ctx, admin, n))
	// Authorization must use the encrypted record, not the display copy.
	check.Must(db.Exec(ctx, `UPDATE connections SET public = REPLACE(public, 'desk.example', 'other.example')`))
	builder, viewer := access.Actor{User: "b", Role: "builder"}, access.Actor{User: "v", Role: "viewer"}
	for _, c := range []struct {
		actor                      access.Actor
		environment, name, address string
		expected                   node.Code
	}{
		{builder, "production", "desk", serverURL, ""},
		{admin, "", "desk", serverURL, ""},
		{builder, "production", "missing", serverURL, node.AuthFailed},
		{builder, "production", "", serverURL, node.AuthFailed},
		{builder, "production", "desk", "https://other.example/mcp", node.Forbidden},
		{builder, "production", "desk", "http://desk.example/mcp", node.Forbidden},
		{builder, "production", "desk", "https://desk.example:8443/mcp", node.Forbidden},
		{builder, "production", "desk", "https://desk.example@other.example/", node.Forbidden},
		{builder, "production", "desk", "", node.Forbidden},
		{admin, "development", "desk", serverURL, node.Forbidden},
		{viewer, "production", "desk", serverURL, node.Forbidden},
	} {
		got, err := v.Credential(ctx, c.actor, c.environment, c.name, c.address)
		if getErrorCode(err) != c.expected || got.Empty() != (c.expected != "") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func getErrorCode(err error) node.Code {
	if err == nil {
		return ""
	}
	return node.AsError(err, "not a node.Error").Code
}

func TestUpdate_RequiresSecretToChangeOrigins(t *testing.T) {
	t.Parallel()
	ctx, v := t.Context(), openVault(databasetest.SQLite(t), "")
	check.Must(v.Add(ctx, admin, newBearerConnection("desk", "first")))
	first := check.Must(v.Credential(ctx, admin, "", "desk", serverURL))
	_, err := v.Renew(ctx, "desk", first, "")
	check.ErrorContains(t, err, "auth_failed", "sign in again")
	check.Contains(t, schema.RemedyOf(err), "edit_connection", "connection:desk")

	newOrigins := []string{serverURL, "https://other.example"}
	_, err = v.Update(ctx, admin, "desk", vault.Change{Origins: newOrigins})
	apperrortest.CheckKind(t, err, apperror.Invalid, "secret: must be given again")
	_, err = v.Update(ctx, admin, "desk", vault.Change{Origins: newOrigins, Secret: &vault.Secret{}})
	apperrortest.CheckKind(t, err, apperror.Invalid, "secret.token: is empty")

	limits := access.Limits{Roles: []string{"approver"}}
	check.Must(v.Update(ctx, admin, "desk", vault.Change{Origins: []string{serverURL}, Limits: &limits}))
	assertAuthorizationHeader(t, v, "desk", "Bearer first")
	unauthorizedActor := access.Actor{User: "m", Role: "manager", Permissions: []access.Permission{access.ManageConnections}}
	_, err = v.Update(ctx, unauthorizedActor, "desk", vault.Change{Limits: &access.Limits{}})
	apperrortest.CheckKind(t, err, apperror.Forbidden, "only with the role approver")
	apperrortest.CheckKind(t, v.Delete(ctx, unauthorizedActor, "desk"), apperror.Forbidden)

	check.Must(v.Update(ctx, admin, "desk", vault.Change{Secret: &vault.Secret{Token: "second"}}))
	if got := check.Must(v.Renew(ctx, "desk", first, "")); got.Headers["Authorization"] != "Bearer second" {
		t.Errorf("renewed to %v", got.Headers)
	}
	if c := check.Must(v.Update(ctx, admin, "desk", vault.Change{Origins: newOrigins, Secret: &vault.Secret{Token: "third"}})); len(c.Origins) != 2 || len(c.Limits.Roles) != 1 {
		t.Errorf("got %+v", c)
	}
	_, err = v.Renew(ctx, "desk", first, "")
	check.ErrorContains(t, err, "other origins")
}

func TestVault_EnforcesPermissions(t *testing.T) {
	t.Parallel()
	ctx, v := t.Context(), openVault(databasetest.SQLite(t), "")
	for _, p := range access.Permissions {
		check.Must(v.Add(ctx, admin, newBearerConnection(string(p), "token")))
		a, name := access.Actor{User: "u", Permissions: []access.Permission{p}}, string(p)
		canManage := p == access.ManageConnections
		canRead := canManage || p == access.EditWorkflows || p == access.CreateServers || p == access.UpdateServers
		for operation, c := range map[string]struct {
			err     error
			allowed bool
		}{
			"list":    {check.ErrorOf(v.List(ctx, a)), canRead},
			"get":     {check.ErrorOf(v.Get(ctx, a, name)), canRead},
			"add":     {check.ErrorOf(v.Add(ctx, a, newBearerConnection("new", "token"))), canManage},
			"update":  {check.ErrorOf(v.Update(ctx, a, name, vault.Change{})), canManage},
			"sign in": {check.ErrorOf(v.BeginSignIn(ctx, a, name, callbackURL)), canManage},
			"delete":  {v.Delete(ctx, a, name), canManage},
			"rotate":  {check.ErrorOf(v.Rotate(ctx, a, "")), p == access.Administer},
			"reset":   {check.ErrorOf(v.Reset(ctx, a)), p == access.Administer},
		} {
			if (apperror.KindOf(c.err) != apperror.Forbidden) != c.allowed {
				t.Errorf("%s with %s: %v", operation, p, c.err)
			}
		}
	}
}

func BenchmarkCredential(b *testing.B) {
	v := openVault(databasetest.SQLite(b), "")
	check.Must(v.Add(b.Context(), admin, newBearerConnection("desk", "token")))
	for b.Loop() {
		check.Must(v.Credential(b.Context(), admin, "production", "desk", serverURL))
	}
}
