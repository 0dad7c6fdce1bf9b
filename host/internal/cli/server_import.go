package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
)

func (c *cli) newServerImportCommand() *cobra.Command {
	var snippet registry.Snippet
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Register a server from the JSON snippet in its README", Args: cobra.ExactArgs(1),
		Long: "Register a server from the JSON that another MCP client takes; - reads standard input.\n" +
			"Secrets go to the vault, placeholders are prompted for, and nothing is started.",
	}
	flags := cmd.Flags()
	flags.StringVar(&snippet.Server, "server", "", "import only the server with this `name`")
	flags.BoolVar(&snippet.All, "all", false, "import all servers in the file")
	flags.StringVar(&snippet.Name, "name", "", "register it under this `name`")
	valueFlags := flags.StringArray("value", nil, "fill a placeholder, as `NAME[=VALUE]`; NAME alone reads that environment variable")
	cmd.MarkFlagsMutuallyExclusive("server", "all")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		text, err := c.readFile(args[0])
		if err != nil {
			return err
		}
		snippet.Text = string(text)
		if snippet.Values, err = c.readNamedValues(ctx, *valueFlags); err != nil {
			return err
		}
		previews, err := a.Gateway.Registry.PreviewSnippet(ctx, c.admin, snippet)
		if errors.Is(err, registry.ErrMultipleServers) {
			return fmt.Errorf("%w: --server NAME or --all", err)
		} else if err != nil {
			return err
		}
		if err := c.promptForPlaceholders(ctx, previews, snippet.Values); err != nil {
			return err
		}
		imported, err := a.Gateway.Registry.ImportSnippet(ctx, c.admin, snippet)
		if err != nil {
			return err
		}
		for _, server := range imported {
			c.printWarnings(server.Notes)
		}
		defer c.printStatus("Nothing was started. Test it with: mcpblock server test %q", imported[0].Name)
		return c.printResult(imported, func(w io.Writer) {
			for _, server := range imported {
				target := server.Settings.URL
				if command := server.Settings.Command; command != nil {
					target = command.String()
				}
				fmt.Fprintf(w, "Added the server %s: %s\n", server.Name, target)
			}
		})
	})
	return cmd
}

// promptForPlaceholders adds prompted values to values. Without a terminal, it lists the missing placeholders.
func (c *cli) promptForPlaceholders(ctx context.Context, previews []registry.Pasted, values map[string]string) (err error) {
	for _, secret := range []bool{true, false} { // readSecret cannot be called after promptLine
		for _, server := range previews {
			for _, p := range server.Placeholders {
				key := server.Draft.Name + "/" + p.Name
				prompt := truncateLine(joinNonEmpty(", ", server.Draft.Name, p.Name+" in "+p.Where, p.Description, stringIf(p.Default != "" && !secret, "default "+p.Default)), 200) + ": "
				switch {
				case p.Secret != secret:
				case !c.isInteractive() && p.Default == "":
					c.printStatus("%sset it with --value %q", prompt, p.Name+"=VALUE")
				case !c.isInteractive():
				case secret:
					values[key], err = c.readSecretText(ctx, prompt)
				default:
					values[key], err = c.promptLine(ctx, prompt)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
