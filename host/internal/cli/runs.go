package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

func (c *cli) newRunsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List, inspect and cancel runs"}
	cmd.AddCommand(c.newRunsListCommand(), c.newRunsAcknowledgeCommand(), &cobra.Command{
		Use: "show RUN", Short: "Show a run's turns, calls and outcome", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			timeline, err := a.Runs.GetTimeline(ctx, c.admin, args[0], 0)
			if err != nil {
				return err
			}
			return c.printResult(timeline, func(w io.Writer) { printTimeline(w, timeline) })
		}),
	}, &cobra.Command{
		Use: "tools RUN", Short: "Show the tool lists that a run froze", Args: cobra.ExactArgs(1),
		RunE: c.withApp(c.printFrozenTools),
	}, &cobra.Command{
		Use: "cancel RUN", Short: "Cancel a run; no further calls are sent", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			run, err := a.Engine.CancelRun(ctx, c.admin, args[0])
			if err != nil {
				return err
			}
			return c.printSuccess(run, "Run %s is cancelled.", run.ID)
		}),
	}, &cobra.Command{
		Use: "prune", Short: "Delete runs and history older than the retention setting, as serve does every hour", Args: cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			deleted, err := a.Engine.PruneRuns(ctx, c.admin)
			if err != nil {
				return err
			}
			return c.printSuccess(map[string]int{"deleted": deleted}, "Deleted %s.", formatCount(deleted, "run"))
		}),
	})
	return cmd
}

func addPageFlags(cmd *cobra.Command, limit *int, cursor *string) {
	cmd.Flags().IntVar(limit, "limit", 50, "the page size, at most 1000")
	cmd.Flags().StringVar(cursor, "cursor", "", "continue from the cursor of an earlier page")
}

func printNextCursor(w io.Writer, cursor string) {
	if cursor != "" {
		fmt.Fprintln(w, "For more, add: --cursor", cursor)
	}
}

func (c *cli) newRunsListCommand() *cobra.Command {
	var filter runstore.Filter
	cmd := &cobra.Command{
		Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			page, err := a.Runs.ListRuns(ctx, c.admin, filter)
			if err != nil {
				return err
			}
			return c.printResult(page, func(w io.Writer) {
				printTable(w, "RUN\tWORKFLOW\tSTATUS\tENVIRONMENT\tUSER\tSTARTED", page.Items, func(r runstore.Run) []any {
					return []any{r.ID, r.Workflow, formatRunStatus(r), r.Environment, r.User, r.Started}
				})
				printNextCursor(w, page.Next)
			})
		}),
	}
	cmd.Flags().StringVar(&filter.Workflow, "workflow", "", "only runs of this workflow")
	cmd.Flags().StringVar((*string)(&filter.Status), "status", "", "running, waiting, succeeded, failed or cancelled")
	cmd.Flags().BoolVar(&filter.NeedsAttention, "needs-attention", false, "only runs with an expired approval, an unknown outcome or a write that was never sent")
	addPageFlags(cmd, &filter.Limit, &filter.Cursor)
	return cmd
}

func formatRunStatus(r runstore.Run) string {
	if r.NeedsAttention {
		return string(r.Status) + ", needs attention"
	}
	if len(r.Retries) > 0 && r.Error == nil && r.Retries[0].Tool != "" {
		return string(r.Status) + ", retrying a call"
	} else if len(r.Retries) > 0 && r.Error == nil {
		return string(r.Status) + ", retrying the model"
	}
	return string(r.Status)
}

func printTimeline(w io.Writer, t runstore.Timeline) {
	fmt.Fprintf(w, "Run %s of %s: %s\nStarted %s by %s, in %s\nInput %s\n\n",
		t.ID, truncateLine(t.Workflow, 100), formatRunStatus(t.Run), formatTime(t.Started), t.User, t.Environment, truncateLine(string(t.Input), 200))
	calls := t.Calls
	printCalls := func(before time.Time) {
		for ; len(calls) > 0 && calls[0].Started.Before(before); calls = calls[1:] {
			fmt.Fprintln(w, describeCall(calls[0].Attempt))
		}
	}
	for _, step := range t.Steps {
		printCalls(step.Started)
		fmt.Fprintln(w, describeStep(step))
		for _, warning := range step.Warnings {
			fmt.Fprintln(w, "  warning:", truncateLine(warning, 800))
		}
		printRemedies(w, step.Remedies...)
	}
	printCalls(time.Now())
	if t.Usage.InputTokens+t.Usage.OutputTokens > 0 {
		fmt.Fprintf(w, "\nTokens: %d in (%d cached), %d out (%d reasoning)\n", t.Usage.InputTokens, t.Usage.CachedInputTokens, t.Usage.OutputTokens, t.Usage.ReasoningTokens)
	}
	for _, retry := range t.Retries {
		fmt.Fprintf(w, "\n%s\n", describeRetry(retry))
	}
	for _, acknowledgement := range t.Acknowledgements {
		fmt.Fprintf(w, "\nAcknowledged by %s at %s. %s\n", acknowledgement.By, formatTime(acknowledgement.At), truncateLine(acknowledgement.Note, 4000))
	}
	for _, pending := range t.Approvals {
		fmt.Fprintf(w, "\n%s\n", describeApproval(pending))
	}
	if t.Error != nil {
		fmt.Fprintf(w, "\n%s\n", formatError(t.Error))
	} else if t.Output != nil {
		fmt.Fprintln(w)
		printOutput(w, t.Output)
	}
}

func (c *cli) printFrozenTools(ctx context.Context, a *app.App, args []string) error {
	timeline, err := a.Runs.GetTimeline(ctx, c.admin, args[0], 0)
	if err != nil {
		return err
	}
	byNode := map[string][]host.Tool{}
	for _, step := range timeline.Steps {
		if step.Frozen == "" {
			continue
		}
		frozen, err := a.Runs.GetFrozenTools(ctx, c.admin, args[0], step.Frozen)
		if err != nil {
			return err
		}
		for _, block := range frozen.Blocks {
			byNode[step.Node] = append(byNode[step.Node], block.Tools...)
		}
	}
	return c.printResult(byNode, func(w io.Writer) {
		for _, id := range slices.Sorted(maps.Keys(byNode)) {
			fmt.Fprintln(w, truncateLine(id, 100)+":")
			printTools(w, byNode[id])
		}
	})
}
