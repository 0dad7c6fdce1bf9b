package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
)

const noteFlagUsage = "what was found or done, which is stored with the acknowledgement"

func (c *cli) newRunsAcknowledgeCommand() *cobra.Command {
	var note string
	cmd := &cobra.Command{
		Use: "acknowledge RUN", Short: "Record that a run that needs attention has been reviewed", Args: cobra.ExactArgs(1),
		Long: "Record that a run that needs attention has been reviewed. A write of the run whose outcome\n" +
			"is unknown can then be repeated without an extra approval, so check the server first.",
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			run, err := a.Engine.AcknowledgeRun(ctx, c.admin, args[0], note)
			if err != nil {
				return err
			}
			return c.printSuccess(run, "Run %s is acknowledged.", run.ID)
		}),
	}
	cmd.Flags().StringVar(&note, "note", "", noteFlagUsage)
	return cmd
}

func (c *cli) newHistoryUnknownCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unknown", Short: "List the writes whose unknown outcome is unacknowledged", Args: cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			outcomes, err := a.UnknownOutcomes.List(ctx, c.admin)
			if err != nil {
				return err
			}
			return c.printResult(outcomes, func(w io.Writer) {
				printTable(w, "ACKNOWLEDGE WITH\tTIME\tSERVER\tTOOL\tUSER\tARGUMENTS", outcomes, formatUnknownOutcomeRow)
			})
		}),
	}
}

func formatUnknownOutcomeRow(o toolcall.UnknownOutcome) []any {
	command := "history acknowledge " + o.ID
	if o.Run != "" {
		command = "runs acknowledge " + o.Run
	}
	if len(o.Calls) == 0 {
		return []any{command, "", "", "", "", ""}
	}
	call := o.Calls[len(o.Calls)-1]
	return []any{command, call.Started, cmp.Or(call.Server, call.Address), call.Tool, call.User, string(call.Arguments)}
}

func (c *cli) newHistoryAcknowledgeCommand() *cobra.Command {
	var note string
	cmd := &cobra.Command{
		Use: "acknowledge ID", Short: "Acknowledge the unknown outcome of an MCP client's write", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			acknowledgement, err := a.UnknownOutcomes.Acknowledge(ctx, c.admin, args[0], note)
			if err != nil {
				return err
			}
			return c.printSuccess(acknowledgement, "Outcome %s is acknowledged.", args[0])
		}),
	}
	cmd.Flags().StringVar(&note, "note", "", noteFlagUsage)
	return cmd
}
