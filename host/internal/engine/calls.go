package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// routedAttempt is an attempt and the toolset whose guard handles it.
type routedAttempt struct {
	host.Attempt
	tools *host.Toolset
	span  trace.Span
}

// checkCalls runs the guard's pre-send checks on calls, in order, and stores nothing. It skips the calls whose position
// is in ended.
func (t *toolRunner) checkCalls(ctx context.Context, calls []host.Call, ended map[int]host.Attempt) ([]routedAttempt, error) {
	checked := make([]routedAttempt, len(calls))
	for i, call := range calls {
		r := &checked[i]
		if a, ok := ended[call.Position]; ok {
			r.Attempt = a
			continue
		}
		spanCtx, span := nodetype.Tracer.Start(ctx, "call")
		r.tools, r.span, call.Trace = t.tools, span, formatTraceparent(spanCtx)
		var err error
		if t.kit != nil && slices.ContainsFunc(t.kit.Tools(), func(tool host.Tool) bool { return tool.ExposedName == call.Tool }) {
			if r.tools, call, err = t.kit.RouteCall(ctx, call); err != nil {
				return nil, err
			}
			r.tools.Hide(t.secrets...)
		}
		if r.Attempt, err = r.tools.Check(ctx, call); err != nil {
			return nil, err
		}
	}
	return checked, nil
}

// RunCalls stores each state change, so its step can be re-executed after an interruption at any point.
func (t *toolRunner) RunCalls(ctx context.Context, calls []host.Call) ([]host.Attempt, error) {
	c, err := t.task.RunStep("calls", func() (c nodetype.Checkpoint, err error) {
		if t.pendingReads != nil {
			c.Calls, err = t.awaitReads()
			return c, err
		}
		if t.options.BeforeCalls != nil {
			if err := t.options.BeforeCalls(ctx); err != nil {
				return c, err
			}
		}
		checked := t.checkedCalls
		if t.checkedCalls = nil; checked == nil {
			ended, err := t.restoreTurnCalls(ctx, calls[0].Turn)
			if err != nil {
				return c, err
			}
			if checked, err = t.checkCalls(ctx, calls, ended); err != nil {
				return c, err
			}
		}
		var unsaved []host.Attempt
		for _, r := range checked {
			if r.tools != nil && r.Status != host.Ready {
				unsaved = append(unsaved, r.Attempt)
			}
		}
		var pendingApproval map[host.CallID]approval.Approval
		if unsaved != nil {
			if pendingApproval, err = t.execution.writer.SaveAttempts(unsaved...); err != nil {
				return c, err
			}
		}
		if len(pendingApproval) > 0 && t.options.BeforeWait != nil {
			t.options.BeforeWait()
		}
		c.Calls, err = t.forEachCall(checked, func(r *routedAttempt) error { return t.completeCall(ctx, r, pendingApproval[r.CallID]) })
		return c, err
	})
	return c.Calls, err
}

// restoreTurnCalls loads the calls of turn that an earlier execution stored into the ledger, and returns the finished
// ones by position.
func (t *toolRunner) restoreTurnCalls(ctx context.Context, turn int) (map[int]host.Attempt, error) {
	if !t.execution.resumed {
		return nil, nil
	}
	stored, err := t.runs.ListTurnCalls(ctx, host.CallID{Run: t.execution.run.ID, Node: t.id.node, Instance: t.id.instance, Turn: turn})
	ended := map[int]host.Attempt{}
	for _, c := range stored {
		if c.Position < 0 {
			continue
		}
		_ = t.ledger.Record(ctx, c.Attempt) // in memory, so it cannot fail
		if c.Status.Final() {
			ended[c.Position] = c.Attempt
		}
	}
	return ended, err
}

