package runstore

import (
	"context"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// viewAllRunsPermissions are the permissions that each grant access to other users' runs.
var viewAllRunsPermissions = []access.Permission{access.EditWorkflows, access.Approve, access.ViewServerDetails}

func canViewAllRuns(a access.Actor) bool { return slices.ContainsFunc(viewAllRunsPermissions, a.Can) }

// LoadVisibleRun loads run id if a may view it: a started it or canViewAllRuns, and it is within the token's scope.
func (s *Store) LoadVisibleRun(ctx context.Context, a access.Actor, id string) (Run, error) {
	r, err := s.LoadRun(ctx, id)
	if err == nil && a.Is(r.User, r.UserID) && r.Token == a.Token {
		return r, nil // for example, a single call by a user without RunWorkflows
	}
	if permissionErr := a.RequireAny(access.RunWorkflows, viewAllRunsPermissions...); permissionErr != nil {
		return Run{}, permissionErr
	} else if err != nil {
		return Run{}, err
	}
	if !a.Is(r.User, r.UserID) && !canViewAllRuns(a) ||
		a.Environment != "" && a.Environment != r.Environment ||
		a.Workflow != "" && (a.Workflow != r.Workflow || r.Version == 0) {
		return Run{}, newRunNotFoundError(id)
	}
	return r, nil
}

// AuthorizeControl allows the user who started r, and users with EditWorkflows, to resume or cancel it.
func AuthorizeControl(a access.Actor, r Run) error {
	if a.Is(r.User, r.UserID) {
		return nil
	}
	return a.Require(access.EditWorkflows)
}

// filterVisibleRuns returns the conditions that select the runs which a may list.
func filterVisibleRuns(a access.Actor) (where database.Filter) {
	where.Equal("environment", a.Environment)
	if !canViewAllRuns(a) {
		where.And("user_id = ?", a.UserID)
	}
	if a.Workflow != "" {
		where.And("workflow = ? AND version > 0", a.Workflow)
	}
	return where
}
