package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
)

func (c *cli) newBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy the SQLite database, while it is in use, to a new file", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			if err := a.DB.Backup(ctx, args[0]); err != nil {
				return err
			}
			return c.printSuccess(map[string]string{"file": args[0]}, "Wrote %s. Its secrets need the vault's key, which is not in it.", args[0])
		}),
	}
}

func (c *cli) newMarkRestoredCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mark-restored", Short: "Hold unfinished runs and unused approvals after rolling back to a snapshot", Args: cobra.NoArgs,
		Long: "Hold unfinished runs and unused approvals, as after any restore. Run it before serve when the\n" +
			"restore cannot be detected, such as a rollback to a snapshot of the whole disk or machine.",
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			if err := a.DB.DeclareRestore(ctx); err != nil {
				return err
			}
			heldCount, err := a.Runs.CountHeldRuns(ctx)
			if err != nil {
				return err
			}
			return c.printSuccess(map[string]int{"heldRuns": heldCount}, "Holding %s. See: mcpblock runs list --needs-attention", formatCount(heldCount, "run"))
		}),
	}
}
