package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/engine/lease"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
)

// taskTimeline implements [nodetype.Timeline].
type taskTimeline struct {
	execution *execution
	id        instanceID
}

func (t taskTimeline) RecordStep(s runstore.Step, c nodetype.Checkpoint) {
	s.Node, s.Instance, s.Started, s.Duration = t.id.node, t.id.instance, c.Started, c.Duration
	t.execution.writer.EnqueueStep(s, c.Calls...)
}

func (t taskTimeline) EmitStep(s runstore.Step) {
	s.Node, s.Instance = t.id.node, t.id.instance
	t.execution.emitEvent(Event{Step: &s})
}

func (t taskTimeline) EmitText(turn, offset int, text string) {
	delta := TextDelta{Node: t.id.node, Instance: t.id.instance, Turn: turn, Offset: offset, Text: text}
	t.execution.engine.textStreams.publishDelta(t.execution.run.ID, delta)
	t.execution.emitEvent(Event{Text: &delta})
}

// taskTranscripts implements [nodetype.Transcripts] with timeline steps.
type taskTranscripts struct {
	runs   *runstore.Store
	lease  *lease.Lease
	writer *runstore.Writer
	run    *runstore.Run
	id     instanceID
}

func (t taskTranscripts) LoadPrevious(ctx context.Context) ([]model.Message, error) {
	if t.run.Conversation == "" {
		return nil, nil
	}
	if err := t.awaitCancelledRuns(ctx); err != nil {
		return nil, err
	}
	return t.runs.LoadTranscript(ctx, *t.run, t.id.node, t.id.instance)
}

// cancelledRunTimeout exceeds the largest timeoutSeconds, so only a paused host reaches it.
const cancelledRunTimeout = 310 * time.Second

// awaitCancelledRuns waits until the conversation's cancelled runs have stored the outcomes of their in-flight writes.
// Before that, the model would not get the result, and its repeat of the write would need no approval.
func (t taskTranscripts) awaitCancelledRuns(ctx context.Context) error {
	ids, err := t.runs.ListOwnedCancelledRuns(ctx, t.run.Conversation)
	for _, id := range ids {
		err = cmp.Or(err, t.runs.WatchRun(ctx, access.Local(), id, func(r runstore.Run) (done bool, err error) {
			if !r.HasHostOwner() || time.Since(r.Ended) > cancelledRunTimeout {
				return true, nil
			}
			return t.lease.ReapHost(ctx, r.Owner, false, runstore.ReleaseHostRuns)
		}))
	}
	return err
}

func (t taskTranscripts) Save(messages []model.Message) {
	if t.run.Conversation != "" {
		t.writer.EnqueueStep(runstore.Step{Node: t.id.node, Instance: t.id.instance, Kind: runstore.TranscriptStep, Started: time.Now(), Transcript: messages})
	}
}

// discoveryStore stores the tool lists frozen by an agent's gateway tools as timeline steps.
type discoveryStore struct {
	runs   *runstore.Store
	writer *runstore.Writer
	runID  string
	id     instanceID
}

func (d discoveryStore) newStep(server string) runstore.Step {
	return runstore.Step{Node: d.id.node, Instance: d.id.instance, Kind: runstore.DiscoveryStep, Server: server, Started: time.Now()}
}

func (d discoveryStore) LoadTools(ctx context.Context, server string) (host.Frozen, bool, error) {
	return d.runs.LoadDiscovery(ctx, d.runID, d.newStep(server))
}

func (d discoveryStore) SaveTools(ctx context.Context, server string, f host.Frozen) (err error) {
	s := d.newStep(server)
	if s.Frozen, err = d.runs.StoreDocument(ctx, f); err != nil {
		return err
	}
	s.Warnings, s.Remedies = f.Warnings(), f.Remedies()
	for _, b := range f.Blocks {
		s.Tools += len(b.Tools)
	}
	d.writer.EnqueueStep(s)
	return d.writer.Flush()
}
