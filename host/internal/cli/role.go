package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
)

func (c *cli) newRoleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "role", Short: "Manage roles and their permissions"}
	cmd.AddCommand(
		&cobra.Command{
			Use: "list", Short: "List the roles with their permissions", Args: cobra.NoArgs,
			RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
				all, err := a.Access.Roles(ctx, c.admin)
				if err != nil {
					return err
				}
				return c.printResult(all, func(w io.Writer) {
					for _, r := range all { // not a table, which would truncate long lists
						fmt.Fprintf(w, "%s: %s\n", r.Name, formatPermissions(r.Permissions))
					}
				})
			}),
		},
		&cobra.Command{
			Use: "set NAME PERMISSION...", Short: "Add a role, or replace its permissions", Args: cobra.MinimumNArgs(2),
			Long: "Add a role, or replace its permissions. They are:\n\n  " + strings.ReplaceAll(formatPermissions(access.Permissions), " ", "\n  "),
			RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
				r := access.Role{Name: args[0]}
				for _, permission := range args[1:] {
					r.Permissions = append(r.Permissions, access.Permission(permission))
				}
				r, err := a.Access.SetRole(ctx, c.admin, r)
				if err != nil {
					return err
				}
				return c.printSuccess(r, "%s: %s", r.Name, formatPermissions(r.Permissions))
			}),
		},
		c.newDeleteCommand("role", "Delete an unassigned role", func(ctx context.Context, a *app.App, name string) error {
			return a.Access.DeleteRole(ctx, c.admin, name)
		}))
	return cmd
}

func formatPermissions(permissions []access.Permission) string {
	return strings.Trim(fmt.Sprint(permissions), "[]")
}
