package nodetype

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/node"
)

// Task is one execution of a main node, and the engine's services for it. Its methods are not safe for concurrent use.
type Task struct {
	Node workflow.Node
	// Progress has the outputs of the nodes upstream of Node.
	Progress workflow.Progress
	// IsDirectCall marks the only node of a run that makes one call, whose arguments are the run's input: a JSON string.
	IsDirectCall bool

	// RunStep runs operation as a durable step, or returns its checkpoint if the run is being replayed. operation is
	// executed again until it has a checkpoint. name must be stable, since stored runs replay through new code.
	RunStep func(name string, operation func() (Checkpoint, error)) (Checkpoint, error)
	// NewInstance returns a task for a further execution of Node. id must be unique among this task's instances, and
	// stable across replays. Each instance has its own calls, approvals, limits and timeline steps.
	NewInstance func(id string) *Task

	Tools       Tools
	Timeline    Timeline
	Transcripts Transcripts
	Retries     Retries
	Authorizer  Authorizer
	Throttle    Throttle
}

// Checkpoint is the stored result of a step. JSON keys of released versions must stay readable.
type Checkpoint struct {
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`
	// Failure fails the run. It is stored as data, since a replay does not preserve an error's type.
	Failure *node.Error `json:"failure,omitempty"`

	// A freeze step stores the hash of the frozen tool list and the agent's initial environment and gateway flags.
	Frozen  string `json:"frozen,omitempty"`
	Open    bool   `json:"open,omitempty"`
	Gateway bool   `json:"gateway,omitempty"`
	// A turn step stores the model's reply, and also the calls if all of them were reads.
	model.Turn
	Calls []host.Attempt `json:"calls,omitempty"`
	// SchemaError describes how the reply violates answerSchema.
	SchemaError string `json:"misfit,omitempty"`

	// Executed is false for a checkpoint that was replayed.
	Executed bool `json:"-"`
}

// Tools calls the tools of a node's sub-blocks through the guard.
type Tools interface {
	// Freeze runs the step that attaches the sub-blocks, and returns their tools. It must precede the other methods.
	Freeze(ctx context.Context, options FreezeOptions) ([]host.Tool, error)
	// RunCalls runs the step that executes the calls of one turn, and returns their final attempts in order.
	RunCalls(ctx context.Context, calls []host.Call) ([]host.Attempt, error)
	// StartReads is called inside the step that produced calls, which began at stepStart. If the calls are reads that
	// finish quickly, it returns their attempts for that step's checkpoint. Otherwise it returns nil; pass the same
	// calls to RunCalls.
	StartReads(ctx context.Context, calls []host.Call, stepStart time.Time) ([]host.Attempt, error)
	// ListSecrets returns the secrets of the sub-blocks' connections.
	ListSecrets(ctx context.Context) []string
	// MaskSecrets masks secrets in every later result.
	MaskSecrets(secrets []string)
}

// FreezeOptions are the arguments of [Tools.Freeze]. Each is optional.
type FreezeOptions struct {
	// Prompt is shown on the timeline, and decides whether the gateway's tools are offered.
	Prompt string
	// ValidateTools may reject the tools before they are stored. A replay does not call it.
	ValidateTools func(ctx context.Context, tools []host.Tool) error
	// BeforeCalls runs before the calls of a turn are sent, and BeforeWait before they wait for a long time.
	BeforeCalls func(ctx context.Context) error
	BeforeWait  func()
}

// Timeline reports a task's progress. It sets the node and instance of each step.
type Timeline interface {
	// RecordStep stores s and the calls of its checkpoint. Call it outside a step; a replay does not duplicate it.
	RecordStep(s runstore.Step, c Checkpoint)
	// EmitStep sends s to the run's observers. Call it inside a step.
	EmitStep(s runstore.Step)
	// EmitText sends part of a turn's text, which follows offset bytes of it.
	EmitText(turn, offset int, text string)
}

// Transcripts stores a node's messages for the later runs of a conversation. Outside a conversation it does nothing.
type Transcripts interface {
	LoadPrevious(ctx context.Context) ([]model.Message, error)
	Save(messages []model.Message)
}

// Retries stores the retry state of a task's current turn, so that a restart keeps its delay and deadline.
type Retries interface {
	// Load returns the stored retry of turn, or one with no attempts.
	Load(turn int) runstore.Retry
	Save(retry runstore.Retry) error
	// Clear deletes the stored retry after a successful attempt.
	Clear() error
	// Wait blocks until retry.NextAttempt. Before a long wait, during which the run may be released, it calls onIdle.
	Wait(ctx context.Context, retry runstore.Retry, onIdle func()) error
}

// Authorizer applies the current permissions of the run's user. Pass its errors to [Task.WrapDenial].
type Authorizer interface {
	// CheckUser loads the permissions that the other methods apply; until then the user has none. It fails if the user
	// or the run's token no longer exists.
	CheckUser(ctx context.Context) error
	// AuthorizeURL returns the networks that a request to url may reach.
	AuthorizeURL(ctx context.Context, url string) (node.Network, error)
	// LoadCredential returns the credential of a connection for a request to url.
	LoadCredential(ctx context.Context, connection, url string) (node.Credential, error)
}

// Throttle limits the concurrent requests of all runs.
type Throttle interface {
	// AcquireModelRequest blocks until the model endpoint at baseURL has capacity for one request.
	AcquireModelRequest(ctx context.Context, baseURL string) (release func(), err error)
}
