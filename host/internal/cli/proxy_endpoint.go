package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
)

func (c *cli) newEndpointCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "endpoint", Short: "Set the block params that /mcp/SERVER enforces on its clients"}
	cmd.AddCommand(&cobra.Command{
		Use: "set PARAMS_FILE", Short: "Replace the params of the server that the file names", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			block, err := c.readBlock(ctx, args[0], mcpserver.BlockType)
			if err != nil {
				return err
			}
			server, err := mcpserver.SetParams(ctx, a, c.admin, block.Params)
			if err != nil {
				return err
			}
			return c.printSuccess(block.Params, "Set the params of the endpoint of %s.", server)
		}),
	}, &cobra.Command{
		Use: "show SERVER", Short: "Print a server's params", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			params, err := mcpserver.Params(ctx, a, c.admin, args[0])
			if err != nil {
				return err
			}
			return c.printResult(params, func(w io.Writer) { fmt.Fprintln(w, formatJSON(params)) })
		}),
	})
	return cmd
}
