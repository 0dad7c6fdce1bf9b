package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

func (c *cli) newServerListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the servers and their health", Args: cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			all, err := a.Gateway.Registry.ListServers(ctx, c.admin)
			if err != nil {
				return err
			}
			if len(all) == 0 && !c.json {
				c.printStatus("There are no servers yet; see: mcpblock server add --help")
				return nil
			}
			return c.printResult(all, func(w io.Writer) {
				printTable(w, "NAME\tSTATUS\tTOOLS\tTRANSPORT\tADDRESS\tNOTE", all, func(s registry.Summary) []any {
					tools, note := fmt.Sprintf("%d of %d", s.Tally.Offered, s.Tally.Total), appendRemedy(s.Cause, s.Remedy)
					if s.Tally.Total == 0 && s.Connected.IsZero() {
						tools = "untested"
					}
					if s.Tally.Changed > 0 {
						note = cmp.Or(note, "tools have changed; see: mcpblock server diff")
					}
					if s.Tally.LostMarks > 0 {
						note = cmp.Or(note, "tools have lost their read marks; see: mcpblock server tools")
					}
					return []any{s.Name, s.Status, tools, s.Transport, s.Address, cmp.Or(note, string(s.State))}
				})
			})
		}),
	}
}

func (c *cli) newServerPresetsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "presets", Short: "List the presets for well-known servers", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return c.printResult(registry.ListPresets(), func(w io.Writer) {
				printTable(w, "ID\tCONNECTS\tNEEDS", registry.ListPresets(), func(p registry.Preset) []any { return []any{p.ID, p.Summary, p.Needs} })
			})
		},
	}
}

func (c *cli) newServerShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show NAME", Short: "Show a server, its last known tools and its resources", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			d, err := a.Gateway.Registry.GetServer(ctx, c.admin, args[0])
			if err != nil {
				return err
			}
			c.printWarnings(d.Warnings)
			return c.printResult(d, func(w io.Writer) {
				printServer(w, d)
				printOffer(w, d.Offer, formatStaleNote(d))
			})
		}),
	}
}

func (c *cli) newServerToolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tools NAME", Short: "Show a server's last known tools, choose which to offer, or mark them as reads", Args: cobra.ExactArgs(1),
		Example: "  mcpblock server tools Tickets --only search,close_ticket\n  mcpblock server tools Tickets --mark-read 'search,get_*'",
	}
	schemas := cmd.Flags().Bool("schemas", false, "show each tool's whole description and input schema")
	unmarked := cmd.Flags().Bool("unmarked", false, "show only the unannotated tools that have no read mark, or have lost it")
	rules := newRuleFlags(cmd)
	marks := newMarkFlags(cmd)
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		d, err := a.Gateway.Registry.GetServer(ctx, c.admin, args[0])
		if err == nil {
			err = rules.applyRules(&d.Settings)
		}
		if err == nil {
			d, err = c.applyMarkFlags(ctx, a, marks, d)
		}
		if change := new(registry.Change); err == nil && rules.fillChange(d.Settings, change) {
			d, err = a.Gateway.Registry.EditServer(ctx, c.admin, d.Name, *change)
		}
		if err != nil {
			return err
		}
		c.printWarnings(d.Warnings)
		if *unmarked {
			d.Tools = slices.DeleteFunc(d.Tools, func(t registry.Tool) bool { return !needsReadMark(t) })
		}
		return c.printResult(d.Offer, func(w io.Writer) {
			if *schemas {
				for _, t := range d.Tools {
					fmt.Fprintf(w, "%s\n%s\n%s\n\n", truncateLine(t.Name, 200), indentLines("    ", t.Description), indentLines("    ", formatJSON(t.InputSchema)))
				}
			}
			printOffer(w, d.Offer, formatStaleNote(d))
			printMarkHint(w, d)
		})
	})
	return cmd
}

func formatStaleNote(d registry.Detail) string {
	if d.LastKnown {
		return " (last known, from " + formatTime(d.Listed) + ")"
	}
	return ""
}

// indentLines prepends prefix to each line of text, so that no line can spoof other output.
func indentLines(prefix, text string) string {
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
}

// joinNonEmpty joins the non-empty parts with separator.
func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func formatFloor(f registry.Floor) string {
	return joinNonEmpty(", ", stringIf(f.Effect != "", "effect "+string(f.Effect)), stringIf(f.Approval != "", "approval "+string(f.Approval)))
}

func stringIf(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

func printServer(w io.Writer, d registry.Detail) {
	printField := func(label string, values ...string) {
		if value := joinNonEmpty(" ", values...); value != "" {
			fmt.Fprintf(w, "%-13s%s\n", label, indentLines(strings.Repeat(" ", 13), value)[13:])
		}
	}
	s := d.Settings
	printField("Name", d.Name)
	printField("Tool prefix", d.Prefix)
	printField("Status", joinNonEmpty(": ", string(d.Status), appendRemedy(d.Cause, d.Remedy)))
	printField("State", joinNonEmpty(": ", string(d.State), stringIf(d.Reason != d.Cause, d.Reason)))
	printField("Checked", stringIf(!d.Checked.IsZero(), formatTime(d.Checked)))
	if c := s.Command; c != nil {
		printField("Command", c.String())
		printField("Directory", c.Dir)
		printField("Variables", d.Variables...)
		printField("Shared", stringIf(c.Shared, "all runs use one process"))
		printField("Sandbox", d.Sandbox.Description)
	} else {
		printField("URL", s.URL, "("+s.Transport+")")
		printField("Auth", joinNonEmpty(", ", string(d.Auth), stringIf(s.Connection != "", "connection "+s.Connection), stringIf(d.NeedsSignIn, "needs sign-in")))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		printField("Header", name+":", s.Headers[name])
	}
	printField("Environments", s.Limits.Environments...)
	printField("Roles", s.Limits.Roles...)
	printField("Offers", string(s.Selection.Include), strings.Join(s.Selection.Tools, ", "))
	printField("Floor", formatFloor(s.Floor))
	for _, tool := range slices.Sorted(maps.Keys(s.ToolFloors)) {
		printField("Floor", tool+":", formatFloor(s.ToolFloors[tool]))
	}
	printField("Pinned", stringIf(d.Pinned, "yes"))
	fmt.Fprintln(w)
}

func printOffer(w io.Writer, o registry.Offer, captionSuffix string) {
	if len(o.Tools) > 0 {
		printTable(w, "TOOL\tEFFECT\tMARKS\tDESCRIPTION", o.Tools, func(t registry.Tool) []any {
			marks := joinNonEmpty(", ", stringIf(t.Blocked, "blocked"), stringIf(t.Changed, "changed"), formatReadMark(t), stringIf(t.CanDelete, "can delete"), formatFloor(registry.Floor{Approval: t.Approval}))
			return []any{t.Name, t.Effect, cmp.Or(marks, "-"), t.Description}
		})
	}
	fmt.Fprintln(w, o.Caption+captionSuffix)
	if len(o.Differences) > 0 {
		fmt.Fprintln(w, "Some tools have changed; see: mcpblock server diff")
	}
	if len(o.Resources) > 0 {
		fmt.Fprintln(w)
		printTable(w, "RESOURCE\tNAME\tDESCRIPTION", o.Resources, func(r node.Resource) []any { return []any{r.URI, r.Name, r.Description} })
	}
}
