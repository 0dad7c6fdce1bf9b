package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/gateway/health"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
)

func (c *cli) newServerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "server", Short: "Register the MCP servers that workflows share"}
	cmd.AddCommand(
		c.newServerAddCommand(), c.newServerImportCommand(), c.newServerPresetsCommand(), c.newServerListCommand(), c.newServerShowCommand(), c.newServerToolsCommand(), c.newServerTestCommand(), c.newServerEditCommand(),
		c.newServerToggleCommand("enable", "Offer a server's tools again", true),
		c.newServerToggleCommand("disable", "Withdraw a server's tools, and stop it if it is local", false),
		c.newServerDeleteCommand(), c.newServerPinCommand(), c.newServerDiffCommand(), c.newServerAcceptCommand(), c.newServerUnpinCommand(),
	)
	return cmd
}

func (c *cli) newServerAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME [-- COMMAND [ARG...]]", Short: "Register a remote or a local server", Args: validateNameAndCommandArgs,
		Long: "Register a remote or a local server. It is not contacted or started.\n\nA secret is read from standard input or a prompt.",
		Example: `  mcpblock server add Tickets --url https://mcp.example.com/mcp --auth bearer < token.txt
  mcpblock server add "Production GitHub" --preset github
  mcpblock server add Files -- npx -y @modelcontextprotocol/server-filesystem /srv/docs`,
	}
	presetID := cmd.Flags().String("preset", "", "start from the preset with this `id` (see: mcpblock server presets)")
	disabled := cmd.Flags().Bool("disabled", false, "add the server as disabled")
	flags := newServerFlags(cmd)
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) (err error) {
		var preset registry.Preset
		if *presetID != "" {
			if preset, err = registry.FindPreset(*presetID); err != nil {
				return err
			}
			c.printStatus("%s needs %s. See %s", preset.Label, preset.Needs, preset.Docs)
		}
		draft := registry.Draft{Name: args[0], Preset: preset.ID, Command: preset.Command, Disabled: *disabled}
		if err := c.fillDraft(ctx, a, flags, &draft, preset, args[1:]); err != nil {
			return err
		}
		if flags.dryRun {
			return c.runConnectionTest(func() (health.Report, error) { return a.Gateway.Health.TestDraft(ctx, c.admin, draft) })
		}
		added, err := a.Gateway.Registry.AddServer(ctx, c.admin, draft)
		if err != nil {
			return err
		}
		return c.reportStoredServer(ctx, a, added, flags.browser)
	})
	return cmd
}

func (c *cli) newServerEditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "edit NAME [-- COMMAND [ARG...]]", Short: "Change a server; omitted settings and secrets are kept", Args: validateNameAndCommandArgs,
		Example: `  mcpblock server edit Tickets --auth bearer < new-token.txt
  mcpblock server edit Tickets --approval always --tool close_ticket`,
	}
	var change registry.Change
	rename := cmd.Flags().String("rename", "", "its new `name`")
	cmd.Flags().StringArrayVar(&change.RemoveVariables, "unset-var", nil, "local: remove the variable with this `name`")
	flags := newServerFlags(cmd)
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		old, err := a.Gateway.Registry.GetServer(ctx, c.admin, args[0])
		if err != nil {
			return err
		}
		d := registry.Draft{Settings: old.Settings}
		if err := c.fillDraft(ctx, a, flags, &d, registry.Preset{}, args[1:]); err != nil {
			return err
		}
		flags.fillChange(d, &change, len(args) > 1)
		if flags.hasChanged("rename") {
			change.Name = rename
		}
		if flags.dryRun {
			return c.runConnectionTest(func() (health.Report, error) { return a.Gateway.Health.TestChange(ctx, c.admin, old.Name, change) })
		}
		edited, err := a.Gateway.Registry.EditServer(ctx, c.admin, old.Name, change)
		if err != nil {
			return err
		}
		return c.reportStoredServer(ctx, a, edited, flags.browser)
	})
	return cmd
}

// validateNameAndCommandArgs accepts one name, optionally followed by -- and a command.
func validateNameAndCommandArgs(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args = args[:dash]
	}
	return validateNameArg(cmd, args)
}

func (c *cli) reportStoredServer(ctx context.Context, a *app.App, d registry.Detail, signInOptions *signInFlags) error {
	c.printWarnings(d.Warnings)
	if d.NeedsSignIn && c.isInteractive() {
		c.printStatus("Saved the server %s, which needs a sign-in.", d.Name)
		if err := c.awaitSignIn(ctx, a, d.Settings.Connection, signInOptions); err != nil {
			return err
		}
		d.NeedsSignIn = false
	}
	if d.NeedsSignIn {
		defer c.printStatus("Sign in with: mcpblock connection sign-in %q", d.Settings.Connection)
	} else if d.Checked.IsZero() {
		defer c.printStatus("Test it with: mcpblock server test %q", d.Name)
	}
	return c.printSuccess(d, "Saved the server %s. The names of its tools start with %s__.", d.Name, d.Prefix)
}

func (c *cli) newServerToggleCommand(verb, short string, enabled bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			d, err := a.Gateway.Registry.SetEnabled(ctx, c.admin, args[0], enabled)
			if err != nil {
				return err
			}
			return c.printSuccess(d, "The server %s is %sd.", d.Name, verb)
		}),
	}
}

func (c *cli) newServerDeleteCommand() *cobra.Command {
	var confirmed bool
	cmd := c.newDeleteCommand("server", "Delete a server that no workflow uses", func(ctx context.Context, a *app.App, name string) error {
		_, err := a.Gateway.Registry.GetServer(ctx, c.admin, name)
		if err == nil && !confirmed {
			err = c.confirm(ctx, fmt.Sprintf("Delete %q? Its tools will no longer be available to agents.", name))
		}
		if err != nil {
			return err
		}
		return a.Gateway.Registry.DeleteServer(ctx, c.admin, name)
	})
	cmd.Flags().BoolVarP(&confirmed, "yes", "y", false, "skip the confirmation prompt")
	return cmd
}

func (c *cli) newServerTestCommand() *cobra.Command {
	return &cobra.Command{
		Use: "test NAME", Short: "Connect to a server, even a disabled one, and list its tools", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			return c.runConnectionTest(func() (health.Report, error) { return a.Gateway.Health.TestServer(ctx, c.admin, args[0]) })
		}),
	}
}

// runConnectionTest runs a test and prints its report.
func (c *cli) runConnectionTest(test func() (health.Report, error)) error {
	report, err := runWithProgress(c, test)
	if err != nil {
		return err
	}
	c.printWarnings(report.Warnings)
	err = c.printResult(report, func(w io.Writer) {
		if fmt.Fprintln(w, appendRemedy(report.Message, report.Remedy)); report.OK {
			printOffer(w, report.Offer, "")
		}
	})
	if err == nil && !report.OK {
		return exitFailed
	}
	return err
}

// runWithProgress calls operation and periodically prints the elapsed time until it returns.
func runWithProgress[T any](c *cli, operation func() (T, error)) (T, error) {
	done, stopped, startTime := make(chan struct{}), make(chan struct{}), time.Now()
	go func() {
		defer close(stopped)
		hint := fmt.Sprintf(" A local server's first start may be a download, and has up to %.0f s.", health.LocalTestTimeout.Seconds())
		for interval := 2 * time.Second; ; interval, hint = 10*time.Second, "" {
			select {
			case <-done:
				return
			case <-time.After(interval):
				c.printStatus("Waiting for the server (%.0f s).%s", time.Since(startTime).Seconds(), hint)
			}
		}
	}()
	defer func() { close(done); <-stopped }()
	return operation()
}
