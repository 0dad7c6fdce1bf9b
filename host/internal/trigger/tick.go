package trigger

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

const (
	// maxTickDelay is the maximum delay with which a tick's run starts.
	maxTickDelay = time.Hour
	// maxClockStep is the largest backward step of the system clock after which a schedule waits for its cursor. A
	// larger step corrects a clock that was wrong, so the cursor is rewound.
	maxClockStep = time.Hour
	// lockTimeout is how long other hosts wait for the host that starts a tick's run. The lock keeps the records of
	// skipped ticks exact; duplicate runs are prevented by the idempotency key.
	lockTimeout = 3 * time.Second
)

var missedCause = Cause{Missed, "no host was serving, or the hosts were overloaded"}

// handleDueTicks starts the run of the latest tick of t that is due at now, and records the earlier ones as skipped. It
// returns the first unhandled tick, which is not later than now if that tick is delayed.
func (s *Service) handleDueTicks(ctx context.Context, t cronTrigger, now time.Time) (nextTick time.Time, err error) {
	c, err := s.loadCursor(ctx, t, now)
	if err != nil {
		return time.Time{}, err
	}
	isRewound := c.handledThrough.Sub(now) > maxClockStep
	if isRewound {
		s.Log.Warn("rewinding a schedule, because the system clock stepped back", "workflow", t.Workflow, "trigger", t.Trigger.ID, "from", c.handledThrough)
		c.moveTo(now)
	}
	switch due := c.schedule.CountTicks(c.handledThrough, now); {
	case due.Count > 0 && !c.lockedUntil.After(now):
		err = s.advanceCursor(ctx, t, &c, due, now)
	case c.isNew || isRewound:
		err = s.saveCursor(ctx, t, &c, now)
	}
	return c.findNextTick(), err
}

// advanceCursor handles the ticks in due, which directly follow c.
func (s *Service) advanceCursor(ctx context.Context, t cronTrigger, c *cursor, due workflow.TickRange, now time.Time) error {
	// The run exists if a host stopped after starting it, or if the cursor was rewound.
	hasRun, err := s.Runs.HasTriggeredRun(ctx, t.Workflow, t.Trigger.ID, formatTickKey(due.First))
	if err != nil {
		return err
	}
	if hasRun {
		if c.moveTo(due.First); due.Count == 1 {
			return s.saveCursor(ctx, t, c, now)
		}
	}
	if restored, err := s.findRestoredTicks(ctx, c, now); err != nil {
		return err
	} else if restored.Count > 0 {
		c.moveTo(restored.Last)
		if err := s.saveCursor(ctx, t, c, now, SkippedTicks{restored, restoredCause}); err != nil || !due.Last.After(restored.Last) {
			return err
		}
	}
	if now.Sub(due.Last) > maxTickDelay {
		return s.saveCursor(ctx, t, c, now, c.skipThrough(due.Last)...)
	}

	skipped := c.skipThrough(due.Last.Add(-time.Second))
	previousDelay := c.delay
	if c.delay, err = s.findOverlap(ctx, t); err != nil {
		return err
	}
	if c.delay == (Cause{}) {
		c.lockedUntil = now.Add(lockTimeout)
		if err := s.saveCursor(ctx, t, c, now, skipped...); err != nil {
			return err
		}
		err = s.saveCursor(ctx, t, c, now, s.startTick(ctx, t, c, due.Last)...)
	} else if c.delay != previousDelay {
		err = s.saveCursor(ctx, t, c, now, skipped...)
	}
	if err == nil && len(skipped) == 0 && c.delay != (Cause{}) && c.delay != previousDelay {
		s.Log.Info("delayed a schedule tick", "workflow", t.Workflow, "trigger", t.Trigger.ID, "tick", due.Last, "reason", c.delay.Reason, "detail", c.delay.Detail)
	}
	return err
}

// skipThrough moves c past the ticks up to through, and returns their records. Only the first can have been attempted.
func (c *cursor) skipThrough(through time.Time) (skipped []SkippedTicks) {
	if first := c.findNextTick(); c.delay != (Cause{}) && !first.After(through) {
		skipped = append(skipped, newSkippedTick(first, c.delay))
		c.moveTo(first)
	}
	if missed := c.schedule.CountTicks(c.handledThrough, through); missed.Count > 0 {
		skipped = append(skipped, SkippedTicks{missed, missedCause})
		c.moveTo(missed.Last)
	}
	return skipped
}

// findOverlap returns the cause for which t must wait for its previous run, or the zero value.
func (s *Service) findOverlap(ctx context.Context, t cronTrigger) (Cause, error) {
	if t.params.Overlap == workflow.OverlapAllow {
		return Cause{}, nil
	}
	runID, found, err := s.Runs.FindUnfinishedRun(ctx, t.Workflow, t.Trigger.ID)
	if !found {
		return Cause{}, err
	}
	return Cause{Overlap, fmt.Sprintf("run %s had not ended", runID)}, nil
}

// startTick starts the run of tick and unlocks c. A transient failure delays the tick; any other skips it.
func (s *Service) startTick(ctx context.Context, t cronTrigger, c *cursor, tick time.Time) (skipped []SkippedTicks) {
	_, _, err := s.startRun(ctx, t.Binding, formatTickKey(tick), t.params.Input)
	c.lockedUntil = time.Time{}
	switch kind := apperror.KindOf(err); {
	case err == nil:
		c.moveTo(tick)
	case kind == apperror.Busy:
		c.delay = Cause{Busy, err.Error()}
	case kind == "":
		s.Log.Error("starting a scheduled run failed", "workflow", t.Workflow, "trigger", t.Trigger.ID, "error", err)
		c.delay = Cause{StartFailed, "internal error; the host's log has the cause"}
	default:
		c.moveTo(tick)
		return []SkippedTicks{newSkippedTick(tick, Cause{StartFailed, err.Error()})}
	}
	return nil
}
