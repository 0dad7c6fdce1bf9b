package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/schema"
)

// validationResult is the result of validating a file.
type validationResult struct {
	Valid bool `json:"valid"`
	// Kind is "workflow" or the type that the params are for. It is empty for a file that cannot be read.
	Kind        string             `json:"kind"`
	Diagnostics schema.Diagnostics `json:"diagnostics"`
}

func (c *cli) newValidateCommand() *cobra.Command {
	var nodeType string
	cmd := &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a workflow or a params file",
		Long:  "Check a workflow or a params file, in YAML or JSON, without contacting any server.\nFor FILE, - reads standard input.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			v, err := c.validateFile(cmd.Context(), args[0], nodeType)
			if err != nil {
				return err
			}
			if !c.json {
				c.printDiagnostics(v.Diagnostics)
			}
			err = c.printResult(v, func(w io.Writer) {
				if v.Valid && v.Kind == "workflow" {
					fmt.Fprintln(w, "The workflow is valid.")
				} else if v.Valid {
					fmt.Fprintf(w, "The params are valid for %s.\n", v.Kind)
				}
			})
			if err == nil && !v.Valid {
				return exitUsage
			}
			return err
		},
	}
	cmd.Flags().StringVar(&nodeType, "type", "mcp-tool", "the `type` of node that a params file is for")
	return cmd
}

func (c *cli) validateFile(ctx context.Context, path, nodeType string) (validationResult, error) {
	var v validationResult
	document, err := c.readDocument(path)
	diagnostics, unreadable := errors.AsType[schema.Diagnostics](err)
	switch {
	case unreadable:
	case err != nil:
		return v, err
	case document.IsWorkflow():
		v.Kind = "workflow"
		_, diagnostics = document.Workflow(ctx, c.getNodeTypes())
	default:
		v.Kind = nodeType
		_, diagnostics = document.Params(ctx, c.getNodeTypes(), nodeType)
	}
	v.Valid, v.Diagnostics = diagnostics.Err() == nil, append(schema.Diagnostics{}, diagnostics...)
	return v, nil
}
