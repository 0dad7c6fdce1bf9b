package runstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/capacity"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/notify"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
	"github.com/mcpblock/mcpblock/node"
)

// flushDelay is how long the timeline and history may lag behind the checkpoints.
const flushDelay = 100 * time.Millisecond

// The errors of a [Writer] whose run can no longer be changed.
var (
	ErrCancelled     = errors.New("run was cancelled")
	ErrOwnershipLost = errors.New("another process acquired ownership of the run")
)

// Writer changes a run on behalf of its owner. Every commit verifies the owner.
//
// Checkpointed data is already durable, and a replay writes it again if necessary, so it is buffered until the run's
// next commit. Claims, approvals and the outcomes of writes are committed immediately.
type Writer struct {
	store      *Store
	runID      string
	owner      string
	callOrigin toolcall.Origin

	mu         sync.Mutex
	steps      []Step
	calls      []host.Attempt
	flushTimer *time.Timer
	// storedSteps holds the steps that earlier executions wrote.
	storedSteps map[stepKey]bool
}

// NewWriter returns a writer of r for the host owner.
func (s *Store) NewWriter(r Run, owner string) *Writer {
	origin := toolcall.Origin{User: r.User, UserID: r.UserID, Environment: r.Environment, Workflow: r.Workflow}
	return &Writer{store: s, runID: r.ID, owner: owner, callOrigin: origin}
}

// AcquireRun takes over the run if it is unfinished, still has the owner of previous and is queued if previous is,
// and reports whether it did.
func (w *Writer) AcquireRun(ctx context.Context, previous Run) (acquired bool, err error) {
	err = w.store.db.Tx(ctx, func(tx database.Querier) error {
		updatedCount, err := tx.Exec(ctx, `UPDATE runs SET owner = $1, status = 'running', error = NULL, retry_at = 0, blocked_on = '', revision = revision + 1
			WHERE id = $2 AND owner = $3 AND (status = 'queued') = $4 AND ended_at = 0`, w.owner, w.runID, previous.Owner, previous.Status == Queued)
		if acquired = updatedCount > 0; err != nil || !acquired {
			return err
		}
		stored, err := database.QueryAll(ctx, tx, func(k *stepKey) []any { return []any{&k.node, &k.kind, &k.name} }, `SELECT node, kind, name FROM steps WHERE run = $1`, w.runID)
		w.storedSteps = make(map[stepKey]bool, len(stored))
		for _, key := range stored {
			w.storedSteps[key] = true
		}
		return err
	})
	return acquired && err == nil, err
}

// EnqueueStep buffers s and the calls in its checkpoint for the next commit.
func (w *Writer) EnqueueStep(s Step, calls ...host.Attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.storedSteps[s.getKey()] {
		return
	}
	w.steps, w.calls = append(w.steps, s), append(w.calls, calls...)
	if w.flushTimer == nil {
		w.flushTimer = time.AfterFunc(flushDelay, func() { _ = w.Flush() }) // entries stay buffered on error
	}
}

// Flush commits the buffered entries.
func (w *Writer) Flush() error { return w.commit(nil) }

// commit writes the buffered entries and runs operation in one transaction. It cannot be cancelled, so its error tells
// whether the transaction committed.
func (w *Writer) commit(operation func(ctx context.Context, tx database.Querier, revision int64) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flushTimer != nil {
		w.flushTimer.Stop()
		w.flushTimer = nil
	}
	if operation == nil && len(w.steps) == 0 {
		return nil
	}
	var usage model.Usage
	for _, s := range w.steps {
		usage.Add(s.Usage)
	}
	ctx := context.Background()
	err := w.store.db.Tx(ctx, func(tx database.Querier) error {
		// On Postgres this also locks the row against a takeover until the commit.
		revision, owned, err := database.QueryOne(ctx, tx, database.Value[int64],
			`UPDATE runs SET revision = revision + 1, input_tokens = input_tokens + $1, output_tokens = output_tokens + $2,
			cached_input_tokens = cached_input_tokens + $3, reasoning_tokens = reasoning_tokens + $4,
			crashes = CASE WHEN $7 THEN 0 ELSE crashes END WHERE id = $5 AND owner = $6 RETURNING revision`,
			usage.InputTokens, usage.OutputTokens, usage.CachedInputTokens, usage.ReasoningTokens, w.runID, w.owner, len(w.steps) > 0)
		if err != nil || !owned {
			return cmp.Or(err, ErrOwnershipLost)
		}
		for _, s := range w.steps {
			if err := insertStep(ctx, tx, w.runID, revision, s); err != nil {
				return err
			}
		}
		for _, a := range w.calls {
			if isResultOmitted(a) {
				continue
			}
			if err := history.Save(ctx, tx, revision, w.callOrigin.NewEntry(a)); err != nil {
				return err
			}
		}
		if operation == nil {
			return nil
		}
		return operation(ctx, tx, revision)
	})
	if err == nil {
		w.steps, w.calls = nil, nil
		w.store.changes.Notify(w.runID)
	}
	return err
}

