package engine

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

// fillCapacity admits queued runs of workflows in turn until none is admitted.
func fillCapacity(a *admission, inputBytes int, workflows ...string) {
	for admitted := true; admitted; {
		admitted = false
		for _, workflow := range workflows {
			if r := (runstore.Run{Workflow: workflow, Status: runstore.Queued, InputBytes: inputBytes}); a.admitsRun(r) {
				a.addWeight(r, 1)
				admitted = true
			}
		}
	}
}

func TestAdmission_SharesCapacityAmongWorkflows(t *testing.T) {
	a := &admission{weightByWorkflow: map[string]int{}}
	fillCapacity(a, 0, "a", "b", "c")
	for _, workflow := range []string{"a", "b", "c"} {
		check.Equal(t, "weight of "+workflow, a.weightByWorkflow[workflow], maxActiveWeight/4)
	}
	check.Equal(t, "admission of a resumed run", a.admitsRun(runstore.Run{Workflow: "a", Status: runstore.Waiting}), true)
	for i := range 100 {
		fillCapacity(a, 0, strconv.Itoa(i))
	}
	check.Equal(t, "weight of the last workflow", a.weightByWorkflow["99"], guaranteedWeight)
}

func TestAdmission_CountsLargeInputs(t *testing.T) {
	a := &admission{weightByWorkflow: map[string]int{}}
	fillCapacity(a, MaxInputBytes, "a")
	check.Equal(t, "admitted runs", a.totalWeight/getWeight(runstore.Run{InputBytes: MaxInputBytes}), 3)
}

func TestAdmission_IsolatesSuspectsProgressively(t *testing.T) {
	for crashCount, expected := range map[int]int{2: 100, 3: 64, 4: 16, 5: 4, 6: 1, 9: 1} {
		s := newExecutionSet(func() {})
		for i := range 100 {
			_ = s.addExecution(&execution{run: runstore.Run{ID: strconv.Itoa(i), Status: runstore.Running, CrashCount: crashCount}}, false)
		}
		check.Equal(t, fmt.Sprintf("admitted runs after %d crashes", crashCount), len(s.listExecutions()), expected)
	}
}
