package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// blockFlags select the block type and the environment for a params file.
type blockFlags struct{ blockType, environment string }

func (f *blockFlags) registerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.blockType, "type", "mcp-tool", "the block's `type`")
	addEnvironmentFlag(cmd, &f.environment)
}

// readBlock returns the block that a params file describes, named after the file.
func (c *cli) readBlock(ctx context.Context, path, blockType string) (host.Block, error) {
	document, err := c.readDocument(path)
	if err != nil {
		return host.Block{}, err
	}
	if document.IsWorkflow() {
		return host.Block{}, apperror.Invalid.Errorf("%s is a workflow; this command takes a file with one block's params (see: mcpblock example)", path)
	}
	params, diagnostics := document.Params(ctx, c.getNodeTypes(), blockType)
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return host.Block{ID: cmp.Or(strings.Trim(name, "-"), "block"), Type: blockType, Params: params}, c.checkDiagnostics(diagnostics)
}

func (c *cli) newToolsCommand() *cobra.Command {
	var flags blockFlags
	cmd := &cobra.Command{
		Use: "tools PARAMS_FILE", Short: "List the tools that an agent would receive", Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(ctx context.Context, a *app.App, args []string) error {
			block, err := c.readBlock(ctx, args[0], flags.blockType)
			if err != nil {
				return err
			}
			offer, err := a.Engine.PreviewTools(ctx, c.admin, block, flags.environment)
			if err != nil {
				c.printStatus("mcpblock: %s", formatError(err))
				return exitFailed // a server error, not a usage error, whatever its code
			}
			c.printWarnings(offer.Warnings, host.Frozen{Blocks: []host.FrozenBlock{offer}}.Remedies()...)
			return c.printResult(append([]host.Tool{}, offer.Tools...), func(w io.Writer) {
				printTools(w, offer.Tools)
				fmt.Fprintf(w, "%d of %d offered\n", len(offer.Tools), len(offer.Tools)+len(offer.Withheld))
				printBlockMarkHint(w, offer)
			})
		}),
	}
	flags.registerFlags(cmd)
	return cmd
}

func printTools(w io.Writer, tools []host.Tool) {
	printTable(w, "TOOL\tTHE MODEL SEES\tEFFECT\tDESCRIPTION", tools, func(t host.Tool) []any {
		return []any{t.Name, t.ExposedName, t.Effect, t.Description}
	})
}

// callResult is the result of a call as a model would receive it.
type callResult struct {
	Run     string          `json:"run"`
	Status  runstore.Status `json:"status"`
	IsError bool            `json:"isError"`
	Code    node.Code       `json:"code"`
	Content []node.Part     `json:"content"`
	Remedy  *schema.Remedy  `json:"remedy,omitempty"`
}

func newCallResult(r runstore.Report) callResult {
	var result node.Result
	var code node.Code
	var remedy *schema.Remedy
	switch {
	case len(r.Calls) > 0 && r.Calls[0].Status.Final():
		result, code, remedy = r.Calls[0].Result, r.Calls[0].Code, r.Calls[0].Remedy
	case r.Error != nil:
		result, code, remedy = node.TextResult(r.Error.Error()), r.Error.Code, r.Error.Remedy
	default:
		result = node.TextResult(fmt.Sprintf("There is no result, since run %s is %s.", r.ID, r.Status))
	}
	return callResult{r.ID, r.Status, r.Status != runstore.Succeeded, code, append([]node.Part{}, result.Content...), remedy}
}

func (c *cli) newCallCommand() *cobra.Command {
	var flags blockFlags
	cmd := &cobra.Command{
		Use:   "call PARAMS_FILE TOOL [ARGS_JSON]",
		Short: "Make one guarded call and show the result that a model would receive",
		Long: "Make one guarded call, as a run of its own, and show the result that a model would receive.\n" +
			"TOOL is the server's own name for it. For ARGS_JSON, @FILE reads a file and - standard input.",
		Args: cobra.RangeArgs(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			block, err := c.readBlock(ctx, args[0], flags.blockType)
			if err != nil {
				return err
			}
			arguments, err := c.readJSONArg(strings.Join(args[2:], ""))
			if err != nil {
				return err
			}
			report, err := c.followRun(ctx, func(a *app.App, runOptions engine.RunOptions) (engine.RunHandle, error) {
				runOptions.OnEvent = filterWaitEvents(runOptions.OnEvent, c)
				return a.Engine.StartCall(ctx, c.admin, engine.CallRequest{
					Block: block, Tool: args[1], Arguments: string(arguments), Environment: flags.environment, RunOptions: runOptions,
				})
			})
			if err != nil {
				return err
			}
			result := newCallResult(report)
			if err := c.printResult(result, func(w io.Writer) { printParts(w, result.Content) }); err != nil {
				return err
			}
			printRemedies(c.err, result.Remedy)
			if report.Status == runstore.Failed {
				return exitFailed // the printed result contains the error
			}
			return c.reportOutcome(report)
		},
	}
	flags.registerFlags(cmd)
	return cmd
}

// filterWaitEvents forwards only approval and retry events to observe, for a single-call run. It still prints step warnings.
func filterWaitEvents(observe func(engine.Event), c *cli) func(engine.Event) {
	return func(e engine.Event) {
		if e.Approval != nil || e.Retry != nil {
			observe(e)
		} else if e.Step != nil {
			c.printWarnings(e.Step.Warnings, e.Step.Remedies...)
		}
	}
}

func printParts(w io.Writer, parts []node.Part) {
	for _, part := range parts {
		if part.Type == node.TextPart {
			fmt.Fprintln(w, part.Text)
		} else {
			fmt.Fprintf(w, "[%s, %s; --json has its data]\n", part.Type, part.MIMEType)
		}
	}
}
