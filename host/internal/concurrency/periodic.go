// Package concurrency has the goroutine coordination that several services share.
package concurrency

import (
	"context"
	"log/slog"
	"time"
)

// RunPeriodically runs task immediately and then after each interval, until ctx is done. It logs errors with failureMessage.
func RunPeriodically(ctx context.Context, log *slog.Logger, interval time.Duration, failureMessage string, task func(context.Context) error) {
	for ctx.Err() == nil {
		if err := task(ctx); err != nil && ctx.Err() == nil {
			log.Warn(failureMessage, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}
