package approval

import (
	"context"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// FindByCall returns the stored approval of call, if it has one.
func FindByCall(ctx context.Context, q database.Querier, call host.CallID) (a Approval, found bool, err error) {
	return database.QueryOne(ctx, q, scanTargets, selectApprovals+` WHERE id = $1`, IDForCall(call))
}
