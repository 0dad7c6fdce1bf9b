package capacity_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/capacity"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

var key = capacity.NewKey(capacity.ServerProcesses, "server")

func countWaiters(l *capacity.Limiter) int {
	count, _ := l.GetBacklog(key)
	return count
}

// fillResource takes every slot of key for the group "busy", and returns the release functions.
func fillResource(t *testing.T, l *capacity.Limiter) (releases []func()) {
	for i := range key.Limit() {
		releases = append(releases, check.Must(l.Acquire(t.Context(), capacity.Request{Key: key, Group: "busy", Holder: fmt.Sprint("holder", i)})))
	}
	return releases
}

func TestAcquire_OrdersByFairnessThenPriorityThenArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l capacity.Limiter
		releases, granted := fillResource(t, &l), make(chan string, 4)
		for _, r := range []capacity.Request{
			{Group: "busy", Holder: "first"}, {Group: "busy", Holder: "second"}, {Group: "busy", Holder: "resumed", Priority: true}, {Group: "other", Holder: "other"},
		} {
			r.Key = key
			go func() {
				check.Must(l.Acquire(t.Context(), r))
				granted <- r.Holder
			}()
			synctest.Wait()
		}
		check.Equal(t, "waiters", countWaiters(&l), 4)
		check.Equal(t, "contended holders", len(l.ListContendedHolders()), key.Limit())
		for i, expected := range []string{"other", "resumed", "first", "second"} {
			releases[i]()
			check.Equal(t, "next holder", <-granted, expected)
		}
		check.Equal(t, "contended holders", len(l.ListContendedHolders()), 0)
	})
}

func TestAcquire_SharesOneSlotAmongRequestsOfAHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l capacity.Limiter
		releases := fillResource(t, &l)
		for range 3 {
			go func() { check.Must(l.Acquire(t.Context(), capacity.Request{Key: key, Holder: "new"})) }()
		}
		releaseAgain := check.Must(l.Acquire(t.Context(), capacity.Request{Key: key, Holder: "holder0"}))
		releases[0]()
		synctest.Wait()
		check.Equal(t, "waiters while holder0 has a reference", countWaiters(&l), 3)
		releaseAgain()
		check.Equal(t, "waiters", countWaiters(&l), 0)
	})
}

func TestAcquire_ReportsStallOnlyWithoutProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l capacity.Limiter
		var stalledCount atomic.Int32
		releases := fillResource(t, &l)
		ctx, cancel := context.WithCancel(t.Context())
		for range 2 {
			go func() {
				_, _ = l.Acquire(ctx, capacity.Request{Key: key, OnStall: func() func() {
					stalledCount.Add(1)
					return func() { stalledCount.Add(-1) }
				}})
			}()
		}
		time.Sleep(9 * time.Second)
		releases[0]()
		time.Sleep(9 * time.Second)
		check.Equal(t, "stalled waiters 9 s after a grant", stalledCount.Load(), 0)
		time.Sleep(2 * time.Second)
		check.Equal(t, "stalled waiters 11 s after a grant", stalledCount.Load(), 1)
		_, stalled := l.GetBacklog(key)
		check.Equal(t, "stalled", stalled, true)
		cancel()
		synctest.Wait()
		check.Equal(t, "stalled waiters after cancellation", stalledCount.Load(), 0)
		check.Equal(t, "waiters after cancellation", countWaiters(&l), 0)
	})
}
