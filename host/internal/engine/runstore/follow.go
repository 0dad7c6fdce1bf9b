package runstore

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// FollowRun calls send with the full timeline of run id and then with each update, until the run ends. An update may
// repeat a step or a call, which replaces the earlier version.
func (s *Store) FollowRun(ctx context.Context, a access.Actor, id string, send func(Timeline) error) error {
	lastRevision := int64(-1)
	return s.WatchRun(ctx, a, id, func(r Run) (bool, error) {
		if r.Revision == lastRevision {
			return false, nil
		}
		ctx, release := WithReportBudget(ctx)
		defer release()
		t, err := s.GetTimeline(ctx, a, id, max(lastRevision, 0))
		if err != nil {
			return true, err
		}
		lastRevision = t.Revision
		return t.Status.Final() && t.Owner == "", send(t)
	})
}

// WatchRun calls onChange with run id immediately and after each possible change, until onChange returns done.
func (s *Store) WatchRun(ctx context.Context, a access.Actor, id string, onChange func(Run) (done bool, err error)) error {
	signal, stop := s.changes.Subscribe(id)
	defer stop()
	s.watcherCount.Add(1)
	defer s.watcherCount.Add(-1)
	for {
		r, err := s.LoadVisibleRun(ctx, a, id)
		if err != nil {
			return err
		}
		if done, err := onChange(r); done || err != nil {
			return err
		}
		select {
		case <-signal:
		case <-time.After(max(runPollInterval, time.Duration(s.watcherCount.Load())*time.Second/maxPollsPerSecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// WaitForRun returns run id once it has ended, is waiting for an approval or has stalled, whichever process owns it.
func (s *Store) WaitForRun(ctx context.Context, a access.Actor, id string) (report Report, err error) {
	err = s.WatchRun(ctx, a, id, func(r Run) (bool, error) {
		if (r.Status == Queued || r.Status == Running) && r.Error == nil {
			return false, nil
		}
		if due, err := s.IsDue(ctx, r); due && r.Error == nil || err != nil {
			return false, err
		}
		report, err = s.buildReport(ctx, r, 0)
		return true, err
	})
	return report, err
}

// runPollInterval is the interval of polling for changes made by other processes.
const runPollInterval = 300 * time.Millisecond

// maxPollsPerSecond lengthens that interval when there are many watchers.
const maxPollsPerSecond = 500

// IsDue reports whether a waiting run has a decision, or an expiry, to act on.
func (s *Store) IsDue(ctx context.Context, r Run) (bool, error) {
	if r.Status != Waiting {
		return false, nil
	}
	_, due, err := database.QueryOne(ctx, s.db, database.Value[string],
		`SELECT id FROM runs WHERE id = $1 AND (revision <> $2 OR EXISTS (SELECT 1 FROM approvals WHERE run = $1 AND due_at + 0 BETWEEN 1 AND $3))`,
		r.ID, r.Revision, database.TimeValue(time.Now()))
	return due, err
}
