package toolcall

import (
	"context"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
)

// AwaitDecision returns the approval of call once it is decided, expired or cancelled. If it is still pending,
// onWait runs before the wait, and the function that it returns runs after it.
func AwaitDecision(ctx context.Context, approvals *approval.Service, call host.CallID, onWait func(pending approval.Approval) (onResume func())) (approval.Approval, error) {
	current, err := approvals.GetUnchecked(ctx, approval.IDForCall(call))
	if err != nil || current.Status != approval.Pending {
		return current, err
	}
	defer onWait(current)()
	return approvals.Wait(ctx, current.ID)
}
