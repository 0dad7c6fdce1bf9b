package telemetry

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

// LogEvent writes e to log: successes at the debug level, other events at higher levels. It logs names and codes, never
// inputs, arguments, results or messages.
func LogEvent(log *slog.Logger, e engine.Event) {
	write := func(level slog.Level, message string, attributes ...slog.Attr) {
		if ctx := context.Background(); log.Enabled(ctx, level) {
			log.LogAttrs(ctx, level, message, append([]slog.Attr{slog.String("run", e.Run.ID), slog.String("workflow", e.Run.Workflow)}, attributes...)...)
		}
	}
	switch {
	case e.Call != nil:
		level := slog.LevelInfo
		switch e.Call.Status {
		case host.Succeeded:
			level = slog.LevelDebug
		case host.Unknown:
			level = slog.LevelWarn
		}
		write(level, "call "+string(e.Call.Status), slog.String("block", e.Call.Block), slog.String("tool", fmt.Sprintf("%.128s", e.Call.Tool)),
			slog.String("code", string(e.Call.Code)), slog.Duration("duration", e.Call.Duration))
	case e.Approval != nil:
		write(slog.LevelInfo, "approval "+string(e.Approval.Status), slog.String("approval", e.Approval.ID), slog.String("tool", e.Approval.Tool))
	case e.Retry != nil && e.Retry.Tool != "":
		write(slog.LevelWarn, "call did not run and will be retried", slog.String("tool", fmt.Sprintf("%.128s", e.Retry.Tool)),
			slog.Int("attempts", e.Retry.Attempts), slog.Time("next_attempt", e.Retry.NextAttempt))
	case e.Retry != nil:
		write(slog.LevelWarn, "model request failed and will be retried", slog.String("node", e.Retry.Node),
			slog.Int("attempts", e.Retry.Attempts), slog.Time("next_attempt", e.Retry.NextAttempt))
	case e.Step != nil:
		write(slog.LevelDebug, string(e.Step.Kind), slog.String("node", e.Step.Node), slog.Duration("duration", e.Step.Duration))
	case e.Status == runstore.Failed:
		write(slog.LevelWarn, "run failed", slog.String("code", string(errorCode(e))))
	case e.Status == "":
		write(slog.LevelDebug, "run started", slog.String("user", e.Run.User), slog.String("environment", e.Run.Environment))
	default:
		write(slog.LevelDebug, "run "+string(e.Status))
	}
}
