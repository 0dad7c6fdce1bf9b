package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
)

// newListCommand returns a command that prints the results of fetch as a table.
func newListCommand[T any](c *cli, short string, fetch func(context.Context, *app.App) ([]T, error), header string, cells func(T) []any) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: short, Args: cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			all, err := fetch(ctx, a)
			if err != nil {
				return err
			}
			return c.printResult(all, func(w io.Writer) { printTable(w, header, all, cells) })
		}),
	}
}

// newDeleteCommand returns a command that deletes a resource of the given kind by name.
func (c *cli) newDeleteCommand(kind, short string, remove func(ctx context.Context, a *app.App, name string) error) *cobra.Command {
	return &cobra.Command{
		Use: "delete NAME", Short: short, Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			if err := remove(ctx, a, args[0]); err != nil {
				return err
			}
			return c.printSuccess(map[string]string{"deleted": args[0]}, "Deleted the %s %s.", kind, args[0])
		}),
	}
}
