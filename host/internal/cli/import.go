package cli

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/configimport"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
	"github.com/mcpblock/mcpblock/schema"
)

func (c *cli) newImportCommand() *cobra.Command {
	var nodeID string
	n8n := &cobra.Command{
		Use:   "n8n FILE",
		Short: "Convert n8n's MCP Client Tool nodes to blocks",
		Long: "Convert the MCP Client Tool nodes in copied nodes or a downloaded workflow into\n" +
			"mcp-tool blocks, and print them as YAML. Standard error lists the settings that were not\n" +
			"converted. If a whole node was skipped, the exit status is 2. For FILE, - reads standard input.",
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return c.importN8N(args[0], nodeID) },
	}
	n8n.Flags().StringVar(&nodeID, "node", "", "print only the params of the node with this `name`, as a params file")
	cmd := &cobra.Command{Use: "import", Short: "Import blocks from another product"}
	cmd.AddCommand(n8n)
	return cmd
}

func (c *cli) importN8N(path, nodeID string) error {
	data, err := c.readFile(path)
	if err != nil {
		return err
	}
	imported, err := configimport.ConvertN8N(data)
	if diagnostics, ok := errors.AsType[schema.Diagnostics](err); ok {
		imported.Notes = diagnostics
	}
	for i := range imported.Notes {
		imported.Notes[i].File = path
	}
	if err != nil {
		return imported.Notes
	}
	if !c.json || nodeID != "" {
		c.printImportNotes(imported)
	}

	var result any = imported
	file, err := database.Encode(map[string]any{"nodes": imported.Nodes})
	if nodeID != "" {
		file, err = findNodeParams(imported.Nodes, nodeID)
		result = file
	}
	if err == nil {
		file, err = yamlfile.FormatYAML(file)
	}
	if err == nil {
		err = c.printFile(result, string(file))
	}
	if err == nil && nodeID == "" && imported.Notes.Err() != nil {
		return exitUsage
	}
	return err
}

func (c *cli) printImportNotes(imported configimport.Imported) {
	c.printDiagnostics(imported.Notes)
	if len(imported.Connections) > 0 {
		c.printStatus("An export holds no secret. Before the first run:")
	}
	for _, connection := range imported.Connections {
		c.printStatus("  %s", connection.Command)
	}
}

func findNodeParams(nodes []workflow.Node, id string) (json.RawMessage, error) {
	var ids []string
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	if i := slices.Index(ids, id); i >= 0 {
		return nodes[i].Params, nil
	}
	return nil, apperror.Invalid.Errorf("--node %q matches no block; available blocks: %q", id, ids)
}
