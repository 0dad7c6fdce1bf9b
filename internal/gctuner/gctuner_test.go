package gctuner_test

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/mcpblock/mcpblock/internal/gctuner"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestStart_LowersPercentOnlyWhileTheHeapIsLarge(t *testing.T) {
	t.Setenv("GOGC", "")
	gctuner.Start()
	waitForPercent := func(expected uint64) {
		proctest.WaitUntil(t, fmt.Sprint("GOGC is ", expected), func() bool {
			runtime.GC()
			samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(samples)
			return samples[0].Value.Uint64() == expected
		})
	}
	large := make([]byte, 256<<20)
	waitForPercent(15)
	runtime.KeepAlive(large)
	waitForPercent(100)
}
