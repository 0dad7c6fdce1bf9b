package trigger

import (
	"context"
	"time"
)

const MaxSkipRecords = maxSkipRecords

var (
	ListSchedulesAt   = (*Service).listSchedulesAt
	PruneSkippedTicks = (*Service).pruneSkippedTicks
)

// NewPoller returns a function that performs one poll of a host whose clock reads now.
func NewPoller(s *Service) func(ctx context.Context, now time.Time) error {
	p := poller{service: s}
	return func(ctx context.Context, now time.Time) error {
		p.getTime = func() time.Time { return now }
		return p.pollSchedules(ctx)
	}
}
