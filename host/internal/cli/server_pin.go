package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/health"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

func (c *cli) newServerPinCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pin NAME", Short: "Record a server's tools as they are now, and withhold any that change", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			d, err := runWithProgress(c, func() (registry.Detail, error) {
				return a.Gateway.Pins.PinTools(ctx, c.admin, args[0], policy.Review{})
			})
			if err != nil {
				return err
			}
			return c.printResult(d, func(w io.Writer) {
				printOffer(w, d.Offer, ". Pinned: a tool that is new or changed is withheld until it is accepted.")
			})
		}),
	}
}

func (c *cli) newServerUnpinCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unpin NAME", Short: "Remove a server's pin, allowing tool changes", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			d, err := a.Gateway.Pins.UnpinTools(ctx, c.admin, args[0])
			if err != nil {
				return err
			}
			return c.printSuccess(d, "The server %s is not pinned.", d.Name)
		}),
	}
}

// refreshTools fetches a server's tools, falling back to the cached list.
func (c *cli) refreshTools(ctx context.Context, a *app.App, name string) (registry.Detail, error) {
	report, err := runWithProgress(c, func() (health.Report, error) { return a.Gateway.Health.TestServer(ctx, c.admin, name) })
	if err != nil {
		return registry.Detail{}, err
	} else if !report.OK {
		c.printWarnings([]string{"these are the last known tools. " + report.Message}, report.Remedy)
	}
	return a.Gateway.Registry.GetServer(ctx, c.admin, name)
}

func (c *cli) newServerDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use: "diff NAME", Short: "Show how a server's tools differ from those that were accepted", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			d, err := c.refreshTools(ctx, a, args[0])
			if err != nil {
				return err
			}
			return c.printResult(d.Differences, func(w io.Writer) {
				printDifferences(w, d.Differences)
				if len(d.Differences) > 0 {
					fmt.Fprintf(w, "Accept exactly these with: mcpblock server accept %q --digest %s\n", d.Name, d.Digest)
				} else {
					fmt.Fprintln(w, "There is nothing to accept"+stringIf(!d.Pinned, "; the server is not pinned")+".")
				}
			})
		}),
	}
}

func (c *cli) newServerAcceptCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "accept NAME [TOOL...]", Short: "Accept the changes to a server's tools, or to some", Args: cobra.MinimumNArgs(1)}
	confirmed := cmd.Flags().BoolP("yes", "y", false, "skip the confirmation prompt")
	digest := cmd.Flags().String("digest", "", "accept without a prompt, if the tools are those for which diff printed this `digest`")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error {
		review := policy.Review{Digest: *digest, Tools: args[1:]}
		if review.Digest == "" {
			d, err := c.refreshTools(ctx, a, args[0])
			if err != nil {
				return err
			}
			shown := slices.DeleteFunc(d.Differences, func(d registry.Difference) bool {
				return len(review.Tools) > 0 && !slices.Contains(review.Tools, d.Tool)
			})
			printDifferences(c.err, shown)
			if review.Digest = d.Digest; len(shown) > 0 && !*confirmed {
				if err := c.confirm(ctx, "Accept these changes?"); err != nil {
					return err
				}
			}
		}
		d, err := a.Gateway.Pins.AcceptChanges(ctx, c.admin, args[0], review)
		if err != nil {
			return err
		}
		return c.printSuccess(d, "%s; %d left to accept.", d.Caption, len(d.Differences))
	})
	return cmd
}

// printDifferences prints each changed field in full as JSON, with invisible characters escaped.
func printDifferences(w io.Writer, differences []registry.Difference) {
	formatFields := func(t *node.Tool) (shown [5]string) {
		t = cmp.Or(t, &node.Tool{})
		for i, part := range [...]any{t.Title, t.Description, t.InputSchema, t.OutputSchema, t.Annotations} {
			if text, _ := database.Encode(part); string(text) != `""` && string(text) != "null" {
				shown[i] = formatJSON(text)
			}
		}
		return shown
	}
	for _, d := range differences {
		fmt.Fprintf(w, "%q: %s%s\n", d.Tool, d.Kind, stringIf(d.Kind == registry.EffectDowngraded, " (it was seen as a write, and now claims to be safer)"))
		pinned, current := formatFields(d.Pinned), formatFields(d.Now)
		for i, label := range [...]string{"title", "description", "inputSchema", "outputSchema", "annotations"} {
			if pinned[i] != current[i] && d.Kind != registry.Removed {
				fmt.Fprintln(w, joinNonEmpty("\n", "  "+label, stringIf(pinned[i] != "", indentLines("  - ", pinned[i])), stringIf(current[i] != "", indentLines("  + ", current[i]))))
			}
		}
		fmt.Fprintln(w)
	}
}
