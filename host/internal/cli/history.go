package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/history"
)

func (c *cli) newHistoryCommand() *cobra.Command {
	var filter history.Filter
	list := c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
		page, err := a.History.List(ctx, c.admin, filter)
		if err != nil {
			return err
		}
		return c.printResult(page, func(w io.Writer) {
			printTable(w, "TIME\tSERVER\tTOOL\tSTATUS\tDURATION\tUSER\tRUN\tDECIDED BY", page.Items, func(call history.Call) []any {
				decidedBy := ""
				if call.Decision != nil {
					decidedBy = call.Decision.By
				}
				if call.Acknowledgement != nil {
					decidedBy = strings.TrimSpace(decidedBy + " (acknowledged by " + call.Acknowledgement.By + ")")
				}
				status := fmt.Sprint(call.Status, " ", call.Code)
				return []any{call.Started, cmp.Or(call.Server, call.Address), call.Tool, status, roundDuration(call.Duration), call.User, call.Run, decidedBy}
			})
			printNextCursor(w, page.Next)
		})
	})
	cmd := &cobra.Command{Use: "history", Short: "Show every attempt to call a tool, newest first", Args: cobra.NoArgs, RunE: list}
	addPageFlags(cmd, &filter.Limit, &filter.Cursor)
	flags := cmd.PersistentFlags()
	flags.StringVar(&filter.Server, "server", "", "a registered server's name, or an unregistered server's URL")
	flags.StringVar(&filter.Tool, "tool", "", "the server's own name for a tool")
	flags.StringVar((*string)(&filter.Status), "status", "", "succeeded, failed, refused, unknown, pending or retrying")
	flags.Func("since", "from this `time`: 2027-01-31, 2027-01-31T09:00:00Z, or 90m or 7d ago", newTimeFlagParser(&filter.Since))
	flags.Func("until", "up to this `time`", newTimeFlagParser(&filter.Until))
	cmd.AddCommand(c.newHistoryUnknownCommand(), c.newHistoryAcknowledgeCommand(), &cobra.Command{
		Use: "export", Short: "Write all matching calls as JSON Lines", Args: cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			return a.History.Export(ctx, c.admin, filter, c.out)
		}),
	})
	return cmd
}

// newTimeFlagParser returns a flag parser that stores in t a timestamp, or the current time minus a duration.
func newTimeFlagParser(t *time.Time) func(string) error {
	return func(text string) error {
		if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
			*t = time.Now().AddDate(0, 0, -days)
			return nil
		}
		if ago, err := time.ParseDuration(text); err == nil {
			*t = time.Now().Add(-ago)
			return nil
		}
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			if parsed, err := time.ParseInLocation(layout, text, time.Local); err == nil {
				*t = parsed
				return nil
			}
		}
		return errors.New("expected a date, a timestamp, or a duration such as 90m or 7d")
	}
}
