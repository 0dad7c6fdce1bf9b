package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

// WaitParams is the query of a route that starts a run.
type WaitParams struct {
	Wait bool `query:"wait" doc:"Answer once the run is over or waits for a person."`
}

func (w WaitParams) shouldWait() bool { return w.Wait }

// StartParams is [WaitParams] with an idempotency key.
type StartParams struct {
	WaitParams
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat with the same key gets the first run."`
}

// RunRequest is the request body that starts a run.
type RunRequest struct {
	Input        json.RawMessage `json:"input,omitempty"`
	Env          string          `json:"env,omitempty" doc:"By default the token's environment, or else production."`
	Conversation string          `json:"conversation,omitempty" doc:"Any id. Runs that share one share a transcript."`
}

func (r RunRequest) toEngineRequest(start StartParams, name string, definition *workflow.Workflow) engine.Request {
	return engine.Request{
		Workflow: name, Definition: definition,
		Input: r.Input, Environment: r.Env, Conversation: r.Conversation, IdempotencyKey: start.IdempotencyKey,
	}
}

type definitionRunRequest struct {
	RunRequest
	Workflow *workflow.Workflow `json:"workflow"`
}

type chatRequest struct {
	Message      string          `json:"message"`
	Model        json.RawMessage `json:"model" doc:"As an agent's model param."`
	Env          string          `json:"env,omitempty"`
	Conversation string          `json:"conversation,omitempty"`
}

func (s *Server) registerRunRoutes() {
	runs, run := s.app.Engine, requirePermission(access.RunWorkflows)

	registerRunStarter(s, newAPIRoute("POST /workflows/{name}/runs", "runWorkflow", run, "Run a stored workflow's latest version"),
		func(ctx context.Context, a access.Actor, in *struct {
			Name string `path:"name"`
			StartParams
			Body RunRequest
		}) (engine.RunHandle, error) {
			return runs.StartRun(ctx, a, in.Body.toEngineRequest(in.StartParams, in.Name, nil))
		})
	registerRunStarter(s, newAPIRoute("POST /runs", "runDefinition", requirePermission(access.EditWorkflows), "Run a workflow that is not stored"),
		func(ctx context.Context, a access.Actor, in *struct {
			StartParams
			Body definitionRunRequest
		}) (engine.RunHandle, error) {
			return runs.StartRun(ctx, a, in.Body.toEngineRequest(in.StartParams, "", in.Body.Workflow))
		})
	registerRunStarter(s, newAPIRoute("POST /assistant/runs", "chat", requirePermission(access.EditWorkflows), "Send a message to the assistant that knows every registered server"),
		func(ctx context.Context, a access.Actor, in *struct {
			StartParams
			Body chatRequest
		}) (engine.RunHandle, error) {
			var assistant workflow.Workflow
			input, err := json.Marshal(map[string]string{"message": in.Body.Message})
			if err := cmp.Or(err, json.Unmarshal(metatool.NewAssistantWorkflow(in.Body.Model), &assistant)); err != nil {
				return engine.RunHandle{}, err
			}
			return runs.StartRun(ctx, a, RunRequest{input, in.Body.Env, in.Body.Conversation}.toEngineRequest(in.StartParams, "", &assistant))
		})
	registerRunStarter(s, newAPIRoute("POST /runs/{id}/resume", "resumeRun", run, "Go on with a run that was interrupted"),
		func(ctx context.Context, a access.Actor, in *struct {
			ID string `path:"id"`
			WaitParams
		}) (engine.RunHandle, error) {
			return runs.ResumeRun(ctx, a, in.ID, engine.RunOptions{})
		})
	registerJSON(s, newAPIRoute("POST /runs/{id}/cancel", "cancelRun", run, "Cancel a run"), adaptID(runs.CancelRun))

	viewRuns := requirePermission(access.RunWorkflows, access.EditWorkflows, access.Approve, access.ViewServerDetails)
	registerJSON(s, newAPIRoute("GET /queue", "listQueueDepths", viewRuns, "Count the queued runs of each workflow"),
		func(ctx context.Context, a access.Actor, _ *empty) ([]runstore.QueueDepth, error) {
			return s.app.Runs.ListQueueDepths(ctx, a)
		})
	registerJSON(s, newAPIRoute("GET /runs", "listRuns", viewRuns, "List runs, newest first"),
		func(ctx context.Context, a access.Actor, in *struct {
			Workflow       string          `query:"workflow"`
			Conversation   string          `query:"conversation"`
			Status         runstore.Status `query:"status"`
			NeedsAttention bool            `query:"needsAttention"`
			PageParams
		}) (database.Page[runstore.Run], error) {
			return s.app.Runs.ListRuns(ctx, a, runstore.Filter{
				Workflow: in.Workflow, Conversation: in.Conversation, Status: in.Status, NeedsAttention: in.NeedsAttention, Cursor: in.Cursor, Limit: in.Limit,
			})
		})
	registerJSON(s, newAPIRoute("GET /runs/{id}", "getRun", allowScopedToken, "Get a run with its output, calls and pending approvals"),
		func(ctx context.Context, a access.Actor, in *struct {
			ID string `path:"id"`
			WaitParams
		}) (runstore.Report, error) {
			return s.getRunReport(ctx, a, in.ID, in.Wait)
		})
	registerJSON(s, newAPIRoute("GET /runs/{id}/timeline", "getTimeline", allowScopedToken, "Get a run with its input and every step"),
		func(ctx context.Context, a access.Actor, in *struct {
			ID    string `path:"id"`
			After int64  `query:"after" minimum:"0" doc:"Only the steps and calls that changed after this revision."`
		}) (runstore.Timeline, error) {
			return s.app.Runs.GetTimeline(ctx, a, in.ID, in.After)
		})
	registerJSON(s, newAPIRoute("GET /runs/{id}/frozen/{key}", "getFrozen", allowScopedToken, "Get the tool list that a step froze"),
		func(ctx context.Context, a access.Actor, in *struct {
			ID  string `path:"id"`
			Key string `path:"key" doc:"The step's frozen."`
		}) (host.Frozen, error) {
			return s.app.Runs.GetFrozenTools(ctx, a, in.ID, in.Key)
		})
	s.registerEventRoutes()
	s.registerAcknowledgementRoutes()
}

