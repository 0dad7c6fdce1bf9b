package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/node"
)

// hookResult is the subset of a run's report that is returned to a webhook's caller.
type hookResult struct {
	ID     string          `json:"id"`
	Status runstore.Status `json:"status"`
	Output json.RawMessage `json:"output"`
	Error  *node.Error     `json:"error,omitempty"`
	// NeedsAttention is omitted if false. It may be true for a run that succeeded.
	NeedsAttention bool `json:"needsAttention,omitempty"`
}

func (s *Server) registerHookRoutes() {
	r := newRootRoute("POST /hooks/{workflow}/{trigger}", "fireWebhook", accessRule{auth: authWebhookSecret}, "Start a run from a webhook trigger")
	r.RequestBody = &huma.RequestBody{Description: "The run's input.", Content: map[string]*huma.MediaType{"application/json": {}}}
	registerRoute(s, markStartsRun[hookResult](s, r), func(ctx context.Context, _ access.Actor, in *struct {
		Workflow string `path:"workflow"`
		Trigger  string `path:"trigger"`
		StartParams
	}) (*runResponse[hookResult], error) {
		request := getRequestState(ctx).request
		input, err := io.ReadAll(request.Body)
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return nil, newTooLargeError(maxBodyBytes)
		} else if err != nil {
			return nil, apperror.Invalid.Errorf("the request body is incomplete")
		}
		started, a, err := s.app.Triggers.StartWebhookRun(ctx, in.Workflow, in.Trigger, getBearerToken(request), in.IdempotencyKey, trimBOM(input))
		if err != nil {
			return nil, err
		}
		p, err := s.buildRunResponse(ctx, a, started, in.Wait)
		return &runResponse[hookResult]{p.Status, hookResult{p.Body.ID, p.Body.Status, p.Body.Output, p.Body.Error, p.Body.NeedsAttention}}, err
	})
}
