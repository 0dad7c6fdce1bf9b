package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
)

const (
	userRoleUsage     = "admin, builder, approver, viewer or a `role` of your own"
	userPasswordUsage = "read a password for the editor from standard input or a prompt"
)

func (c *cli) newUserCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "user", Short: "Manage who may use the editor and the API"}
	cmd.AddCommand(c.newUserAddCommand(), c.newUserEditCommand(),
		c.newUserToggleCommand("disable", "Disable a user's logins, tokens and runs", true),
		c.newUserToggleCommand("enable", "Re-enable a disabled user", false),
		newListCommand(c, "List the users",
			func(ctx context.Context, a *app.App) ([]access.User, error) { return a.Access.Users(ctx, c.admin) },
			"NAME\tROLE\tACCESS\tCREATED", func(u access.User) []any { return []any{u.Name, u.Role, formatUserAccess(u), u.Created} }),
		c.newDeleteCommand("user", "Delete a user with their tokens", func(ctx context.Context, a *app.App, name string) error {
			return a.Access.DeleteUser(ctx, c.admin, name)
		}))
	return cmd
}

func formatUserAccess(u access.User) string {
	switch {
	case u.Disabled:
		return "disabled"
	case u.HasPassword:
		return "password and tokens"
	}
	return "tokens only"
}

func (c *cli) newUserAddCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add NAME", Short: "Add a user", Args: validateNameArg}
	role, withPassword := cmd.Flags().String("role", "viewer", userRoleUsage), cmd.Flags().Bool("password", false, userPasswordUsage)
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) (err error) {
		n := access.NewUser{Name: args[0], Role: *role}
		if *withPassword {
			if n.Password, err = c.readNewSecret(ctx, "Password"); err != nil {
				return err
			}
		}
		u, err := a.Access.AddUser(ctx, c.admin, n)
		if err != nil {
			return err
		}
		return c.printSuccess(u, "Added %s: %s, %s.", u.Name, u.Role, formatUserAccess(u))
	})
	return cmd
}

func (c *cli) newUserEditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "edit NAME", Short: "Change a user's role or password", Args: validateNameArg}
	role, withPassword := cmd.Flags().String("role", "", userRoleUsage), cmd.Flags().Bool("password", false, userPasswordUsage)
	cmd.MarkFlagsOneRequired("role", "password")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		var change access.UserChange
		if cmd.Flags().Changed("role") {
			change.Role = role
		}
		if *withPassword {
			password, err := c.readNewSecret(ctx, "Password")
			if err != nil {
				return err
			}
			change.Password = &password
		}
		return c.updateUser(ctx, a, args[0], change)
	})
	return cmd
}

func (c *cli) newUserToggleCommand(verb, short string, disabled bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			return c.updateUser(ctx, a, args[0], access.UserChange{Disabled: &disabled})
		}),
	}
}

func (c *cli) updateUser(ctx context.Context, a *app.App, name string, change access.UserChange) error {
	u, err := a.Access.UpdateUser(ctx, c.admin, name, change)
	if err != nil {
		return err
	}
	return c.printSuccess(u, "Changed %s: %s, %s.", u.Name, u.Role, formatUserAccess(u))
}
