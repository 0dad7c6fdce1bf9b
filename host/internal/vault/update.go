package vault

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/schema"
)

// Change holds the connection fields to replace. Changing Origins or OAuth requires Secret, so a user cannot redirect
// a secret that they do not know. A new Secret signs an OAuth connection out.
type Change struct {
	Origins []string        `json:"origins,omitempty"`
	Limits  *access.Limits  `json:"limits,omitempty"`
	Secret  *Secret         `json:"secret,omitempty"`
	OAuth   *oauth.Settings `json:"oauth,omitempty"`
}

// Update changes a connection. Active runs use the change from their next call.
func (v *Vault) Update(ctx context.Context, a access.Actor, name string, change Change) (Connection, error) {
	if err := a.Require(access.ManageConnections); err != nil {
		return Connection{}, err
	}
	var r *record
	err := v.db.Tx(ctx, func(tx database.Querier) error {
		old, err := lockConnection(ctx, tx, name)
		if err != nil {
			return err
		}
		if err := old.requireManager(a); err != nil {
			return err
		}
		if err := v.loadOAuthURL(ctx, tx, a, &old); err != nil {
			return err
		}
		if change.Limits == nil {
			change.Limits = &old.Limits
		}
		if change.Secret == nil {
			r, err = v.updateLimits(ctx, tx, name, change)
		} else {
			r, err = buildRecord(ctx, tx, a, old.applyChange(change))
		}
		if err != nil {
			return err
		}
		if old.Confidential && !r.Confidential && old.OAuth.ClientID == r.OAuth.ClientID {
			return schema.Diagnostics{{Path: "secret", Message: "the client's secret or private key must be given again"}}
		}
		r.Created, r.Updated = old.Created, time.Now().UTC().Truncate(time.Second)
		return v.saveRecord(ctx, tx, r)
	})
	if err != nil {
		return Connection{}, err
	}
	return r.Connection, nil
}

func (c Connection) applyChange(change Change) NewConnection {
	n := NewConnection{Name: c.Name, Type: c.Type, Origins: change.Origins, Limits: *change.Limits, Secret: *change.Secret, OAuth: change.OAuth}
	if n.Origins == nil {
		n.Origins = c.Origins
	}
	if n.OAuth == nil {
		n.OAuth = c.OAuth
	}
	if n.Secret.User == "" {
		n.Secret.User = c.User
	}
	return n
}

// updateLimits applies a change without a Secret. change may repeat the current origins and OAuth settings, as a
// submitted form does.
func (v *Vault) updateLimits(ctx context.Context, tx database.Querier, name string, change Change) (*record, error) {
	r, err := v.loadRecord(ctx, tx, name)
	if err != nil {
		return nil, err
	}
	var diagnostics schema.Diagnostics
	if change.Origins != nil && !slices.Equal(normalizeOrigins(&diagnostics, change.Origins), r.Origins) {
		diagnostics.Errorf("secret", "must be given again to change the origins")
	}
	if change.OAuth != nil && !reflect.DeepEqual(change.OAuth, r.OAuth) {
		diagnostics.Errorf("secret", "must be given again, even if it is empty, to change the OAuth settings")
	}
	r.Limits = *change.Limits
	if err := r.Limits.Check(ctx, tx, &diagnostics); err != nil {
		return nil, err
	}
	return r, diagnostics.Err()
}
