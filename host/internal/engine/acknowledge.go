package engine

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

// AcknowledgeRun records that a has reviewed a run that needs attention. The run's unknown outcomes then no longer make
// other runs and MCP clients wait for approval.
func (e *Engine) AcknowledgeRun(ctx context.Context, a access.Actor, id, note string) (runstore.Run, error) {
	r, err := e.runs.LoadVisibleRun(ctx, a, id)
	if err != nil {
		return runstore.Run{}, err
	}
	acknowledgement, err := toolcall.NewAcknowledgement(ctx, e.accounts, a, note, toolcall.Origin{User: r.User, Environment: r.Environment})
	if err == nil {
		err = e.runs.AcknowledgeRun(ctx, id, acknowledgement)
	}
	if err != nil {
		return runstore.Run{}, err
	}
	return e.runs.LoadRun(ctx, id)
}
