package runstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/model"
)

// LoadTranscript returns the messages of a node's instance from the earlier runs of the conversation of r.
func (s *Store) LoadTranscript(ctx context.Context, r Run, nodeID, instance string) (messages []model.Message, err error) {
	type runStep struct {
		runID string
		Step
	}
	// A run that was cancelled, or that failed in another node, has only a freeze step.
	steps, err := database.QueryAll(ctx, s.db, func(s *runStep) []any { return []any{&s.runID, database.JSON(&s.Step)} },
		`SELECT id, body FROM runs JOIN steps s ON run = id WHERE conversation = $1 AND conversation <> '' AND id <> $2 AND node = $3
		AND (kind = $4 OR kind = $5 AND NOT EXISTS (SELECT 1 FROM steps WHERE run = s.run AND node = s.node AND kind = $4)) ORDER BY id`,
		r.Conversation, r.ID, history.FormatNodeKey(nodeID, instance), string(TranscriptStep), string(FreezeStep))
	for _, step := range steps {
		if step.Kind == FreezeStep {
			calls, err := history.ListByRun(ctx, s.db, step.runID, 0, func(int) error { return nil })
			if err != nil {
				return nil, err
			}
			step.Transcript = rebuildTranscript(step.Step, calls)
		}
		messages = append(messages, step.Transcript...)
	}
	return messages, err
}

// ListOwnedCancelledRuns returns the IDs of the cancelled runs of conversation that their host has not yet released.
func (s *Store) ListOwnedCancelledRuns(ctx context.Context, conversation string) ([]string, error) {
	return database.QueryAll(ctx, s.db, database.Value[string],
		`SELECT id FROM runs WHERE conversation = $1 AND conversation <> '' AND status || '' = 'cancelled' AND owner || '' <> ''`, conversation)
}

// rebuildTranscript returns the prompt in freeze and the calls of its node, or nil if none of them was sent.
func rebuildTranscript(freeze Step, calls []history.Call) []model.Message {
	calls = slices.DeleteFunc(calls, func(c history.Call) bool {
		return c.Node != freeze.Node || c.Instance != freeze.Instance || c.Position < 0 || c.ExposedName == "" || c.Status == host.Interrupted
	})
	if !slices.ContainsFunc(calls, func(c history.Call) bool { return c.Sent || c.Status == host.Claimed }) {
		return nil
	}
	slices.SortStableFunc(calls, func(a, b history.Call) int { return cmp.Or(a.Turn-b.Turn, a.Position-b.Position) })
	messages := []model.Message{{User: freeze.Text}}
	for i, call := range calls {
		if i == 0 || call.Turn != calls[i-1].Turn {
			messages = append(messages, model.Message{Reply: &model.Reply{}}, model.Message{})
		}
		if !call.Status.Final() {
			call.Attempt = call.Abandoned()
		}
		id, reply, results := "call_"+approval.IDForCall(call.CallID), messages[len(messages)-2].Reply, &messages[len(messages)-1].Results
		reply.Calls = append(reply.Calls, model.Call{ID: id, Name: call.ExposedName, Arguments: string(call.Arguments)})
		*results = append(*results, model.Result{CallID: id, Result: call.Result})
	}
	return messages
}
