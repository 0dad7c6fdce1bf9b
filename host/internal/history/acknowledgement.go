package history

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// Acknowledgement records that a user has reviewed a run that needed attention, or a write whose outcome is unknown.
type Acknowledgement struct {
	By   string    `json:"by"`
	At   time.Time `json:"at"`
	Note string    `json:"note,omitempty"`
}

// ListUnacknowledged returns the calls with an unacknowledged unknown outcome, oldest first and without their results.
func ListUnacknowledged(ctx context.Context, q database.Querier) ([]Call, error) {
	return database.QueryAll(ctx, q, func(c *Call) []any { return []any{database.JSON(c)} },
		`SELECT entry FROM calls WHERE status = 'unknown' AND acknowledgement IS NULL ORDER BY started_at, seq`)
}

// ListUnacknowledgedByTool is [ListUnacknowledged] for the calls of one tool, in no particular order.
func ListUnacknowledgedByTool(ctx context.Context, q database.Querier, tool string) ([]Call, error) {
	// The concatenation makes the planner use the index on status, which is more selective than that on tool.
	return database.QueryAll(ctx, q, func(c *Call) []any { return []any{database.JSON(c)} },
		`SELECT entry FROM calls WHERE status = 'unknown' AND acknowledgement IS NULL AND tool || '' = $1`, tool[:min(len(tool), maxIndexedBytes)])
}

// AcknowledgeCall stores acknowledgement with call.
func AcknowledgeCall(ctx context.Context, q database.Querier, call host.CallID, acknowledgement Acknowledgement) error {
	_, err := q.Exec(ctx, `UPDATE calls SET acknowledgement = $1 WHERE run = $2 AND node = $3 AND turn = $4 AND position = $5`,
		database.JSON(&acknowledgement), call.Run, FormatNodeKey(call.Node, call.Instance), call.Turn, call.Position)
	return err
}

// AcknowledgeRun stores acknowledgement with each call of run that has an unacknowledged unknown outcome.
func AcknowledgeRun(ctx context.Context, q database.Querier, run string, acknowledgement Acknowledgement) error {
	_, err := q.Exec(ctx, `UPDATE calls SET acknowledgement = $1 WHERE run = $2 AND status || '' = 'unknown' AND acknowledgement IS NULL`,
		database.JSON(&acknowledgement), run)
	return err
}
