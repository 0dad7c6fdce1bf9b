package runstore

import (
	"context"
	"sync"
	"time"
)

const (
	// reportBudgetBytes limits the total size of the large results in the reports that are being sent. A report repeats
	// a result up to five times. The budget is not that of calls, so that a slow client cannot delay a run.
	reportBudgetBytes = 16 << 20
	// maxReservationDuration ends the reservation of a client that has stopped reading.
	maxReservationDuration = 30 * time.Second
)

// reportReservation is one response's share of the budget.
type reportReservation struct {
	mu      sync.Mutex
	release func() // nil unless bytes are reserved
}

type reservationKey struct{}

// WithReportBudget returns a context under which loading a report with large results waits for a budget that all
// responses share. Call release when the report has been sent.
func WithReportBudget(ctx context.Context) (_ context.Context, release func()) {
	r := new(reportReservation)
	return context.WithValue(ctx, reservationKey{}, r), r.releaseBytes
}

func (r *reportReservation) releaseBytes() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.release != nil {
		r.release()
		r.release = nil
	}
}

// reserveReportBytes waits for byteCount bytes, unless ctx has no budget or already holds a part of it, with which
// waiting could deadlock.
func (s *Store) reserveReportBytes(ctx context.Context, byteCount int) error {
	r, ok := ctx.Value(reservationKey{}).(*reportReservation)
	if !ok {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.release != nil {
		return nil
	}
	weight := int64(min(byteCount, reportBudgetBytes))
	if err := s.reportBudget.Acquire(ctx, weight); err != nil {
		return err
	}
	timer := time.AfterFunc(maxReservationDuration, r.releaseBytes)
	r.release = func() {
		timer.Stop()
		s.reportBudget.Release(weight)
	}
	return nil
}