func (w *Writer) commitStatement(statement string, args ...any) error {
	return w.commit(func(ctx context.Context, tx database.Querier, _ int64) error {
		_, err := tx.Exec(ctx, statement, args...)
		return err
	})
}

// SetStatus sets the status of the run, unless it has ended.
func (w *Writer) SetStatus(status Status) error {
	return w.commitStatement(`UPDATE runs SET status = $1 WHERE id = $2 AND ended_at = 0`, string(status), w.runID)
}

// SetRetries replaces the retries of the run, unless it has ended.
func (w *Writer) SetRetries(retries []Retry) error {
	return w.commitStatement(`UPDATE runs SET retries = $1, crashes = 0 WHERE id = $2 AND ended_at = 0`, database.JSON(retries), w.runID)
}

// FinishRun records output, or failure if it is not nil, unless the run was cancelled first. sendNotice enqueues a
// notice of a failure.
func (w *Writer) FinishRun(output json.RawMessage, failure *node.Error, sendNotice bool) (Status, error) {
	status := Succeeded
	if failure != nil {
		status = Failed
	}
	return status, w.commit(func(ctx context.Context, tx database.Querier, revision int64) error {
		updatedCount, err := tx.Exec(ctx, `UPDATE runs SET status = $1, error = $2, retries = NULL, ended_at = $3, owner = '' WHERE id = $4 AND ended_at = 0`,
			string(status), database.JSON(failure), database.TimeValue(time.Now()), w.runID)
		if err != nil || updatedCount == 0 {
			return cmp.Or(err, ErrCancelled)
		}
		if failure == nil {
			_, err = tx.Exec(ctx, `UPDATE run_data SET output = $1 WHERE run = $2`, string(output), w.runID)
			return err
		}
		if err := closeCalls(ctx, tx, w.runID, revision); err != nil || !sendNotice {
			return err
		}
		return notify.Enqueue(ctx, tx, notify.Notice{
			Event: notify.RunFailed, Run: w.runID, Workflow: w.callOrigin.Workflow,
			Text: fmt.Sprintf("Run %s of %s failed: %s", w.runID, w.callOrigin.Workflow, failure),
		})
	})
}

// Release says how an unfinished run continues after its owner releases it. With the zero value, any host resumes it
// as soon as it can progress.
type Release struct {
	// Interrupted keeps the run from continuing until a user resumes it.
	Interrupted bool
	// RetryAt, if not zero, is when a host resumes it, even if it is still blocked.
	RetryAt time.Time
	// BlockedOn, if not empty, is a stalled resource. The run is resumed when few others are waiting for it.
	BlockedOn capacity.Key
	// AwaitedApprovalIDs are the approvals whose decision or expiry resumes it despite RetryAt and BlockedOn.
	AwaitedApprovalIDs []string
	// Failure, if not nil, is why the execution stalled, and StallCount the new value of [Run.StallCount].
	Failure    *node.Error
	StallCount int
}

// ReleaseRun gives up ownership of the run.
func (w *Writer) ReleaseRun(r Release) error {
	return w.commit(func(ctx context.Context, tx database.Querier, _ int64) (err error) {
		if err := releaseRuns(ctx, tx, `id = $1`, w.runID); err != nil {
			return err
		}
		switch {
		case r.Interrupted:
			_, err = tx.Exec(ctx, `UPDATE runs SET owner = $1, error = $2 WHERE id = $3 AND status = 'running'`,
				InterruptedOwner, database.JSON(node.Errorf(Interrupted, "the run was interrupted by a user; resume it to continue")), w.runID)
		case r.Failure != nil:
			_, err = tx.Exec(ctx, `UPDATE runs SET stalls = $1, retry_at = $2, error = $3 WHERE id = $4 AND ended_at = 0`,
				r.StallCount, database.TimeValue(r.RetryAt), database.JSON(r.Failure), w.runID)
		case r.BlockedOn != "" || !r.RetryAt.IsZero():
			if err := approval.PostponeDue(ctx, tx, w.runID, r.AwaitedApprovalIDs); err != nil {
				return err
			}
			_, err = tx.Exec(ctx, `UPDATE runs SET blocked_on = $1, retry_at = $2 WHERE id = $3 AND ended_at = 0`,
				string(r.BlockedOn), database.TimeValue(r.RetryAt), w.runID)
		}
		return err
	})
}
