package httpapi

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/configimport"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
)

type sourceText struct {
	Source string `json:"source"`
}

type checkRequest struct {
	Workflow *workflow.Workflow `json:"workflow"`
}

type formatRequest struct {
	Workflow *workflow.Workflow `json:"workflow"`
	Source   string             `json:"source,omitempty" doc:"An earlier text, whose comments and layout to keep."`
}

type enableRequest struct {
	Version int    `json:"version,omitempty" doc:"By default the latest."`
	Env     string `json:"env,omitempty" doc:"By default the environment in which it was last enabled, or production."`
}

func (s *Server) registerWorkflowRoutes() {
	workflows, edit := s.app.Workflows, requirePermission(access.EditWorkflows)

	registerJSON(s, newAPIRoute("GET /workflows", "listWorkflows", requireLogin, "List the workflows, by name"),
		func(ctx context.Context, a access.Actor, in *PageParams) (database.Page[repository.Summary], error) {
			return workflows.List(ctx, a, in.Cursor, in.Limit)
		})
	registerJSON(s, newAPIRoute("POST /workflows", "applyWorkflow", edit, "Store a workflow as its next version").
		withDescription("Give the text of a file as source, or a workflow. With base, the answer is 409 if someone has saved since that version; 0 means that it must be new."),
		adaptBody(workflows.Apply))
	registerJSON(s, newAPIRoute("GET /workflows/{name}", "getWorkflow", requireLogin, "Get a workflow"),
		func(ctx context.Context, a access.Actor, in *struct {
			Name    string `path:"name"`
			Version int    `query:"version" minimum:"0" doc:"By default the latest."`
		}) (repository.Stored, error) {
			return workflows.Get(ctx, a, in.Name, in.Version)
		})
	registerJSON(s, newAPIRoute("GET /workflows/{name}/versions", "listVersions", requireLogin, "List a workflow's versions, newest first"), adaptName(workflows.ListVersions))
	registerJSON(s, newAPIRoute("GET /workflows/{name}/schedules", "listSchedules", requireLogin, "List a workflow's enabled schedules, with their next and skipped ticks"),
		adaptName(s.app.Triggers.ListSchedules))
	registerNoContent(s, newAPIRoute("DELETE /workflows/{name}", "deleteWorkflow", edit, "Delete a workflow with its versions and triggers"), adaptNameNoContent(workflows.Delete))

	registerJSON(s, newAPIRoute("POST /workflows/{name}/enable", "enableWorkflow", edit, "Make a version's triggers live, acting as whoever asks"),
		func(ctx context.Context, a access.Actor, in *nameAndBodyInput[enableRequest]) (repository.Activation, error) {
			return workflows.Enable(ctx, a, in.Name, in.Body.Version, in.Body.Env)
		})
	registerNoContent(s, newAPIRoute("POST /workflows/{name}/disable", "disableWorkflow", edit, "Stop a workflow's triggers"), adaptNameNoContent(workflows.Disable))
	registerJSON(s, newAPIRoute("POST /workflows/{name}/triggers/{trigger}/secret", "rotateWebhookSecret", edit, "Replace a webhook's secret"),
		func(ctx context.Context, a access.Actor, in *struct {
			Name    string `path:"name"`
			Trigger string `path:"trigger"`
		}) (repository.Hook, error) {
			return workflows.RotateSecret(ctx, a, in.Name, in.Trigger)
		})

	registerJSON(s, newAPIRoute("POST /definitions/parse", "parseWorkflow", requireLogin, "Read YAML or JSON as a workflow, storing nothing").withoutAudit(),
		func(ctx context.Context, a access.Actor, in *bodyEnvelope[sourceText]) (repository.Parsed, error) {
			return workflows.Parse(ctx, a, in.Body.Source)
		})
	registerJSON(s, newAPIRoute("POST /definitions/check", "checkWorkflow", requireLogin, "Find every problem in a workflow").withoutAudit(),
		func(ctx context.Context, a access.Actor, in *bodyEnvelope[checkRequest]) (checked, error) {
			diagnostics, err := workflows.Check(ctx, a, in.Body.Workflow)
			return checked{diagnostics}, err
		})
	registerJSON(s, newAPIRoute("POST /definitions/format", "formatWorkflow", requireLogin, "Write a workflow as YAML").withoutAudit(),
		func(ctx context.Context, a access.Actor, in *bodyEnvelope[formatRequest]) (sourceText, error) {
			source, err := workflows.Format(ctx, a, in.Body.Workflow, in.Body.Source)
			return sourceText{source}, err
		})
	registerJSON(s, newAPIRoute("POST /definitions/n8n", "convertN8n", edit, "Convert n8n's MCP Client Tool nodes to blocks, storing nothing").withoutAudit(),
		func(_ context.Context, _ access.Actor, in *bodyEnvelope[sourceText]) (configimport.Imported, error) {
			return configimport.ConvertN8N([]byte(in.Body.Source))
		})
}
