// Package gctuner paces the garbage collector of the host and plugin processes: seldom while the heap is small, and
// often enough that a large heap is not doubled.
package gctuner

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// ballastBytes is the size of an allocation that is never accessed, and so never resident.
	ballastBytes = 8 << 20
	// headroomBytes is how far a medium-sized heap grows between collections.
	headroomBytes = 32 << 20
	// minPercent and maxPercent bound GOGC.
	minPercent, maxPercent = 15, 100
)

var ballast []byte

// Start adjusts GOGC after every collection, unless the environment sets it. Further calls do nothing.
var Start = sync.OnceFunc(func() {
	ballast = make([]byte, ballastBytes)
	if os.Getenv("GOGC") == "" {
		adjustAfterNextCollection()
	}
})

func adjustAfterNextCollection() {
	// An object with a pointer is never batched with others, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
		metrics.Read(samples)
		scannedBytes := max(samples[0].Value.Uint64()+samples[1].Value.Uint64(), uint64(len(ballast)))
		debug.SetGCPercent(int(min(max(100*headroomBytes/scannedBytes, minPercent), maxPercent)))
		adjustAfterNextCollection()
	}, struct{}{})
}