// applyCheckpoint records the calls of c in the ledger if c was replayed.
func (t *toolRunner) applyCheckpoint(c nodetype.Checkpoint) {
	if c.Calls != nil {
		t.pendingReads = nil // the checkpoint has them
	}
	if !c.Executed {
		for _, a := range c.Calls {
			_ = t.ledger.Record(t.execution.ctx, a) // in memory, so it cannot fail
		}
	}
}

// forEachCall runs operation concurrently for each call in checked. The first error stops the execution, which cancels
// the other calls.
func (t *toolRunner) forEachCall(checked []routedAttempt, operation func(*routedAttempt) error) ([]host.Attempt, error) {
	attempts, errs := make([]host.Attempt, len(checked)), make([]error, len(checked))
	var remaining atomic.Int32
	remaining.Store(int32(len(checked)))
	runCall := func(i int) {
		if errs[i] = operation(&checked[i]); errs[i] == nil {
			errs[i] = t.execution.replaceRetries(matchCallRetry(checked[i].CallID))
		}
		if errs[i] != nil {
			t.execution.stop(errs[i])
		}
		attempts[i] = checked[i].Attempt
		if remaining.Add(-1) > 0 { // the last call's count in activeParts reverts to the node
			t.execution.addActiveParts(-1)
		}
	}
	t.execution.addActiveParts(len(checked) - 1)
	var workers sync.WaitGroup
	for i := 1; i < len(checked); i++ {
		workers.Go(func() { runCall(i) })
	}
	runCall(0)
	workers.Wait()
	return attempts, cmp.Or(errs...)
}

// completeCall waits for a call's approval if it needs one, sends it and stores the outcome.
func (t *toolRunner) completeCall(ctx context.Context, r *routedAttempt, pendingApproval approval.Approval) (err error) {
	if r.Status.Final() {
		return t.sendCall(ctx, r, host.Decision{})
	}
	if pendingApproval.Status == approval.Pending {
		if pendingApproval, err = t.awaitDecision(ctx, r.CallID); err != nil {
			return err
		}
	}
	if pendingApproval.Status == approval.Cancelled {
		return runstore.ErrCancelled
	}
	err = t.sendCall(ctx, r, pendingApproval.Decision())
	if r.Status.Final() || r.Status == host.Interrupted {
		return cmp.Or(err, t.saveOutcome(r.Attempt))
	}
	return err
}

// saveOutcome retries until a is stored, because only this process knows whether a write ran.
func (t *toolRunner) saveOutcome(a host.Attempt) error {
	return t.execution.retryWithBackoff(t.execution.engine.shutdownCtx, "recording a call", func() error {
		_, err := t.execution.writer.SaveAttempts(a)
		return err
	})
}

// awaitDecision waits for the approval of call, during which the call does not count as active.
func (t *toolRunner) awaitDecision(ctx context.Context, call host.CallID) (approval.Approval, error) {
	waited := false
	decided, err := toolcall.AwaitDecision(ctx, t.approvals, call, func(pending approval.Approval) func() {
		waited = true
		t.execution.emitEvent(Event{Approval: &pending})
		return t.execution.beginApprovalWait(pending.ID)
	})
	if waited && err == nil {
		t.execution.emitEvent(Event{Approval: new(decided)})
	}
	return decided, err
}

// sendCall executes r unless its status is final, and emits its outcome.
func (t *toolRunner) sendCall(ctx context.Context, r *routedAttempt, d host.Decision) (err error) {
	if r.tools == nil {
		return nil // an earlier execution sent the call and emitted its outcome
	}
	err = t.executeWithRetries(ctx, r, d)
	if r.span.IsRecording() {
		r.span.SetName("call " + r.Tool)
		r.span.SetAttributes(attribute.String("mcpblock.block", r.Block), attribute.String("mcpblock.status", string(r.Status)))
		if r.Code != "" {
			r.span.SetAttributes(attribute.String("error.type", string(r.Code)))
		}
	}
	nodetype.EndSpan(r.span, err)
	if r.Status.Final() {
		t.execution.emitEvent(Event{Call: new(r.Attempt)})
	}
	return err
}
