package httpapi

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
)

type environmentRules struct {
	Protected      bool `json:"protected" doc:"A write asks for approval."`
	NoSelfApproval bool `json:"noSelfApproval,omitempty" doc:"People cannot approve the calls of their own runs."`
}

type originRequest struct {
	Origin string `json:"origin"`
}

type pruned struct {
	Runs int `json:"runs" doc:"How many were deleted."`
}

func (s *Server) registerSettingsRoutes() {
	accounts, admin := s.app.Access, requirePermission(access.Administer)

	registerJSON(s, newAPIRoute("GET /settings", "getSettings", admin, "Get the settings"), adaptNoInput(s.app.Settings.Get))
	registerJSON(s, newAPIRoute("PATCH /settings", "updateSettings", admin, "Change settings"), adaptBody(s.app.Settings.Update))
	registerJSON(s, newAPIRoute("POST /prune", "prune", admin, "Delete the runs and history that are past the retention setting, now"),
		func(ctx context.Context, a access.Actor, _ *empty) (pruned, error) {
			runs, err := s.app.Engine.PruneRuns(ctx, a)
			return pruned{runs}, err
		})

	registerJSON(s, newAPIRoute("GET /environments", "listEnvironments", requireLogin, "List the environments"), adaptNoInput(accounts.Environments))
	registerJSON(s, newAPIRoute("PUT /environments/{name}", "setEnvironment", admin, "Add or replace an environment"),
		func(ctx context.Context, a access.Actor, in *nameAndBodyInput[environmentRules]) (access.Environment, error) {
			return accounts.SetEnvironment(ctx, a, access.Environment{Name: in.Name, Protected: in.Body.Protected, NoSelfApproval: in.Body.NoSelfApproval})
		})
	registerNoContent(s, newAPIRoute("DELETE /environments/{name}", "deleteEnvironment", admin, "Delete an environment and revoke its tokens"), adaptNameNoContent(accounts.DeleteEnvironment))

	registerJSON(s, newAPIRoute("GET /origins", "listOrigins", admin, "List the private origins that anyone may reach"), adaptNoInput(accounts.AllowedOrigins))
	registerJSON(s, newAPIRoute("POST /origins", "allowOrigin", admin, "Let anyone reach a private origin").withCreatedStatus(),
		func(ctx context.Context, a access.Actor, in *bodyEnvelope[originRequest]) (access.AllowedOrigin, error) {
			return accounts.AllowOrigin(ctx, a, in.Body.Origin)
		})
	registerNoContent(s, newAPIRoute("DELETE /origins/{origin}", "denyOrigin", admin, "Close a private origin again"),
		func(ctx context.Context, a access.Actor, in *struct {
			Origin string `path:"origin"`
		}) error {
			return accounts.DenyOrigin(ctx, a, in.Origin)
		})
}
