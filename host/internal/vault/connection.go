package vault

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Type is a connection's authentication method.
type Type string

// The types of connection.
const (
	Bearer Type = "bearer"
	APIKey Type = "api-key"
	Basic  Type = "basic"
	OAuth  Type = "oauth"
)

const maxNameBytes = 128

// Connection holds the non-secret fields of a connection.
type Connection struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Origins is the allowlist of origins that may receive the secret.
	Origins []string      `json:"origins"`
	Limits  access.Limits `json:"limits"`
	// Headers and Query are the header and query parameter names of an API key.
	Headers []string `json:"headers,omitempty"`
	Query   []string `json:"query,omitempty"`
	// User is the user name for [Basic].
	User  string          `json:"user,omitempty"`
	OAuth *oauth.Settings `json:"oauth,omitempty"`
	// Confidential marks an OAuth client that was given a secret or a private key.
	Confidential bool `json:"confidential,omitempty"`
	// NeedsSignIn marks an OAuth connection that is unusable until a user signs in.
	NeedsSignIn bool      `json:"needsSignIn"`
	Created     time.Time `json:"created"`
	Updated     time.Time `json:"updated"`
}

// NewConnection is a connection to add.
type NewConnection struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Origins may be full URLs; only the scheme, host and port are used.
	Origins []string      `json:"origins,omitempty"`
	Limits  access.Limits `json:"limits,omitzero"`
	Secret  Secret        `json:"secret,omitzero"`
	// OAuth is optional: its URL defaults to the first of Origins, and Origins defaults to its URL.
	OAuth *oauth.Settings `json:"oauth,omitempty"`
}

func connectionColumns(c *Connection) []any { return []any{database.JSON(c)} }

func requireReader(a access.Actor) error {
	return a.RequireAny(access.ManageConnections, access.EditWorkflows, access.CreateServers, access.UpdateServers)
}

// List returns all connections. a needs permission to manage connections, or to edit workflows or servers.
func (v *Vault) List(ctx context.Context, a access.Actor) ([]Connection, error) {
	if err := requireReader(a); err != nil {
		return nil, err
	}
	if err := v.Verify(ctx); err != nil {
		return nil, err
	}
	all, err := database.QueryAll(ctx, v.db, connectionColumns, `SELECT public FROM connections ORDER BY name`)
	for i := 0; i < len(all) && err == nil; i++ {
		err = v.loadOAuthURL(ctx, v.db, a, &all[i])
	}
	return all, err
}

// Get returns one of the connections that [Vault.List] lists.
func (v *Vault) Get(ctx context.Context, a access.Actor, name string) (Connection, error) {
	if err := requireReader(a); err != nil {
		return Connection{}, err
	}
	c, err := queryConnection(ctx, v.db, selectConnectionByName, name)
	if err == nil {
		err = v.loadOAuthURL(ctx, v.db, a, &c)
	}
	return c, err
}

const selectConnectionByName = `SELECT public FROM connections WHERE name = $1`

func queryConnection(ctx context.Context, q database.Querier, query, name string) (Connection, error) {
	c, found, err := database.QueryOne(ctx, q, connectionColumns, query, name)
	if err == nil && !found {
		return c, apperror.NotFound.ErrorfWithRemedy(schema.NewRemedy(schema.AddConnection, "connection", name), "there is no connection %q", name)
	}
	return c, err
}

// lockConnection returns a connection and locks its row until tx ends.
func lockConnection(ctx context.Context, tx database.Querier, name string) (Connection, error) {
	return queryConnection(ctx, tx, `UPDATE connections SET public = public WHERE name = $1 RETURNING public`, name)
}

// requireManager returns an error if c is limited to roles that a does not have.
func (c Connection) requireManager(a access.Actor) error {
	if err := c.Limits.Authorize(a, ""); err != nil {
		return apperror.Forbidden.Errorf("the connection %q %w", c.Name, err)
	}
	return nil
}

// Add stores a new connection.
func (v *Vault) Add(ctx context.Context, a access.Actor, n NewConnection) (Connection, error) {
	return v.AddInTx(ctx, v.db, a, n)
}

