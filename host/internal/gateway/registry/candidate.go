package registry

import (
	"context"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/node"
)

// Candidate is a server to test. It is a saved record, or a validated draft or change with its unsaved secrets.
type Candidate struct {
	Record *Record

	auth      *Auth
	variables map[string]string
}

// PrepareDraft validates a server that has not been added, and stores nothing.
func (reg *Registry) PrepareDraft(ctx context.Context, a access.Actor, d Draft) (Candidate, error) {
	if err := a.Require(access.CreateServers); err != nil {
		return Candidate{}, err
	}
	p, err := reg.planDraft(ctx, a, d)
	if err != nil {
		return Candidate{}, err
	}
	return p.toCandidate(), nil
}

// PrepareChange validates an edit of a server, and stores nothing.
func (reg *Registry) PrepareChange(ctx context.Context, a access.Actor, name string, c Change) (Candidate, error) {
	p, err := reg.planChange(ctx, a, name, c)
	if err != nil {
		return Candidate{}, err
	}
	return p.toCandidate(), nil
}

func (p plan) toCandidate() Candidate {
	if p.auth != nil {
		p.next.Connection = ""
	}
	p.next.PublicAddress = "" // that of the saved location, whose origin may differ
	return Candidate{Record: p.next, auth: p.auth, variables: p.variables}
}

// LacksCredential reports whether c is a remote server with no connection and no secret in its URL.
func (c Candidate) LacksCredential() bool {
	return c.Record.Command == nil && c.Record.Connection == "" && c.auth == nil && !c.Record.URLRedacted
}

// BuildTestGrant returns the grant with which a tests c.
func (reg *Registry) BuildTestGrant(ctx context.Context, a access.Actor, c Candidate) (_ host.Grant, err error) {
	r := c.Record
	dest := reg.buildDestination(r, c.variables)
	if r.locationErr != nil || len(c.variables) == 0 && (r.URLRedacted || len(r.Variables) > 0) {
		if dest, err = reg.LoadDestination(ctx, r); err != nil {
			return host.Grant{}, ToNodeError(node.AuthFailed, err)
		}
	}
	grant, err := reg.BuildGrant(ctx, a, a.Environment, dest)
	if err != nil {
		return host.Grant{}, err
	}
	if c.auth != nil {
		if grant.Credential, grant.Renew, err = reg.secrets.PreviewCredential(ctx, a, c.auth.toNewConnection(r.Name, r.URL)); err != nil {
			return host.Grant{}, prefixAuthPath(err)
		}
		grant.Credential.Secrets = append(grant.Credential.Secrets, dest.secrets...)
	}
	if r.Command == nil && !r.AdminApproved {
		// A URL that no administrator set does not get an administrator's network access during a test.
		if grant.Network, err = reg.accounts.Network(ctx, access.Actor{}, r.URL); err != nil {
			return host.Grant{}, err
		}
	}
	return grant, nil
}
