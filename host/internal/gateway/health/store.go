package health

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
)

// Store keeps the check schedule, the last check and the process state of each server. It is a [registry.HealthStore].
type Store struct {
	db *database.DB
	// changed signals [Monitor.MonitorServers] to poll immediately.
	changed chan struct{}
}

// NewStore returns the store in db.
func NewStore(db *database.DB) *Store { return &Store{db: db, changed: make(chan struct{}, 1)} }

// InsertRow implements [registry.HealthStore].
func (s *Store) InsertRow(ctx context.Context, tx database.Querier, id string) error {
	_, err := tx.Exec(ctx, `INSERT INTO server_health VALUES ($1, 0, '', '')`, id)
	return err
}

// ResetRow implements [registry.HealthStore].
func (s *Store) ResetRow(ctx context.Context, tx database.Querier, id string, clearResult bool) error {
	_, err := tx.Exec(ctx, `UPDATE server_health SET next_check = 0, process = '', checkup = CASE WHEN $2 THEN '' ELSE checkup END WHERE server = $1`, id, clearResult)
	return err
}

// NotifyChanged implements [registry.HealthStore].
func (s *Store) NotifyChanged() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// LoadHealth implements [registry.HealthStore].
func (s *Store) LoadHealth(ctx context.Context, servers ...*registry.Record) ([]registry.Health, error) {
	rows, err := database.QueryAll(ctx, s.db, (*healthRow).scanTargets, `SELECT server, checkup, process FROM server_health`)
	if err != nil {
		return nil, err
	}
	rowsByID := make(map[string]healthRow, len(rows))
	for _, row := range rows {
		rowsByID[row.server] = row
	}
	all := make([]registry.Health, len(servers))
	for i, r := range servers {
		all[i] = rowsByID[r.ID].computeHealth(r)
	}
	return all, nil
}

// listDueServers returns the ids of the servers whose check is due.
func (s *Store) listDueServers(ctx context.Context) ([]string, error) {
	return database.QueryAll(ctx, s.db, database.Value[string], `SELECT server FROM server_health WHERE next_check <= $1`, database.TimeValue(time.Now()))
}

// claimCheck postpones a due check to expires, so that no other host runs it. It returns false if the check is not due.
func (s *Store) claimCheck(ctx context.Context, id string, expires time.Time) (bool, error) {
	rowCount, err := s.db.Exec(ctx, `UPDATE server_health SET next_check = $3 WHERE server = $1 AND next_check <= $2`, id, database.TimeValue(time.Now()), database.TimeValue(expires))
	return rowCount > 0, err
}

// releaseClaim makes the check due again, unless it was rescheduled after the claim that ends at expires.
func (s *Store) releaseClaim(ctx context.Context, id string, expires time.Time) error {
	_, err := s.db.Exec(ctx, `UPDATE server_health SET next_check = 0 WHERE server = $1 AND next_check = $2`, id, database.TimeValue(expires))
	return err
}

func (s *Store) saveCheck(ctx context.Context, tx database.Querier, id string, result healthCheck, nextCheck time.Time) error {
	_, err := tx.Exec(ctx, `UPDATE server_health SET next_check = $2, checkup = $3 WHERE server = $1`, id, database.TimeValue(nextCheck), database.JSON(result))
	return err
}

// saveProcessState stores state. If checkNow is true, it also makes the server's check due.
func (s *Store) saveProcessState(ctx context.Context, id string, state processState, checkNow bool) error {
	_, err := s.db.Exec(ctx, `UPDATE server_health SET process = $2, next_check = CASE WHEN $3 THEN 0 ELSE next_check END WHERE server = $1`, id, database.JSON(state), checkNow)
	return err
}

// clearProcessState clears the stored state, unless another host has replaced state with its own.
func (s *Store) clearProcessState(ctx context.Context, id string, state processState) error {
	_, err := s.db.Exec(ctx, `UPDATE server_health SET process = '' WHERE server = $1 AND process = $2`, id, database.JSON(state))
	return err
}
