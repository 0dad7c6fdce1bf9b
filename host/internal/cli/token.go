package cli

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

func (c *cli) newTokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Manage tokens for the API and the MCP endpoint"}
	cmd.AddCommand(c.newTokenCreateCommand(),
		newListCommand(c, "List the tokens, without their secrets",
			func(ctx context.Context, a *app.App) ([]access.Token, error) { return a.Access.Tokens(ctx, c.admin) },
			"ID\tUSER\tSERVER\tWORKFLOW\tENVIRONMENT\tEXPIRES\tLABEL", func(t access.Token) []any {
				return []any{t.ID, t.User, t.Server, t.Workflow, t.Environment, t.Expires, t.Label}
			}),
		&cobra.Command{
			Use: "revoke ID", Short: "Revoke a token; runs that it started can make no more calls", Args: cobra.ExactArgs(1),
			RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
				if err := a.Access.RevokeToken(ctx, c.admin, args[0]); err != nil {
					return err
				}
				return c.printSuccess(map[string]string{"revoked": args[0]}, "Revoked the token %s.", args[0])
			}),
		})
	return cmd
}

func (c *cli) newTokenCreateCommand() *cobra.Command {
	var n access.NewToken
	cmd := &cobra.Command{Use: "create USER", Short: "Print a new token, which cannot be shown again", Args: cobra.ExactArgs(1)}
	flags := cmd.Flags()
	flags.StringVar(&n.Label, "label", "", "descriptive `text` for the token")
	flags.StringVar(&n.Server, "server", "", "restrict it to the tools of the server with this `name`")
	flags.StringVar(&n.Workflow, "workflow", "", "restrict it to running the workflow with this `name`")
	flags.StringVar(&n.Environment, "env", "", "restrict it to the environment with this `name`")
	expires := flags.String("expires", "", "the `expiry`: a duration such as 30d or 12h, or a date such as 2030-01-31")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) (err error) {
		// An unset shell variable must not widen the token's scope.
		for _, name := range []string{"server", "workflow", "env", "expires"} {
			if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
				return apperror.Invalid.Errorf("--%s is empty", name)
			}
		}
		if *expires != "" {
			if n.Expires, err = parseTokenExpiry(*expires); err != nil {
				return err
			}
		}
		n.User = args[0]
		token, err := a.Access.CreateToken(ctx, c.admin, n)
		if err != nil {
			return err
		}
		return c.printSuccess(token, "%s", token.Secret)
	})
	return cmd
}

func parseTokenExpiry(text string) (time.Time, error) {
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return time.Now().AddDate(0, 0, int(days)), nil
		}
	}
	if lifetime, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(lifetime), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if expiry, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return expiry, nil
		}
	}
	return time.Time{}, apperror.Invalid.Errorf("--expires must be a duration such as 30d or 12h, or a date such as 2030-01-31, not %q", text)
}
