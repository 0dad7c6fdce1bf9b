package notify

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// DatabaseRestored is the event of the one notice about a restore. It has no run.
const DatabaseRestored Event = "database_restored"

// DiscardQueued deletes the queued notices of a restored database, which may have been delivered after the backup.
func DiscardQueued(ctx context.Context, tx database.Querier) error {
	_, err := tx.Exec(ctx, `DELETE FROM notices`)
	return err
}
