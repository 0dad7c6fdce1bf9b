package access

import (
	"cmp"
	"context"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/schema"
)

// Production is the environment of a run that names none. It is always protected.
const Production = "production"

// Environment is a named execution context for runs.
type Environment struct {
	Name string `json:"name"`
	// Protected makes a write ask for approval. Without it the environment is open.
	Protected bool `json:"protected"`
	// NoSelfApproval prevents users from approving the calls of their own runs.
	NoSelfApproval bool `json:"noSelfApproval"`
}

const selectEnvironments = `SELECT name, protected, no_self_approval FROM environments `

func (e *Environment) scanTargets() []any { return []any{&e.Name, &e.Protected, &e.NoSelfApproval} }

// Environment looks an environment up. An unknown name is [apperror.Invalid].
func (s *Service) Environment(ctx context.Context, name string) (Environment, error) {
	e, found, err := database.QueryOne(ctx, s.db, (*Environment).scanTargets, selectEnvironments+`WHERE name = $1`, name)
	if err != nil || found {
		return e, err
	}
	existingNames, err := listNames(ctx, s.db, "environment")
	if err != nil {
		return e, err
	}
	return e, apperror.Invalid.Errorf("there is no environment %q; there are %s", name, joinNames(existingNames))
}

// AuthorizeEnvironment returns the environment if the actor may run in it. An empty name
// means the one that their token is bound to, or else production.
func (s *Service) AuthorizeEnvironment(ctx context.Context, a Actor, name string) (Environment, error) {
	e, err := s.Environment(ctx, cmp.Or(name, a.Environment, Production))
	switch {
	case err != nil:
		return Environment{}, err
	case a.Environment != "" && a.Environment != e.Name:
		return Environment{}, apperror.Forbidden.Errorf("this token runs only in the environment %q", a.Environment)
	case !e.Protected && !a.Can(RunInOpen):
		return Environment{}, apperror.Forbidden.Errorf("%q is an open environment, and %w", e.Name, a.Require(RunInOpen))
	}
	return e, nil
}

// Environments lists all environments, or only a.Environment if it is set.
func (s *Service) Environments(ctx context.Context, a Actor) ([]Environment, error) {
	return database.QueryAll(ctx, s.db, (*Environment).scanTargets, selectEnvironments+`WHERE $1 IN ('', name) ORDER BY name`, a.Environment)
}

// SetEnvironment adds an environment, or replaces the one with its name.
func (s *Service) SetEnvironment(ctx context.Context, a Actor, e Environment) (Environment, error) {
	if err := a.Require(Administer); err != nil {
		return Environment{}, err
	}
	var diagnostics schema.Diagnostics
	checkName(&diagnostics, e.Name)
	if e.Name == Production && !e.Protected {
		diagnostics.Errorf("protected", "production is the default environment, so it stays protected; use development or add an open environment")
	}
	if err := diagnostics.Err(); err != nil {
		return Environment{}, err
	}
	_, err := s.db.Exec(ctx, `INSERT INTO environments VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET protected = $2, no_self_approval = $3`, e.Name, e.Protected, e.NoSelfApproval)
	return e, err
}

// DeleteEnvironment deletes an environment and revokes the tokens bound to it.
func (s *Service) DeleteEnvironment(ctx context.Context, a Actor, name string) error {
	if err := a.Require(Administer); err != nil {
		return err
	}
	if name == Production {
		return apperror.Conflict.Errorf("production is the default environment, so it cannot be deleted")
	}
	return s.db.Tx(ctx, func(tx database.Querier) error {
		if err := deleteByName(ctx, tx, "environment", name, `DELETE FROM environments WHERE name = $1`); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM tokens WHERE environment = $1`, name)
		return err
	})
}
