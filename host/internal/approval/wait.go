package approval

import (
	"context"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

const (
	// pollInterval is the maximum delay before a decision made by another process is detected.
	pollInterval = 300 * time.Millisecond
	// pollBatchSize keeps a query below the databases' limits on parameters.
	pollBatchSize = 1000
)

// Wait blocks until approval id is no longer pending, and returns it. Any process may decide it.
func (s *Service) Wait(ctx context.Context, id string) (Approval, error) {
	notified, unsubscribe := s.waiters.Subscribe(id)
	defer unsubscribe()
	s.schedulePoll()
	for {
		a, err := s.GetUnchecked(ctx, id)
		if err != nil || a.Status != Pending {
			return a, err
		}
		select {
		case <-notified:
		case <-time.After(time.Until(a.Expires)):
		case <-ctx.Done():
			return a, ctx.Err()
		}
	}
}

// schedulePoll schedules the next poll, unless one is already scheduled or there are no waiters.
func (s *Service) schedulePoll() {
	if !s.waiters.Empty() && !s.polling.Swap(true) {
		time.AfterFunc(pollInterval, s.pollDecisions)
	}
}

// pollDecisions notifies the waiters of the approvals that are no longer pending.
func (s *Service) pollDecisions() {
	defer s.schedulePoll()
	defer s.polling.Store(false)
	for ids := range slices.Chunk(s.waiters.ListNames(), pollBatchSize) {
		var where database.Filter
		where.In("id", ids)
		where.And("status <> 'pending'")
		// On error, the next poll retries.
		resolvedIDs, _ := database.QueryAll(context.Background(), s.db, database.Value[string], `SELECT id FROM approvals`+where.Where(), where.Args...)
		for _, id := range resolvedIDs {
			s.waiters.Notify(id)
		}
	}
}
