package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
)

const starterWorkflow = `# Run it with: mcpblock run FILE --input '{"question": "What is still open?"}'
name: assistant
nodes:
  - id: assistant
    type: agent
    params:
      # The key comes from OPENAI_API_KEY. For Anthropic, use provider: anthropic
      # and ANTHROPIC_API_KEY. For a compatible server, add baseUrl.
      model:
        provider: openai
        name: your-model
      system: Answer with the help of your tools.
      prompt: "{{ input.question }}"
    tools: [tickets]

  - id: tickets
    type: mcp-tool
    params:
      url: https://mcp.example.com/mcp
      # The agent learns of these tools only. Remove both lines to offer all.
      include: selected
      tools: [search, fetch]
      # connection: NAME    # a secret stored with: mcpblock connection add
      # approval: always    # by default only writes ask, and only in production
`

func (c *cli) newExampleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "example [TYPE|workflow]",
		Short: "Print example params for a type of node, or a workflow to start from",
		Long:  "Print example params for a type of node, by default mcp-tool, or a workflow to start from.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			nodeType := append(args, "mcp-tool")[0]
			if nodeType == "workflow" {
				document, err := yamlfile.Read("", []byte(starterWorkflow))
				if err != nil {
					return err
				}
				return c.printResult(document.JSON, func(w io.Writer) { fmt.Fprint(w, starterWorkflow) })
			}
			spec, diagnostics := workflow.NewChecker(c.getNodeTypes()).RequireSpec(cmd.Context(), nodeType)
			if diagnostics != nil {
				return apperror.Invalid.Errorf("%s\nFor a whole file: mcpblock example workflow", diagnostics)
			}
			if len(spec.Examples) == 0 {
				return apperror.NotFound.Errorf("block type %q has no example", nodeType)
			}
			params := spec.Examples[0].Params
			return c.printSuccess(params, "%s", formatJSON(params))
		},
	}
}
