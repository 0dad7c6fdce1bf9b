// Package runstore stores runs with their inputs, outputs and timelines, and answers queries about them. It is the only
// writer of the tables runs, run_data, steps and documents.
package runstore

import (
	"cmp"
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// Store holds the runs in a database.
type Store struct {
	db            *database.DB
	documentCache *lru.Cache[string, time.Time] // hash to the time when this process stored it
	// changes notifies a run's subscribers when this process updates its rows.
	changes      concurrency.Notifier
	watcherCount atomic.Int64
	reportBudget *semaphore.Weighted
}

// New returns the runs in db.
func New(db *database.DB) *Store {
	documentCache, _ := lru.New[string, time.Time](1024) // fails only for a size below 1
	return &Store{db: db, documentCache: documentCache, reportBudget: semaphore.NewWeighted(reportBudgetBytes)}
}

// NotifyChange wakes the callers of [Store.WatchRun] for run id.
func (s *Store) NotifyChange(id string) { s.changes.Notify(id) }

// Input is the input of a run.
type Input struct {
	JSON json.RawMessage
	// Traceparent is the W3C trace context of the request that started the run, if any.
	Traceparent string
}

// LoadInput returns the input of run id without a permission check.
func (s *Store) LoadInput(ctx context.Context, id string) (Input, error) {
	input, _, err := database.QueryOne(ctx, s.db, func(i *Input) []any { return []any{(*[]byte)(&i.JSON), &i.Traceparent} },
		`SELECT input, traceparent FROM run_data WHERE run = $1`, id)
	return input, err
}

// FindRunByKey returns the ID of the run of workflow that has idempotencyKey, or "".
func FindRunByKey(ctx context.Context, q database.Querier, workflow, idempotencyKey string) (string, error) {
	id, _, err := database.QueryOne(ctx, q, database.Value[string],
		`SELECT id FROM runs WHERE workflow = $1 AND idempotency_key = $2 AND idempotency_key <> ''`, workflow, idempotencyKey)
	return id, err
}

// InsertRun inserts run, or returns the ID of the existing run with the same idempotencyKey.
func (s *Store) InsertRun(ctx context.Context, run Run, input Input, idempotencyKey string) (existingID string, err error) {
	err = s.db.Tx(ctx, func(tx database.Querier) error {
		if run.Conversation != "" {
			first, found, err := database.QueryOne(ctx, tx, runColumns, selectRuns+` WHERE conversation = $1 AND conversation <> '' ORDER BY id LIMIT 1`, run.Conversation)
			if err != nil {
				return err
			} else if found && (first.UserID != run.UserID || first.Workflow != run.Workflow) {
				return apperror.Conflict.Errorf("conversation %q belongs to another user or workflow", run.Conversation)
			}
		}
		insertedCount, err := tx.Exec(ctx, `INSERT INTO runs (id, workflow, version, definition, environment, user_name, token, trigger_id,
			idempotency_key, conversation, status, owner, started_at, input_bytes, user_id) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
			ON CONFLICT DO NOTHING`, run.ID, run.Workflow, run.Version, run.DefinitionHash, run.Environment, run.User, run.Token, run.Trigger,
			idempotencyKey, run.Conversation, string(run.Status), run.Owner, database.TimeValue(run.Started), run.InputBytes, run.UserID)
		if err != nil {
			return err
		} else if insertedCount > 0 {
			_, err = tx.Exec(ctx, `INSERT INTO run_data (run, input, traceparent) VALUES ($1, $2, $3)`, run.ID, string(input.JSON), input.Traceparent)
			return err
		}
		existingID, err = FindRunByKey(ctx, tx, run.Workflow, idempotencyKey)
		if err == nil && existingID == "" {
			return apperror.Conflict.Errorf("conversation %q has an unfinished run; wait for it, or cancel it", run.Conversation)
		}
		return err
	})
	return existingID, err
}

// CancelRun ends run id and withdraws its pending approvals. If a host owns it, that host closes its calls.
func (s *Store) CancelRun(ctx context.Context, id string) error {
	defer s.changes.Notify(id)
	return s.db.Tx(ctx, func(tx database.Querier) error {
		updatedCount, err := tx.Exec(ctx, `UPDATE runs SET status = 'cancelled', error = NULL, retries = NULL, blocked_on = '', ended_at = $1, revision = revision + 1 WHERE id = $2 AND ended_at = 0`, database.TimeValue(time.Now()), id)
		if err != nil || updatedCount == 0 {
			return cmp.Or(err, apperror.Conflict.Errorf("run %s has already ended", id))
		}
		if err := approval.CancelPending(ctx, tx, id); err != nil {
			return err
		}
		return releaseRuns(ctx, tx, `id = $1 AND owner IN ('', $2)`, id, InterruptedOwner)
	})
}

// FindUnfinishedRun returns the ID of an unfinished run of a trigger.
func (s *Store) FindUnfinishedRun(ctx context.Context, workflow, trigger string) (id string, found bool, err error) {
	return database.QueryOne(ctx, s.db, database.Value[string],
		`SELECT id FROM runs WHERE status IN ('queued', 'running', 'waiting') AND workflow || '' = $1 AND trigger_id = $2 LIMIT 1`, workflow, trigger)
}
