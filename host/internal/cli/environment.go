package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

func (c *cli) newEnvironmentCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "environment", Short: "Manage environments, and whether their writes need approval"}
	cmd.AddCommand(c.newEnvironmentSetCommand(),
		newListCommand(c, "List the environments",
			func(ctx context.Context, a *app.App) ([]access.Environment, error) {
				return a.Access.Environments(ctx, c.admin)
			},
			"NAME\tRULES", func(e access.Environment) []any { return []any{e.Name, formatEnvironmentRules(e)} }),
		c.newDeleteCommand("environment", "Delete an environment, with the tokens and triggers bound to it", func(ctx context.Context, a *app.App, name string) error {
			return a.Access.DeleteEnvironment(ctx, c.admin, name)
		}))
	return cmd
}

func (c *cli) newEnvironmentSetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "set NAME", Aliases: []string{"add"}, Short: "Add an environment, protected unless --open, or change one", Args: cobra.ExactArgs(1)}
	flags := cmd.Flags()
	open := flags.Bool("open", false, "let writes run without approval; --open=false protects it")
	noSelf := flags.Bool("no-self-approval", false, "prevent users from approving the calls of their own runs")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		e, err := a.Access.Environment(ctx, args[0])
		if errors.Is(err, apperror.Invalid) {
			e = access.Environment{Name: args[0], Protected: true}
		} else if err != nil {
			return err
		}
		if flags.Changed("open") {
			e.Protected = !*open
		}
		if flags.Changed("no-self-approval") {
			e.NoSelfApproval = *noSelf
		}
		if e, err = a.Access.SetEnvironment(ctx, c.admin, e); err != nil {
			return err
		}
		return c.printSuccess(e, "%s: %s", e.Name, formatEnvironmentRules(e))
	})
	return cmd
}

func formatEnvironmentRules(e access.Environment) string {
	rules := "open"
	if e.Protected {
		rules = "protected"
	}
	if e.NoSelfApproval {
		rules += ", no self-approval"
	}
	return rules
}
