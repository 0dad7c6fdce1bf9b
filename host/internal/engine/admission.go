package engine

import "github.com/mcpblock/mcpblock/host/internal/engine/runstore"

const (
	// maxActiveWeight bounds the total weight of the active runs of one process, and so their memory.
	maxActiveWeight = 640
	// guaranteedWeight is available to each workflow even when the others have taken the rest.
	guaranteedWeight = 8
	// inputBytesPerWeight is the amount of input that counts as much as one run.
	inputBytesPerWeight = 64 << 10
	// maxSuspectWeight bounds the total of getSuspectWeight.
	maxSuspectWeight = 64
)

// admission decides which runs become active in this process. It is not safe for concurrent use.
type admission struct {
	totalWeight      int
	weightByWorkflow map[string]int
	suspectWeight    int
}

func getWeight(r runstore.Run) int { return 1 + r.InputBytes/inputBytesPerWeight }

// getSuspectWeight grows with each crash until the run is the only suspect that executes, so that the run which
// crashes a host is stopped and the runs that shared the host are not.
func getSuspectWeight(r runstore.Run) int {
	if r.CrashCount < runstore.IsolationCrashCount {
		return 0
	}
	return min(1<<(2*(r.CrashCount-runstore.IsolationCrashCount)), maxSuspectWeight)
}

// countStartable returns how many new runs of weight 1 workflow may start. A workflow may hold as much as remains
// free, so one takes half of the capacity and n take 1/(n+1) each, which leaves room for resumed runs.
func (a *admission) countStartable(workflow string) int {
	held := a.weightByWorkflow[workflow]
	return max((maxActiveWeight-a.totalWeight-held+1)/2, guaranteedWeight-held, 0)
}

// admitsRun reports whether there is capacity for r. A run that has started before may take any free capacity.
func (a *admission) admitsRun(r runstore.Run) bool {
	if r.Status != runstore.Queued && a.totalWeight < maxActiveWeight || a.countStartable(r.Workflow) > 0 {
		return a.suspectWeight+getSuspectWeight(r) <= maxSuspectWeight
	}
	return false
}

// addWeight counts r as active if sign is 1, and reverts that if it is -1.
func (a *admission) addWeight(r runstore.Run, sign int) {
	a.totalWeight += sign * getWeight(r)
	if a.weightByWorkflow[r.Workflow] += sign * getWeight(r); a.weightByWorkflow[r.Workflow] == 0 {
		delete(a.weightByWorkflow, r.Workflow)
	}
}
