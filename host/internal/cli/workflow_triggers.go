package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
)

func (c *cli) newWorkflowEnableCommand() *cobra.Command {
	var version int
	var environment string
	cmd := &cobra.Command{
		Use:   "enable NAME",
		Short: "Enable the triggers of one version",
		Long: "Enable the triggers of one version, for mcpblock serve to run. They use\n" +
			"that version until another is enabled. A new webhook's secret is shown only now.\n" +
			"Moving the workflow to another environment replaces its webhooks' secrets.",
		Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			enabled, err := a.Workflows.Enable(ctx, c.admin, args[0], version, environment)
			if err != nil {
				return err
			}
			return c.printResult(enabled, func(w io.Writer) {
				fmt.Fprintf(w, "The triggers of %s run %s.\n", enabled.Name, describeEnablement(enabled.Enablement))
				for _, hook := range enabled.Webhooks {
					if hook.Secret == "" {
						fmt.Fprintf(w, "\nPOST %s keeps its secret.\n", hook.Path)
					} else {
						fmt.Fprintf(w, "\nPOST %s\nAuthorization: Bearer %s\nThis secret is not shown again.\n", hook.Path, hook.Secret)
					}
				}
			})
		}),
	}
	addVersionFlag(cmd, &version)
	cmd.Flags().StringVar(&environment, "env", "", "the environment's `name` (default the one it was last enabled in, or production)")
	return cmd
}

func (c *cli) newWorkflowDisableCommand() *cobra.Command {
	return &cobra.Command{
		Use: "disable NAME", Short: "Disable a workflow's triggers", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			if err := a.Workflows.Disable(ctx, c.admin, args[0]); err != nil {
				return err
			}
			return c.printSuccess(map[string]string{"disabled": args[0]}, "The triggers of %s are off.", args[0])
		}),
	}
}

func (c *cli) newWorkflowRotateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rotate NAME TRIGGER", Short: "Replace a webhook's secret, and print only the new secret", Args: cobra.ExactArgs(2),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			hook, err := a.Workflows.RotateSecret(ctx, c.admin, args[0], args[1])
			if err != nil {
				return err
			}
			return c.printSuccess(hook, "%s", hook.Secret)
		}),
	}
}
