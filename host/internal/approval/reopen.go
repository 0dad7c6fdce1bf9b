package approval

import (
	"context"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// ReopenAfterRestore makes the approval of an unsent call pending, with a request that mentions the restore. It
// returns false, and changes nothing, unless the approval is pending or approved. renewExpiry restarts its timeout.
func ReopenAfterRestore(ctx context.Context, tx database.Querier, call host.CallID, renewExpiry bool) (Approval, bool, error) {
	a, found, err := database.QueryOne(ctx, tx, scanTargets, selectApprovals+` WHERE id = $1 AND status IN ('pending', 'approved') AND due_at > 0`, IDForCall(call))
	if !found {
		return a, false, err
	}
	if !strings.Contains(a.Why, host.RestoreExplanation) {
		a.Why += "; " + host.RestoreExplanation
	}
	if a.WhyCode != host.RepeatOfUnknownOutcome { // the guard requires that code for such a repeat
		a.WhyCode = host.PossibleRepeatAfterRestore
	}
	if now := time.Now().Truncate(time.Microsecond); renewExpiry {
		a.Asked, a.Expires = now, now.Add(a.Expires.Sub(a.Asked))
	}
	_, err = tx.Exec(ctx, `UPDATE approvals SET status = 'pending', asked_at = $1, expires_at = $2, due_at = $2, decided_at = 0,
		decided_by = '', decided_by_id = '', reason = '', request = $3 WHERE id = $4`,
		database.TimeValue(a.Asked), database.TimeValue(a.Expires), database.JSON(a.Request), a.ID)
	return a, err == nil, err
}
