package main

import (
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	pollInterval = 100 * time.Millisecond
	// scaleDownDelay is how long GOMAXPROCS stays at its maximum after the run queue last exceeded it.
	scaleDownDelay = 2 * time.Second
)

// scaleMaxProcs halves GOMAXPROCS until runnable goroutines queue up. A single call passes through several
// goroutines, and with idle cores it spends a seventh of its time waking their threads.
func scaleMaxProcs() {
	maxProcs := runtime.GOMAXPROCS(0)
	queued := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	var lastBusy time.Time
	for runtime.GOMAXPROCS(max(1, maxProcs/2)); ; {
		time.Sleep(pollInterval)
		if metrics.Read(queued); queued[0].Value.Uint64() > uint64(maxProcs) {
			lastBusy = time.Now()
			runtime.GOMAXPROCS(maxProcs)
		} else if time.Since(lastBusy) > scaleDownDelay {
			runtime.GOMAXPROCS(max(1, maxProcs/2))
		}
	}
}
