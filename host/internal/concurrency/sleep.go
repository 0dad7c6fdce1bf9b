package concurrency

import (
	"context"
	"time"
)

// Sleep blocks for duration, or returns the error of ctx if it is done first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
