// Package approval stores approval requests for tool calls, and their decisions.
package approval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/notify"
	"github.com/mcpblock/mcpblock/node"
)

// Status is the state of an approval.
type Status string

// An approval starts as Pending and changes once, to one of the other statuses.
const (
	Pending   Status = "pending"
	Approved  Status = "approved"
	Denied    Status = "denied"
	Expired   Status = "expired"
	Cancelled Status = "cancelled" // the requesting run or client has ended
)

// Request describes the call to approve, including its exact arguments, server address and connection.
type Request struct {
	Workflow    string `json:"workflow,omitempty"`
	Node        string `json:"node"`
	Instance    string `json:"instance,omitempty"`
	Block       string `json:"block"`
	Environment string `json:"environment"`
	// User is the user who started the run or made the call.
	User       string              `json:"user"`
	Server     string              `json:"server,omitempty"`
	ServerID   string              `json:"serverId,omitempty"`
	Address    string              `json:"address,omitempty"`
	Connection string              `json:"connection,omitempty"`
	Tool       string              `json:"tool"`
	Effect     node.Effect         `json:"effect"`
	Arguments  json.RawMessage     `json:"arguments"`
	Repaired   []string            `json:"repaired,omitempty"`
	WhyCode    host.ApprovalReason `json:"whyCode,omitempty"`
	Why        string              `json:"why"`
}

// Approval is a request and its outcome.
type Approval struct {
	ID  string `json:"id"`
	Run string `json:"run"`
	Request
	Status    Status    `json:"status"`
	Asked     time.Time `json:"asked"`
	Expires   time.Time `json:"expires"`
	Decided   time.Time `json:"decided,omitzero"`
	DecidedBy string    `json:"decidedBy,omitempty"`
	Reason    string    `json:"reason,omitempty"`
	// UserID and DecidedByID are the IDs of User and DecidedBy.
	UserID      string `json:"userId,omitempty"`
	DecidedByID string `json:"decidedById,omitempty"`
}

// ServerDisplayName returns the server's display name.
func (r Request) ServerDisplayName() string { return cmp.Or(r.Server, r.Address, r.Block) }

// Decision converts a to a [host.Decision].
func (a Approval) Decision() host.Decision {
	return host.Decision{Approved: a.Status == Approved, Expired: a.Status == Expired, By: a.DecidedBy, Reason: a.Reason, At: a.Decided}
}

const selectApprovals = `SELECT id, run, status, asked_at, expires_at, decided_at, decided_by, reason, request, user_id, decided_by_id FROM approvals`

func scanTargets(a *Approval) []any {
	return []any{&a.ID, &a.Run, &a.Status, database.Time(&a.Asked), database.Time(&a.Expires), database.Time(&a.Decided), &a.DecidedBy, &a.Reason, database.JSON(&a.Request), &a.UserID, &a.DecidedByID}
}

// IDForCall returns the deterministic ID of call's approval, so repeated checks of a call share one approval.
func IDForCall(call host.CallID) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d", call.Run, history.FormatNodeKey(call.Node, call.Instance), call.Turn, call.Position))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10]))
}

// GetOrCreate inserts the approval for pending call c and enqueues a notification, unless it exists. It returns the stored
// approval.
func GetOrCreate(ctx context.Context, tx database.Querier, c history.Call, environment string) (Approval, error) {
	id, r := IDForCall(c.CallID), Request{
		Workflow: c.Workflow, Node: c.Node, Instance: c.Instance, Block: c.Block, Environment: environment, User: c.User, Server: c.Server, ServerID: c.ServerID,
		Address: c.Address, Connection: c.Connection, Tool: c.Tool, Effect: c.Effect, Arguments: c.Arguments, Repaired: c.Repaired, WhyCode: c.WhyCode, Why: c.Why,
	}
	insertedRows, err := tx.Exec(ctx, `INSERT INTO approvals (id, run, status, asked_at, expires_at, due_at, request, user_id)
		VALUES ($1, $2, 'pending', $3, $4, $4, $5, $6) ON CONFLICT DO NOTHING`, id, c.Run, database.TimeValue(c.Started), database.TimeValue(c.Expires), database.JSON(r), c.UserID)
	if err == nil && insertedRows > 0 {
		err = notify.Enqueue(ctx, tx, notify.Notice{
			Event: notify.ApprovalPending, Run: c.Run, Workflow: c.Workflow, Approval: id,
			Text: fmt.Sprintf("%s wants to call %s on %s, which needs approval: %s. See it with: mcpblock approval show %s",
				cmp.Or(c.Workflow, c.User), r.Tool, cmp.Or(r.Server, node.Origin(r.Address), r.Block), r.Why, id),
		})
	}
	if err != nil {
		return Approval{}, err
	}
	a, _, err := database.QueryOne(ctx, tx, scanTargets, selectApprovals+` WHERE id = $1`, id)
	return a, err
}

// MarkCallFinished clears due_at on the approval of a finished call, so that it no longer resumes its run.
func MarkCallFinished(ctx context.Context, tx database.Querier, call host.CallID) error {
	_, err := tx.Exec(ctx, `UPDATE approvals SET due_at = 0 WHERE id = $1`, IDForCall(call))
	return err
}

// PostponeDue keeps the approvals of run that are due from resuming it, except for awaitedIDs. Their calls wait for
// something else, such as a retry, which resumes the run instead.
func PostponeDue(ctx context.Context, tx database.Querier, run string, awaitedIDs []string) error {
	dueIDs, err := database.QueryAll(ctx, tx, database.Value[string],
		`SELECT id FROM approvals WHERE run = $1 AND due_at + 0 BETWEEN 1 AND $2`, run, database.TimeValue(time.Now()))
	for _, id := range dueIDs {
		if err == nil && !slices.Contains(awaitedIDs, id) {
			_, err = tx.Exec(ctx, `UPDATE approvals SET due_at = $1 WHERE id = $2`, int64(math.MaxInt64), id) // 0 means that the call has finished
		}
	}
	return err
}

// CancelPending cancels the pending approvals of a finished run.
func CancelPending(ctx context.Context, tx database.Querier, run string) error {
	_, err := tx.Exec(ctx, `UPDATE approvals SET due_at = 0, status = CASE status WHEN 'pending' THEN 'cancelled' ELSE status END WHERE run = $1`, run)
	return err
}

// ListPending returns the pending approvals of run, oldest first.
func ListPending(ctx context.Context, q database.Querier, run string) ([]Approval, error) {
	return database.QueryAll(ctx, q, scanTargets, selectApprovals+` WHERE run = $1 AND status || '' = 'pending' ORDER BY asked_at, id`, run)
}
