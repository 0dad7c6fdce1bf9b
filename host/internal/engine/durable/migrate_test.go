package durable

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

// storeFormat6Schedule stores a schedule, its queue and 3 enqueued ticks.
func storeFormat6Schedule(t *testing.T, db *database.DB) {
	config := dbos.Config{AppName: "mcpblock", ApplicationVersion: stepsVersion, Logger: slog.New(slog.DiscardHandler)}
	config.SQLiteSystemDB, config.SystemDBPool = db.Handles()
	ctx := check.Must(dbos.NewContext(context.Background(), config))
	t.Cleanup(func() { _ = dbos.Shutdown(ctx, time.Second) })
	check.Must(dbos.RegisterQueue(ctx, scheduleQueue))
	const name = `"work"tick`
	check.NoError(t, dbos.ApplySchedules(ctx, []dbos.ScheduleSpec{{ScheduleName: name, Schedule: "* * * * * *", WorkflowName: tickWorkflow, QueueName: scheduleQueue}}))
	start := time.Now().Truncate(time.Second).Add(-time.Minute)
	check.Equal(t, "stored tick count", len(check.Must(dbos.BackfillSchedule(ctx, name, start, start.Add(3500*time.Millisecond)))), 3)
}

func TestLaunch_DeletesSchedulesOfFormat6(t *testing.T) {
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		storeFormat6Schedule(t, db)
		r := check.Must(Launch(t.Context(), Config{DB: db, Log: slog.New(slog.DiscardHandler), HostID: "host"}))
		defer r.Close()
		check.Equal(t, "schedule count", len(check.Must(dbos.ListSchedules(r.dbos))), 0)
		check.Equal(t, "workflow count", len(check.Must(dbos.ListWorkflows(r.dbos))), 0)
		check.Equal(t, "the queue is deleted", errors.Is(check.ErrorOf(dbos.RetrieveQueue(r.dbos, scheduleQueue)), dbos.ErrQueueNotFound), true)
	})
}
