// Package trigger starts the runs of enabled workflows: for webhook requests, and on cron schedules.
package trigger

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
)

// RunStarter is the part of [engine.Engine] that triggers use.
type RunStarter interface {
	StartTriggeredRun(ctx context.Context, a access.Actor, b repository.Binding, idempotencyKey string, input json.RawMessage) (engine.RunHandle, error)
}

// Service starts runs for triggers.
type Service struct {
	DB        *database.DB
	Accounts  *access.Service
	Workflows *repository.Store
	Runs      *runstore.Store
	Engine    RunStarter
	Log       *slog.Logger
	// OnSkip, if set before [Service.RunSchedules], is called with the ticks that this process records as skipped.
	OnSkip func(SkippedTicks)
}

// StartWebhookRun starts a run for a request to a webhook trigger. It also returns the run's actor, which the caller
// needs to wait for the run.
func (s *Service) StartWebhookRun(ctx context.Context, name, trigger, secret, idempotencyKey string, input json.RawMessage) (engine.RunHandle, access.Actor, error) {
	b, err := s.Workflows.AuthenticateWebhook(ctx, name, trigger, secret)
	if err != nil {
		return engine.RunHandle{}, access.Actor{}, err
	}
	return s.startRun(ctx, b, idempotencyKey, input)
}

// startRun runs the version that a trigger is bound to, as the user who enabled it.
func (s *Service) startRun(ctx context.Context, b repository.Binding, idempotencyKey string, input json.RawMessage) (engine.RunHandle, access.Actor, error) {
	a, err := s.Accounts.Actor(ctx, b.User, "")
	if err != nil {
		return engine.RunHandle{}, a, err
	}
	started, err := s.Engine.StartTriggeredRun(ctx, a, b, idempotencyKey, input)
	return started, a, err
}
