package httpapi

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

type acknowledgementRequest struct {
	Note string `json:"note,omitempty" doc:"What was found or done."`
}

type acknowledgementInput struct {
	ID   string `path:"id"`
	Body acknowledgementRequest
}

func (s *Server) registerAcknowledgementRoutes() {
	approve := requirePermission(access.Approve)

	registerJSON(s, newAPIRoute("POST /runs/{id}/acknowledge", "acknowledgeRun", approve, "Clear a run's needsAttention and its unknown outcomes"),
		func(ctx context.Context, a access.Actor, in *acknowledgementInput) (runstore.Run, error) {
			return s.app.Engine.AcknowledgeRun(ctx, a, in.ID, in.Body.Note)
		})
	registerJSON(s, newAPIRoute("GET /unknown-outcomes", "listUnknownOutcomes", requirePermission(access.Approve, access.ViewServerDetails), "List the writes whose unknown outcome is unacknowledged"),
		func(ctx context.Context, a access.Actor, _ *struct{}) ([]toolcall.UnknownOutcome, error) {
			return s.app.UnknownOutcomes.List(ctx, a)
		})
	registerJSON(s, newAPIRoute("POST /unknown-outcomes/{id}/acknowledge", "acknowledgeUnknownOutcome", approve, "Acknowledge the unknown outcome of an MCP client's write"),
		func(ctx context.Context, a access.Actor, in *acknowledgementInput) (history.Acknowledgement, error) {
			return s.app.UnknownOutcomes.Acknowledge(ctx, a, in.ID, in.Body.Note)
		})
}
