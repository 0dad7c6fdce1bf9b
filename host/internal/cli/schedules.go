package cli

import (
	"fmt"
	"io"

	"github.com/mcpblock/mcpblock/host/internal/trigger"
)

// printSchedules prints the next tick, the delayed tick and the skipped ticks of each schedule.
func printSchedules(w io.Writer, schedules []trigger.ScheduleStatus) {
	for _, s := range schedules {
		fmt.Fprintf(w, "\nSchedule %s: next tick at %s\n", s.Trigger, formatTime(s.Next))
		if !s.Delayed.Time.IsZero() {
			fmt.Fprintf(w, "The tick of %s is delayed: %s\n", formatTime(s.Delayed.Time), truncateLine(s.Delayed.Detail, 400))
		}
		if len(s.Skipped) > 0 {
			printTable(w, "SKIPPED\tFIRST\tLAST\tREASON\tDETAIL", s.Skipped, func(t trigger.SkippedTicks) []any {
				return []any{t.Count, t.First, t.Last, t.Reason, t.Detail}
			})
		}
	}
}
