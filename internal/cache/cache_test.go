package cache_test

import (
	"fmt"
	"testing"

	"github.com/mcpblock/mcpblock/internal/cache"
)

func TestGet_EvictsUnusedEntries(t *testing.T) {
	cache, builds := cache.Cache[string]{Limit: 2000}, map[string]int{}
	get := func(key string) {
		if got := cache.Get([]byte(key), func() string { builds[key]++; return key }); got != key {
			t.Fatalf("Get(%q) = %q", key, got)
		}
	}
	huge := string(make([]byte, 3000))
	get("idle")
	for i := range 100 {
		get("busy")
		get(fmt.Sprint(i))
		get(huge)
	}
	get("idle")
	if builds["busy"] != 1 || builds["idle"] != 2 || builds[huge] != 100 {
		t.Errorf("built busy %d times, idle %d and huge %d; expected 1, 2 and 100", builds["busy"], builds["idle"], builds[huge])
	}
}
