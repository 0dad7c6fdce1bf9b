package vault

import (
	"context"
	"errors"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/schema"
)

// record is the encrypted form of a connection. It includes the origins and limits, so an attacker with database write
// access but no key cannot redirect the secret. The connections table is a copy for display only.
type record struct {
	Connection
	Secret     Secret      `json:"secret"`
	OAuthState *oauthState `json:"standing,omitempty"`
}

func secretID(connection string) string { return "connection/" + connection }

func (v *Vault) loadRecord(ctx context.Context, q database.Querier, name string) (*record, error) {
	data, err := v.readSecret(ctx, q, secretID(name))
	if errors.Is(err, apperror.NotFound) {
		if _, err = queryConnection(ctx, q, selectConnectionByName, name); err == nil {
			err = apperror.Conflict.ErrorfWithRemedy(schema.NewRemedy(schema.EditConnection, "connection", name), "the connection %q lost its secret when the vault was reset", name)
		}
	}
	if err != nil {
		return nil, err
	}
	r := new(record)
	return r, database.Decode(data, r)
}

func (v *Vault) saveRecord(ctx context.Context, tx database.Querier, r *record) error {
	data, err := database.Encode(r)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `UPDATE connections SET public = $2 WHERE name = $1`, r.Name, database.JSON(r.withoutOAuthPath())); err != nil {
		return err
	}
	return v.PutSecret(ctx, tx, secretID(r.Name), data)
}

// updateRecord applies change to a record under a row lock. change must not block on network I/O.
func (v *Vault) updateRecord(ctx context.Context, name string, change func(*record) error) (r *record, err error) {
	err = v.db.Tx(ctx, func(tx database.Querier) error {
		if _, err := lockConnection(ctx, tx, name); err != nil {
			return err
		}
		if r, err = v.loadRecord(ctx, tx, name); err != nil {
			return err
		}
		if err := change(r); err != nil {
			return err
		}
		return v.saveRecord(ctx, tx, r)
	})
	return r, err
}
