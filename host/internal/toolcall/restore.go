package toolcall

import (
	"context"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
)

// ReopenApprovals makes every unused approval of a restored database pending, and returns their number. revisionByRun
// has the current revision of each unfinished run. The approvals of those runs get a new expiry; that of an MCP client
// still ends with the client's idempotency record.
func ReopenApprovals(ctx context.Context, tx database.Querier, revisionByRun map[string]int64) (reopenedCount int, err error) {
	calls, err := history.ListResumable(ctx, tx)
	if err != nil {
		return 0, err
	}
	for _, call := range calls {
		revision, isRun := revisionByRun[call.Run]
		reopened, isReopened, err := approval.ReopenAfterRestore(ctx, tx, call.CallID, isRun)
		if err != nil {
			return 0, err
		} else if !isReopened {
			continue
		}
		call.Status, call.Decision, call.WhyCode, call.Why, call.Expires = host.Pending, nil, reopened.WhyCode, reopened.Why, reopened.Expires
		call.Retry = nil
		if err := history.Save(ctx, tx, revision, call); err != nil {
			return 0, err
		}
		reopenedCount++
	}
	return reopenedCount, nil
}
