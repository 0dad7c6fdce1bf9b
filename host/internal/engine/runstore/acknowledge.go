package runstore

import (
	"cmp"
	"context"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// AcknowledgeRun clears the NeedsAttention flag and the unknown outcomes of run id.
func (s *Store) AcknowledgeRun(ctx context.Context, id string, acknowledgement history.Acknowledgement) error {
	defer s.changes.Notify(id)
	return s.db.Tx(ctx, func(tx database.Querier) error {
		r, found, err := database.QueryOne(ctx, tx, func(r *Run) []any { return []any{database.JSON(&r.Acknowledgements)} },
			`UPDATE runs SET needs_attention = FALSE, revision = revision + 1 WHERE id = $1 AND needs_attention RETURNING acknowledgements`, id)
		if !found {
			return cmp.Or(err, apperror.Conflict.Errorf("run %s does not need attention", id))
		}
		if _, err := tx.Exec(ctx, `UPDATE runs SET acknowledgements = $1 WHERE id = $2`, database.JSON(append(r.Acknowledgements, acknowledgement)), id); err != nil {
			return err
		}
		return toolcall.AcknowledgeRun(ctx, tx, id, acknowledgement)
	})
}
