package trigger

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/concurrency"
)

// pollInterval is how often a host checks for changed enablements and retries delayed ticks. It is also the resolution
// of ticks.
const pollInterval = time.Second

// RunSchedules fires the enabled cron triggers until ctx is done.
func (s *Service) RunSchedules(ctx context.Context) {
	var pruning sync.WaitGroup
	defer pruning.Wait()
	pruning.Go(func() {
		concurrency.RunPeriodically(ctx, s.Log, time.Hour, "pruning skipped ticks", func(ctx context.Context) error {
			return s.pruneSkippedTicks(ctx, time.Now())
		})
	})
	p := poller{service: s, getTime: time.Now}
	for {
		nextPoll := time.Now().Truncate(pollInterval).Add(pollInterval)
		if err := p.pollSchedules(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("loading schedules failed", "error", err)
		}
		if concurrency.Sleep(ctx, min(time.Until(nextPoll), pollInterval)) != nil || ctx.Err() != nil {
			return
		}
	}
}

// poller caches the enabled cron triggers and their next ticks, so that a poll with nothing due costs one query.
type poller struct {
	service *Service
	getTime func() time.Time

	// checksum identifies the enablements that triggers was loaded from.
	checksum string
	triggers []cronTrigger
	// nextTicks has, for each of triggers, the time before which its cursor need not be read.
	nextTicks []time.Time
	lastPoll  time.Time
}

// pollSchedules handles the ticks that are due. The failure of one trigger is logged, and does not affect the others.
func (p *poller) pollSchedules(ctx context.Context) error {
	if err := p.reloadTriggers(ctx); err != nil {
		return err
	}
	pollTime := p.getTime().Round(0) // without the monotonic reading, which would hide a step of the system clock
	if pollTime.Before(p.lastPoll) {
		clear(p.nextTicks)
	}
	p.lastPoll = pollTime
	for i, t := range p.triggers {
		if ctx.Err() != nil || p.nextTicks[i].After(pollTime) {
			continue
		}
		// A shutdown does not interrupt the tick, which would leave its cursor locked.
		nextTick, err := p.service.handleDueTicks(context.WithoutCancel(ctx), t, p.getTime())
		if err == nil {
			p.nextTicks[i] = nextTick
		} else if !errors.Is(err, errStaleCursor) {
			p.service.Log.Error("firing a schedule failed", "workflow", t.Workflow, "trigger", t.Trigger.ID, "error", err)
		}
	}
	return nil
}

// reloadTriggers loads the enabled cron triggers if any workflow was enabled or disabled since the last load.
func (p *poller) reloadTriggers(ctx context.Context) error {
	checksum, err := p.service.Workflows.GetEnablementChecksum(ctx)
	if err != nil || checksum == p.checksum {
		return err
	}
	bindings, err := p.service.Workflows.ListBindings(ctx)
	if err != nil {
		return err
	}
	if err := p.service.deleteUnusedCursors(ctx, bindings); err != nil {
		return err
	}
	p.checksum, p.triggers = checksum, p.service.parseCronTriggers(bindings)
	p.nextTicks = make([]time.Time, len(p.triggers))
	return nil
}
