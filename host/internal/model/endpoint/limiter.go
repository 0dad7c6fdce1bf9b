package endpoint

import (
	"context"
	"crypto/sha256"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/model"
)

const (
	// defaultPause follows a rate limit error that names no delay.
	defaultPause = time.Second
	// maxPause lets a request through now and then, in case the limit was raised.
	maxPause = 5 * time.Minute
	// maxQueuedPause is the longest pause that a request waits out in the queue.
	// A longer one is returned as a transient error, so that the run shows and stores it.
	maxQueuedPause = 2 * time.Second

	// measurementWindow bounds the period over which an unlimited rate is measured.
	measurementWindow = 10 * time.Second
	// cautiousPeriod is how long after a pause the rate grows slowly, by 2% a second. Afterwards it grows exponentially.
	cautiousPeriod = 15 * time.Second
	// recoveryPeriod without a rate limit error removes the limit.
	recoveryPeriod = time.Minute
)

var limiters, _ = lru.New[[sha256.Size]byte, *limiter](1024)

// getLimiter returns the process-wide limiter for key, which may include secrets.
func getLimiter(key []string) *limiter {
	digest := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	if existing, ok := limiters.Get(digest); ok {
		return existing
	}
	created := newLimiter()
	if existing, ok, _ := limiters.PeekOrAdd(digest, created); ok {
		return existing
	}
	return created
}

// limiter paces the requests of all runs to one endpoint. It sets no limit
// until the server throttles a request. It then pauses for the requested delay,
// resumes a little below the rate that was accepted, and increases the rate with each success.
type limiter struct {
	// reached is set once the server has responded.
	reached atomic.Bool
	// head is held by the request that is next. Channel waiters are served in order.
	head chan struct{}

	mu sync.Mutex
	// bucket is nil while there is no limit.
	bucket        *rate.Limiter
	pausedUntil   time.Time
	pauseCause    string
	cautiousUntil time.Time
	window        *window
}

// window counts the requests that the server accepted between two pauses.
type window struct {
	start    time.Time
	accepted int
	// delayed counts those that the server rejected, or that met the pause.
	delayed int
	// duration is set when a rate limit error closes the window.
	duration time.Duration
}

func newLimiter() *limiter { return &limiter{head: make(chan struct{}, 1), window: &window{}} }

// waitForAdmission blocks until a request may be sent, and returns the window that counts it.
func (l *limiter) waitForAdmission(ctx context.Context) (*window, error) {
	select {
	case l.head <- struct{}{}:
		defer func() { <-l.head }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		admitted, delay, err := l.tryAdmit(time.Now())
		if admitted != nil || err != nil {
			return admitted, err
		}
		if err := concurrency.Sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
}

// tryAdmit admits the request at the head of the queue, or returns the delay before the next try.
func (l *limiter) tryAdmit(now time.Time) (admitted *window, delay time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch pause := l.pausedUntil.Sub(now); {
	case pause > maxQueuedPause:
		l.window.delayed++
		return nil, 0, &model.Error{Kind: model.Transient, Message: l.pauseCause, RetryAfter: pause}
	case pause > 0:
		l.window.delayed++
		return nil, pause, nil
	case pause < -recoveryPeriod:
		l.bucket = nil
	case l.window.duration > 0:
		l.updateRateAfterPause(now)
	}
	if l.bucket == nil && now.Sub(l.window.start) > measurementWindow {
		l.window = &window{start: now}
	}
	if l.bucket != nil && !l.bucket.AllowN(now, 1) {
		return nil, time.Duration((1-l.bucket.TokensAt(now))/float64(l.bucket.Limit())*float64(time.Second)) + 1, nil
	}
	l.window.accepted++
	return l.window, 0, nil
}

// updateRateAfterPause sets the rate after a pause, from the window that the pause closed.
func (l *limiter) updateRateAfterPause(now time.Time) {
	const decreaseFactor = 0.85
	closed := l.window
	l.window = &window{start: now}
	if closed.delayed < 2 && l.bucket == nil {
		return // a single run needs no pacing, since it waits for each response
	}
	acceptedRate := float64(closed.accepted) / closed.duration.Seconds()
	l.bucket = rate.NewLimiter(rate.Limit(max(decreaseFactor*acceptedRate, 1)), 1)
	l.cautiousUntil = now
	if acceptedRate > 1 { // an outage says nothing about the limit
		l.cautiousUntil = now.Add(cautiousPeriod)
	}
}

// recordThrottle pauses all requests after the server rejected one with failure.
func (l *limiter) recordThrottle(admitted *window, failure *model.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, pause := time.Now(), min(failure.RetryAfter, maxPause)
	if pause == 0 {
		pause = defaultPause
	}
	if until := now.Add(pause); until.After(l.pausedUntil) {
		l.pausedUntil, l.pauseCause = until, failure.Message
	}
	l.window.delayed++
	// A request of an earlier window says nothing about the current rate.
	if admitted.accepted--; l.window.duration == 0 && (admitted == l.window || l.bucket == nil) {
		l.window.duration = max(now.Sub(l.window.start), pause)
	}
}

func (l *limiter) recordSuccess() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bucket == nil {
		return
	}
	increase := rate.Limit(1)
	if time.Now().Before(l.cautiousUntil) {
		increase = 0.02
	}
	l.bucket.SetLimit(l.bucket.Limit() + increase)
}