// AddInTx is [Vault.Add] within the caller's transaction.
func (v *Vault) AddInTx(ctx context.Context, q database.Querier, a access.Actor, n NewConnection) (Connection, error) {
	if err := a.Require(access.ManageConnections); err != nil {
		return Connection{}, err
	}
	r, err := buildRecord(ctx, q, a, n)
	if err != nil {
		return Connection{}, err
	}
	err = runInTx(ctx, q, func(tx database.Querier) error {
		if rowCount, err := tx.Exec(ctx, `INSERT INTO connections VALUES ($1, '') ON CONFLICT DO NOTHING`, n.Name); err != nil {
			return err
		} else if rowCount == 0 {
			return apperror.Conflict.Errorf("there is already a connection %q; edit it, or choose another name", n.Name)
		}
		return v.saveRecord(ctx, tx, r)
	})
	return r.Connection, err
}

// buildRecord validates n, reporting all diagnostics together, and returns its record.
func buildRecord(ctx context.Context, q database.Querier, a access.Actor, n NewConnection) (*record, error) {
	var diagnostics schema.Diagnostics
	if n.Name == "" || n.Name != trimSpace(n.Name) || len(n.Name) > maxNameBytes || !utf8.ValidString(n.Name) ||
		strings.ContainsFunc(n.Name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		diagnostics.Errorf("name", "must be 1 to %d bytes of printable text, with no space at either end", maxNameBytes)
	}
	if err := n.Limits.Check(ctx, q, &diagnostics); err != nil {
		return nil, err
	}
	now := time.Now().UTC().Truncate(time.Second)
	r := &record{Name: n.Name, Type: n.Type, Limits: n.Limits, Created: now, Updated: now}
	if slices.Contains([]Type{Bearer, APIKey, Basic, OAuth}, n.Type) {
		r.Secret = n.Secret.normalize(n.Type, &diagnostics)
	} else {
		diagnostics.Errorf("type", "must be bearer, api-key, basic or oauth")
	}
	r.Origins = normalizeOrigins(&diagnostics, n.Origins)
	r.Headers, r.Query = slices.Sorted(maps.Keys(r.Secret.Headers)), slices.Sorted(maps.Keys(r.Secret.Query))
	r.User = r.Secret.User
	if n.Type == OAuth {
		r.setUpOAuth(a, n, &diagnostics)
	} else if n.OAuth != nil {
		diagnostics.Errorf("oauth", "is for a connection of type oauth")
	}
	if len(n.Origins)+len(r.Origins) == 0 {
		diagnostics.Errorf("origins", "must include an origin that may receive this secret, such as https://mcp.example.com")
	}
	return r, diagnostics.Err()
}

func normalizeOrigins(diagnostics *schema.Diagnostics, rawURLs []string) []string {
	var origins []string
	for _, rawURL := range rawURLs {
		rawURL = trimSpace(rawURL)
		origin := node.Origin(rawURL)
		if origin == "" || strings.Contains(origin, "*") {
			diagnostics.Errorf("origins", "each must be a single URL that starts with https:// or http://, such as https://mcp.example.com")
		} else if u, _ := url.Parse(rawURL); u.User != nil {
			diagnostics.Errorf("origins", "the URL for %s contains a user name or password; remove it", origin)
		} else {
			origins = append(origins, origin)
		}
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}

// Delete deletes a connection that no server or stored workflow uses.
func (v *Vault) Delete(ctx context.Context, a access.Actor, name string) error {
	return v.DeleteInTx(ctx, v.db, a, name)
}

// DeleteInTx is [Vault.Delete] within the caller's transaction.
func (v *Vault) DeleteInTx(ctx context.Context, q database.Querier, a access.Actor, name string) error {
	if err := a.Require(access.ManageConnections); err != nil {
		return err
	}
	return runInTx(ctx, q, func(tx database.Querier) error {
		c, err := lockConnection(ctx, tx, name)
		if err != nil {
			return err
		}
		if err := c.requireManager(a); err != nil {
			return err
		}
		dependents, err := database.QueryAll(ctx, tx, database.Value[string], `
			SELECT 'the workflow "' || workflow || '"' FROM workflow_uses WHERE kind = 'connection' AND name = $1
			UNION SELECT 'the server "' || name || '"' FROM servers WHERE connection = $1
			ORDER BY 1`, name)
		if err != nil {
			return err
		}
		if len(dependents) > 0 {
			return apperror.Conflict.Errorf("the connection %q is used by %s; change or delete those first", name, strings.Join(dependents, ", "))
		}
		if _, err := tx.Exec(ctx, `DELETE FROM connections WHERE name = $1`, name); err != nil {
			return err
		}
		return v.DeleteSecret(ctx, tx, secretID(name))
	})
}
