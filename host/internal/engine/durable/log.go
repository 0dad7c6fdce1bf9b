package durable

import (
	"context"
	"log/slog"
)

// debugLevelHandler demotes DBOS log records to debug level, because DBOS logs routine suspensions as failures. Real
// failures are returned as errors.
type debugLevelHandler struct{ slog.Handler }

func (h debugLevelHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo && h.Handler.Enabled(ctx, slog.LevelDebug)
}

func (h debugLevelHandler) Handle(ctx context.Context, r slog.Record) error {
	r.Level = slog.LevelDebug
	return h.Handler.Handle(ctx, r)
}

func (h debugLevelHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return debugLevelHandler{h.Handler.WithAttrs(attrs)}
}
