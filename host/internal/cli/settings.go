package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/settings"
)

func (c *cli) newSettingsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "settings", Short: "Show or change retention, the session hold and the webhook for notices", Args: cobra.NoArgs}
	flags := cmd.Flags()
	retention := flags.Float64("retention-days", 0, "delete ended runs and history after this many `days`; 0 keeps them")
	hold := flags.Float64("session-hold-minutes", 0, "how many `minutes` a waiting run keeps its MCP sessions under serve")
	publicURL := flags.String("public-url", "", "the base `URL` of links in notices")
	notify := flags.Bool("notify-url", false, "read the webhook's URL, a secret, from standard input or a prompt; an empty one removes it")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
		var change settings.Change
		if flags.Changed("retention-days") {
			change.RetentionDays = retention
		}
		if flags.Changed("session-hold-minutes") {
			change.SessionHoldMinutes = hold
		}
		if flags.Changed("public-url") {
			change.PublicURL = publicURL
		}
		if *notify {
			webhookURL, err := c.readSecret(ctx, "Webhook URL: ")
			if err != nil {
				return err
			}
			change.NotifyURL = new(strings.TrimSpace(webhookURL))
		}
		current, err := a.Settings.Update(ctx, c.admin, change)
		if err != nil {
			return err
		}
		return c.printResult(current, func(w io.Writer) {
			retentionText := "for ever"
			if current.RetentionDays > 0 {
				retentionText = fmt.Sprintf("%g days", current.RetentionDays)
			}
			fmt.Fprintf(w, "Runs are kept     %s\nSessions are held %g minutes\nNotices go to     %s\nLinks start with  %s\n",
				retentionText, current.SessionHoldMinutes, cmp.Or(current.NotifyOrigin, "-"), cmp.Or(current.PublicURL, "-"))
		})
	})
	return cmd
}
