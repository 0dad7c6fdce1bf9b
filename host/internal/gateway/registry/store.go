package registry

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// findRecords returns the servers that match the SQL condition, ordered by prefix. For cached revisions it costs one
// query, independent of the number of tools.
func (reg *Registry) findRecords(ctx context.Context, condition string, args ...any) ([]*Record, error) {
	stubs, err := database.QueryAll(ctx, reg.db, func(r *Record) []any { return []any{&r.ID, &r.revision} },
		`SELECT id, revision FROM servers WHERE `+condition+` ORDER BY prefix`, args...)
	if err != nil {
		return nil, err
	}
	all := make([]*Record, 0, len(stubs))
	for i := range stubs {
		r, _ := reg.records.Get(stubs[i].ID)
		if r == nil || r.revision != stubs[i].revision {
			if r, err = reg.loadRecord(ctx, stubs[i].ID); err != nil {
				return nil, err
			} else if r == nil {
				continue
			}
		}
		all = append(all, r)
	}
	return all, nil
}

// loadRecord reads and decrypts the server with id, and caches it if it is complete. It returns nil if there is none.
func (reg *Registry) loadRecord(ctx context.Context, id string) (*Record, error) {
	for previousRevision := ""; ; {
		r, found, err := database.QueryOne(ctx, reg.db, (*Record).scanTargets, `SELECT id, revision, record FROM servers WHERE id = $1`, id)
		if !found {
			return nil, err
		}
		if err := reg.loadLocation(ctx, &r); err != nil {
			return nil, err
		}
		if r.locationErr == nil {
			reg.records.Add(id, &r)
		}
		// A mismatch means that the server was edited between the two reads, unless it persists.
		if !errors.Is(r.locationErr, errLocationMismatch) || r.revision == previousRevision {
			return &r, nil
		}
		previousRevision = r.revision
	}
}

func (r *Record) scanTargets() []any { return []any{&r.ID, &r.revision, database.JSON(r)} }

// ListRecords returns every server, ordered by prefix.
func (reg *Registry) ListRecords(ctx context.Context) ([]*Record, error) {
	return reg.findRecords(ctx, `TRUE`)
}

// FindByID returns the server with id, or nil.
func (reg *Registry) FindByID(ctx context.Context, id string) (*Record, error) {
	return reg.findRecord(ctx, `id = $1`, id)
}

// FindByPrefix returns the server with prefix, or nil.
func (reg *Registry) FindByPrefix(ctx context.Context, prefix string) (*Record, error) {
	return reg.findRecord(ctx, `prefix = $1`, prefix)
}

// FindByDestination returns the servers that use connection, and those at address that have no connection. A server
// whose location is unavailable matches every address at its origin.
func (reg *Registry) FindByDestination(ctx context.Context, address, connection string) ([]*Record, error) {
	// The endpoint column holds only the origin, or a URL that has not been encrypted yet.
	found, err := reg.findRecords(ctx, `connection = $1 AND connection <> '' OR connection = '' AND endpoint <> '' AND SUBSTR(endpoint, 1, LENGTH($2)) = $2`, connection, node.Origin(address))
	return slices.DeleteFunc(found, func(r *Record) bool {
		if r.locationErr != nil {
			return r.Connection == "" && node.Origin(r.URL) != node.Origin(address)
		}
		return r.Connection == "" && NormalizeEndpoint(r.URL) != NormalizeEndpoint(address)
	}), err
}

// findRecord returns the first server that matches the SQL condition, or nil.
func (reg *Registry) findRecord(ctx context.Context, condition string, args ...any) (*Record, error) {
	found, err := reg.findRecords(ctx, condition, args...)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// GetRecord returns a server, or fails with [apperror.NotFound].
func (reg *Registry) GetRecord(ctx context.Context, name string) (*Record, error) {
	if r, err := reg.findRecord(ctx, `name = $1`, name); r != nil || err != nil {
		return r, err
	}
	names, err := database.QueryAll(ctx, reg.db, database.Value[string], `SELECT name FROM servers ORDER BY prefix`)
	if err != nil {
		return nil, err
	}
	return nil, apperror.NotFound.Errorf("there is no registered server %.200q%s", name, schema.DidYouMean(name, names))
}

// GetAuthorizedRecord returns the named server if a has the required permission. A role-limited server is forbidden to
// other roles, which could otherwise remove the limit.
func (reg *Registry) GetAuthorizedRecord(ctx context.Context, a access.Actor, required access.Permission, name string) (*Record, error) {
	if err := a.Require(required); err != nil {
		return nil, err
	}
	r, err := reg.GetRecord(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := r.Limits.Authorize(a, a.Environment); err != nil {
		return nil, apperror.Forbidden.Errorf("the server %q %w", name, err)
	}
	return r, nil
}

// UpdateRecord calls update on target's record and listing with the row locked, then saves both. The record is
// as stored, without its location.
func (reg *Registry) UpdateRecord(ctx context.Context, target *Record, update func(database.Querier, *Record, *Listing) error) error {
	type row struct {
		Record
		listing Listing
	}
	return reg.db.Tx(ctx, func(tx database.Querier) error {
		locked, found, err := database.QueryOne(ctx, tx, func(r *row) []any { return append(r.scanTargets(), database.JSON(&r.listing)) },
			`UPDATE servers SET revision = revision WHERE id = $1 RETURNING id, revision, record, listing`, target.ID)
		if err != nil {
			return err
		} else if !found {
			return apperror.NotFound.Errorf("the server %q has been deleted", target.Name)
		}
		if err := update(tx, &locked.Record, &locked.listing); err != nil {
			return err
		}
		return locked.saveRow(ctx, tx, locked.listing)
	})
}

func (reg *Registry) loadListing(ctx context.Context, r *Record) (Listing, error) {
	l, _, err := database.QueryOne(ctx, reg.db, func(l *Listing) []any { return []any{database.JSON(l)} }, `SELECT listing FROM servers WHERE id = $1`, r.ID)
	return l, err
}

func (r *Record) saveRow(ctx context.Context, tx database.Querier, l Listing) error {
	r.recomputeCounts(l)
	_, err := tx.Exec(ctx, `INSERT INTO servers VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE SET
		revision = CASE WHEN servers.record = $7 THEN servers.revision ELSE $2 END,
		name = $3, prefix = $4, connection = $5, endpoint = $6, record = $7, listing = $8`,
		r.ID, rand.Text(), r.Name, r.Prefix(), r.Connection, node.Origin(r.URL), database.JSON(r.toStoredRecord()), database.JSON(l))
	return err
}
