// Package cache memoizes values computed from content, in bounded memory.
package cache

import "sync"

// entryCost is counted for each entry, so that tiny keys cannot make a cache huge.
const entryCost = 128

// Cache maps content to a value. It has two generations: when the young one is full the old one is evicted, and
// an old entry is promoted on access.
type Cache[V any] struct {
	// Limit is the bytes of content that one generation holds.
	Limit int

	mu         sync.Mutex
	young, old map[string]V
	size       int
}

// Get returns the value for content, and calls build if there is none. Callers
// that miss at the same moment each build their own.
func (c *Cache[V]) Get(content []byte, build func() V) V {
	c.mu.Lock()
	value, ok := c.young[string(content)]
	if ok {
		c.mu.Unlock()
		return value
	}
	value, ok = c.old[string(content)]
	c.mu.Unlock()
	if !ok {
		value = build()
	}
	cost := len(content) + entryCost
	if cost > c.Limit {
		return value
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.size+cost > c.Limit {
		c.young, c.old, c.size = map[string]V{}, c.young, 0
	}
	c.young[string(content)] = value
	c.size += cost
	return value
}
