package engine

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

// The reasons for which [executionSet.addExecution] refuses an execution.
var (
	errDraining         = apperror.Busy.Errorf("this host is shutting down")
	errNoCapacity       = apperror.Busy.Errorf("this host has no capacity for the run")
	errAlreadyExecuting = errors.New("the run is already executing in this process")
)

// executionSet holds the executions of this process and accounts for their capacity.
type executionSet struct {
	// onCapacityFreed is called, with the lock held, when an execution ends or becomes idle.
	onCapacityFreed func()

	mu      sync.Mutex
	byRunID map[string]*execution
	idleIDs map[string]bool
	// suspectWeights has the runs that are suspected of crashing a host, until they make progress.
	suspectWeights map[string]int
	admission      admission
	draining       bool
}

func newExecutionSet(onCapacityFreed func()) *executionSet {
	return &executionSet{
		onCapacityFreed: onCapacityFreed, byRunID: map[string]*execution{}, idleIDs: map[string]bool{}, suspectWeights: map[string]int{},
		admission: admission{weightByWorkflow: map[string]int{}},
	}
}

// addExecution records x as this process's execution of its run. Unless force is set, it requires capacity.
func (s *executionSet) addExecution(x *execution, force bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.draining:
		return errDraining
	case s.byRunID[x.run.ID] != nil:
		return errAlreadyExecuting
	case !force && !s.admission.admitsRun(x.run):
		return errNoCapacity
	}
	s.byRunID[x.run.ID] = x
	s.admission.addWeight(x.run, 1)
	if weight := getSuspectWeight(x.run); weight > 0 {
		s.suspectWeights[x.run.ID] = weight
		s.admission.suspectWeight += weight
	}
	return nil
}

// removeExecution removes x, which must not be idle.
func (s *executionSet) removeExecution(x *execution) {
	s.clearSuspicion(x)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byRunID, x.run.ID)
	s.admission.addWeight(x.run, -1)
	s.onCapacityFreed()
}

// setIdle records a change of x between active and idle. An idle execution has no weight.
func (s *executionSet) setIdle(x *execution, idle bool) {
	s.clearSuspicion(x)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !idle {
		delete(s.idleIDs, x.run.ID)
		s.admission.addWeight(x.run, 1)
		return
	}
	s.idleIDs[x.run.ID] = true
	s.admission.addWeight(x.run, -1)
	s.onCapacityFreed()
}

// clearSuspicion lets other suspects execute, because x has made progress or is no longer active.
func (s *executionSet) clearSuspicion(x *execution) {
	if getSuspectWeight(x.run) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admission.suspectWeight -= s.suspectWeights[x.run.ID]
	delete(s.suspectWeights, x.run.ID)
}

func (s *executionSet) countStartable(workflow string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.admission.countStartable(workflow)
}

func (s *executionSet) countRuns() (activeCount, idleCount int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.byRunID) - len(s.idleIDs), len(s.idleIDs)
}

func (s *executionSet) findExecution(id string) *execution {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byRunID[id]
}

func (s *executionSet) listExecutions() []*execution {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.byRunID))
}

// startDraining makes addExecution fail from now on.
func (s *executionSet) startDraining() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining = true
}