// runResponse is the response to a request that started a run.
type runResponse[T any] struct {
	Status int
	Body   T
}

// markStartsRun completes the declaration of a route that responds with a runResponse.
func markStartsRun[T any](s *Server, r route) route {
	r.Responses = map[string]*huma.Response{"202": newJSONResponse[T](s.api.OpenAPI(), "The run goes on, and was not waited for.")}
	r.startsRun = true
	return r.withoutAudit()
}

// registerRunStarter adds a route that starts a run and, with wait=true, waits for it.
func registerRunStarter[I interface{ shouldWait() bool }](s *Server, r route, start func(context.Context, access.Actor, *I) (engine.RunHandle, error)) {
	registerRoute(s, markStartsRun[runstore.Report](s, r), func(ctx context.Context, a access.Actor, in *I) (*runResponse[runstore.Report], error) {
		started, err := start(ctx, a, in)
		if err != nil {
			return nil, err
		}
		return s.buildRunResponse(ctx, a, started, (*in).shouldWait())
	})
}

func (s *Server) buildRunResponse(ctx context.Context, a access.Actor, started engine.RunHandle, wait bool) (*runResponse[runstore.Report], error) {
	getRequestState(ctx).releaseIntake()
	report, err := s.getRunReport(ctx, a, started.ID, wait)
	if wait && report.Status != runstore.Queued && report.Status != runstore.Running {
		return &runResponse[runstore.Report]{http.StatusOK, report}, err
	}
	return &runResponse[runstore.Report]{http.StatusAccepted, report}, err
}

// getRunReport returns a run's report, first waiting for the run if wait is set. On shutdown it returns the current
// state.
func (s *Server) getRunReport(ctx context.Context, a access.Actor, id string, wait bool) (runstore.Report, error) {
	if wait {
		waitCtx, stop := s.withShutdownCancel(ctx)
		defer stop()
		if report, err := s.app.Runs.WaitForRun(waitCtx, a, id); err == nil || s.shutdownCtx.Err() == nil {
			return report, err
		}
	}
	return s.app.Runs.GetReport(ctx, a, id)
}
