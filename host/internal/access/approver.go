package access

import (
	"context"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// IsApprover reports whether user is enabled and has the [Approve] permission. An account that was created after
// existedAt is a different user with the same name, so it does not qualify.
func (s *Service) IsApprover(ctx context.Context, user string, existedAt time.Time) (bool, error) {
	if user == LocalUser {
		return true, nil
	}
	role, found, err := database.QueryOne(ctx, s.db, (*Role).scanTargets, `SELECT r.name, r.permissions FROM users u JOIN roles r ON r.name = u.role
		WHERE u.name = $1 AND NOT u.disabled AND u.created <= $2`, user, database.TimeValue(existedAt))
	return found && slices.Contains(role.effectivePermissions(), Approve), err
}
