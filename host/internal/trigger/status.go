package trigger

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
)

// ScheduleStatus is the state of an enabled cron trigger.
type ScheduleStatus struct {
	Trigger string    `json:"trigger"`
	Next    time.Time `json:"next,omitzero" doc:"The first tick in the future."`
	// Delayed is zero unless the latest tick is due and can still start.
	Delayed DelayedTick    `json:"delayed,omitzero"`
	Skipped []SkippedTicks `json:"skipped" doc:"Newest first."`
}

// DelayedTick is a tick that is due and has not started.
type DelayedTick struct {
	Time time.Time `json:"time"`
	Cause
}

// ListSchedules returns the state of the cron triggers of a workflow's enabled version. It is empty while the workflow
// is disabled.
func (s *Service) ListSchedules(ctx context.Context, a access.Actor, name string) ([]ScheduleStatus, error) {
	return s.listSchedulesAt(ctx, a, name, time.Now())
}

func (s *Service) listSchedulesAt(ctx context.Context, a access.Actor, name string, now time.Time) ([]ScheduleStatus, error) {
	bindings, err := s.Workflows.ListWorkflowBindings(ctx, a, name)
	if err != nil {
		return nil, err
	}
	statuses := []ScheduleStatus{}
	for _, t := range s.parseCronTriggers(bindings) {
		c, err := s.loadCursor(ctx, t, now)
		if err != nil {
			return nil, err
		}
		status := ScheduleStatus{Trigger: t.Trigger.ID, Next: c.findNextTick()}
		if c.handledThrough.Sub(now) > maxClockStep || !status.Next.After(now) {
			status.Next = c.schedule.FindNextTick(now)
		}
		switch due := c.schedule.CountTicks(c.handledThrough, now); {
		case due.Count == 0 || now.Sub(due.Last) > maxTickDelay:
		case due.Count == 1 && c.delay != (Cause{}):
			status.Delayed = DelayedTick{due.Last, c.delay}
		case now.Sub(due.First) > lockTimeout: // a serving host would have attempted it
			status.Delayed = DelayedTick{due.Last, missedCause}
		}
		if status.Skipped, err = listSkippedTicks(ctx, s.DB, t, maxSkipRecords); err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}
