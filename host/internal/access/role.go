package access

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/schema"
)

const adminRole = "admin"

// Role is a named set of permissions. Each user has one.
type Role struct {
	Name        string       `json:"name"`
	Permissions []Permission `json:"permissions"`
}

func (r *Role) scanTargets() []any { return []any{&r.Name, database.JSON(&r.Permissions)} }

func (r Role) effectivePermissions() []Permission {
	if r.Name == adminRole {
		return slices.Clone(Permissions)
	}
	return r.Permissions
}

// Roles lists the roles. a needs permission to assign roles or to set [Limits].
func (s *Service) Roles(ctx context.Context, a Actor) ([]Role, error) {
	if err := a.RequireAny(Administer, ManageConnections, CreateServers, UpdateServers); err != nil {
		return nil, err
	}
	roles, err := database.QueryAll(ctx, s.db, (*Role).scanTargets, `SELECT name, permissions FROM roles ORDER BY name`)
	for i, r := range roles {
		roles[i].Permissions = r.effectivePermissions()
	}
	return roles, err
}

// SetRole adds a role, or replaces the permissions of the one with its name.
func (s *Service) SetRole(ctx context.Context, a Actor, r Role) (Role, error) {
	if err := a.Require(Administer); err != nil {
		return Role{}, err
	}
	if strings.EqualFold(r.Name, adminRole) {
		return Role{}, apperror.Conflict.Errorf("the role admin always has every permission; add another role to grant a subset")
	}
	var diagnostics schema.Diagnostics
	checkName(&diagnostics, r.Name)
	for _, p := range r.Permissions {
		if !slices.Contains(Permissions, p) {
			diagnostics.Errorf("permissions", "there is no permission %q; valid permissions: %s", p, joinNames(Permissions))
		}
	}
	if err := diagnostics.Err(); err != nil {
		return Role{}, err
	}
	r.Permissions = intersectPermissions(Permissions, r.Permissions...)
	return r, s.runAccountsTx(ctx, func(tx database.Querier) error {
		_, err := tx.Exec(ctx, `INSERT INTO roles VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET permissions = $2`,
			r.Name, database.JSON(r.Permissions))
		return err
	})
}

// DeleteRole deletes a role that is not assigned to any user.
func (s *Service) DeleteRole(ctx context.Context, a Actor, name string) error {
	if err := a.Require(Administer); err != nil {
		return err
	}
	if name == adminRole {
		return apperror.Conflict.Errorf("the role admin cannot be deleted")
	}
	return s.runAccountsTx(ctx, func(tx database.Querier) error {
		users, err := database.QueryAll(ctx, tx, database.Value[string], `SELECT name FROM users WHERE role = $1 ORDER BY name`, name)
		if err != nil {
			return err
		}
		if len(users) > 0 {
			return apperror.Conflict.Errorf("the role %q is assigned to %s; assign them another role first", name, joinNames(users))
		}
		return deleteByName(ctx, tx, "role", name, `DELETE FROM roles WHERE name = $1`)
	})
}

// intersectPermissions returns the elements of permissions that are in allowed. The result is never nil.
func intersectPermissions(permissions []Permission, allowed ...Permission) []Permission {
	return slices.DeleteFunc(append([]Permission{}, permissions...), func(p Permission) bool { return !slices.Contains(allowed, p) })
}

func joinNames[T ~string](names []T) string {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = string(name)
	}
	return strings.Join(values, ", ")
}

// deleteByName executes statement with name. If it deletes no row, it returns [apperror.NotFound] for kind.
func deleteByName(ctx context.Context, q database.Querier, kind, name, statement string) error {
	n, err := q.Exec(ctx, statement, name)
	if err == nil && n == 0 {
		return apperror.NotFound.Errorf("there is no %s %q", kind, name)
	}
	return err
}
