package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
)

const (
	// MaxInputBytes bounds a run's input, in bytes.
	MaxInputBytes = 8 << 20
	maxKeyBytes   = 255
)

// Request contains the parameters of a new run.
type Request struct {
	// Workflow names a stored workflow, whose latest version runs. Alternatively, Definition is an inline workflow,
	// which requires the EditWorkflows permission.
	Workflow   string
	Definition *workflow.Workflow

	Input       json.RawMessage
	Environment string
	// Conversation links the run to earlier runs with the same ID, whose transcripts its agents continue. Only the same
	// user and workflow can continue a conversation.
	Conversation string
	// IdempotencyKey makes a duplicate request return the original run.
	IdempotencyKey string
	RunOptions
}

// RunOptions contains the options of a caller, such as a CLI command, that follows a run in this process.
type RunOptions struct {
	// OnEvent is called with each event of the run. It must not block.
	OnEvent func(Event)
	// Hold, if set, overrides the sessionHoldMinutes setting for this run.
	HoldDuration *time.Duration
}

// RunHandle is a handle to an accepted run.
type RunHandle struct {
	ID        string
	execution *execution
}

// Wait blocks until this process releases the run, and returns the cause if the run is neither finished nor waiting. If
// ctx is done first, the run is interrupted until it is explicitly resumed.
func (s RunHandle) Wait(ctx context.Context) error {
	if s.execution == nil {
		return nil
	}
	select {
	case <-s.execution.done:
	case <-ctx.Done():
		s.execution.stop(errInterrupted)
		<-s.execution.done
	}
	return s.execution.err
}

// program is the workflow definition that a run executes.
type program struct {
	*workflow.Workflow
	// Direct marks a single call whose arguments are the run's input: a string, sent unmodified.
	Direct bool `json:"direct,omitempty"`
}

// StartRun starts a run and returns without waiting for it.
func (e *Engine) StartRun(ctx context.Context, a access.Actor, r Request) (RunHandle, error) {
	if err := a.Require(access.RunWorkflows); err != nil {
		return RunHandle{}, err
	}
	if r.Definition == nil {
		stored, err := e.workflows.GetRunnable(ctx, a, r.Workflow)
		if err != nil {
			return RunHandle{}, err
		}
		return e.createRun(ctx, a, r, program{Workflow: stored.Workflow}, runstore.Run{Version: stored.Version})
	}
	if err := a.Require(access.EditWorkflows); err != nil {
		return RunHandle{}, err
	}
	if err := yamlfile.CheckValue(ctx, e.nodeTypes, r.Definition).Err(); err != nil {
		return RunHandle{}, err
	}
	return e.createRun(ctx, a, r, program{Workflow: r.Definition}, runstore.Run{})
}

// StartTriggeredRun starts a run of the version that an enabled trigger is bound to.
func (e *Engine) StartTriggeredRun(ctx context.Context, a access.Actor, b repository.Binding, idempotencyKey string, input json.RawMessage) (RunHandle, error) {
	if err := a.Require(access.RunWorkflows); err != nil {
		return RunHandle{}, err
	}
	request := Request{Input: input, Environment: b.Environment, IdempotencyKey: idempotencyKey}
	return e.createRun(ctx, a, request, program{Workflow: b.Definition}, runstore.Run{Version: b.Version, Trigger: b.Trigger.ID})
}

// CallRequest contains the parameters of one guarded call, which executes as its own run.
type CallRequest struct {
	Block host.Block
	// Tool is the tool's name on the server, not its exposed name.
	Tool        string
	Arguments   string
	Environment string
	RunOptions
}

// StartCall starts a run that makes one call.
func (e *Engine) StartCall(ctx context.Context, a access.Actor, r CallRequest) (RunHandle, error) {
	if err := e.authorizePreview(ctx, a, r.Block); err != nil {
		return RunHandle{}, err
	}
	input, err := jsontext.AppendQuote(nil, r.Arguments)
	if err != nil {
		return RunHandle{}, apperror.Invalid.Errorf("the arguments are not valid UTF-8")
	}
	params, err := json.Marshal(map[string]string{"tool": r.Tool})
	if err != nil {
		return RunHandle{}, err
	}
	definition := &workflow.Workflow{Name: "call", Nodes: []workflow.Node{
		{ID: "call " + r.Block.ID, Type: nodetype.MCPCall.Spec.Type, Params: params, Tools: []string{r.Block.ID}},
		{ID: r.Block.ID, Type: r.Block.Type, Params: r.Block.Params},
	}}
	return e.createRun(ctx, a, Request{Input: input, Environment: r.Environment, RunOptions: r.RunOptions}, program{definition, true}, runstore.Run{})
}

func (e *Engine) createRun(ctx context.Context, a access.Actor, r Request, p program, run runstore.Run) (RunHandle, error) {
	if len(r.Input) == 0 {
		r.Input = json.RawMessage(`{}`)
	}
	switch {
	case len(r.Input) > MaxInputBytes:
		return RunHandle{}, apperror.Invalid.Errorf("the input is larger than %d MiB", MaxInputBytes>>20)
	case !r.Input.IsValid():
		return RunHandle{}, apperror.Invalid.Errorf("the input is not valid JSON: %w", new(r.Input.Clone()).Format())
	case len(r.IdempotencyKey) > maxKeyBytes || len(r.Conversation) > maxKeyBytes:
		return RunHandle{}, apperror.Invalid.Errorf("the idempotency key (%d bytes) and the conversation id (%d bytes) must each be at most %d bytes",
			len(r.IdempotencyKey), len(r.Conversation), maxKeyBytes)
	}
	environment, err := e.accounts.AuthorizeEnvironment(ctx, a, r.Environment)
	if err != nil {
		return RunHandle{}, err
	}
	runtime, err := e.ensureRuntime()
	if err != nil {
		return RunHandle{}, err
	}
	run.Started = time.Now()
	run.ID, run.Status, run.InputBytes = runstore.NewID(run.Started), runstore.Queued, len(r.Input)
	run.Workflow, run.Environment, run.User, run.Token, run.Conversation = p.Name, environment.Name, a.User, a.Token, r.Conversation
	run.UserID = a.UserID
	if run.DefinitionHash, err = e.runs.StoreDocument(ctx, p); err != nil {
		return RunHandle{}, err
	}
	if r.IdempotencyKey != "" {
		// Keys are namespaced so that one caller cannot look up or block another's runs.
		r.IdempotencyKey = cmp.Or(run.Trigger, "@"+a.UserID) + " " + r.IdempotencyKey
	}
	// Once the row is inserted the run must start, even if the caller's ctx is cancelled.
	ctx, input := context.WithoutCancel(ctx), runstore.Input{JSON: r.Input, Traceparent: formatTraceparent(ctx)}
	x, mayQueue := e.newExecution(runtime, run, r.RunOptions), e.serving.Load()
	x.program, x.input = p, input
	if err = errNoCapacity; !mayQueue || e.queue.getDepth(run.Workflow) == 0 {
		err = e.executions.addExecution(x, !mayQueue)
	}
	if err != nil {
		if x.cancel(nil); !mayQueue {
			return RunHandle{}, err
		}
		return e.enqueueRun(ctx, run, input, r.IdempotencyKey)
	}
	// With free capacity, the commit that stores the run also acquires it.
	run.Status, run.Owner = runstore.Running, e.lease.HostID()
	existingID, err := e.runs.InsertRun(ctx, run, input, r.IdempotencyKey)
	if err != nil || existingID != "" {
		x.abortRegistration()
		return RunHandle{ID: existingID}, err
	}
	x.startRun()
	return RunHandle{run.ID, x}, nil
}
