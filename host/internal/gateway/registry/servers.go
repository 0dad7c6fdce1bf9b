package registry

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// AddServer registers a server without connecting to it or starting it.
func (reg *Registry) AddServer(ctx context.Context, a access.Actor, d Draft) (Detail, error) {
	added, err := reg.addServers(ctx, a, []Draft{d})
	if err != nil {
		return Detail{}, err
	}
	return added[0], nil
}

// addServers registers every one of drafts, or none.
func (reg *Registry) addServers(ctx context.Context, a access.Actor, drafts []Draft) ([]Detail, error) {
	if err := a.Require(access.CreateServers); err != nil {
		return nil, err
	}
	wrapWithName := func(d Draft, err error) error {
		if len(drafts) > 1 {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
		return err
	}
	plans := make([]plan, len(drafts))
	for i, d := range drafts {
		var err error
		if plans[i], err = reg.planDraft(ctx, a, d); err != nil {
			return nil, wrapWithName(d, err)
		}
	}
	err := reg.db.Tx(ctx, func(tx database.Querier) error {
		for i, p := range plans {
			if err := reg.insertServer(ctx, tx, a, p); err != nil {
				return wrapWithName(drafts[i], err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	reg.health.NotifyChanged()
	added := make([]Detail, len(plans))
	for i, p := range plans {
		if added[i], err = reg.GetDetailUnchecked(ctx, a, p.next.Name); err != nil {
			return nil, err
		}
	}
	return added, nil
}

func (reg *Registry) insertServer(ctx context.Context, tx database.Querier, a access.Actor, p plan) error {
	r := p.next
	r.ID, r.Created = rand.Text(), getTimestamp()
	// Insert the row first, so that if two hosts add one name concurrently, the second blocks and gets a conflict.
	if _, err := tx.Exec(ctx, `INSERT INTO servers VALUES ($1, '', $2, $3, '', '', '', '') ON CONFLICT DO NOTHING`, r.ID, r.Name, r.Prefix()); err != nil {
		return err
	}
	if err := reg.applyPlan(ctx, tx, a, p); err != nil {
		return err
	}
	if err := r.saveRow(ctx, tx, Listing{}); err != nil {
		return err
	}
	return reg.health.InsertRow(ctx, tx, r.ID)
}

// checkName fails if the server's prefix is in use, or if it is renamed while workflows refer to it.
func (p plan) checkName(ctx context.Context, q database.Querier) error {
	r := p.next
	other, taken, err := database.QueryOne(ctx, q, database.Value[string], `SELECT name FROM servers WHERE prefix = $1 AND id <> $2`, r.Prefix(), r.ID)
	switch {
	case err != nil:
		return err
	case other == r.Name:
		return apperror.Conflict.Errorf("there is already a server %q; edit it, or choose another name", r.Name)
	case taken:
		return apperror.Conflict.Errorf("the name %q gives the tool prefix %s, which the server %q has; choose another name", r.Name, r.Prefix(), other)
	case p.old.Name != "" && p.old.Name != r.Name:
		return requireUnused(ctx, q, p.old.Name, "renamed")
	}
	return nil
}

// applyPlan writes p's connection, secrets and location. The caller saves the record.
func (reg *Registry) applyPlan(ctx context.Context, tx database.Querier, a access.Actor, p plan) error {
	r := p.next
	r.Updated = getTimestamp()
	if err := p.checkName(ctx, tx); err != nil {
		return err
	}
	if err := reg.applyConnection(ctx, tx, a, p); err != nil {
		return err
	}
	if err := reg.saveVariables(ctx, tx, p); err != nil || !p.changesConnectivity() {
		return err
	}
	return reg.saveLocation(ctx, tx, r)
}

func (reg *Registry) saveVariables(ctx context.Context, tx database.Querier, p plan) error {
	switch r := p.next; {
	case len(p.variables) > 0:
		if !p.unchanged {
			r.SecretsUpdated = r.Updated
		}
		text, err := database.Encode(p.variables)
		if err != nil {
			return err
		}
		return reg.secrets.PutSecret(ctx, tx, r.secretID(), text)
	case !r.SecretsUpdated.IsZero() && !r.URLRedacted && len(r.Variables) == 0:
		r.SecretsUpdated = time.Time{}
		return reg.secrets.DeleteSecret(ctx, tx, r.secretID())
	}
	return nil
}

// EditServer changes a server. The change applies to active runs from their next call, and a local server is restarted if
// its command or variables change.
func (reg *Registry) EditServer(ctx context.Context, a access.Actor, name string, c Change) (Detail, error) {
	p, err := reg.planChange(ctx, a, name, c)
	if err != nil {
		return Detail{}, err
	}
	// The secret is replaced in a separate transaction, so validate the name first.
	if err := p.checkName(ctx, reg.db); err != nil {
		return Detail{}, err
	}
	connectivityChanged := p.changesConnectivity()
	if err := reg.replaceSecret(ctx, a, &p); err != nil {
		return Detail{}, err
	}
	err = reg.UpdateRecord(ctx, p.old, func(tx database.Querier, r *Record, _ *Listing) error {
		if !r.Updated.Equal(p.old.Updated) {
			return apperror.Conflict.Errorf("the server %q was modified concurrently; try again", name)
		}
		if err := access.RenameServerTokens(ctx, tx, name, p.next.Name); err != nil {
			return err
		}
		if err := reg.applyPlan(ctx, tx, a, p); err != nil {
			return err
		}
		p.next.Pins, p.next.MaxEffects, p.next.MatchedNames = r.Pins, r.MaxEffects, r.MatchedNames // a check or a run may have added to them meanwhile
		p.next.ReadMarks = r.ReadMarks
		*r = *p.next
		if !connectivityChanged && r.Disabled == p.old.Disabled {
			return nil
		}
		r.Epoch++
		return reg.health.ResetRow(ctx, tx, r.ID, connectivityChanged)
	})
	if err != nil {
		return Detail{}, err
	}
	reg.health.NotifyChanged()
	return reg.GetDetailUnchecked(ctx, a, p.next.Name)
}

// SetEnabled enables or disables a server. Disabling removes its tools, also from active runs, and stops a local
// server.
func (reg *Registry) SetEnabled(ctx context.Context, a access.Actor, name string, enabled bool) (Detail, error) {
	return reg.EditServer(ctx, a, name, Change{Disabled: new(!enabled)})
}

// DeleteServer deletes a server that no stored workflow uses, with its variables, its
// tokens and, if nothing else uses it, the connection that was made for it.
func (reg *Registry) DeleteServer(ctx context.Context, a access.Actor, name string) error {
	r, err := reg.GetAuthorizedRecord(ctx, a, access.DeleteServers, name)
	if err != nil {
		return err
	}
	defer reg.health.NotifyChanged()
	return reg.db.Tx(ctx, func(tx database.Querier) error {
		if err := requireUnused(ctx, tx, name, "deleted"); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `DELETE FROM servers WHERE id = $1`, r.ID); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `INSERT INTO deleted_servers VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, r.ID); err != nil {
			return err
		}
		if err := access.RevokeServerTokens(ctx, tx, name); err != nil {
			return err
		}
		if err := reg.deleteOwnedConnection(ctx, tx, a, r); err != nil {
			return err
		}
		if err := reg.secrets.DeleteSecret(ctx, tx, r.locationID()); err != nil {
			return err
		}
		return reg.secrets.DeleteSecret(ctx, tx, r.secretID())
	})
}

func requireUnused(ctx context.Context, q database.Querier, name, action string) error {
	workflows, err := database.QueryAll(ctx, q, database.Value[string],
		`SELECT '"' || workflow || '"' FROM workflow_uses WHERE kind = 'server' AND name = $1 ORDER BY 1`, name)
	if len(workflows) > 0 {
		return apperror.Conflict.Errorf("the server %q cannot be %s while workflows use it: %s; change or delete those first", name, action, strings.Join(workflows, ", "))
	}
	return err
}
