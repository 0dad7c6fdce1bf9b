package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func (c *cli) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "mcpblock",
		Long:          "mcpblock gives an AI agent the tools of any MCP server, under control.\n\nStart with: mcpblock example workflow",
		Version:       getVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Workflows:", c.newRunCommand(), c.newResumeCommand(), c.newChatCommand(), c.newApprovalCommand(), c.newRunsCommand(), c.newHistoryCommand(),
		c.newWorkflowCommand(), c.newValidateCommand(), c.newExampleCommand(), c.newImportCommand())
	group("Servers and their tools:", c.newToolsCommand(), c.newCallCommand(), c.newServerCommand(), c.newConnectionCommand(), c.newProxyCommand(), c.newEndpointCommand())
	group("Administration:", c.newServeCommand(), c.newUserCommand(), c.newRoleCommand(), c.newTokenCommand(), c.newEnvironmentCommand(), c.newNetworkCommand(),
		c.newSettingsCommand(), c.newVaultCommand(), c.newBackupCommand(), c.newMarkRestoredCommand(), c.newPluginCommand())
	rejectUnknownSubcommands(root)

	flags := root.PersistentFlags()
	flags.BoolVar(&c.json, "json", false, "print the result as JSON")
	flags.StringArrayVar(&c.pluginDirs, "plugin-dir", nil, "an additional `directory` to search for plugins")
	flags.StringToStringVar(&c.checksums, "plugin-sha256", nil, "start a plugin only if it has this checksum: `FILE=HEX`")
	flags.Lookup("plugin-sha256").DefValue = ""

	root.SetOut(c.stdout)
	root.SetErr(c.err)
	// Remove the "[=true|false]" that pflag prints for every boolean flag.
	cobra.AddTemplateFunc("trimBoolValues", strings.NewReplacer("[=true|false]", "             ").Replace)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "FlagUsages |", "FlagUsages | trimBoolValues |"))
	return root
}

// rejectUnknownSubcommands makes an unknown subcommand an error; by default cobra prints help and succeeds.
func rejectUnknownSubcommands(parent *cobra.Command) {
	for _, group := range parent.Commands() {
		if group.HasSubCommands() && !group.Runnable() {
			group.Args = cobra.NoArgs
			group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
		rejectUnknownSubcommands(group)
	}
}
