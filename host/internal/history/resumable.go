package history

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// ListResumable returns the pending, interrupted and retrying calls of all runs and clients, which an approval may still send.
func ListResumable(ctx context.Context, q database.Querier) ([]Call, error) {
	return database.QueryAll(ctx, q, scanTargetsWithResults, `SELECT entry, result FROM calls WHERE status IN ('pending', 'interrupted', 'retrying')`)
}
