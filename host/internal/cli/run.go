package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
	"github.com/mcpblock/mcpblock/internal/textfile"
	"github.com/mcpblock/mcpblock/schema"
)

func addEnvironmentFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "env", "", "the environment's `name` (default production, where writes need approval)")
}

func (c *cli) newRunCommand() *cobra.Command {
	var request engine.Request
	var input string
	var stored bool
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow",
		Long: "Run a workflow. On a terminal it prompts for approvals. Without one, a run that\n" +
			"needs an approval is left waiting, with exit status 3.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			if request.Input, err = c.readJSONArg(input); err != nil {
				return err
			}
			if stored {
				request.Workflow = args[0]
			} else if request.Definition, err = c.readWorkflow(ctx, args[0]); err != nil {
				return err
			}
			return c.printRun(c.followRun(ctx, func(a *app.App, runOptions engine.RunOptions) (engine.RunHandle, error) {
				request.RunOptions = runOptions
				return a.Engine.StartRun(ctx, c.admin, request)
			}))
		},
	}
	cmd.Flags().StringVar(&input, "input", "", "the run's input as `JSON`, or @FILE to read it, or - for standard input")
	cmd.Flags().BoolVar(&stored, "stored", false, "run the stored workflow of this name instead of a file")
	addEnvironmentFlag(cmd, &request.Environment)
	return cmd
}

func (c *cli) newResumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume RUN",
		Short: "Continue a waiting or interrupted run",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.printRun(c.followRun(cmd.Context(), func(a *app.App, runOptions engine.RunOptions) (engine.RunHandle, error) {
				return a.Engine.ResumeRun(cmd.Context(), c.admin, args[0], runOptions)
			}))
		},
	}
}

// readJSONArg returns arg as JSON, or the contents of the file for @FILE, or standard input for "-".
func (c *cli) readJSONArg(arg string) (json.RawMessage, error) {
	if len(arg) > 1 && arg[0] == '@' {
		arg = arg[1:]
	} else if arg != "-" {
		return json.RawMessage(arg), nil
	}
	data, err := c.readFile(arg)
	if err != nil {
		return nil, err
	}
	text, diagnostics := textfile.Decode(data, engine.MaxInputBytes)
	if diagnostics == nil {
		text, diagnostics = textfile.StandardizeJSON(text)
	}
	for i := range diagnostics {
		diagnostics[i].File = arg
	}
	return text, diagnostics.Err()
}

func (c *cli) readDocument(path string) (*yamlfile.Document, error) {
	data, err := c.readFile(path)
	if err != nil {
		return nil, err
	}
	return yamlfile.Read(path, data)
}

func (c *cli) readWorkflow(ctx context.Context, path string) (*workflow.Workflow, error) {
	document, err := c.readDocument(path)
	if err != nil {
		return nil, err
	}
	definition, diagnostics := document.Workflow(ctx, c.getNodeTypes())
	return definition, c.checkDiagnostics(diagnostics)
}

// checkDiagnostics returns diagnostics as an error if any has error severity, and otherwise prints them as warnings.
func (c *cli) checkDiagnostics(diagnostics schema.Diagnostics) error {
	if err := diagnostics.Err(); err != nil {
		return err
	}
	c.printDiagnostics(diagnostics)
	return nil
}

// printRun prints report and returns the exit status for it.
func (c *cli) printRun(report runstore.Report, err error) error {
	if err != nil {
		return err
	}
	// Omit the output if it was already streamed to the terminal.
	output := report.Output
	if isTerminal(c.stdout) && isTerminal(c.stderr) && c.textPrinter.endsWith(gjson.ParseBytes(output).Str) {
		output = nil
	}
	if err := c.printResult(report, func(w io.Writer) { printOutput(w, output) }); err != nil {
		return err
	}
	return c.reportOutcome(report)
}

func printOutput(w io.Writer, output json.RawMessage) {
	if value := gjson.ParseBytes(output); value.Type == gjson.String {
		fmt.Fprintln(w, value.Str)
	} else if value.Exists() {
		fmt.Fprintln(w, formatJSON(output))
	}
}

// reportOutcome prints the status and next steps of a run that this process has released, and returns its exit status.
func (c *cli) reportOutcome(r runstore.Report) error {
	if r.Restored {
		c.printStatus("Run %s continued from a restored backup, so its record may lack calls that were sent after the backup.", r.ID)
	}
	if r.NeedsAttention {
		c.printStatus("Run %s needs attention. Review its calls, and then acknowledge it:\n  mcpblock runs show %[1]s\n  mcpblock runs acknowledge %[1]s --note TEXT", r.ID)
	}
	switch r.Status {
	case runstore.Succeeded:
		return nil
	case runstore.Waiting:
		c.printStatus("Run %s is waiting for approval.", r.ID)
		for _, pending := range r.Approvals {
			c.printStatus("\n%s\n  mcpblock approval approve %s\n  mcpblock approval deny %s --reason TEXT", describeApproval(pending), pending.ID, pending.ID)
		}
		c.printStatus("\nThen: mcpblock resume %s", r.ID)
		return exitWaiting
	case runstore.Failed:
		c.printStatus("Run %s failed: %s", r.ID, formatError(r.Error))
	case runstore.Cancelled:
		c.printStatus("Run %s was cancelled.", r.ID)
	default:
		c.printStatus("Run %s has not finished. Continue with: mcpblock resume %s\nOr cancel it with: mcpblock runs cancel %s", r.ID, r.ID, r.ID)
	}
	return exitFailed
}
