package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/node"
)

func (c *cli) newNetworkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "network", Short: "Manage the allowlist of private origins for all users' runs"}
	cmd.AddCommand(
		&cobra.Command{
			Use: "allow URL", Short: "Allow all users to connect to a loopback or private origin", Args: cobra.ExactArgs(1),
			RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
				allowed, err := a.Access.AllowOrigin(ctx, c.admin, args[0])
				if err != nil {
					return err
				}
				return c.printSuccess(allowed, "Allowed %s.", allowed.Origin)
			}),
		},
		&cobra.Command{
			Use: "deny URL", Short: "Remove an origin from the allowlist", Args: cobra.ExactArgs(1),
			RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
				if err := a.Access.DenyOrigin(ctx, c.admin, args[0]); err != nil {
					return err
				}
				origin := node.Origin(args[0])
				return c.printSuccess(map[string]string{"denied": origin}, "%s is no longer allowed.", origin)
			}),
		},
		newListCommand(c, "List the allowed origins",
			func(ctx context.Context, a *app.App) ([]access.AllowedOrigin, error) {
				return a.Access.AllowedOrigins(ctx, c.admin)
			},
			"ORIGIN\tALLOWED BY\tSINCE", func(o access.AllowedOrigin) []any { return []any{o.Origin, o.AllowedBy, o.Created} }))
	return cmd
}
