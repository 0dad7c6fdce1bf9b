package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

// instanceID identifies one execution of a node in a run. instance is empty for the first.
type instanceID struct{ node, instance string }

var errTaskAborted = errors.New("the run ended before the task completed")

// taskFactory creates the tasks of one started node, which share its coroutine.
type taskFactory struct {
	execution *execution
	node      workflow.Node
	progress  workflow.Progress
	yield     func(*step) bool
	// toolRunners are those of the tasks created so far.
	toolRunners []*toolRunner
}

// runNode executes n, and passes each of its steps to yield.
func (x *execution) runNode(ctx context.Context, n workflow.Node, p workflow.Progress, yield func(*step) bool) (json.RawMessage, error) {
	loader := &outputLoader{execution: x}
	factory := taskFactory{execution: x, node: n, progress: loader.attachToProgress(p), yield: yield}
	defer func() {
		for _, tools := range factory.toolRunners {
			tools.saveOrphanedReads()
			x.sessionCleanup.Go(tools.closeSessions)
		}
	}()
	started := time.Now()
	output, err := x.engine.nodeTypes.Execute(ctx, factory.newTask(""))
	if err = cmp.Or(loader.err, err); err == nil {
		x.writer.EnqueueStep(runstore.Step{Node: n.ID, Kind: runstore.OutputStep, Started: time.Now(), Duration: time.Since(started), Output: output})
	}
	return output, err
}

func (f *taskFactory) newTask(instance string) *nodetype.Task {
	x, id := f.execution, instanceID{f.node.ID, instance}
	task := &nodetype.Task{
		Node: f.node, Progress: f.progress, IsDirectCall: x.program.Direct,
		Timeline:    taskTimeline{execution: x, id: id},
		Transcripts: taskTranscripts{runs: x.engine.runs, lease: x.engine.lease, writer: x.writer, run: &x.run, id: id},
		Retries:     taskRetries{execution: x, id: id},
		Throttle:    &x.throttle,
		Authorizer:  &runAuthorizer{accounts: x.engine.accounts, vault: x.engine.vault, run: &x.run},
	}
	tools := newToolRunner(x, task, id)
	f.toolRunners, task.Tools = append(f.toolRunners, tools), tools
	task.RunStep = func(name string, operation func() (nodetype.Checkpoint, error)) (nodetype.Checkpoint, error) {
		c, err := f.runStep(name, operation)
		tools.applyCheckpoint(c)
		return c, err
	}
	task.NewInstance = func(childID string) *nodetype.Task { return f.newTask(instance + "/" + url.PathEscape(childID)) }
	return task
}

// runStep has the scheduler run operation, and returns its checkpoint and the checkpoint's Failure, if any.
func (f *taskFactory) runStep(name string, operation func() (nodetype.Checkpoint, error)) (nodetype.Checkpoint, error) {
	s := &step{name: name, run: operation}
	if !f.yield(s) {
		return nodetype.Checkpoint{}, errTaskAborted
	}
	if s.result.Executed {
		f.execution.hasCheckpointed = true
		f.execution.engine.executions.clearSuspicion(f.execution)
	}
	if s.result.Failure != nil {
		return s.result, &nodetype.Error{Cause: s.result.Failure}
	}
	return s.result, nil
}
