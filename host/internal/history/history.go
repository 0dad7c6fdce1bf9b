// Package history stores every tool call attempt. Its rows also serve as the claims that prevent a write from being
// sent twice.
package history

import (
	"cmp"
	"context"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
)

// Call is an attempt with its user and workflow.
type Call struct {
	host.Attempt
	// User is the user who made the call or started the run.
	User     string `json:"user"`
	UserID   string `json:"userId,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	// Environment is set for an MCP client's call, which has no run to provide it.
	Environment string `json:"environment,omitempty"`
	// Acknowledgement is set once a user has acknowledged the call's unknown outcome.
	Acknowledgement *Acknowledgement `json:"acknowledgement,omitempty"`

	seq         int64
	resultBytes int
}

const upsertCallSQL = `INSERT INTO calls (run, node, turn, position, revision, server, tool, status, started_at, duration, entry, result)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
	ON CONFLICT (run, node, turn, position) DO UPDATE SET revision = excluded.revision, status = excluded.status,
		duration = excluded.duration, entry = excluded.entry, result = excluded.result`

// maxIndexedBytes keeps server and tool names, which a model may generate, within the Postgres index size limit.
const maxIndexedBytes = 500

// FormatNodeKey returns the value of a node column for one execution of a node. A node ID cannot contain the separator.
func FormatNodeKey(nodeID, instance string) string {
	if instance == "" {
		return nodeID
	}
	return nodeID + "\n" + instance
}

func upsertCall(ctx context.Context, q database.Querier, query string, revision int64, c Call) (int64, error) {
	entry, server := c, cmp.Or(c.ServerID, c.Server, c.Address)
	entry.Result, entry.Whole = node.Result{}, nil
	return q.Exec(ctx, query, c.Run, FormatNodeKey(c.Node, c.Instance), c.Turn, c.Position, revision,
		server[:min(len(server), maxIndexedBytes)], c.Tool[:min(len(c.Tool), maxIndexedBytes)], string(c.Status),
		database.TimeValue(c.Started), int64(c.Duration), database.JSON(&entry), database.JSON(newResultColumn(c.Attempt)))
}

// Save stores c, replacing any earlier record of the same call. revision is the revision of its run.
func Save(ctx context.Context, q database.Querier, revision int64, c Call) error {
	_, err := upsertCall(ctx, q, upsertCallSQL, revision, c)
	return err
}

// Claim stores a write that is about to be sent. It fails with
// [host.ErrClaimed] if the call has been claimed or has ended.
func Claim(ctx context.Context, q database.Querier, revision int64, c Call) error {
	changedRows, err := upsertCall(ctx, q, upsertCallSQL+` WHERE calls.status IN ('pending', 'interrupted', 'retrying')`, revision, c)
	if err == nil && changedRows == 0 {
		return host.ErrClaimed
	}
	return err
}

func scanTargetsWithResults(c *Call) []any {
	return []any{database.JSON(c), resultScanner{&c.Attempt}}
}

// ListByTurn returns the calls that differ from call only in their position.
func ListByTurn(ctx context.Context, q database.Querier, call host.CallID) ([]Call, error) {
	return database.QueryAll(ctx, q, scanTargetsWithResults, `SELECT entry, result FROM calls WHERE run = $1 AND node = $2 AND turn = $3`,
		call.Run, FormatNodeKey(call.Node, call.Instance), call.Turn)
}

// ListUnfinished returns the pending, claimed and retrying calls of run.
func ListUnfinished(ctx context.Context, q database.Querier, run string) ([]Call, error) {
	return database.QueryAll(ctx, q, scanTargetsWithResults, `SELECT entry, result FROM calls WHERE run = $1 AND status || '' IN ('pending', 'claimed', 'retrying')`, run)
}
