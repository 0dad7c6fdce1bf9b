package vault

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
)

// An OAuth connection holds its server's whole URL, which may contain a secret. The connections table has only the
// origin.

func (c Connection) withoutOAuthPath() Connection {
	if c.OAuth != nil {
		c.OAuth = new(*c.OAuth)
		c.OAuth.URL = node.Origin(c.OAuth.URL)
	}
	return c
}

// loadOAuthURL restores the whole URL of c from its encrypted record, if that is readable and a may edit c.
func (v *Vault) loadOAuthURL(ctx context.Context, q database.Querier, a access.Actor, c *Connection) error {
	if c.OAuth == nil || c.OAuth.URL == "" || !a.Can(access.ManageConnections) || c.requireManager(a) != nil {
		return nil
	}
	r, err := v.loadRecord(ctx, q, c.Name)
	if err == nil && r.OAuth != nil {
		c.OAuth.URL = r.OAuth.URL
	} else if apperror.KindOf(err) == "" && !IsUnreadable(err) {
		return err
	}
	return nil
}

// RedactOAuthURLs removes the whole URLs that an earlier version stored in the connections table.
func (v *Vault) RedactOAuthURLs(ctx context.Context, tx database.Querier) error {
	connections, err := database.QueryAll(ctx, tx, connectionColumns, `SELECT public FROM connections`)
	for _, c := range connections {
		if err == nil && c.OAuth != nil {
			_, err = tx.Exec(ctx, `UPDATE connections SET public = $2 WHERE name = $1`, c.Name, database.JSON(c.withoutOAuthPath()))
		}
	}
	return err
}
