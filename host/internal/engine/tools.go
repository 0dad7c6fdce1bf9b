package engine

import (
	"context"
	"errors"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
)

// maxConcurrentCalls limits the concurrent calls of one turn.
const maxConcurrentCalls = 32

// toolRunner implements [nodetype.Tools] for one task.
type toolRunner struct {
	plugins   *host.Host
	policy    *policy.Authorizer
	metaTools *metatool.Provider
	accounts  *access.Service
	approvals *approval.Service
	runs      *runstore.Store
	execution *execution
	task      *nodetype.Task
	id        instanceID

	options nodetype.FreezeOptions
	ledger  ledger
	tools   *host.Toolset
	kit     *metatool.Kit
	// secrets are masked in results, in addition to those of the blocks.
	secrets []string
	// callSemaphore limits the number of concurrent calls.
	callSemaphore chan struct{}
	// StartReads passes its calls to RunCalls either as checkedCalls or as pendingReads.
	checkedCalls []routedAttempt
	pendingReads *speculativeReads
}

func newToolRunner(x *execution, task *nodetype.Task, id instanceID) *toolRunner {
	e := x.engine
	return &toolRunner{
		plugins: e.plugins, policy: e.policy, metaTools: e.metaTools, accounts: e.accounts, approvals: e.approvals, runs: e.runs, execution: x, task: task, id: id,
		ledger: ledger{executionCtx: x.ctx, writer: x.writer, lease: e.lease}, callSemaphore: make(chan struct{}, maxConcurrentCalls),
	}
}

func (t *toolRunner) Freeze(ctx context.Context, options nodetype.FreezeOptions) ([]host.Tool, error) {
	t.options = options
	c, err := t.task.RunStep("freeze", func() (nodetype.Checkpoint, error) { return t.attachBlocks(ctx) })
	if err != nil {
		return nil, err
	}
	if !c.Executed {
		frozen, err := t.runs.LoadDocument[host.Frozen](ctx, c.Frozen)
		if err != nil {
			return nil, err
		}
		blocks, _ := t.listBlocks()
		t.tools = t.plugins.Restore(t.newScope(ctx, c.Open), history.UnredactFrozen(frozen, blocks))
		if err := t.addKit(ctx, c); err != nil {
			return nil, err
		}
	}
	offered := t.listOfferedTools()
	s := runstore.Step{
		Kind: runstore.FreezeStep, Started: c.Started, Duration: c.Duration,
		Text: options.Prompt, Frozen: c.Frozen, Tools: len(offered), Warnings: t.tools.Frozen().Warnings(), Remedies: t.tools.Frozen().Remedies(),
	}
	if t.task.Timeline.RecordStep(s, c); c.Executed {
		t.task.Timeline.EmitStep(s)
	}
	return offered, nil
}

// listBlocks returns the task's plugin blocks, and its gateway block if it has one.
func (t *toolRunner) listBlocks() (blocks []host.Block, gatewayBlock *host.Block) {
	for _, id := range t.task.Node.Tools {
		n, _ := t.execution.program.Node(id)
		if block := (host.Block{ID: n.ID, Type: n.Type, Params: n.Params}); n.Type == metatool.BlockType {
			gatewayBlock = &block
		} else {
			blocks = append(blocks, block)
		}
	}
	return blocks, gatewayBlock
}

// attachBlocks is the operation of the freeze step.
func (t *toolRunner) attachBlocks(ctx context.Context) (c nodetype.Checkpoint, err error) {
	environment, err := t.accounts.Environment(ctx, t.execution.run.Environment)
	if err != nil {
		return c, t.task.WrapDenial(err)
	}
	c.Open = !environment.Protected
	blocks, gatewayBlock := t.listBlocks()
	for _, block := range blocks {
		if _, err := t.plugins.Block(ctx, block.Type); errors.Is(err, plugin.ErrDiedWhileStarting) {
			return c, err // the run is retried
		} else if err != nil {
			return c, t.task.NewFailure(runstore.HostFailed, err)
		}
	}
	if t.tools, err = t.plugins.Attach(ctx, t.newScope(ctx, c.Open), blocks...); err != nil {
		if failure, ok := errors.AsType[*node.Error](err); ok {
			return c, &nodetype.Error{Cause: failure} // its message names the block
		}
		return c, err
	}
	if gatewayBlock != nil {
		if c.Gateway, err = t.metaTools.ShouldOfferTools(ctx, t.newCaller(), gatewayBlock.Params, t.options.Prompt); err != nil {
			return c, t.task.WrapDenial(err)
		}
	}
	if err := t.addKit(ctx, c); err != nil {
		return c, t.task.WrapDenial(err)
	}
	if t.options.ValidateTools != nil {
		if err := t.options.ValidateTools(ctx, t.listOfferedTools()); err != nil {
			return c, err
		}
	}
	c.Frozen, err = t.runs.StoreDocument(ctx, history.RedactFrozen(t.tools.Frozen()))
	return c, err
}

// addKit adds the gateway's tools if the freeze step c decided to offer them.
func (t *toolRunner) addKit(ctx context.Context, c nodetype.Checkpoint) (err error) {
	if c.Gateway {
		_, block := t.listBlocks()
		discoveries := discoveryStore{runs: t.runs, writer: t.execution.writer, runID: t.execution.run.ID, id: t.id}
		t.kit, err = t.metaTools.NewKit(t.newCaller(), t.newScope(ctx, c.Open), *block, t.tools.Frozen(), discoveries)
	}
	return err
}

func (t *toolRunner) listOfferedTools() []host.Tool {
	if t.kit == nil {
		return t.tools.Tools()
	}
	return append(t.tools.Tools(), t.kit.Tools()...)
}

func (t *toolRunner) ListSecrets(ctx context.Context) []string { return t.tools.ConnectionSecrets(ctx) }

func (t *toolRunner) MaskSecrets(secrets []string) {
	t.secrets = secrets
	t.tools.Hide(secrets...)
}

func (t *toolRunner) newCaller() policy.Caller {
	run := &t.execution.run
	return policy.Caller{User: run.User, UserID: run.UserID, Token: run.Token, Environment: run.Environment, Params: policy.ParamsSource{Workflow: run.Workflow, Version: run.Version}}
}

func (t *toolRunner) newScope(ctx context.Context, open bool) host.Scope {
	run := &t.execution.run
	return host.Scope{
		Run: run.ID, Node: t.id.node, Instance: t.id.instance, Environment: host.Environment{Name: run.Environment, Open: open},
		Directory: t.policy.NewDirectory(t.newCaller()), Ledger: &t.ledger, Secrets: t.secrets, Trace: formatTraceparent(ctx),
		Throttle: &t.execution.throttle, Sessions: &t.execution.sessions, RetryAttach: run.Trigger != "", LedgerRestored: run.Restored,
	}
}

// closeSessions closes the task's MCP sessions.
func (t *toolRunner) closeSessions() {
	if t.kit != nil {
		t.kit.Close()
	}
	if t.tools != nil {
		t.tools.Close()
	}
}
