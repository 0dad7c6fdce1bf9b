package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/vault"
)

func (c *cli) newConnectionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "connection", Short: "Store the credentials for servers and models"}
	cmd.AddCommand(c.newConnectionAddCommand(), c.newConnectionEditCommand(), c.newConnectionSignInCommand(),
		newListCommand(c, "List the connections, without their secrets",
			func(ctx context.Context, a *app.App) ([]vault.Connection, error) { return a.Vault.List(ctx, c.admin) },
			"NAME\tTYPE\tSTATE\tORIGINS", func(n vault.Connection) []any {
				return []any{n.Name, n.Type, formatConnectionState(n), strings.Join(n.Origins, " ")}
			}),
		&cobra.Command{
			Use: "show NAME", Short: "Show a connection, without its secret", Args: cobra.ExactArgs(1),
			RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
				found, err := a.Vault.Get(ctx, c.admin, args[0])
				if err != nil {
					return err
				}
				return c.printResult(found, func(w io.Writer) { printConnection(w, found) })
			}),
		},
		c.newDeleteCommand("connection", "Delete an unused connection", func(ctx context.Context, a *app.App, name string) error {
			return a.Vault.Delete(ctx, c.admin, name)
		}))
	return cmd
}

func (c *cli) newConnectionAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Store a secret, read from standard input or a prompt", Args: validateNameArg,
		Example: `  mcpblock connection add github --type bearer --origin https://api.githubcopilot.com
  mcpblock connection add search --type api-key --header X-Api-Key --origin https://mcp.example.com < key.txt
  mcpblock connection add wiki --type basic --user ops --origin https://wiki.example.com
  mcpblock connection add linear --type oauth --url https://mcp.linear.app/mcp`,
	}
	authType := cmd.Flags().String("type", string(vault.Bearer), "bearer, api-key, basic or oauth")
	flags, signInOptions := newConnectionFlags(cmd), newSignInFlags(cmd)
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		requested := flags.applyToConnection(vault.Connection{Type: vault.Type(*authType)})
		secret, err := c.readConnectionSecret(ctx, requested, flags.privateKey)
		if err != nil {
			return err
		}
		added, err := a.Vault.Add(ctx, c.admin, vault.NewConnection{
			Name: args[0], Type: requested.Type, Origins: requested.Origins, Limits: requested.Limits, OAuth: requested.OAuth, Secret: secret,
		})
		if err != nil {
			return err
		}
		return c.reportStoredConnection(ctx, a, added, signInOptions)
	})
	return cmd
}

func (c *cli) newConnectionEditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "edit NAME", Short: "Replace a connection's secret, or change its settings", Args: validateNameArg,
		Long: "Replace a connection's secret, or change its settings.\n\nThe secret is read again, unless only --env and --role are given.",
	}
	flags, signInOptions := newConnectionFlags(cmd), newSignInFlags(cmd)
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		old, err := a.Vault.Get(ctx, c.admin, args[0])
		if err != nil {
			return err
		}
		requested := flags.applyToConnection(old)
		change := vault.Change{Origins: requested.Origins, Limits: &requested.Limits, OAuth: requested.OAuth}
		if !flags.onlyLimitsChanged() {
			secret, err := c.readConnectionSecret(ctx, requested, flags.privateKey)
			if err != nil {
				return err
			}
			change.Secret = &secret
		}
		changed, err := a.Vault.Update(ctx, c.admin, old.Name, change)
		if err != nil {
			return err
		}
		return c.reportStoredConnection(ctx, a, changed, signInOptions)
	})
	return cmd
}

// validateNameArg requires exactly one argument. A second may be a secret, so the error omits it.
func validateNameArg(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("expected only a NAME argument; a secret is read from standard input or a prompt, since %s's arguments are visible to other processes", cmd.Root().Name())
	}
	return cobra.ExactArgs(1)(cmd, args)
}

func (c *cli) reportStoredConnection(ctx context.Context, a *app.App, stored vault.Connection, signInOptions *signInFlags) error {
	if stored.NeedsSignIn && c.isInteractive() {
		c.printStatus("Stored the connection %s.", stored.Name)
		return c.signIn(ctx, a, stored.Name, signInOptions)
	}
	if stored.NeedsSignIn {
		defer c.printStatus("Sign in with: mcpblock connection sign-in %q", stored.Name)
	}
	return c.printSuccess(stored, "Stored the connection %s, for %s.", stored.Name, strings.Join(stored.Origins, " and "))
}

func formatConnectionState(n vault.Connection) string {
	if n.NeedsSignIn {
		return "needs sign-in"
	}
	return "stored"
}

func printConnection(w io.Writer, n vault.Connection) {
	printField := func(label string, values ...string) {
		if value := strings.Join(values, " "); value != "" {
			fmt.Fprintf(w, "%-18s %s\n", label, value)
		}
	}
	printField("Name", n.Name)
	printField("Type", string(n.Type))
	printField("State", formatConnectionState(n))
	printField("Origins", n.Origins...)
	printField("Environments", cmp.Or(strings.Join(n.Limits.Environments, " "), "any"))
	printField("Roles", cmp.Or(strings.Join(n.Limits.Roles, " "), "any"))
	printField("Headers", n.Headers...)
	printField("Query parameters", n.Query...)
	printField("User", n.User)
	if s := n.OAuth; s != nil {
		printField("URL", s.URL)
		printField("Grant", string(s.Grant))
		printField("Authorization URL", s.AuthorizationURL)
		printField("Token URL", s.TokenURL)
		printField("Client", cmp.Or(s.ClientID, s.ClientMetadataURL))
		printField("Scopes", s.Scopes...)
	}
	printField("Updated", formatTime(n.Updated))
}
