package engine

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/engine/durable"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

// step is a unit of a task's work, which is re-executed until it has a checkpoint.
type step struct {
	name string
	run  func() (nodetype.Checkpoint, error)

	launched bool
	done     atomic.Bool
	result   nodetype.Checkpoint
	err      error
}

// branch is a started main node. It is a coroutine that yields each step, so that step numbering is deterministic
// across replays.
type branch struct {
	node workflow.Node
	next func() (*step, bool)
	stop func()
	// step is nil once the node has returned output and err.
	step   *step
	output json.RawMessage
	err    error
}

// scheduler starts the nodes of one execution as they become ready, and runs their steps.
type scheduler struct {
	execution    *execution
	durable      durable.Workflow
	graph        *workflow.Graph
	progress     workflow.Progress
	startedNodes map[string]bool
	// releaseSessions has, for each node, the functions that stop retaining the sessions of its blocks.
	releaseSessions map[string][]func()
	branches        []*branch
	stepDone        chan struct{} // signalled when a launched step completes
}

// runGraph runs the graph and returns the last node's output. [nodetype.FindRunFailure] classifies its error.
func (x *execution) runGraph(ctx context.Context, w durable.Workflow) (json.RawMessage, error) {
	sc := scheduler{
		execution: x, durable: w, graph: workflow.NewGraph(x.program.Workflow, x.engine.nodeTypes),
		progress:     workflow.Progress{Input: x.input.JSON, Outputs: map[string]json.RawMessage{}},
		startedNodes: map[string]bool{}, stepDone: make(chan struct{}, 1),
	}
	sc.retainSessions()
	defer sc.stopBranches()
	for {
		if err := sc.startReadyNodes(ctx); err != nil || len(sc.branches) == 0 {
			return sc.graph.Output(sc.progress), err
		}
		for {
			b, err := sc.awaitNextBranch()
			if err != nil {
				return nil, err
			}
			if b.step, _ = b.next(); b.step == nil {
				break
			}
		}
	}
}

// retainSessions keeps the session of each block open until the last node that uses it has finished.
func (sc *scheduler) retainSessions() {
	sc.releaseSessions = map[string][]func(){}
	for _, n := range sc.execution.program.Nodes {
		for _, blockID := range n.Tools {
			sc.releaseSessions[n.ID] = append(sc.releaseSessions[n.ID], sc.execution.sessions.Retain(blockID))
		}
	}
}

func (sc *scheduler) releaseNodeSessions(nodeID string) {
	for _, release := range sc.releaseSessions[nodeID] {
		sc.execution.sessionCleanup.Go(release)
	}
	delete(sc.releaseSessions, nodeID)
}

// startReadyNodes removes the completed branches and starts the nodes whose dependencies are satisfied.
func (sc *scheduler) startReadyNodes(ctx context.Context) error {
	completedCount := 0
	for rescan := true; rescan; {
		for _, b := range sc.branches {
			if b.step != nil {
				continue
			} else if b.err != nil {
				return b.err
			}
			sc.progress.Outputs[b.node.ID] = b.output
			sc.releaseNodeSessions(b.node.ID)
			completedCount++
		}
		sc.branches = slices.DeleteFunc(sc.branches, func(b *branch) bool { return b.step == nil })
		rescan = false
		for _, n := range sc.graph.ReadyNodes(sc.progress) {
			if sc.startedNodes[n.ID] {
				continue
			}
			sc.startedNodes[n.ID] = true
			sc.execution.addActiveParts(1)
			b := &branch{node: n}
			b.next, b.stop = iter.Pull(func(yield func(*step) bool) { b.output, b.err = sc.execution.runNode(ctx, n, sc.progress, yield) })
			b.step, _ = b.next()
			sc.branches, rescan = append(sc.branches, b), rescan || b.step == nil
		}
	}
	// Decrement last, so that the run is not idle between consecutive nodes.
	if len(sc.branches) > 0 {
		sc.execution.addActiveParts(-completedCount)
	}
	return nil
}

// awaitNextBranch returns the branch whose step completes next. With several branches, the index of the first to
// complete is itself checkpointed.
func (sc *scheduler) awaitNextBranch() (*branch, error) {
	if b := sc.branches[0]; len(sc.branches) == 1 && !b.step.launched {
		b.step.result, b.step.err = sc.durable.RunStep(b.step.name, sc.wrapStep(b.step))
		return b, sc.stopOnError(b.step.err)
	}
	for _, b := range sc.branches {
		if err := sc.launchStep(b.step); err != nil {
			return nil, err
		}
	}
	firstIndex, err := 0, error(nil)
	if len(sc.branches) > 1 {
		firstIndex, err = sc.durable.RunStep("next", func() (int, error) {
			for {
				if i := slices.IndexFunc(sc.branches, func(b *branch) bool { return b.step.done.Load() }); i >= 0 {
					return i, nil
				}
				<-sc.stepDone
			}
		})
	}
	if err != nil {
		return nil, sc.stopOnError(err)
	}
	b := sc.branches[firstIndex]
	sc.awaitStep(b.step)
	return b, sc.stopOnError(b.step.err)
}

func (sc *scheduler) launchStep(s *step) error {
	if s.launched {
		return nil
	}
	err := sc.durable.StartStep(s.name, sc.wrapStep(s), func(c nodetype.Checkpoint, err error) {
		s.result, s.err = c, err
		s.done.Store(true)
		select {
		case sc.stepDone <- struct{}{}:
		default:
		}
	})
	s.launched = err == nil
	return err
}

func (sc *scheduler) awaitStep(s *step) {
	for !s.done.Load() {
		<-sc.stepDone
	}
}

// wrapStep returns the operation of s: a run failure is checkpointed as data, and any other error writes no checkpoint.
func (sc *scheduler) wrapStep(s *step) func() (nodetype.Checkpoint, error) {
	return func() (nodetype.Checkpoint, error) {
		started := time.Now()
		c, err := s.run()
		if failure := nodetype.FindRunFailure(err); failure != nil && sc.execution.ctx.Err() == nil {
			c.Failure, err = failure, nil
		}
		if err != nil {
			return c, sc.stopOnError(err)
		}
		c.Executed, c.Started = true, started
		if c.Duration == 0 {
			c.Duration = time.Since(started)
		}
		return c, nil
	}
}

// stopOnError stops the execution if err is non-nil, and returns the cause of the stop, which is retryable.
func (sc *scheduler) stopOnError(err error) error {
	if err == nil {
		return nil
	}
	if failure := nodetype.FindRunFailure(err); failure != nil {
		err = &nodetype.Error{Cause: failure, Retryable: true} // it has no checkpoint
	}
	sc.execution.stop(err)
	return context.Cause(sc.execution.ctx)
}

// stopBranches stops the branches that are still running when runGraph returns.
func (sc *scheduler) stopBranches() {
	for _, b := range sc.branches {
		if b.step != nil && b.step.launched {
			sc.execution.stop(errors.New("another branch failed"))
			sc.awaitStep(b.step)
		}
		b.stop()
	}
	for id := range sc.releaseSessions {
		sc.releaseNodeSessions(id)
	}
}
