package cli

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host"
)

func (c *cli) newPluginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "plugin", Short: "Inspect the plugins that provide blocks"}
	cmd.AddCommand(&cobra.Command{
		Use: "list", Short: "List the plugins, with the error of any that fails to load", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plugins := c.pluginHost().Plugins(cmd.Context())
			for _, p := range plugins {
				if p.Problem != "" {
					c.printStatus("warning: %s", p.Problem)
				}
			}
			return c.printResult(plugins, func(w io.Writer) {
				printTable(w, "TYPE\tBLOCK\tFILE", plugins, func(p host.Plugin) []any {
					if p.Problem != "" {
						p.Spec.Label = "broken"
					}
					return []any{cmp.Or(p.Spec.Type, "-"), p.Spec.Label, p.Path}
				})
			})
		},
	})
	return cmd
}
