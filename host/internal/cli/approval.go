package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

func (c *cli) newApprovalCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "approval", Short: "List, approve and deny calls that need approval"}
	cmd.AddCommand(c.newApprovalListCommand(), c.newApprovalDecideCommand("approve", "Approve a call"), c.newApprovalDecideCommand("deny", "Deny a call; the model receives the reason"),
		&cobra.Command{
			Use: "show ID", Short: "Show an approval with its exact arguments", Args: cobra.ExactArgs(1),
			RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
				found, err := a.Approvals.Get(ctx, c.admin, args[0])
				if err != nil {
					return err
				}
				return c.printSuccess(found, "%s", describeApproval(found))
			}),
		})
	return cmd
}

func (c *cli) newApprovalListCommand() *cobra.Command {
	var status string
	cmd := &cobra.Command{
		Use: "list", Short: "List the pending approvals, oldest first", Args: cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			approvals := []approval.Approval{}
			for filter := (approval.Filter{Status: approval.Status(status), Limit: database.MaxPageSize}); ; {
				page, err := a.Approvals.List(ctx, c.admin, filter)
				if err != nil {
					return err
				}
				if approvals, filter.Cursor = append(approvals, page.Items...), page.Next; page.Next == "" {
					break
				}
			}
			return c.printResult(approvals, func(w io.Writer) {
				if len(approvals) == 0 {
					fmt.Fprintf(w, "No approval is %s.\n", status)
					return
				}
				printTable(w, "ID\tRUN\tSERVER\tTOOL\tEFFECT\tEXPIRES\tARGUMENTS", approvals, func(a approval.Approval) []any {
					return []any{a.ID, a.Run, a.ServerDisplayName(), a.Tool, a.Effect, a.Expires, string(a.Arguments)}
				})
			})
		}),
	}
	cmd.Flags().StringVar(&status, "status", string(approval.Pending), "pending, approved, denied, expired or cancelled")
	return cmd
}

func (c *cli) newApprovalDecideCommand(verb, short string) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			decided, err := a.Approvals.Decide(ctx, c.admin, args[0], verb == "approve", reason)
			if err != nil {
				return err
			}
			if decided.Workflow != "" && !c.json {
				defer c.printStatus("Unless serve is running, continue with: mcpblock resume %s", decided.Run)
			}
			return c.printSuccess(decided, "The call of %s is %s.", truncateLine(decided.Tool, 80), decided.Status)
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the reason, which is stored with the decision")
	return cmd
}

// describeApproval formats every field that the approver must review. The arguments are never truncated.
func describeApproval(a approval.Approval) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Approval %s: %s", a.ID, a.Why)
	writeField := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "\n  %-11s %s", label, escapeControlChars(truncateLine(value, 2000), true))
		}
	}
	writeField("Server", strings.TrimSpace(a.Server+" "+a.Address))
	writeField("Connection", a.Connection)
	writeField("Tool", a.Tool)
	writeField("Effect", string(a.Effect))
	if a.Status == approval.Pending {
		writeField("Expires", formatTime(a.Expires))
	} else {
		writeField("Decision", strings.Join([]string{string(a.Status), formatTime(a.Decided), a.DecidedBy, a.Reason}, " "))
	}
	fmt.Fprintf(&text, "\n  %-11s %s", "Arguments", strings.ReplaceAll(formatJSON(a.Arguments), "\n", "\n  "))
	writeField("Repaired", strings.Join(a.Repaired, "; "))
	return text.String()
}
