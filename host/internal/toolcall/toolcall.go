// Package toolcall is the durable half of the guard, shared by the engine and the MCP server: it stores a call's state
// changes with their approvals, unknown outcomes and notices, and waits for approval decisions.
//
// Each function that takes tx joins the caller's transaction, in which the caller also checks its own lease.
package toolcall

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/notify"
	"github.com/mcpblock/mcpblock/node"
)

// RetryTimeout is how long a run's write, or any approved call, is retried while it provably does not run.
const RetryTimeout = 15 * time.Minute

// Origin identifies who makes a call.
type Origin struct {
	User, UserID, Environment string
	// IsClient is true for an MCP client's call, which has no workflow run.
	IsClient bool
	// Workflow is that of the run, if any.
	Workflow string
}

// NewEntry returns the history entry for a.
func (o Origin) NewEntry(a host.Attempt) history.Call {
	if o.IsClient {
		a.Whole = nil // only a run's nodes read the untruncated result later
		return history.Call{Attempt: a, User: o.User, UserID: o.UserID, Environment: o.Environment}
	}
	return history.Call{Attempt: a, User: o.User, UserID: o.UserID, Workflow: o.Workflow}
}

// Save stores a state change of a call, other than its claim. revision is the run's, or 0 for an MCP client.
// It returns the approval of a pending call, which it creates if necessary.
func Save(ctx context.Context, tx database.Querier, o Origin, revision int64, a host.Attempt) (approval.Approval, error) {
	entry := o.NewEntry(a)
	err := history.Save(ctx, tx, revision, entry)
	if err == nil && a.Status == host.Pending {
		return approval.GetOrCreate(ctx, tx, entry, o.Environment)
	} else if err == nil && a.Status.Final() {
		err = recordOutcome(ctx, tx, o, a)
	}
	return approval.Approval{}, err
}

// AbandonRun finalizes the unfinished calls of a finished run and cancels its pending approvals: a claimed write gets an
// unknown outcome, and any other call is refused. It returns those calls.
func AbandonRun(ctx context.Context, tx database.Querier, run string, revision int64) ([]host.Attempt, error) {
	unfinished, err := history.ListUnfinished(ctx, tx, run)
	if err != nil {
		return nil, err
	}
	abandoned := make([]host.Attempt, len(unfinished))
	for i, call := range unfinished {
		if decided, _, err := approval.FindByCall(ctx, tx, call.CallID); err != nil {
			return nil, err
		} else if decided.Status == approval.Approved {
			call.Decision = new(decided.Decision())
		}
		abandoned[i] = call.Abandoned()
		if _, err := Save(ctx, tx, Origin{User: call.User, UserID: call.UserID, Workflow: call.Workflow}, revision, abandoned[i]); err != nil {
			return nil, err
		}
	}
	return abandoned, approval.CancelPending(ctx, tx, run)
}

// NeedsAttention reports whether a user must review the run that made a.
func NeedsAttention(a host.Attempt) bool {
	return a.Code == node.OutcomeUnknown || a.Code == node.ApprovalExpired || isDroppedWrite(a)
}

// isDroppedWrite reports whether a is a write that ended unsent, although it was approved or met an outage.
func isDroppedWrite(a host.Attempt) bool {
	return a.Effect == node.Write && a.Status.Final() && !a.Sent && (isApproved(a) || a.Retry != nil || a.Code == node.ServerUnreachable || a.Code == node.Timeout)
}

func isApproved(a host.Attempt) bool { return a.Decision != nil && a.Decision.Approved }

func recordOutcome(ctx context.Context, tx database.Querier, o Origin, a host.Attempt) error {
	if !a.Expires.IsZero() {
		if err := approval.MarkCallFinished(ctx, tx, a.CallID); err != nil {
			return err
		}
	}
	if err := trackUnknownOutcome(ctx, tx, o, a); err != nil {
		return err
	}
	if text := formatNotice(o, a); text != "" {
		return notify.Enqueue(ctx, tx, notify.Notice{Event: notify.NeedsAttention, Run: a.Run, Workflow: o.Workflow, Text: text})
	}
	return nil
}

// formatNotice returns the text of the notice for a finished call, or "" if it needs none.
func formatNotice(o Origin, a host.Attempt) string {
	server := cmp.Or(a.Server, node.Origin(a.Address), a.Block)
	switch {
	case a.Code == node.OutcomeUnknown && o.IsClient:
		return fmt.Sprintf("The outcome of a call to tool %s on %s by an MCP client of user %s is unknown. The same write needs approval until %s is acknowledged.",
			a.Tool, server, o.User, a.Fingerprint())
	case a.Code == node.OutcomeUnknown:
		return fmt.Sprintf("Run %s of %s needs attention: the outcome of a call of %s is unknown.", a.Run, o.Workflow, a.Tool)
	case a.Code == node.ApprovalExpired && !o.IsClient:
		return fmt.Sprintf("Run %s of %s needs attention: the approval for a call of %s expired.", a.Run, o.Workflow, a.Tool)
	case isDroppedWrite(a) && !o.IsClient:
		return fmt.Sprintf("Run %s of %s needs attention: a write with %s was never sent (%s).", a.Run, o.Workflow, a.Tool, a.Code)
	case isDroppedWrite(a) && isApproved(a):
		return fmt.Sprintf("An approved call to tool %s on %s by an MCP client of user %s was never sent (%s).", a.Tool, server, o.User, a.Code)
	}
	return ""
}
