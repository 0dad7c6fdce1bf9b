package mcpserver

import (
	"cmp"
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/engine"
)

const MaxClients, MaxRequests, MaxMessageBytes = maxClients, maxRequests, maxMessageBytes

// SweepExpiredRecords runs one sweep to completion.
func (e *Endpoint) SweepExpiredRecords(ctx context.Context) error { return e.sweepExpiredRecords(ctx) }

// Timing holds the durations that a test shortens.
type Timing struct{ ResultTTL, LeaseTTL, IdleTimeout, DisconnectTimeout, ProgressInterval time.Duration }

func NewWithTiming(a *app.App, t Timing) *Endpoint {
	return newEndpoint(a, func(engine.Event) {}, timingConfig{
		limitWindow: defaultTiming.limitWindow, resultTTL: cmp.Or(t.ResultTTL, defaultTiming.resultTTL), leaseTTL: cmp.Or(t.LeaseTTL, defaultTiming.leaseTTL),
		idleTimeout: cmp.Or(t.IdleTimeout, defaultTiming.idleTimeout), disconnectTimeout: cmp.Or(t.DisconnectTimeout, defaultTiming.disconnectTimeout), toolListTTL: defaultTiming.toolListTTL,
		progressInterval: cmp.Or(t.ProgressInterval, 30*time.Millisecond), sweepInterval: 50 * time.Millisecond,
	})
}
