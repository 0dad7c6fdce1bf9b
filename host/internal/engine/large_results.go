package engine

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

// Record stores a large result at once, while the guard holds its reservation, and keeps no copy of it.
func (l callLedger) Record(ctx context.Context, a host.Attempt) error {
	if x := l.execution; runstore.HasLargeResult(a) {
		err := x.retryWithBackoff(x.engine.shutdownCtx, "recording a call", func() error {
			_, err := x.writer.SaveAttempts(a)
			return err
		})
		if err != nil {
			return err
		}
	}
	return l.ledger.Record(ctx, runstore.OmitLargeResult(a))
}

// outputLoader implements [workflow.OutputLoader] for one node.
type outputLoader struct {
	execution *execution
	// err is the first failure to load an output. It is the host's, so it must not fail the run.
	err error
}

// attachToProgress returns p with l as its loader, if p has an output that needs one.
func (l *outputLoader) attachToProgress(p workflow.Progress) workflow.Progress {
	for _, output := range p.Outputs {
		if runstore.ParseOutputReference(output) != nil {
			p.Loader = l
			break
		}
	}
	return p
}

func (l *outputLoader) LoadOutputs(outputs map[string]json.RawMessage, nodeIDs []string) (_ map[string]json.RawMessage, release func(), err error) {
	references, byteCount := map[string]runstore.OutputReference{}, 0
	for _, id := range nodeIDs {
		if _, seen := references[id]; seen {
			continue
		} else if reference := runstore.ParseOutputReference(outputs[id]); reference != nil {
			references[id], byteCount = *reference, byteCount+reference.Bytes
		}
	}
	if len(references) == 0 {
		return outputs, func() {}, nil
	}
	x := l.execution
	if release, err = x.engine.plugins.ReserveResultBytes(x.ctx, byteCount); err != nil {
		return nil, nil, l.stopExecution(err)
	}
	loaded := maps.Clone(outputs)
	for id, reference := range references {
		if loaded[id], err = x.engine.runs.LoadOutput(x.ctx, reference); err != nil {
			release()
			return nil, nil, l.stopExecution(err)
		}
	}
	return loaded, release, nil
}

func (l *outputLoader) stopExecution(cause error) error {
	l.execution.stop(cause)
	l.err = context.Cause(l.execution.ctx)
	return l.err
}
