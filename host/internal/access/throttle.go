package access

import (
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

const (
	throttleWindow    = 5 * time.Minute
	failuresPerUser   = 5
	failuresPerSource = 20
	// maxCounters bounds memory. At the limit new keys are rejected, because evicting old ones would let an attacker
	// reset the counter of a targeted account.
	maxCounters = 100_000
)

// loginThrottle counts failed logins in this process, by user name and by source address.
type loginThrottle struct {
	mu        sync.Mutex
	counters  map[string]*failureCounter
	lastSweep time.Time
}

type failureCounter struct {
	failures  int
	expiresAt time.Time
}

// reserveAttempt counts a failure before the password is checked, so that concurrent attempts have the same limit as
// sequential ones. refund reverts the increment.
func (t *loginThrottle) reserveAttempt(user, source string) (refund func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.counters == nil {
		t.counters = map[string]*failureCounter{}
	}
	if now.Sub(t.lastSweep) > time.Second {
		maps.DeleteFunc(t.counters, func(_ string, c *failureCounter) bool { return now.After(c.expiresAt) })
		t.lastSweep = now
	}
	limits := map[string]int{hashSecret(strings.ToLower(user)): failuresPerUser, "from " + normalizeSource(source): failuresPerSource}
	for key, limit := range limits {
		if c, ok := t.counters[key]; ok && c.failures >= limit {
			return nil, apperror.Busy.Errorf("too many failed logins; try again in %s", max(c.expiresAt.Sub(now), time.Second).Round(time.Second))
		} else if !ok && len(t.counters) >= maxCounters {
			return nil, apperror.Busy.Errorf("too many failed logins; try again in a few minutes")
		}
	}
	var counted []*failureCounter
	for key := range limits {
		if t.counters[key] == nil {
			t.counters[key] = &failureCounter{expiresAt: now.Add(throttleWindow)}
		}
		t.counters[key].failures++
		counted = append(counted, t.counters[key])
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, c := range counted {
			c.failures--
		}
	}, nil
}

// normalizeSource removes the client-controlled parts of source: the port, and the lower 64 bits of an IPv6 address.
func normalizeSource(source string) string {
	if withPort, err := netip.ParseAddrPort(source); err == nil {
		source = withPort.Addr().String()
	}
	addr, err := netip.ParseAddr(source)
	if err != nil {
		return source
	}
	if addr = addr.Unmap(); addr.Is4() {
		return addr.String()
	}
	return netip.PrefixFrom(addr, 64).Masked().String()
}
