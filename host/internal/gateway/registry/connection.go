package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

func (a *Auth) toNewConnection(name, address string) vault.NewConnection {
	return vault.NewConnection{Name: name, Type: a.Type, Origins: []string{address}, Secret: a.Secret, OAuth: a.OAuth}
}

// inheritAuth fills the unset fields of p.auth from the server's own connection.
func (reg *Registry) inheritAuth(ctx context.Context, a access.Actor, p *plan) error {
	name := p.old.Connection
	if p.auth == nil || p.auth.Type == NoAuth || !p.old.OwnsConnection || p.next.Connection != "" && p.next.Connection != name {
		return nil
	}
	c, err := reg.secrets.Get(ctx, a, name)
	if err != nil {
		return err
	}
	p.auth, p.replaced = new(*p.auth), c
	if p.auth.Type = cmp.Or(p.auth.Type, c.Type); p.auth.Type != c.Type {
		return nil
	}
	p.auth.Secret.User = cmp.Or(p.auth.Secret.User, c.User)
	if p.canReuseConnection() {
		p.auth.OAuth = cmp.Or(p.auth.OAuth, c.OAuth)
	}
	if p.auth.OAuth != nil {
		p.auth.OAuth = new(*p.auth.OAuth)
		p.auth.OAuth.URL = strings.TrimSpace(p.next.URL)
	}
	return nil
}

// canReuseConnection reports whether the plan's secret can go in the connection that it replaces.
func (p *plan) canReuseConnection() bool {
	return p.auth != nil && p.auth.Type == p.replaced.Type && slices.Contains(p.replaced.Origins, node.Origin(strings.TrimSpace(p.next.URL)))
}

// replaceSecret updates the secret of the server's own connection if that can be reused, so that active runs continue
// with the new secret.
func (reg *Registry) replaceSecret(ctx context.Context, a access.Actor, p *plan) error {
	if !p.canReuseConnection() {
		return nil
	}
	_, err := reg.secrets.Update(ctx, a, p.replaced.Name, vault.Change{Secret: &p.auth.Secret, OAuth: p.auth.OAuth})
	p.auth, p.next.Connection = nil, p.replaced.Name
	return prefixAuthPath(err)
}

// checkConnection validates that the server may use an existing connection.
func (reg *Registry) checkConnection(ctx context.Context, a access.Actor, p *plan, diagnostics *schema.Diagnostics) error {
	s := p.next
	c, err := reg.secrets.Get(ctx, a, s.Connection)
	if errors.Is(err, apperror.NotFound) {
		diagnostics.ErrorfWithRemedy("connection", schema.RemedyOf(err), "%v", err)
		return nil
	} else if err != nil {
		return err
	}
	if err := c.Limits.Authorize(a, ""); err != nil {
		return apperror.Forbidden.Errorf("the connection %q %w", c.Name, err)
	}
	if origin := node.Origin(s.URL); !slices.Contains(c.Origins, origin) {
		diagnostics.Errorf("connection", "%q is bound to %s, so its secret is not sent to %s; give the secret again, or choose another connection",
			c.Name, strings.Join(c.Origins, ", "), origin)
	}
	if s.Connection == p.old.Connection && s.URL == p.old.URL {
		return nil
	}
	// A second server has its own rules, so it could bypass those of the first.
	others, err := reg.findRecords(ctx, `connection = $1 AND id <> $2`, s.Connection, s.ID)
	for _, other := range others {
		if err := cmp.Or(a.Require(access.UpdateServers), other.Limits.Authorize(a, "")); err != nil {
			return apperror.Forbidden.Errorf("the server %q uses the connection %q, so only someone who may change that server can share it: %w", other.Name, c.Name, err)
		}
	}
	return err
}

// applyConnection creates the connection for p.auth and deletes the one that it replaces.
func (reg *Registry) applyConnection(ctx context.Context, tx database.Querier, a access.Actor, p plan) error {
	r := p.next
	if p.auth == nil && r.Connection == p.old.Connection {
		return nil
	}
	if _, err := tx.Exec(ctx, `UPDATE servers SET connection = '' WHERE id = $1`, r.ID); err != nil {
		return err
	}
	if err := reg.deleteOwnedConnection(ctx, tx, a, p.old); err != nil {
		return err
	}
	if r.OwnsConnection = p.auth != nil; p.auth == nil {
		return nil
	}
	n := p.auth.toNewConnection(cmp.Or(r.Connection, r.Name), r.URL)
	n.Limits = p.replaced.Limits
	for i := 2; ; i++ {
		_, err := reg.secrets.AddInTx(ctx, tx, a, n)
		if r.Connection != "" || !errors.Is(err, apperror.Conflict) || i > 99 {
			r.Connection = n.Name
			return prefixAuthPath(err)
		}
		n.Name = fmt.Sprintf("%s-%d", r.Name, i)
	}
}

// deleteOwnedConnection deletes r's own connection, unless it is in use elsewhere or a lacks permission.
func (reg *Registry) deleteOwnedConnection(ctx context.Context, tx database.Querier, a access.Actor, r *Record) error {
	if !r.OwnsConnection {
		return nil
	}
	if err := reg.secrets.DeleteInTx(ctx, tx, a, r.Connection); apperror.KindOf(err) == "" {
		return err
	}
	return nil
}

// prefixAuthPath prefixes the paths of the vault's diagnostics with "auth", to match the form fields.
func prefixAuthPath(err error) error {
	if diagnostics, ok := errors.AsType[schema.Diagnostics](err); ok {
		return diagnostics.Under("auth")
	}
	return err
}
