package access

import (
	"context"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/schema"
)

// Limits lists the environments and roles that may use a server or a connection. An empty list allows all.
type Limits struct {
	Environments []string `json:"environments,omitempty"`
	Roles        []string `json:"roles,omitempty"`
}

// Authorize returns an [apperror.Forbidden] error if l excludes a or environment. The caller prefixes the message with the
// name of the server or connection. An empty environment, as in a health check, is not checked. Administrators match
// every role.
func (l Limits) Authorize(a Actor, environment string) error {
	if environment != "" && len(l.Environments) > 0 && !slices.Contains(l.Environments, environment) {
		return apperror.Forbidden.Errorf("may be used only in %s, not in %s", joinNames(l.Environments), environment)
	}
	if len(l.Roles) > 0 && !slices.Contains(l.Roles, a.Role) && !a.Can(Administer) {
		return apperror.Forbidden.Errorf("may be used only with the role %s, and %s has the role %s", joinNames(l.Roles), a.User, a.Role)
	}
	return nil
}

// Check adds a diagnostic under "limits" for each environment or role that does not exist.
func (l Limits) Check(ctx context.Context, q database.Querier, diagnostics *schema.Diagnostics) error {
	if err := checkNamesExist(ctx, q, diagnostics, "limits.environments", "environment", l.Environments...); err != nil {
		return err
	}
	return checkNamesExist(ctx, q, diagnostics, "limits.roles", "role", l.Roles...)
}

// checkNamesExist adds a diagnostic at path for each of names that does not exist. kind is "role" or "environment".
func checkNamesExist(ctx context.Context, q database.Querier, diagnostics *schema.Diagnostics, path, kind string, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	existingNames, err := listNames(ctx, q, kind)
	for _, name := range names {
		if !slices.Contains(existingNames, name) {
			diagnostics.Errorf(path, "there is no %s %q; there are %s", kind, name, joinNames(existingNames))
		}
	}
	return err
}

func listNames(ctx context.Context, q database.Querier, kind string) ([]string, error) {
	return database.QueryAll(ctx, q, database.Value[string], `SELECT name FROM `+kind+`s ORDER BY name`)
}
