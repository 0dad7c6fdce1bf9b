package engine

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/settings"
)

// maxBlockedRuns replaces MaxIdleRuns for a run that waits for a stalled resource, so that a hung server does not cost
// the runs that wait for an approval their sessions.
const maxBlockedRuns = 64

// activity counts the active parts of a run: its nodes and the calls of a turn. A run with none is idle. An idle run
// has status Waiting if all its parts are waiting for approvals.
type activity struct {
	sync.Mutex
	activeParts int
	// delayedParts counts the parts that wait for a retry or for a stalled resource.
	delayedParts int
	idle         bool
	waiting      bool
	holdTimer    *time.Timer
	holdDisabled bool
	// awaitedApprovalIDs are the approvals that calls are waiting for, or were when the execution stopped.
	awaitedApprovalIDs []string
	// idleSince is when the run last became idle.
	idleSince time.Time
}

// beginApprovalWait counts a call as inactive while it waits for approval id, until endWait is called.
func (x *execution) beginApprovalWait(id string) (endWait func()) {
	a := &x.activity
	a.Lock()
	a.awaitedApprovalIDs = append(a.awaitedApprovalIDs, id)
	a.Unlock()
	x.addActiveParts(-1)
	return func() {
		x.addActiveParts(1) // first, so that the run cannot be suspended after id is removed
		a.Lock()
		defer a.Unlock()
		if x.ctx.Err() == nil {
			a.awaitedApprovalIDs = slices.DeleteFunc(a.awaitedApprovalIDs, func(awaitedID string) bool { return awaitedID == id })
		}
	}
}

// getIdleRelease returns everything that a suspended run waits for, so that the first of them resumes it.
func (x *execution) getIdleRelease() runstore.Release {
	x.activity.Lock()
	release, idleSince := runstore.Release{AwaitedApprovalIDs: slices.Clone(x.activity.awaitedApprovalIDs)}, x.activity.idleSince
	x.activity.Unlock()
	if key := x.blockedOn.Load(); key != nil {
		// An attempt that was due before the run became idle is itself blocked.
		release.BlockedOn, release.RetryAt = *key, x.retries.findNextAttempt(idleSince)
	} else {
		release.RetryAt = x.retries.findNextAttempt(time.Time{})
	}
	return release
}

// addActiveParts adds delta to activeParts and updates the run's status.
func (x *execution) addActiveParts(delta int) { x.updateActivity(delta, 0) }

func (x *execution) updateActivity(activeDelta, delayedDelta int) {
	a := &x.activity
	a.Lock()
	defer a.Unlock()
	a.activeParts, a.delayedParts = a.activeParts+activeDelta, a.delayedParts+delayedDelta
	idle := a.activeParts <= 0 // the blocks of one node wait for their processes concurrently
	if idle == a.idle || x.ctx.Err() != nil {
		return
	}
	x.setIdle(idle)
	if waiting := idle && a.delayedParts == 0; waiting != a.waiting {
		status := runstore.Running
		if a.waiting = waiting; waiting {
			status = runstore.Waiting
		}
		if err := x.writer.SetStatus(status); err != nil {
			go x.stop(err)
			return
		}
		x.emitEvent(Event{Status: status})
	}
	if idle {
		a.idleSince = time.Now()
		a.holdTimer = time.AfterFunc(x.getHoldDuration(), x.suspendRun)
	}
}

func (x *execution) setIdle(idle bool) {
	a := &x.activity
	a.idle = idle
	x.engine.executions.setIdle(x, idle)
	if !idle && a.holdTimer != nil {
		a.holdTimer.Stop()
	}
}

// getHoldDuration returns how long an idle run stays in memory with its MCP sessions.
func (x *execution) getHoldDuration() time.Duration {
	idleLimit := MaxIdleRuns
	if x.blockedOn.Load() != nil {
		idleLimit = maxBlockedRuns
	}
	if _, idleCount := x.engine.executions.countRuns(); x.activity.holdDisabled || idleCount > idleLimit {
		return 0
	}
	if x.options.HoldDuration != nil && x.activity.delayedParts > 0 {
		return math.MaxInt64 // there may be no other process to execute the retry
	}
	if x.options.HoldDuration != nil {
		return *x.options.HoldDuration
	}
	current, _ := settings.Current(x.ctx, x.engine.db) // returns the defaults on error
	return current.SessionHold()
}

// suspendRun stops the execution if the run is still idle. The lock prevents a concurrent decision from setting its
// status to Running.
func (x *execution) suspendRun() {
	x.activity.Lock()
	defer x.activity.Unlock()
	if x.activity.idle {
		x.stop(errSuspended)
	}
}

func (x *execution) disableHold() {
	x.activity.Lock()
	defer x.activity.Unlock()
	if x.activity.holdDisabled = true; x.activity.idle && x.activity.holdTimer != nil {
		x.activity.holdTimer.Reset(0)
	}
}

// clearIdle counts a run that is being released as active, since unregister subtracts its weight.
func (x *execution) clearIdle() {
	x.activity.Lock()
	defer x.activity.Unlock()
	if x.activity.idle {
		x.setIdle(false)
	}
}
