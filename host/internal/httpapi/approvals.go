package httpapi

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

type decisionRequest struct {
	Reason string `json:"reason,omitempty" doc:"With a denial, it is passed on to the model."`
}

type decisionInput struct {
	ID   string `path:"id"`
	Body decisionRequest
}

func (s *Server) registerApprovalRoutes() {
	approvals, read := s.app.Approvals, requirePermission(access.Approve, access.EditWorkflows)

	registerJSON(s, newAPIRoute("GET /approvals", "listApprovals", read, "List approvals: pending ones oldest first, others newest first"),
		func(ctx context.Context, a access.Actor, in *struct {
			Status approval.Status `query:"status" doc:"By default pending."`
			PageParams
		}) (database.Page[approval.Approval], error) {
			return approvals.List(ctx, a, approval.Filter{Status: in.Status, Cursor: in.Cursor, Limit: in.Limit})
		})
	registerJSON(s, newAPIRoute("GET /approvals/{id}", "getApproval", read, "Get an approval"), adaptID(approvals.Get))

	decide := func(verb, summary string, approve bool) {
		registerJSON(s, newAPIRoute("POST /approvals/{id}/"+verb, verb, requirePermission(access.Approve), summary).withDescription("The first decision wins; a later one gets 409."),
			func(ctx context.Context, a access.Actor, in *decisionInput) (approval.Approval, error) {
				return approvals.Decide(ctx, a, in.ID, approve, in.Body.Reason)
			})
	}
	decide("approve", "Approve a call", true)
	decide("deny", "Deny a call", false)
}
