package cli

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/host/internal/telemetry"
)

func (c *cli) newProxyCommand() *cobra.Command {
	var flags blockFlags
	cmd := &cobra.Command{
		Use:   "proxy PARAMS_FILE",
		Short: "Offer a block's tools to an MCP client, over standard input and output",
		Long: "Offer a block's tools to an MCP client, over standard input and output.\n" +
			"The client starts this command as it would a local server, and every call passes the guard.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			c.log = slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: getLogLevel(slog.LevelInfo)}))
			block, err := c.readBlock(ctx, args[0], flags.blockType)
			if err != nil {
				return err
			}
			a, err := c.openApp(ctx)
			if err != nil {
				return err
			}
			// Catch SIGPIPE, so that the outcome of a write is recorded even if the client exits.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			e := mcpserver.New(a, func(event engine.Event) { telemetry.LogEvent(c.log, event) })
			defer closeEndpoint(e)
			return e.Proxy(ctx, c.admin, mcpserver.Proxy{
				Block: block, Environment: flags.environment, In: c.stdin, Out: c.stdout,
				Started: func(b host.FrozenBlock) {
					c.printWarnings(b.Warnings, host.Frozen{Blocks: []host.FrozenBlock{b}}.Remedies()...)
				},
			})
		},
	}
	flags.registerFlags(cmd)
	return cmd
}
