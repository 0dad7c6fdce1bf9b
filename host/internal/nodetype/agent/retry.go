package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/providers"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/node"
)

// generateWithRetries generates a turn, retrying transient failures until the model's retry timeout.
func (a *agent) generateWithRetries(ctx context.Context, turn int) (result model.Turn, err error) {
	retry := a.task.Retries.Load(turn)
	publishText := func(offset int, text string) { a.task.Timeline.EmitText(turn, offset, text) }
	for {
		if err := a.task.Retries.Wait(ctx, retry, a.closeConversation); err != nil {
			return result, err
		}
		if err := a.reopenConversation(ctx); err != nil {
			return result, err
		}
		a.conversation.Append(a.transcript[a.appendedCount:]...)
		a.appendedCount = len(a.transcript)
		err := a.generateTurn(ctx, &result, publishText)
		failure, failed := errors.AsType[*model.Error](err)
		if !failed {
			if err == nil && retry.Attempts > 0 {
				err = a.task.Retries.Clear()
			}
			return result, err
		}
		if err := scheduleNextAttempt(&retry, failure, a.params.Model.RetryTimeout(), time.Now()); err != nil {
			return result, a.task.NewFailure(nodetype.ModelFailed, err)
		}
		if err := a.task.Retries.Save(retry); err != nil {
			return result, err
		}
	}
}

// generateTurn makes one attempt at turn, once the model's endpoint has capacity.
func (a *agent) generateTurn(ctx context.Context, turn *model.Turn, onText model.TextFunc) error {
	if baseURL := providers.ResolveURL(a.params.Model); baseURL != "" {
		release, err := a.task.Throttle.AcquireModelRequest(ctx, baseURL)
		if err != nil {
			return err
		}
		defer release()
	}
	return a.conversation.Generate(ctx, turn, onText)
}

// scheduleNextAttempt counts a failure and sets the next attempt, or returns the error that fails the run.
func scheduleNextAttempt(r *runstore.Retry, failure *model.Error, timeout time.Duration, now time.Time) error {
	// After an earlier turn or retry in this run, an unreachable URL indicates an outage, not a misconfiguration.
	transient := failure.Kind == model.Transient || failure.Kind == model.Unreachable && (r.Turn > 1 || r.Attempts > 0)
	if r.Attempts++; r.Attempts == 1 {
		r.Deadline = now.Add(timeout)
	}
	message, remaining := failure.Message, r.Deadline.Sub(now)
	switch {
	case !transient:
	case remaining <= 0:
		message += fmt.Sprintf("; attempt %d was the last within model.retryTimeoutMinutes (%g)", r.Attempts, timeout.Minutes())
	case failure.RetryAfter > remaining:
		message += fmt.Sprintf("; the provider requests a delay of %v, which exceeds what remains of model.retryTimeoutMinutes (%g)", failure.RetryAfter.Round(time.Second), timeout.Minutes())
	default:
		jitter := rand.N(min(failure.RetryAfter/10, time.Second) + 1)
		r.Cause, r.NextAttempt = message, now.Add(min(max(failure.RetryAfter+jitter, model.ComputeBackoff(r.Attempts)), remaining))
		return nil
	}
	if failure.Code != "" {
		return node.Errorf(failure.Code, "%s", message).WithRemedy(failure.Remedy)
	}
	return errors.New(message)
}
