package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/schema"
)

// agent is the execution of an agent node.
type agent struct {
	task         *nodetype.Task
	params       params
	offeredTools []host.Tool
	// conversation is opened only to generate a turn, which a replay does not do.
	conversation *model.Conversation
	transcript   []model.Message
	// appendedCount is the number of transcript messages already appended to conversation.
	appendedCount int
	// turnSpan is the span of the latest turn, which its calls belong to.
	turnSpan trace.SpanContext
}

func executeAgent(ctx context.Context, task *nodetype.Task) (output json.RawMessage, err error) {
	a := agent{task: task}
	if a.params, err = evaluateParams(task.Node, task.Progress); err != nil {
		return nil, task.NewFailure(nodetype.ExpressionFailed, err)
	}
	a.offeredTools, err = task.Tools.Freeze(ctx, nodetype.FreezeOptions{
		Prompt: a.params.Prompt, ValidateTools: a.openConversation,
		BeforeCalls: a.reopenConversation, // loads the model's API key, which must be masked in results
		BeforeWait:  a.closeConversation,
	})
	if err != nil {
		return nil, err
	}
	a.transcript = []model.Message{{User: a.params.Prompt}}
	output, err = a.runTurns(ctx)
	if err == nil || nodetype.FindRunFailure(err) != nil {
		// Also stored after a failure, so that the next run's transcript includes the completed calls.
		task.Transcripts.Save(a.transcript)
	}
	return output, err
}

func (a *agent) runTurns(ctx context.Context) (json.RawMessage, error) {
	for turn := 1; ; turn++ {
		c, err := a.task.RunStep("turn", func() (nodetype.Checkpoint, error) { return a.runTurn(ctx, turn) })
		if c.Reply != nil || c.SumUsage() != (model.Usage{}) || c.Defects != nil {
			a.task.Timeline.RecordStep(newTurnStep(turn, c), c)
		}
		if err != nil {
			return nil, err
		}
		reply, attempts, isLastTurn := c.Reply, c.Calls, turn >= a.params.MaxTurns
		a.transcript = append(a.transcript, c.Corrections...)
		switch {
		case len(reply.Calls) == 0:
			a.transcript = append(a.transcript, model.Message{Reply: reply})
			if c.SchemaError == "" {
				return a.encodeOutput(reply.Text)
			} else if isLastTurn {
				return nil, a.task.NewFailure(nodetype.TurnLimit, fmt.Errorf("the reply does not match answerSchema after %d turns: %s", turn, c.SchemaError))
			}
			a.transcript = append(a.transcript, model.Message{User: "Your answer must be JSON that fits the schema, and nothing else: " + c.SchemaError})
			continue
		case isLastTurn:
			return nil, a.task.NewFailure(nodetype.TurnLimit, fmt.Errorf("the model still requests tool calls after %d turns; raise maxTurns if it needs more", turn))
		case attempts == nil:
			if attempts, err = a.runCalls(ctx, reply, turn); err != nil {
				return nil, err
			}
		}
		results := make([]model.Result, len(attempts))
		for i, attempt := range attempts {
			results[i] = model.Result{CallID: reply.Calls[i].ID, Result: attempt.Result}
		}
		a.transcript = append(a.transcript, model.Message{Reply: reply}, model.Message{Results: results})
	}
}

func (a *agent) runCalls(ctx context.Context, reply *model.Reply, turn int) ([]host.Attempt, error) {
	if a.turnSpan.IsValid() {
		ctx = trace.ContextWithSpanContext(ctx, a.turnSpan)
	}
	return a.task.Tools.RunCalls(ctx, convertCalls(reply, turn))
}

// runTurn generates a reply. Fast reads execute in the same step, which saves a checkpoint. Before a write, the reply
// must be checkpointed so that a crash cannot change it.
func (a *agent) runTurn(ctx context.Context, turn int) (c nodetype.Checkpoint, err error) {
	ctx, span := nodetype.Tracer.Start(ctx, "turn")
	span.SetAttributes(attribute.String("mcpblock.node", a.task.Node.ID), attribute.Int("mcpblock.turn", turn))
	defer func() { nodetype.EndSpan(span, err) }()
	a.turnSpan = span.SpanContext()
	c.Started = time.Now()
	if c.Turn, err = a.generateWithRetries(ctx, turn); err != nil {
		return c, err
	}
	c.Duration = time.Since(c.Started)
	a.task.Timeline.EmitStep(newTurnStep(turn, c))
	if len(c.Reply.Calls) == 0 {
		c.SchemaError = a.findSchemaError(ctx, c.Reply.Text)
	} else if turn < a.params.MaxTurns {
		c.Calls, err = a.task.Tools.StartReads(ctx, convertCalls(c.Reply, turn), c.Started)
	}
	return c, err
}

func newTurnStep(turn int, c nodetype.Checkpoint) runstore.Step {
	s := runstore.Step{Kind: runstore.TurnStep, Turn: turn, Started: c.Started, Duration: c.Duration, Usage: c.SumUsage()}
	if c.Reply != nil {
		s.Text = c.Reply.Text
	}
	for _, defect := range c.Defects {
		s.Warnings = append(s.Warnings, "a reply was discarded: "+defect)
	}
	return s
}

func convertCalls(reply *model.Reply, turn int) []host.Call {
	calls := make([]host.Call, len(reply.Calls))
	for i, c := range reply.Calls {
		calls[i] = host.Call{Tool: c.Name, Arguments: []byte(c.Arguments), Turn: turn, Position: i, Repair: true}
	}
	return calls
}

// encodeOutput returns the node's output: text as a JSON string, or as raw JSON if answerSchema is set.
func (a *agent) encodeOutput(text string) (json.RawMessage, error) {
	if len(a.params.AnswerSchema) == 0 {
		return database.Encode(text)
	}
	return json.RawMessage(text), nil
}

func (a *agent) findSchemaError(ctx context.Context, text string) string {
	if len(a.params.AnswerSchema) == 0 {
		return ""
	}
	if !json.Valid([]byte(text)) {
		return "it is not JSON"
	}
	if err := schema.Validate(context.WithoutCancel(ctx), a.params.AnswerSchema, json.RawMessage(text)); err != nil {
		return err.Error()
	}
	return ""
}
