// Package capacity limits the concurrent use of servers and model endpoints by one host process.
package capacity

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Kind is a kind of resource, which determines its limit.
type Kind string

// The kinds of resource.
const (
	ServerCalls     Kind = "calls"     // the calls in flight to one server
	ModelRequests   Kind = "model"     // the requests in flight to one model endpoint
	ServerProcesses Kind = "processes" // the runs that have processes of one local server
)

var limits = map[Kind]int{ServerCalls: 128, ModelRequests: 256, ServerProcesses: 16}

// stallTimeout is how long a resource may be full without a release before it counts as stalled.
const stallTimeout = 10 * time.Second

// Key identifies a resource. It may be stored, since it contains only a digest of the address.
type Key string

// NewKey returns the key of the resource of kind at address.
func NewKey(kind Kind, address string) Key {
	digest := sha256.Sum256([]byte(address))
	return Key(string(kind) + ":" + hex.EncodeToString(digest[:8]))
}

// Limit returns the number of slots of the resource.
func (k Key) Limit() int {
	kind, _, _ := strings.Cut(string(k), ":")
	return limits[Kind(kind)]
}

// Request asks for one slot of a resource.
type Request struct {
	Key Key
	// Group is the unit of fairness: a free slot goes to the waiting group that holds the fewest.
	Group string
	// Priority puts the request ahead of those in its group that lack it.
	Priority bool
	// Holder, if not empty, shares one slot among the requests that have the same value.
	Holder string
	// OnStall, if not nil, is called if the resource stalls during the wait. Its result is called when the wait ends.
	OnStall func() (onResume func())
}

// Limiter is a set of semaphores. The zero value is ready to use.
type Limiter struct {
	mu        sync.Mutex
	resources map[Key]*resource // only those in use
}

type resource struct {
	usedCount    int
	usedByGroup  map[string]int
	slotByHolder map[string]*slot
	waiters      []*waiter
	// lastGrant is when a slot was last assigned.
	lastGrant time.Time
}

type slot struct {
	group, holder string
	refCount      int
}

type waiter struct {
	Request
	granted chan *slot
}

// Acquire blocks until request has a slot or ctx is done. Call release once.
func (l *Limiter) Acquire(ctx context.Context, request Request) (release func(), err error) {
	w := &waiter{request, make(chan *slot, 1)}
	r := l.addWaiter(w)
	onStall := request.OnStall
	for {
		var stallTimer <-chan time.Time
		if onStall != nil && len(w.granted) == 0 {
			if remaining := l.getTimeUntilStall(r); remaining > 0 {
				stallTimer = time.After(remaining)
			} else {
				defer onStall()()
				onStall = nil
			}
		}
		select {
		case s := <-w.granted:
			return func() { l.releaseSlot(w.Key, s) }, nil
		case <-stallTimer:
		case <-ctx.Done():
			if !l.removeWaiter(r, w) {
				l.releaseSlot(w.Key, <-w.granted)
			}
			return nil, ctx.Err()
		}
	}
}

// GetBacklog returns the number of requests that wait for the resource key, and whether it is stalled.
func (l *Limiter) GetBacklog(key Key) (waiterCount int, stalled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.resources[key]
	if r == nil {
		return 0, false
	}
	return len(r.waiters), r.usedCount == key.Limit() && time.Since(r.lastGrant) >= stallTimeout
}

// ListContendedHolders returns the holders of the slots that other requests are waiting for.
func (l *Limiter) ListContendedHolders() (holders []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.resources {
		if len(r.waiters) > 0 {
			holders = slices.AppendSeq(holders, maps.Keys(r.slotByHolder))
		}
	}
	return holders
}

func (l *Limiter) addWaiter(w *waiter) *resource {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.resources[w.Key]
	if r == nil {
		if l.resources == nil {
			l.resources = map[Key]*resource{}
		}
		r = &resource{usedByGroup: map[string]int{}, slotByHolder: map[string]*slot{}}
		l.resources[w.Key] = r
	}
	if r.usedCount < w.Key.Limit() || r.slotByHolder[w.Holder] != nil {
		r.grantSlot(w)
	} else {
		r.waiters = append(r.waiters, w)
	}
	return r
}

// removeWaiter reports false if w has been granted a slot.
func (l *Limiter) removeWaiter(r *resource, w *waiter) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(r.waiters, w)
	if i >= 0 {
		r.waiters = slices.Delete(r.waiters, i, i+1)
	}
	return i >= 0
}

func (l *Limiter) getTimeUntilStall(r *resource) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return stallTimeout - time.Since(r.lastGrant)
}

func (l *Limiter) releaseSlot(key Key, s *slot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.refCount--; s.refCount > 0 {
		return
	}
	r := l.resources[key]
	r.usedCount--
	if r.usedByGroup[s.group]--; r.usedByGroup[s.group] == 0 {
		delete(r.usedByGroup, s.group)
	}
	delete(r.slotByHolder, s.holder)
	if len(r.waiters) > 0 {
		next := r.selectNextWaiter()
		r.waiters = slices.DeleteFunc(r.waiters, func(w *waiter) bool {
			isGranted := w == next || w.Holder != "" && w.Holder == next.Holder
			if isGranted {
				r.grantSlot(w)
			}
			return isGranted
		})
	} else if r.usedCount == 0 {
		delete(l.resources, key)
	}
}

// selectNextWaiter returns the earliest of the waiters that rank highest by fairness and then by priority.
func (r *resource) selectNextWaiter() *waiter {
	next := r.waiters[0]
	for _, w := range r.waiters[1:] {
		if w.Group == next.Group && w.Priority && !next.Priority || w.Group != next.Group && r.usedByGroup[w.Group] < r.usedByGroup[next.Group] {
			next = w
		}
	}
	return next
}

func (r *resource) grantSlot(w *waiter) {
	s := r.slotByHolder[w.Holder]
	if s == nil {
		s = &slot{group: w.Group, holder: w.Holder}
		if w.Holder != "" {
			r.slotByHolder[w.Holder] = s
		}
		r.usedCount++
		r.usedByGroup[w.Group]++
		r.lastGrant = time.Now()
	}
	s.refCount++
	w.granted <- s
}
