package concurrency

import (
	"maps"
	"slices"
	"sync"
)

// Notifier delivers notifications to subscribers by name. The zero value is ready to use.
type Notifier struct {
	mu          sync.Mutex
	subscribers map[string][]chan struct{}
}

// Subscribe subscribes to name. notified becomes ready after each notification; unread notifications coalesce.
func (l *Notifier) Subscribe(name string) (notified <-chan struct{}, unsubscribe func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.subscribers == nil {
		l.subscribers = map[string][]chan struct{}{}
	}
	ch := make(chan struct{}, 1)
	l.subscribers[name] = append(l.subscribers[name], ch)
	return ch, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.subscribers[name] = slices.DeleteFunc(l.subscribers[name], func(c chan struct{}) bool { return c == ch }); len(l.subscribers[name]) == 0 {
			delete(l.subscribers, name)
		}
	}
}

// Notify notifies every subscriber of name without blocking.
func (l *Notifier) Notify(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, notified := range l.subscribers[name] {
		select {
		case notified <- struct{}{}:
		default:
		}
	}
}

// Empty reports whether there are no subscribers.
func (l *Notifier) Empty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.subscribers) == 0
}

// ListNames returns the names that have subscribers.
func (l *Notifier) ListNames() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.subscribers))
}
