package endpoint

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpblock/mcpblock/host/internal/model"
)

// simulateRuns has runCount runs each complete turnCount requests of the given
// latency, against a server that accepts as isAccepted says and otherwise requests retryAfter.
func simulateRuns(t *testing.T, runCount, turnCount int, latency, retryAfter time.Duration, isAccepted func() bool) (elapsed time.Duration, rejectedCount int) {
	l, start := newLimiter(), time.Now()
	var mu sync.Mutex
	var runs sync.WaitGroup
	for range runCount {
		runs.Go(func() {
			for completed := 0; completed < turnCount; {
				admitted, err := l.waitForAdmission(t.Context())
				if paused, ok := errors.AsType[*model.Error](err); ok {
					time.Sleep(paused.RetryAfter)
					continue
				}
				time.Sleep(10 * time.Millisecond)
				mu.Lock()
				accepted := isAccepted()
				if !accepted {
					rejectedCount++
				}
				mu.Unlock()
				if !accepted {
					l.recordThrottle(admitted, &model.Error{RetryAfter: retryAfter})
					time.Sleep(retryAfter)
					continue
				}
				time.Sleep(latency)
				l.recordSuccess()
				completed++
			}
		})
	}
	runs.Wait()
	return time.Since(start), rejectedCount
}

func TestLimiter_ConvergesOnServerRate(t *testing.T) {
	for _, tt := range []struct {
		perSecond           int
		latency, retryAfter time.Duration
	}{{20, 0, time.Second}, {20, 2 * time.Second, time.Second}, {100, time.Second, time.Second}, {3, time.Second, 5 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			const runCount, turnCount = 200, 10
			server := rate.NewLimiter(rate.Limit(tt.perSecond), tt.perSecond*int(tt.retryAfter.Seconds()))
			elapsed, rejectedCount := simulateRuns(t, runCount, turnCount, tt.latency, tt.retryAfter, server.Allow)
			// The first burst precedes any sign of a limit, so most of it is rejected.
			if ideal := time.Duration(runCount*turnCount/tt.perSecond) * time.Second; elapsed > ideal*3/2 || rejectedCount > runCount+runCount*turnCount/20 {
				t.Errorf("%+v: took %v where %v is ideal, with %d rejections", tt, elapsed, ideal, rejectedCount)
			}
			t.Logf("%+v: %v, %d rejections", tt, elapsed, rejectedCount)
		})
	}
}

func TestLimiter_RecoversQuicklyAfterOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recovery := time.Now().Add(3 * time.Second)
		elapsed, rejectedCount := simulateRuns(t, 100, 3, 0, time.Second, func() bool { return time.Now().After(recovery) })
		if elapsed > 12*time.Second || rejectedCount > 105 {
			t.Errorf("took %v, with %d rejections", elapsed, rejectedCount)
		}
	})
}

func TestLimiter_DoesNotPaceSingleRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requestCount := 0
		elapsed, _ := simulateRuns(t, 1, 50, 0, 8*time.Second, func() bool { requestCount++; return requestCount != 20 })
		if expected := 8*time.Second + 51*10*time.Millisecond; elapsed != expected {
			t.Errorf("took %v, expected %v", elapsed, expected)
		}
	})
}
