package database

import (
	"context"

	"github.com/mcpblock/mcpblock/host"
)

// backfills maps a migration's number to the step that runs after its SQL, in the same transaction.
var backfills = map[int]func(context.Context, Querier) error{9: backfillUnknownOutcomes}

func backfillUnknownOutcomes(ctx context.Context, tx Querier) error {
	writes, err := QueryAll(ctx, tx, func(a *host.Attempt) []any { return []any{JSON(a)} },
		`SELECT entry FROM calls WHERE status = 'unknown' AND run IN (SELECT id FROM runs)`)
	if err != nil {
		return err
	}
	for _, a := range writes {
		if _, err := tx.Exec(ctx, `INSERT INTO unknown_outcomes VALUES ($1, $2) ON CONFLICT DO NOTHING`, a.Fingerprint(), a.Run); err != nil {
			return err
		}
	}
	return nil
}
