package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/trigger"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
)

func (c *cli) newWorkflowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "workflow", Short: "Store workflows and enable their triggers"}
	cmd.AddCommand(
		c.newWorkflowApplyCommand(), c.newWorkflowListCommand(), c.newWorkflowShowCommand(), c.newWorkflowExportCommand(), c.newWorkflowVersionsCommand(), c.newWorkflowDeleteCommand(),
		c.newWorkflowEnableCommand(), c.newWorkflowDisableCommand(), c.newWorkflowRotateCommand(),
	)
	return cmd
}

func addVersionFlag(cmd *cobra.Command, version *int) {
	cmd.Flags().IntVar(version, "version", 0, "the version's `number` (default the latest)")
}

func (c *cli) newWorkflowApplyCommand() *cobra.Command {
	var base int
	cmd := &cobra.Command{Use: "apply FILE", Short: "Store a workflow file as its next version (- reads standard input)", Args: cobra.ExactArgs(1)}
	cmd.Flags().IntVar(&base, "base", 0, "fail unless this `version` is the latest; 0 for a workflow that must be new")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		source, err := c.readFile(args[0])
		if err != nil {
			return err
		}
		draft := repository.Draft{File: args[0], Source: string(source)}
		if cmd.Flags().Changed("base") {
			draft.Base = &base
		}
		stored, err := a.Workflows.Apply(ctx, c.admin, draft)
		if err == nil {
			err = c.checkDiagnostics(stored.Warnings)
		}
		if err != nil {
			return err
		}
		if enabledVersion := stored.Enabled.Version; enabledVersion != 0 && enabledVersion != stored.Version {
			c.printStatus("Its triggers still run version %d. To move them: mcpblock workflow enable", enabledVersion)
		} else if enabledVersion == 0 && stored.Workflow.HasTriggers() {
			c.printStatus("Its triggers are off. To turn them on: mcpblock workflow enable")
		}
		if stored.Unchanged {
			return c.printSuccess(stored, "%s is unchanged, at version %d.", stored.Name, stored.Version)
		}
		return c.printSuccess(stored, "Stored %s as version %d.", stored.Name, stored.Version)
	})
	return cmd
}

func describeEnablement(e repository.Enablement) string {
	if e.Version == 0 {
		return "off"
	}
	return fmt.Sprintf("version %d as %s in %s", e.Version, e.User, e.Environment)
}

func (c *cli) newWorkflowListCommand() *cobra.Command {
	var limit int
	var cursor string
	cmd := &cobra.Command{
		Use: "list", Short: "List the stored workflows", Args: cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			page, err := a.Workflows.List(ctx, c.admin, cursor, limit)
			if err != nil {
				return err
			}
			return c.printResult(page, func(w io.Writer) {
				printTable(w, "WORKFLOW\tVERSION\tSAVED\tBY\tTRIGGERS\tDESCRIPTION", page.Items, func(s repository.Summary) []any {
					return []any{s.Name, s.Version, s.Saved, s.SavedBy, describeEnablement(s.Enabled), s.Description}
				})
				printNextCursor(w, page.Next)
			})
		}),
	}
	addPageFlags(cmd, &limit, &cursor)
	return cmd
}

// newWorkflowVersionCommand returns a command that operates on one version of a workflow.
func (c *cli) newWorkflowVersionCommand(use, short string, run func(context.Context, *app.App, repository.Stored) error) *cobra.Command {
	var version int
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			stored, err := a.Workflows.Get(ctx, c.admin, args[0], version)
			if err != nil {
				return err
			}
			return run(ctx, a, stored)
		}),
	}
	addVersionFlag(cmd, &version)
	return cmd
}

func (c *cli) newWorkflowShowCommand() *cobra.Command {
	return c.newWorkflowVersionCommand("show NAME", "Show a workflow's nodes and triggers, with the next and skipped ticks", func(ctx context.Context, a *app.App, s repository.Stored) error {
		schedules, err := a.Triggers.ListSchedules(ctx, c.admin, s.Name)
		if err != nil {
			return err
		}
		result := struct {
			repository.Stored
			Schedules []trigger.ScheduleStatus `json:"schedules"`
		}{s, schedules}
		return c.printResult(result, func(w io.Writer) {
			fmt.Fprintf(w, "%s, version %d, saved %s by %s\n", s.Name, s.Version, formatTime(s.Saved), s.SavedBy)
			if s.Description != "" {
				fmt.Fprintln(w, truncateLine(s.Description, 400))
			}
			fmt.Fprintf(w, "Triggers: %s\n\n", describeEnablement(s.Enabled))
			printTable(w, "NODE\tTYPE\tNEEDS\tTOOLS", s.Workflow.Nodes, func(n workflow.Node) []any {
				return []any{n.ID, n.Type, strings.Join(n.Needs, ", "), strings.Join(n.Tools, ", ")}
			})
			if len(s.Workflow.Triggers) > 0 {
				fmt.Fprintln(w)
				printTable(w, "TRIGGER\tTYPE\tPARAMS", s.Workflow.Triggers, func(t workflow.Trigger) []any { return []any{t.ID, t.Type, string(t.Params)} })
			}
			printSchedules(w, schedules)
		})
	})
}

func (c *cli) newWorkflowExportCommand() *cobra.Command {
	return c.newWorkflowVersionCommand("export NAME", "Print a workflow's file, with its comments", func(_ context.Context, _ *app.App, s repository.Stored) error {
		return c.printFile(s.Workflow, s.Source)
	})
}

// printFile writes value under --json, and otherwise text: unmodified, unless standard output is a terminal.
func (c *cli) printFile(value any, text string) error {
	if c.json || isTerminal(c.stdout) {
		return c.printResult(value, func(w io.Writer) { fmt.Fprint(w, text) })
	}
	_, err := io.WriteString(c.stdout, text)
	return err
}

func (c *cli) newWorkflowVersionsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "versions NAME", Short: "List a workflow's versions, newest first", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			versions, err := a.Workflows.ListVersions(ctx, c.admin, args[0])
			if err != nil {
				return err
			}
			return c.printResult(versions, func(w io.Writer) {
				printTable(w, "VERSION\tSAVED\tBY\tTRIGGERS", versions, func(s repository.Summary) []any {
					if s.Enabled.Version != s.Version {
						s.Enabled = repository.Enablement{}
					}
					return []any{s.Version, s.Saved, s.SavedBy, describeEnablement(s.Enabled)}
				})
			})
		}),
	}
}

func (c *cli) newWorkflowDeleteCommand() *cobra.Command {
	var confirmed bool
	cmd := c.newDeleteCommand("workflow", "Delete a workflow with all its versions and tokens", func(ctx context.Context, a *app.App, name string) error {
		versions, err := a.Workflows.ListVersions(ctx, c.admin, name)
		if err == nil && !confirmed {
			err = c.confirm(ctx, fmt.Sprintf("Delete %q and its %s?", name, formatCount(len(versions), "version")))
		}
		if err != nil {
			return err
		}
		return a.Workflows.Delete(ctx, c.admin, name)
	})
	cmd.Flags().BoolVarP(&confirmed, "yes", "y", false, "skip the confirmation prompt")
	return cmd
}
