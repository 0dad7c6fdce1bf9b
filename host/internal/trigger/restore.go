package trigger

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

var restoredCause = Cause{Restored, "the database was restored, and the tick may have run after the backup"}

// findRestoredTicks returns the unhandled ticks of c that precede the last restore.
func (s *Service) findRestoredTicks(ctx context.Context, c *cursor, now time.Time) (workflow.TickRange, error) {
	restoredAt, err := database.LatestRestore(ctx, s.DB)
	if err != nil || restoredAt.Sub(now) > maxClockStep {
		return workflow.TickRange{}, err
	}
	return c.schedule.CountTicks(c.handledThrough, restoredAt), nil
}
